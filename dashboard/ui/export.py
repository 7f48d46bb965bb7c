"""Streamed CSV that Excel opens as UTF-8 and never evaluates."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone

from dashboard.ui.listing import Listing
from dashboard.ui.tables import Table
from tenants.viewer import ViewerRequest
from tenants.viewlog import viewed

BATCH = 500
BYTE_ORDER_MARK = "\ufeff"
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
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, timedelta):
        return round(value.total_seconds())
    if isinstance(value, float):
        return f"{value:.4f}".rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    if not isinstance(value, str):
        return value
    mark = "'" if FORMULA.match(value) or CONVERTED.fullmatch(value) else ""
    return mark + INNER_FORMULA.sub(r"\1'", value)


def csv_chunks(table: Table) -> Iterator[str]:
    def written(rows: Any) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(map(cell, row) for row in rows)
        return text.getvalue()

    head = BYTE_ORDER_MARK + written([[str(column.header) for column in table.exported()]])
    rows = table.ordered()
    records = rows.iterator(BATCH) if isinstance(rows, QuerySet) else iter(rows)
    while batch := list(islice(records, BATCH)):
        table.prepare(batch)
        yield head + written(table.values(batch))
        head = ""
    yield head


def csv_response(request: ViewerRequest, listing: Listing) -> HttpResponseBase:
    if listing.problems:
        return refusal(listing.problems)
    chunks = csv_chunks(listing.table)
    # The first batch makes the access decisions, while a failure can still be a 503.
    first = next(chunks)
    viewed(request.viewer, "export", f"{listing.what} at {request.get_full_path()}")
    name = f"{listing.slug}-{timezone.now():%Y-%m-%d}.csv"
    return StreamingHttpResponse(
        chain([first], chunks),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def refusal(problems: list[str]) -> HttpResponse:
    return HttpResponse("\n".join(problems), content_type="text/plain; charset=utf-8", status=422)
