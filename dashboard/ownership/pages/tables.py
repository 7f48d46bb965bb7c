"""What the ownership tables share."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.safestring import SafeString
from django_tables2.data import TableListData
from django_tables2.utils import OrderBy
from ninja import Schema

from dashboard.ui.components import NOTHING, html
from dashboard.ui.tables import Table


class SortedRows(TableListData):
    """Sorts by one key per row, with unknown values last. Ties keep the order they came in."""

    data: list[Any]

    def order_by(self, aliases: Sequence[OrderBy]) -> None:
        for alias in aliases:
            column = self.table.columns[alias.bare].column
            key = attrgetter(column.order_by[0] if column.order_by else alias.bare)
            known = [row for row in self.data if key(row) not in (None, "")]
            known.sort(key=key, reverse=alias.is_descending)
            self.data = known + [row for row in self.data if key(row) in (None, "")]


class OwnershipTable(Table):
    def __init__(self, rows: Any, **options: Any) -> None:
        super().__init__(rows if isinstance(rows, QuerySet) else SortedRows(list(rows)), **options)

    @cached_property
    def root(self) -> str:
        return reverse("namespaces")

    def namespace_link(self, name: str) -> SafeString:
        return html("{}", name)

    def subject_link(self, kind: str, name: str) -> SafeString:
        return html("{}", name) if name else NOTHING


def as_json(row: object, schema: type[Schema]) -> dict[str, Any]:
    values = ((name, getattr(row, name)) for name in schema.model_fields)
    return {name: None if value == "" else value for name, value in values}
