"""Tables and CSV in which text from the cluster can drive neither terminal nor spreadsheet."""

import csv
import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from dashboard.ui.csv_cells import caveat_codes, cell, heading_of_no_rows

Row = dict[str, Any]

BROKEN_PIPE = 141  # as a shell reports SIGPIPE
GAP = "  "
PIPED_WIDTH = 100  # of prose
NO_ACCESS = "You may not list jobs in any namespace."


@dataclass(frozen=True)
class Column:
    header: str
    text: Callable[[Row], str | None]
    numeric: bool = False
    needs: str = ""  # the column is left out unless some row has this field
    prose: bool = False
    spare: int = 0  # in a narrow terminal the highest goes first, and 0 stays


def printable(text: str) -> str:
    """Names from the cluster or a provider must not drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def note_caveats(caveats: Iterable[Row]) -> None:
    for caveat in caveats:
        note(f"{caveat['code']}: {caveat['message']}")


def writing(write: Callable[[], None]) -> int:
    """Returns the exit status."""
    # A file is UTF-8 everywhere. A terminal shows what it can.
    encoding = None if sys.stdout.isatty() else "utf-8"
    sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    try:
        write()
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`. Python would flush again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    return 0


def wrapped(text: str, lead: str = "") -> str:
    """A paragraph that hangs behind `lead`. Names and addresses stay whole, to be copied."""
    width = shutil.get_terminal_size((PIPED_WIDTH, 0)).columns
    wrapper = textwrap.TextWrapper(
        width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(printable(" ".join(text.split())))


def print_table(columns: Sequence[Column], rows: Sequence[Row]) -> None:
    """To fit a terminal, prose goes under its row, and then spare columns are left out."""
    columns = [c for c in columns if not c.needs or any(r.get(c.needs) is not None for r in rows)]
    cells = {
        c: [printable(c.header), *(printable(c.text(r) or "-") for r in rows)] for c in columns
    }
    widths = {column: max(map(_width, texts)) for column, texts in cells.items()}
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    moved = []
    for column in sorted((c for c in columns if c.prose or c.spare), key=_first_to_go):
        if sum(widths.values()) + len(GAP) * (len(widths) - 1) > room:
            moved.append(column)
            del widths[column]
    for number, row in enumerate([None, *rows]):
        print(GAP.join(_padded(c, cells[c][number], size) for c, size in widths.items()).rstrip())
        for column in moved:
            if row and column.prose and (text := column.text(row)):
                print(wrapped(text, GAP))
    if left_out := [column.header for column in moved if not column.prose]:
        note(f"Left out to fit: {', '.join(left_out)}. A pipe gets every column.")


def _first_to_go(column: Column) -> tuple[bool, int]:
    return not column.prose, -column.spare


def _padded(column: Column, text: str, width: int) -> str:
    gap = " " * (width - _width(text))
    return gap + text if column.numeric else text + gap


def print_csv(header: Sequence[str], rows: Iterable[Iterable[Any]], caveats: Iterable[Row]) -> None:
    """Unknown is an empty cell."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    codes = caveat_codes(caveat["code"] for caveat in caveats)
    lines = [[*row, codes] for row in rows]
    for row in ([*header, "caveats" if lines else heading_of_no_rows("caveats", codes)], *lines):
        writer.writerow([cell(printable(v) if isinstance(v, str) else v) for v in row])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)
