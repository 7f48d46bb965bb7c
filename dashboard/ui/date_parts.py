"""Tells one typed date from several. dateutil cannot: it finds a use for every spare number.

It reads `1-5 Dec 2026` as 20:26 on a day in 2001, and `10:00 - 12:00` as a time with an offset.
"""

import re
from typing import NamedTuple

MONTH = r"(?<![A-Z])(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"
WEEKDAY = re.compile(r"(?<![A-Z])(MON|TUE|WED|THU|FRI|SAT|SUN)")
PART = re.compile(rf"\d+|{MONTH}")
HALF_DAY = r" ?[AP]\.?(?:M\.?)?(?![A-Z])"
UNIT = r" ?(?:H(?:OURS?)?|M(?:INUTES?)?|S(?:ECONDS?)?)(?![A-Y])"
CLOCKS = (
    rf"\d\d?(?::\d\d?){{1,2}}(?:[.,]\d+)?(?:{HALF_DAY}|H)?",  # 10:30
    rf"\d\d?{HALF_DAY}",  # 10am
    rf"\d\d?(?:\.\d+)?{UNIT}(?: ?\d\d?{UNIT}){{0,2}}(?:\d\d)?(?:{HALF_DAY})?",  # 10h30
    r"(?:\d{6}(?:\.\d+)?|(?<![+-])(?:0\d|1[0-8])[0-5]\d)(?!\d)",  # 103000, 1030
)
OFFSET = rf"(?P<named> ?(?:UTC|GMT|Z))? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)(?![\d:]|{HALF_DAY})"
TIME = re.compile(rf"(?<!\d)(?P<clock>{'|'.join(CLOCKS)})(?:{OFFSET})?")
# After a whole date, a number is a time: 2026-03-31T10. It is not in 2026-03-01 - 05.
NUMBER_AS_TIME = re.compile(rf"(?P<gap>[^\d:]+)(?P<clock>\d{{1,4}})(?:{OFFSET})?[A-Z() ]*")
RANGE_GAP = re.compile(r"[-/&]|\.\.|AND")
# As git prints it: Tue Mar 31 10:00:00 2026 +0200.
OFFSET_AFTER_YEAR = re.compile(
    r"(?<= \d{4}) (?:(?:UTC|GMT) ?)?[+-](?:0?\d|1[0-4])(?::?\d\d)?(?![\d:])"
)
COMPACT_DATE = re.compile(r"(?<![\d.,])(\d{4})(\d\d)(\d\d)(\d{4}|\d{6})?(?!\d)")
TWO_DAYS = re.compile(r"(?<![\d-])\d\d?(?:ST|ND|RD|TH)? ?(?:[-/&+]|AND) ?\d\d?(?!\d)")


class Parts(NamedTuple):
    date: list[str]  # the numbers and month names outside the time of day
    weekday: str
    several: bool  # more than one date or time was typed


def parts_of(text: str) -> Parts:
    """Of upper-case text."""
    text = COMPACT_DATE.sub(lambda m: f"{m[1]}-{m[2]}-{m[3]}" + (f"T{m[4]}" if m[4] else ""), text)
    if (offset := OFFSET_AFTER_YEAR.search(text)) and TIME.search(text, 0, offset.start() - 4):
        text = text[: offset.start()] + text[offset.end() :]
    if time := _number_as_time(text):
        times, rest = [time], text[: time.start("clock")]
    else:
        times, rest = list(TIME.finditer(text)), TIME.sub(" ", text)
    date, weekdays = PART.findall(rest), WEEKDAY.findall(rest)
    months = sum(part.isalpha() for part in date)
    years = sum(part.isdecimal() and len(part) >= 4 for part in date)
    several = (
        len(date) > 3
        or max(len(times), len(weekdays), months, years) > 1
        or bool(months and TWO_DAYS.search(rest))
        or any(map(_ends_in_another_time, times))
    )
    return Parts(date, "".join(weekdays), several)


def _number_as_time(text: str) -> re.Match[str] | None:
    date = list(PART.finditer(text))[:3]
    if len(date) < 3 or any(TIME.match(text, part.start()) for part in date):
        return None
    if not (time := NUMBER_AS_TIME.fullmatch(text, date[2].end())):
        return None
    has_year = any(len(part[0]) == 4 and part[0].isdecimal() for part in date)
    return time if time["offset"] or (has_year and not RANGE_GAP.search(time["gap"])) else None


def _ends_in_another_time(time: re.Match[str]) -> bool:
    """Whether what follows a minus is the end of a range, as in 09:00-11:00, and no offset."""
    clock, offset = time["clock"], time["offset"] or ""
    if time["named"] or not offset.startswith("-"):
        return False
    digits = offset[1:].partition(":")[0]
    hours, start = int(digits[:-2] or digits), int(re.findall(r"\d\d?", clock)[0])
    if hours > 12:  # no place is that far behind UTC
        return True
    if re.search(r"\d\d:?\d\d:?\d\d", clock) or re.search(r"(?<![A-Z])T\d", time.string):
        return False  # seconds and the T come from programs
    if " -" in time[0] or (len(digits) == 4 and not clock.isdecimal()):
        return False  # 9:00 -11:00, 9:00-1100
    # Far more people mean the morning than live 9 to 12 hours behind UTC.
    return hours > max(start, 8) or bool(re.search(r"M-\d$", time[0]))  # 9:00-11:00, 10am-2
