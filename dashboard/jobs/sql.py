"""For queries over very many jobs, and what SQLite and PostgreSQL spell differently."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import orjson
from django.core.exceptions import EmptyResultSet, FullResultSet
from django.db import connection, transaction
from django.db.models import (
    Aggregate,
    BooleanField,
    FloatField,
    Func,
    IntegerField,
    QuerySet,
    TextField,
    Value,
)

from tenants.batches import BATCH, batched
from tenants.compiled import Given


class Seconds(Func):
    """Django's own date functions would call into Python for every row on SQLite."""

    template = "FLOOR(EXTRACT(EPOCH FROM %(expressions)s))::double precision"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "CAST(strftime('%%%%s', %(expressions)s) AS REAL)"
        return self.as_sql(compiler, connection, template=template, **extra)


class MonthNumber(Func):
    """Twelve times the year, plus the months that are over, in UTC."""

    template = "(EXTRACT(YEAR FROM {0}) * 12 + EXTRACT(MONTH FROM {0}) - 1)::integer".format(
        "%(expressions)s AT TIME ZONE 'UTC'"
    )
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(SUBSTR(%(expressions)s, 1, 4) * 12 + SUBSTR(%(expressions)s, 6, 2) - 1)"
        return self.as_sql(compiler, connection, template=template, **extra)


class NotAmong(Func):
    """Whether a row's UID is not among those of a query, which is built only when compiled.

    A prepared query is compiled once. NOT IN would be slow in PostgreSQL, past its `work_mem`.
    """

    output_field = BooleanField()

    def __init__(self, build: Callable[[], QuerySet[Any]]) -> None:
        super().__init__("uid")
        self.build = cache(build)

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> Any:
        uid = compiler.compile(self.source_expressions[0])[0]
        try:
            sql, params = (
                self.build().values("uid").query.get_compiler(connection=connection).as_sql()
            )
        except EmptyResultSet:
            raise FullResultSet from None
        return f"NOT EXISTS (SELECT 1 FROM ({sql}) AS those WHERE those.uid = {uid})", params


class WithCopies(Func):
    """For `__in`: a job's UID, and those of its MultiKueue copies. An OR would use no index."""

    template = (
        "(SELECT %(expressions)s UNION ALL "
        "SELECT its.uid FROM jobs_job its WHERE its.original_uid = %(expressions)s)"
    )
    output_field = TextField()


class Listed(Func):
    """The right side of an `in`, as one parameter however many values there are."""

    template = "(SELECT json_array_elements_text(%(expressions)s::json)%(cast)s)"
    output_field = TextField()

    def __init__(self, values: Sequence[str | int] | Given, *, numbers: bool = False) -> None:
        given = values if isinstance(values, Given) else Value(orjson.dumps(values).decode())
        super().__init__(given, cast="::bigint" * numbers)

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(SELECT value FROM json_each(%(expressions)s))"
        return self.as_sql(compiler, connection, template=template, **extra)


class LabelValue(Func):
    """Null where a job lacks the label. Django's own look-up takes the key `7` for an index."""

    template = "(%(expressions)s)"
    arg_joiner = " ->> "
    output_field = TextField()

    def __init__(self, key: str) -> None:
        super().__init__("labels", Value(key))
        self.key = key

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, parameters = compiler.compile(self.get_source_expressions()[0])
        return f"JSON_EXTRACT({column}, %s)", (*parameters, f"$.{orjson.dumps(self.key).decode()}")


class WholeNumbers(Aggregate):
    """A group's values rounded down, as text for `whole_numbers`. Nulls are left out."""

    template = "STRING_AGG(FLOOR(%(expressions)s)::bigint::text, ',')"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "GROUP_CONCAT(CAST(%(expressions)s AS INTEGER))"
        return self.as_sql(compiler, connection, template=template, **extra)


class Joined(Aggregate):
    """A group's texts, with nothing between them."""

    template = "STRING_AGG(%(expressions)s, '')"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(
            compiler, connection, template="GROUP_CONCAT(%(expressions)s, '')", **extra
        )


def whole_numbers(texts: Iterable[str | None]) -> list[int]:
    return list(orjson.loads(f"[{','.join(filter(None, texts))}]"))


@contextmanager
def in_table_order() -> Iterator[None]:
    """For a query of many jobs that no index covers. By an index, PostgreSQL is 3x slower."""
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_indexscan = off")
        yield
        cursor.execute("SET LOCAL enable_indexscan TO DEFAULT")  # an outer transaction may go on


def among(rows: QuerySet[Any], field: str, values: Iterable[Any]) -> Iterator[Any]:
    """`field__in`, for more values than one statement has parameters."""
    for batch in batched(sorted(values), 10 * BATCH):
        yield from rows.filter(**{f"{field}__in": batch})
