"""Writing many rows at once.

`bulk_create` spends several times longer preparing values than the database does storing them.
One statement also beats `executemany`, which gives up Python's lock, and so its turn, at each row.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

import orjson
from django.db import connection, models

MOST_PARAMETERS = 30_000  # SQLite takes 32,766
STORED_AS_THEY_ARE = (
    *(models.TextField, models.CharField, models.ForeignKey),
    *(models.IntegerField, models.FloatField, models.BooleanField),
)


def upsert(model: type[models.Model], rows: Sequence[models.Model]) -> None:
    """Insert rows, or replace those whose primary key is taken."""
    names = [field.attname for field in model._meta.concrete_fields]
    key, *others = _columns(model, sorted(names, key=lambda name: name != model._meta.pk.name))
    updates = ", ".join(f"{column} = excluded.{column}" for column in others)
    conflict = f"ON CONFLICT ({key}) DO UPDATE SET {updates}"
    insert(model, names, map(attrgetter(*names), rows), conflict)


def insert(
    model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]], tail: str = ""
) -> None:
    """Each row holds the values of the fields that `names` names."""
    values = list(chain.from_iterable(rows))
    width = len(names)
    for offset, name in enumerate(names):
        if prepare := _preparer(model._meta.get_field(name)):
            values[offset::width] = [v if v is None else prepare(v) for v in values[offset::width]]
    head = f"INSERT INTO {model._meta.db_table} ({', '.join(_columns(model, names))}) VALUES"
    one_row, step = f"({', '.join(['%s'] * width)})", MOST_PARAMETERS // width * width
    with connection.cursor() as cursor:
        for start in range(0, len(values), step):
            part = values[start : start + step]
            cursor.execute(f"{head} {', '.join([one_row] * (len(part) // width))} {tail}", part)


def _columns(model: Any, names: Iterable[str]) -> list[str]:
    return [connection.ops.quote_name(model._meta.get_field(name).column) for name in names]


def _preparer(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, STORED_AS_THEY_ARE):
        return None
    if isinstance(field, models.JSONField):
        return lambda value: orjson.dumps(value, default=list).decode()  # a named tuple is a list
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    return partial(field.get_db_prep_save, connection=connection)
