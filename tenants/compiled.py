"""Queries that are compiled once and run many times. Their results are never kept.

Django takes several times as long to build and compile a page's query as the database to run it.
"""

import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import orjson
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Expression, QuerySet, TextField
from django.db.models.utils import create_namedtuple_class

from tenants import clock


class Given(Expression):
    """Stands for a value that each run gives by this name. A list is given as JSON."""

    def __init__(self, name: str, output_field: Any = None) -> None:
        super().__init__(output_field or TextField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [_Gap(self.name)]


class _Gap(NamedTuple):
    name: str


class Prepared(NamedTuple):
    sql: str = ""  # empty if no row can match
    params: Sequence[Any] = ()
    names: Sequence[str] = ()
    converters: Sequence[tuple[int, Callable[[Any], Any]]] = ()

    def plain(self, **given: Any) -> list[tuple[Any, ...]]:
        """As the database gives them, which is enough for text and numbers."""
        if not self.sql:
            return []
        values = {name: _adapted(value) for name, value in given.items()}
        params: Any = [values[one.name] if type(one) is _Gap else one for one in self.params]
        with connection.cursor() as cursor:
            cursor.execute(self.sql, params)
            return list(cursor.fetchall())

    def rows(self, **given: Any) -> list[Any]:
        """As `values_list(named=True)` gives them."""
        if not (found := self.plain(**given)):
            return []
        columns: list[Any] = list(zip(*found, strict=True))
        for place, convert in self.converters:
            columns[place] = map(convert, columns[place])
        return list(map(create_namedtuple_class(*self.names)._make, zip(*columns, strict=True)))

    def count(self, **given: Any) -> int:  # type: ignore[override]
        counting = self._replace(sql=self.sql and f"SELECT COUNT(*) FROM ({self.sql}) AS counted")
        return sum(total for (total,) in counting.plain(**given))


def prepare(rows: QuerySet[Any], now: datetime | None = None) -> Prepared:
    """Of a `values_list`. Where it holds `now` in seconds, each run gives its own `now`."""
    compiler: Any = rows.query.get_compiler(rows.db)
    try:
        sql, params = compiler.as_sql()
    except EmptyResultSet:
        return Prepared()
    selected = compiler.select[: compiler.col_count]
    converters = compiler.get_converters([expression for expression, _, _ in selected])
    seconds = now.timestamp() if now else object()
    return Prepared(
        sys.intern(sql),
        [_Gap("now") if one == seconds else one for one in params],
        [alias or column.target.attname for column, _, alias in selected],
        [(at, _quick(one)) for at, (its, _) in converters.items() for one in its],
    )


def plain_rows(rows: QuerySet[Any]) -> list[tuple[Any, ...]]:
    """Of a `values_list` of text and numbers. Django's conversions would only take time."""
    return prepare(rows).plain()


@cache
def prepare_once(build: Callable[[], QuerySet[Any]]) -> Prepared:
    """For a module's own function, which builds the same query for everyone."""
    return prepare(build())


def _quick(convert: Callable[..., Any]) -> Callable[[Any], Any]:
    """Of Django's converters, only that of a JSON key reads its expression."""
    if convert.__name__ == "convert_datetimefield_value":  # SQLite's reads a setting for each value
        return _in_utc
    return lambda value: convert(value, None, connection)


def _in_utc(value: datetime | str | None) -> datetime | None:
    return clock.parse(value) if value else None


def _adapted(value: object) -> object:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return orjson.dumps(value).decode() if isinstance(value, list) else value
