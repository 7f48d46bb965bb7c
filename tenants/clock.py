"""The database's clock. Times that one machine writes and another reads all come from it."""

from datetime import UTC, datetime, timedelta

from django.db import connection
from django.db.models import DateTimeField, Expression, Func, Value
from django.db.models.functions import Now

# A stored time further ahead than this dates from before the clock was set back, and is ignored.
TOLERANCE_SECONDS = 5


def now() -> datetime:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {sql()}")
        return parse(cursor.fetchone()[0])


def after(seconds: float) -> Expression:
    """For a write. It counts from when the statement runs, which may be after a wait for a lock."""
    if connection.vendor == "postgresql":
        return Now() + timedelta(seconds=seconds)
    # For Django's sum, SQLite would call Python, and so wait for the GIL while it holds its lock.
    arguments = map(Value, ("%Y-%m-%d %H:%M:%f", "NOW", f"{seconds:f} seconds"))
    return Func(*arguments, function="STRFTIME", output_field=DateTimeField())


def sql() -> str:
    """What Django's `Now()` compiles to, for a statement without parameters."""
    if connection.vendor == "postgresql":
        return "STATEMENT_TIMESTAMP()"
    return "STRFTIME('%Y-%m-%d %H:%M:%f', 'NOW')"


def parse(value: datetime | str) -> datetime:
    """A time from a cursor. SQLite gives text or a naive datetime, in UTC."""
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
