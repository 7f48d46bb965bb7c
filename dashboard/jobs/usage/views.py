"""The usage page."""

from datetime import date, timedelta
from typing import Any

from django.conf import settings
from django.http import HttpResponseBase, QueryDict
from django.views.decorators.http import require_safe

from dashboard.jobs.sources import JOB_RESOURCES
from dashboard.jobs.usage import charts
from dashboard.jobs.usage.figures import Usage
from dashboard.jobs.usage.filters import OneOf, UsageFilter
from dashboard.jobs.usage.groupings import GROUPINGS
from dashboard.jobs.usage.tables import group_name, jobs_address, percent, table_for
from dashboard.ui.filter_bar import PRESETS
from dashboard.ui.filters import url_with
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from tenants.viewer import ViewerRequest

OPENING = "by=submitter&since=30d"
MEASURES = {"gpu_hours": "GPU-hours", "cpu_hours": "CPU-hours", "jobs": "Jobs"}
Link = tuple[str, str, bool]  # label, address and whether it is current


class PageFilter(UsageFilter):
    arranging = (*UsageFilter.arranging, "chart")

    chart = OneOf(list(MEASURES), label="Chart")


@require_safe
def usage(request: ViewerRequest) -> HttpResponseBase:
    return live_page(request, "usage/page.html", JOB_RESOURCES, lambda: _context(request))


def _context(request: ViewerRequest) -> dict[str, Any]:
    filters = PageFilter.of(request, request.GET or QueryDict(OPENING))
    total, period = filters.report.total, filters.period
    measure = filters.values.get("chart") or ("gpu_hours" if total.gpu_seconds else "cpu_hours")
    forgotten = filters.now - timedelta(days=settings.JOBS.history_days)
    complete_from = max(filters.recording_began or filters.now, forgotten)
    return {
        "listing": Listing(request, table_for(filters), filters, what="usage"),
        "total": total,
        "failure_rate": "–" if total.failure_rate is None else percent(total.failure_rate),
        "estimated": _estimated_share(total),
        "all_jobs": jobs_address(filters),
        "period": period,
        "periods": _period_links(filters),
        "grouping": filters.grouping,
        "groupings": [
            (one.label, url_with(filters.data, by=by, sort=None), one is filters.grouping)
            for by, one in GROUPINGS.items()
        ],
        "measure": MEASURES[measure],
        "measures": [
            (label, url_with(filters.data, chart=name), name == measure)
            for name, label in MEASURES.items()
        ],
        "chart": _chart(filters, measure) if filters.qs else None,
        "recording_began": filters.recording_began,
        "history_days": settings.JOBS.history_days,
        "complete_from": complete_from if period.start < complete_from.timestamp() else None,
        "recorded_late": complete_from == filters.recording_began,
    }


def _estimated_share(total: Usage) -> str:
    if not (total.gpu_hours and total.estimated_gpu_hours):
        return ""
    share = total.estimated_gpu_hours / total.gpu_hours
    return ">99%" if 0.99 < share < 1 else percent(share)


def _period_links(filters: UsageFilter) -> list[Link]:
    typed = (filters.data.get("since") or None, filters.data.get("until") or None)
    return [
        (label, url_with(filters.data, since=since, until=until), (since, until) == typed)
        for label, (since, until) in PRESETS.items()
    ]


def _chart(filters: UsageFilter, measure: str) -> charts.Chart:
    def point(row: Usage) -> charts.Point:
        day = row.key if isinstance(row.key, date) else None
        label = f"{day.day} {day:%b}" if day else group_name(filters, row)
        return charts.Point(label, getattr(row, measure), jobs_address(filters, row))

    if filters.grouping is GROUPINGS["day"]:
        return charts.columns([point(row) for row in filters.qs[-charts.MOST_COLUMNS :]])
    largest = sorted(filters.qs, key=lambda row: -(getattr(row, measure) or 0))
    return charts.bars([point(row) for row in largest[: charts.MOST_BARS]])
