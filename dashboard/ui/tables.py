"""django-tables2 declares and sorts the columns, but `Table.body` draws the rows.

That measures 10x faster than the library's own renderer, which inspects every cell's method and
runs a template for it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from inspect import signature
from operator import attrgetter, itemgetter
from typing import Any, Self

import django_tables2
from django.core.exceptions import FieldDoesNotExist
from django.db.models import F, QuerySet
from django.utils.html import conditional_escape, escape, format_html
from django.utils.safestring import SafeString
from django_tables2.columns import BoundColumn
from django_tables2.data import TableListData
from django_tables2.utils import OrderBy

from dashboard.ui import components, formats
from tenants.clusters import clusters
from tenants.redis import digest
from tenants.sync.follower import RELEASE

Reader = Callable[[Any], Any]


class Column(django_tables2.Column):
    """`spell` turns a value into its cell on a page, and `text` into its cell in the CSV.

    `css` goes on the header and the cells. `labelled=False` drops the label on phones.
    """

    def __init__(
        self, *args: Any, css: str = "", labelled: bool = True, spell: Any = None, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self.css, self.labelled, self.spell = css, labelled, spell

    def __deepcopy__(self, _memo: object) -> Self:
        # django-tables2 copies every column for every request, and a shallow copy is enough.
        clone = object.__new__(type(self))
        clone.__dict__ = vars(self).copy()
        return clone

    def render(self, value: Any) -> Any:
        return self.spell(value) if self.spell else value

    def text(self, value: Any) -> Any:
        return value


class NumberColumn(Column):
    def __init__(self, *args: Any, **options: Any) -> None:
        defaults = {"css": "number", "default": components.UNKNOWN, "spell": formats.number}
        super().__init__(*args, **{**defaults, "initial_sort_descending": True, **options})


class TimeColumn(Column):
    def __init__(self, *args: Any, **options: Any) -> None:
        defaults = {"css": "nowrap", "spell": components.ago, "initial_sort_descending": True}
        super().__init__(*args, **{**defaults, **options})


class SortedRows(TableListData):
    """Reads each row's key once and puts unknown values last. Ties keep the order they came in."""

    data: list[Any]

    def order_by(self, aliases: list[OrderBy]) -> None:
        for alias in reversed(aliases):
            bound = self.table.columns[alias.bare]
            for term in reversed(bound.column.order_by or [OrderBy(bound.accessor)]):
                accessor = django_tables2.A(term.bare)
                keyed = [(accessor.resolve(row, quiet=True), row) for row in self.data]
                known = [pair for pair in keyed if pair[0] not in (None, "")]
                known.sort(key=itemgetter(0), reverse=alias.is_descending != term.is_descending)
                unknown = [row for key, row in keyed if key in (None, "")]
                self.data = [row for _, row in known] + unknown


class Table(django_tables2.Table):
    """`render_<column>` gives a cell's HTML and `value_<column>` its CSV value.

    Both take `value`, `record` or both. One that takes only `record` is called for every row.
    A `visible=False` column is in the CSV only; an `exclude_from_export` one on the page only.
    """

    order_by: Any  # set as text, and read back as a tuple of OrderBy
    keyed_by: tuple[str, ...] = ()  # the attributes that make a record's `key`, if not its pk

    def __init__(self, rows: Any, *, request: Any = None, **options: Any) -> None:
        super().__init__(rows if isinstance(rows, QuerySet) else SortedRows(list(rows)), **options)
        self.request = request  # not passed up: django-tables2 would then sort, count and page

    def sort(self, order: str) -> None:
        """Sorts by a column's name, with `-` in front to descend."""
        self.order_by = order

    def prepare(self, records: list[Any]) -> None:
        """Called with each page or batch of an export, to fetch what its cells need at once."""

    def unreadable(self, records: list[Any]) -> Iterable[str]:
        """The columns that none of a page's rows can show. That page says why, once."""
        return ()

    def key(self, record: Any) -> object:
        """Identifies a row across updates, so that it keeps the focus when rows move."""
        parts = [attrgetter(name)(record) for name in self.keyed_by]
        return "/".join(map(str, parts)) if parts else getattr(record, "pk", "")

    def ordered(self) -> Any:
        rows = self.data.data
        if not (isinstance(rows, QuerySet) and rows.query.order_by):
            return rows
        return in_steady_order(rows)

    def drawn_from(self, record: Any) -> object:
        """All that decides a row's cells, if that is quicker to tell than to draw them."""
        return None

    def body(self, records: Iterable[Any]) -> SafeString:
        """A row that the open page holds already is only named. See `held_by`."""
        cells = [(_opening(one), _reader(one, one.render, one.default)) for one in self.columns]
        names = [one.name for one in clusters()]
        columns = digest(RELEASE, names, [opening for opening, _ in cells])
        held = held_by(self.request)

        def draw(record: Any) -> str:
            return "".join(
                f"{start}{conditional_escape(read(record))}</td>" for start, read in cells
            )

        rows = []
        for record in records:
            key, source = str(self.key(record)), self.drawn_from(record)
            drawn = "" if source else draw(record)
            stamp = digest(columns, key, source or drawn)[:16]
            if stamp in held:
                rows.append(f'<tr data-held="{stamp}"></tr>')
            else:
                start = f'<tr data-key="{escape(key)}" data-stamp="{stamp}">'
                rows.append(f"{start}{drawn or draw(record)}</tr>")
        return SafeString("".join(rows))  # with text between rows, an update would move them all

    def row(self, key: object, cells: Mapping[str, Any], css: str) -> SafeString:
        """A row that stands for no one record. `cells` are by column name."""
        drawn = (
            f"{_opening(one)}{conditional_escape(cells.get(one.name, ''))}</td>"
            for one in self.columns
        )
        return SafeString(
            format_html('<tr class="{}" data-key="{}">', css, key) + "".join(drawn) + "</tr>"
        )

    def exported(self) -> list[BoundColumn]:
        return [one for one in self.columns.iterall() if not one.column.exclude_from_export]

    def values(self, records: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        """The CSV's rows."""
        return zip(*(self._values_of(column, records) for column in self.exported()), strict=True)

    def _values_of(self, column: BoundColumn, records: Sequence[Any]) -> Iterable[Any]:
        method = getattr(self, f"value_{column.name}", column.column.text)
        stored = records and column.accessor in getattr(records[0], "_fields", ())
        if (
            stored and getattr(method, "__func__", None) is Column.text
        ):  # a named tuple's field needs no reader
            return map(attrgetter(column.accessor), records)
        return map(_reader(column, method, None), records)


def held_by(request: Any) -> set[str]:
    """The stamps of the rows on the page that is polling."""
    return set(request.headers.get("Porthole-Held", "").split()) if request else set()


def _opening(column: BoundColumn) -> str:
    label = format_html(' data-label="{}"', column.header) if column.column.labelled else ""
    return format_html('<td class="{}"{}>', column.column.css, label)


@cache
def _parameters(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(signature(function).parameters)


def _reader(column: BoundColumn, method: Callable[..., Any], default: object) -> Reader:
    wanted = _parameters(getattr(method, "__func__", method))
    if "value" not in wanted:
        return lambda record: method(record=record)
    accessor, empty = django_tables2.A(column.accessor), column.column.empty_values

    def read(record: Any) -> Any:
        value = accessor.resolve(record)
        if value in empty:
            return default
        return method(value=value, record=record) if "record" in wanted else method(value=value)

    return read


def in_steady_order(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Unknown values go last, and ties keep their place between pages."""
    terms = [_nulls_last(rows, term) for term in rows.query.order_by]
    return rows.order_by(*terms, "-pk" if str(rows.query.order_by[0])[0] == "-" else "pk")


def _nulls_last(rows: QuerySet[Any], term: Any) -> Any:
    if not isinstance(term, str):
        return term
    name = term.removeprefix("-")
    try:
        if not rows.model._meta.get_field(name).null:
            return term  # NULLS LAST would keep the database from using an index
    except FieldDoesNotExist:
        pass
    return F(name).desc(nulls_last=True) if term != name else F(name).asc(nulls_last=True)
