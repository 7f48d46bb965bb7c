"""Times are counted in seconds since 1970, and memory in bytes."""

from datetime import UTC, datetime

HOUR, DAY = 3600, 86400
MIB, GIB = 2**20, 2**30


def to_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def to_seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
