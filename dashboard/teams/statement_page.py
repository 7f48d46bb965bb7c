"""A statement for a team or a label, as a page to print and as CSV."""

import re
from typing import Any

from django.conf import settings
from django.http import HttpResponseBase
from django.views.decorators.http import require_safe

from dashboard.jobs.ledger.calendar import MONTHS, closing_time
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.teams.filters import known_teams
from dashboard.teams.statement_filter import StatementFilter
from dashboard.teams.statement_table import StatementTable, digits
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.usage.views import stamp
from tenants.access.viewer import ViewerRequest


@require_safe
def statement(request: ViewerRequest) -> HttpResponseBase:
    return live_page(
        request,
        "teams/statement.html",
        JOB_RESOURCES,
        lambda: _context(request),
        counted=ACCOUNTED,
        stamp=stamp(request.viewer),
    )


def _context(request: ViewerRequest) -> dict[str, Any]:
    filters = StatementFilter(request.GET, [], request=request)
    table = type("StatementTable", (StatementTable,), {"filters": filters})
    listing = Listing(request, table, filters, what="statement")
    month = MONTHS.text(filters.first_day)
    named = filters.values.keys() & {"team", "label"}
    whose = filters.whose.replace("!", "without ") if named else "all"
    listing.file_stem = "-".join(["statement", *re.findall(r"[\w.]+", whose, re.ASCII), month])
    statement = filters.statement
    return {
        "listing": listing,
        "filters": filters,
        "statement": statement,
        "body": lambda: listing.table.body(statement.lines),  # all on one page, to print
        "month": month,
        "closes": closing_time(filters.number),
        "total": "≥ " * bool(statement.unpriced) + digits(statement.total),
        "items": [(unit, *map(digits, sums)) for unit, *sums in statement.by_item()],
        "teams": sorted(
            {*known_teams(request.viewer), *filter(None, [filters.values.get("team")])}
        ),
        "label_keys": settings.JOBS.billing_labels,
    }
