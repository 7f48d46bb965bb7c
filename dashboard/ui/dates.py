"""Typed dates. Each spelling names a span of time: a day, a month or an instant."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta

from dashboard.ui.date_parts import parts_of

DAY, MONTH, YEAR = relativedelta(days=1), relativedelta(months=1), relativedelta(years=1)
UNIT_SECONDS = {
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7 * 86400),
    **dict.fromkeys(("mo", "month", "months"), 30 * 86400),
    **dict.fromkeys(("y", "year", "years"), 365 * 86400),
}
RELATIVE = re.compile(r"(?:last |past |now ?-|-)? ?(\d{1,5}) ?([a-z]+)(?: ago)?")
CALENDAR = re.compile(r"(this|last) (week|month|quarter|year)")
# An unescaped + in a URL arrives as a space.
LOST_PLUS = re.compile(r"((?:t\d\d:\d\d|\d\d:\d\d:\d\d)(?:\.\d+)?) ((?:0\d|1[0-4]):?\d\d)$")
# dateutil reads "UTC+2" the POSIX way, as two hours behind.
NAMED_OFFSET = re.compile(r"(?:utc|gmt) ?(?=[+-]\d)")
HOUR_BEFORE_OFFSET = re.compile(r"(\d ?h)(?=[+-]\d)")  # and it takes this h for a zone's name
DASHES = re.compile("[\u2010-\u2015\u2212]")
YEAR_FIRST = re.compile(r"\d{4}")
# 26-03-31 and 260331 may begin or end with their year.
SHORT_YEAR = re.compile(r"\d\d-\d\d-\d\d|\d{6}")
JOINED = re.compile(r"\S ?(?:\.\.+| - |~|→|&|\b(?:to|till?|until|through|thru|and|or)\b) ?\S")
SEVERAL = (
    "is a range, or more than one date or time. Give the start as From (since) and the end as "
    "Until (until)."
)


class BadDate(ValueError):
    """The message completes a sentence that begins with the typed text."""


class Span(NamedTuple):
    start: datetime
    end: datetime


def read_span(typed: str, now: datetime) -> Span:
    text = DASHES.sub("-", " ".join(unicodedata.normalize("NFKC", typed).lower().split()))
    try:
        span = _relative(text, now) or _absolute(text, now)
    except BadDate:
        raise
    except (ValueError, ArithmeticError):
        if JOINED.search(text):
            raise BadDate(SEVERAL) from None
        raise BadDate("is not a date. Try 2026-03-31, 31 Mar 2026, yesterday or 7d.") from None
    if not 1970 <= span.start.year < 3000:
        raise BadDate("is not between the years 1970 and 2999.")
    return span


def _relative(text: str, now: datetime) -> Span | None:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if text == "now":
        return Span(now, now)
    if (days := {"yesterday": -1, "today": 0, "tomorrow": 1}.get(text)) is not None:
        return Span(today + DAY * days, today + DAY * (days + 1))
    if match := CALENDAR.fullmatch(text):
        start, length = {
            "week": (today - DAY * today.weekday(), DAY * 7),
            "month": (today.replace(day=1), MONTH),
            "quarter": (today.replace(day=1) - MONTH * ((today.month - 1) % 3), MONTH * 3),
            "year": (today.replace(month=1, day=1), YEAR),
        }[match[2]]
        return Span(start, start + length) if match[1] == "this" else Span(start - length, start)
    if match := RELATIVE.fullmatch(text):
        if match[2] == "m":
            raise BadDate(f"could be minutes or months. Write {match[1]}min or {match[1]}mo.")
        if match[2] in UNIT_SECONDS:
            moment = now - timedelta(seconds=int(match[1]) * UNIT_SECONDS[match[2]])
            return Span(moment, moment)
    return None


def _absolute(text: str, now: datetime) -> Span:
    text = LOST_PLUS.sub(r"\1+\2", text)
    parts = parts_of(text.upper())
    if parts.several:
        raise BadDate(SEVERAL)
    text = HOUR_BEFORE_OFFSET.sub(r"\1 ", NAMED_OFFSET.sub("", text)).upper()
    if text.isdecimal() and len(text) < 4:
        raise ValueError(text)
    if text.isdecimal() and len(text) in (10, 13):
        moment = datetime.fromtimestamp(int(text[:10]), UTC)
        return Span(moment, moment)
    # Parse twice, with different defaults. A part that is the same in both results was typed.
    early = _parse(text, datetime(2000, 1, 1, 0, tzinfo=UTC))
    late = _parse(text, datetime(2004, 3, 3, 1, tzinfo=UTC))
    year, month, day, hour = (
        getattr(early, part) == getattr(late, part) for part in ("year", "month", "day", "hour")
    )
    if (day and not month) or (hour and not day) or not (year or month):
        raise ValueError(text)
    long_numbers = {int(part) for part in parts.date if part.isdecimal() and len(part) > 2}
    if year and not long_numbers and (not re.search(r"\d{4}", text) or SHORT_YEAR.match(text)):
        raise BadDate("is ambiguous. Write the year in full, as in 2026-03-31.")
    if len(parts.date) != year + month + day or long_numbers - {early.year}:
        raise ValueError(text)  # dateutil dropped a number, or took it for a time
    if YEAR_FIRST.match(text):
        if day and re.match(r"\d{4}\D?(1[3-9]|[2-9]\d)", text):
            raise ValueError(text)  # dateutil would swap month and day to make it fit
    elif (other := _parse(text, early, dayfirst=True)) != early:
        raise BadDate(
            f"is ambiguous: it could be {other.day} {other:%B} or {early.day} {early:%B}. "
            "Write it as year-month-day."
        )
    if not year:
        early = early.replace(year=now.year)
        if early > now + MONTH:
            early -= YEAR
    if parts.weekday and not day:
        raise ValueError(text)
    if parts.weekday not in ("", f"{early:%a}".upper()):
        raise BadDate(f"names the wrong weekday: {early.day} {early:%B %Y} is a {early:%A}.")
    length = relativedelta() if hour else DAY if day else MONTH if month else YEAR
    return Span(early.astimezone(UTC), (early + length).astimezone(UTC))


def _parse(text: str, default: datetime, *, dayfirst: bool = False) -> datetime:
    return parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise BadDate(
            "has a time zone name that is ambiguous. Use UTC or an offset such as +01:00."
        )
    return offset or 0
