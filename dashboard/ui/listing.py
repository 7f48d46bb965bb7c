"""A table, filtered, sorted and paged as the query string says."""

from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from django.utils.functional import cached_property
from django.utils.safestring import SafeString
from django.utils.text import slugify
from django_tables2.columns import BoundColumn

from dashboard.ui.filters import FilterSet, Rows, misspelt, url_with
from dashboard.ui.tables import Table

PAGE_SIZE = 50


class Heading(NamedTuple):
    label: str
    css: str
    address: str
    direction: str


class Listing:
    """`what` names the rows in the plural. A second table on one page needs a `prefix`."""

    def __init__(
        self,
        request: HttpRequest,
        table: type[Table],
        rows: Rows | FilterSet,
        *,
        what: str,
        prefix: str = "",
    ) -> None:
        self.what, self.slug = what, slugify(what)
        self.file_stem = ""  # of its export, in place of its slug and the date
        self.sort_name, self.page_name = f"{prefix}sort", f"{prefix}page"
        self.filters = rows if isinstance(rows, FilterSet) else None
        self.query = self.filters.data if self.filters else request.GET
        self.problems: list[str] = []
        if self.filters:
            self.problems += self.filters.problems + misspelt(self.query, [*self.filters.filters])
        self.table = table(self.filtered() if self.filters else rows, request=request)
        if sort := self.query.get(self.sort_name, "").strip().lower():
            sortable = [column.name for column in self.table.columns.iterall() if column.orderable]
            if sort.removeprefix("-") in sortable:
                self.table.sort(sort)
            else:
                self.problems.append(f"Sort: choose one of {', '.join(sortable)}.")

    def filtered(self) -> Rows:
        return self.filters and self.filters.qs

    @cached_property
    def page(self) -> Page[Any]:
        paginator = Paginator(self.table.ordered(), PAGE_SIZE)
        if self.filters:
            paginator.count = self.filters.total()
        # Rows come and go under an open page, so a page past the end shows the last one.
        return paginator.get_page(self.query.get(self.page_name))

    @cached_property
    def records(self) -> list[Any]:
        return list(self.page.object_list)

    def count(self) -> int:
        return self.page.paginator.count

    def body(self) -> SafeString:
        self.table.prepare(self.records)
        return self.table.body(self.records)

    def headers(self) -> list[Heading]:
        for name in self.table.unreadable(self.records):
            self.table.columns.hide(name)
        return [self._header(column) for column in self.table.columns]

    def _header(self, column: BoundColumn) -> Heading:
        if not column.orderable:
            return Heading(column.header, column.column.css, "", "")
        direction, descend = "", column.column.initial_sort_descending
        if self.table.order_by and self.table.order_by[0].bare == column.name:
            descend = self.table.order_by[0].is_ascending
            direction = "ascending" if descend else "descending"
        sort = f"-{column.name}" if descend else column.name
        address = self._url({self.sort_name: sort, self.page_name: None})
        return Heading(column.header, column.column.css, address, direction)

    def _url(self, changes: dict[str, object]) -> str:
        """This page's address with changes. The page's other table keeps its position."""
        return url_with(self.query, **{"page": self.query.get("page"), **changes})

    def previous_url(self) -> str:
        return self._url({self.page_name: self.page.number - 1})

    def next_url(self) -> str:
        return self._url({self.page_name: self.page.number + 1})

    def csv_url(self) -> str:
        query = self.filters.matched if self.filters else self.query
        return url_with(query, format="csv", table=self.slug)
