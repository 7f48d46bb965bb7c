"""CSV cells that a spreadsheet never evaluates. Free of Django, for the command-line client."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

FORMULA_START = r"[=+\-@＝＋－＠]"
FORMULA = re.compile(rf"[\t\r\n]|\s*{FORMULA_START}")
# Where the list separator is a semicolon, Excel splits there and ignores our quotes.
INNER_FORMULA = re.compile(rf"([;\t\r\n])(?=[ \"]*{FORMULA_START})")
# Names that a spreadsheet would turn into a number, a date or a truth value: 007, 1e5, mar-1.
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
CONVERTED = re.compile(
    rf"\d[\d.,:/ -]*(?:e[+-]?\d+|%)?|true|false|{MONTH}[ -]?\d+|\d+[ -]?{MONTH}", re.IGNORECASE
)


def cell(value: Any) -> Any:
    """Numbers and times stay what they are. Text that would not stay text gets an apostrophe."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return _as_text(value)
    if isinstance(value, float):
        return f"{value:.4f}".rstrip("0").rstrip(".")
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(" ")[:19]
    if isinstance(value, timedelta):
        return round(value.total_seconds())
    return _as_text(", ".join(map(str, value))) if isinstance(value, list | tuple) else value


@lru_cache(maxsize=4096)  # most cells repeat those of other rows
def _as_text(text: str) -> str:
    mark = "'" if FORMULA.match(text) or CONVERTED.fullmatch(text) else ""
    return mark + INNER_FORMULA.sub(r"\1'", text)


def caveat_codes(codes: Iterable[str]) -> str:
    """The last cell of each row."""
    return " ".join(sorted(set(codes)))


def heading_of_no_rows(heading: str, codes: str) -> str:
    """A file without rows has no other place for its caveats."""
    return f"{heading}: {codes}" if codes else heading
