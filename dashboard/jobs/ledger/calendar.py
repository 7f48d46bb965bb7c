"""UTC days, weeks and months as consecutive numbers, and when a month closes."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from dashboard.kinds.units import DAY

EPOCH = date(1970, 1, 1)
CLOSES_AFTER = timedelta(days=3)


@dataclass(frozen=True)
class Calendar:
    monthly: bool
    length: int = 1  # in days, unless it is monthly
    offset: int = 0  # how many days before 1970 number 0 begins

    def number(self, day: float) -> int:
        """The number of the day or month that contains `day`, counted in days since 1970."""
        return month_of(int(day)) if self.monthly else (int(day) + self.offset) // self.length

    def first_day(self, number: int) -> date:
        if self.monthly:
            return date(number // 12, number % 12 + 1, 1)
        return EPOCH + timedelta(days=number * self.length - self.offset)

    def opening(self, day: int) -> int:
        """The first day of the week or month that contains `day`."""
        return (self.first_day(self.number(day)) - EPOCH).days

    def start(self, number: int) -> datetime:
        return datetime.combine(self.first_day(number), time(), UTC)

    def numbers(self, start: float, end: float) -> range:
        """The numbers of the days or months from `start` up to `end`, both in seconds."""
        return range(self.number(start // DAY), self.number(-(-end // DAY) - 1) + 1)

    def text(self, first_day: date) -> str:
        """The day or month, written as the filters accept it."""
        return f"{first_day:%Y-%m}" if self.monthly else first_day.isoformat()


DAYS, MONTHS = Calendar(monthly=False), Calendar(monthly=True)
WEEKS = Calendar(monthly=False, length=7, offset=3)  # from Monday


@lru_cache(maxsize=8192)
def month_of(day: int) -> int:
    found = EPOCH + timedelta(days=day)
    return found.year * 12 + found.month - 1


def day_at(moment: datetime) -> int:
    return int(moment.timestamp() // DAY)


def first_of(month: int) -> int:
    """The number of a month's first day."""
    return (MONTHS.first_day(month) - EPOCH).days


def first_open_month(now: datetime) -> int:
    return month_of(day_at(now - CLOSES_AFTER))


def closing_time(month: int) -> datetime:
    return MONTHS.start(month + 1) + CLOSES_AFTER
