"""The usage page."""

from collections import Counter
from operator import attrgetter
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpResponseBase, QueryDict
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard.job_list.choices import NO_TEAM
from dashboard.jobs.ledger.calendar import MONTHS
from dashboard.jobs.ledger.reach import Reach
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.jobs.selectors import read_selector
from dashboard.kinds.endings import INTERRUPTIONS
from dashboard.measured.caveats import of_prometheus
from dashboard.ui.clusters import address
from dashboard.ui.filter_bar import PRESETS
from dashboard.ui.filters import switched_on, url_with
from dashboard.ui.formats import percent
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.usage import waste, words
from dashboard.usage.filters import MEASURES
from dashboard.usage.groupings import GROUPINGS, LABEL
from dashboard.usage.page_filter import PageFilter
from dashboard.usage.plotting import chart_of, trend_of
from dashboard.usage.tables import jobs_address, table_for
from tenants.access.viewer import Viewer, ViewerRequest
from tenants.clusters import several_clusters

OPENING = "by=submitter&since=30d"
MOST_LABEL_KEYS = 20
Link = tuple[str, str, bool]  # label, address and whether it is current


class Menu(NamedTuple):
    chosen: str
    links: list[Link]


@require_safe
def usage(request: ViewerRequest) -> HttpResponseBase:
    return live_page(
        request,
        "usage/page.html",
        JOB_RESOURCES,
        lambda: _context(request),
        counted=ACCOUNTED,
        stamp=stamp(request.viewer),
    )


def stamp(viewer: Viewer) -> object:
    """For `live_page`. A job's change reaches the ledger a little after its own row."""
    now = timezone.now()
    return bool(of_prometheus(viewer, now)), Reach(viewer, now).waiting_since is None


def _context(request: ViewerRequest) -> dict[str, Any]:
    filters = PageFilter.of(request, request.GET or QueryDict(OPENING))
    asked = "wait" in request.GET.get("sort", "").lower() or "format" in request.GET
    filters.needs_waits = asked or switched_on(request.GET, "all_columns")
    period, before = filters.period, filters.period_before
    toggled = "false" if filters.compares else "true"
    context = {
        "listing": Listing(request, table_for(filters), filters, what="usage"),
        "period": period,
        "before": filters.earlier.period if filters.compares else None,
        "compare_address": before and url_with(filters.data, compare=toggled),
        "prices": settings.JOBS.prices,
        "all_columns": filters.values.get("all_columns"),
        "columns_address": url_with(
            filters.data, all_columns=None if filters.values.get("all_columns") else "true"
        ),
        "narrowed": filters.clearable or filters.problems,
        "measured": filters.shows_measured,
    }
    if request.GET.get("format") == "csv":
        return context
    return context | _totals(filters) | _choices(filters) | _details(filters)


def _totals(filters: PageFilter) -> dict[str, Any]:
    total = filters.report.total

    def share(value: float | None) -> str:
        return "" if value is None else percent(value)

    estimated = total.estimated_gpu_hours and total.estimated_gpu_seconds / total.gpu_seconds
    return {
        "total": total,
        "failure_rate": share(total.failure_rate),
        "estimated": percent(estimated) if estimated else "",
        "utilization": share(total.gpu_utilization),
        "measured_share": share(total.measured_share),
        "amounts": {measure: words.amount(measure, total) for measure in MEASURES},
        "cost_gaps": words.cost_gaps(total),
        "changes": {
            one: words.change(one, total, comparable=filters.comparable(one)) for one in MEASURES
        },
    }


def _choices(filters: PageFilter) -> dict[str, Any]:
    by, then = filters.values.get("by", "submitter"), filters.values.get("then_by")
    labels = {LABEL + key: key for key in _label_keys(filters)}
    fixed = {name: one.label for name, one in GROUPINGS.items()}
    if not (several_clusters() or "cluster" in (by, then)):
        del fixed["cluster"]

    def clash(one: str, other: str | None) -> bool:
        return one == other or {one, other} <= {"day", "week", "month"}

    def first(name: str) -> str:
        return url_with(
            filters.data, by=name, then_by=None if clash(name, then) else then, sort=None
        )

    seconds = {None: "Nothing"} | fixed | {name: f"Label {key}" for name, key in labels.items()}
    return {
        "periods": _period_links(filters),
        "grouping": filters.grouping,
        "then": filters.then_grouping,
        "by": Menu(
            seconds.get(by, by),
            [(label, first(name), name == by) for name, label in seconds.items() if name],
        ),
        "then_by": Menu(
            seconds[then] if then else "",
            [
                (label, url_with(filters.data, then_by=name, sort=None), name == then)
                for name, label in seconds.items()
                if not clash(by, name)
            ],
        ),
        "measures": [
            (MEASURES[name], url_with(filters.data, chart=name, sort=None), name == filters.measure)
            for name in filters.measures
        ],
    }


def _label_keys(filters: PageFilter) -> list[str]:
    """Label keys to group by: the commonest on the viewer's newest jobs, and those in use."""
    counts: Counter[str] = Counter()
    for (key, _), jobs in filters.recent_labels.items():
        counts[key] += jobs
    chosen = (filters.values.get(name, "") for name in ("by", "then_by"))
    keys = {name.removeprefix(LABEL) for name in chosen if name.startswith(LABEL)}
    keys.update(sorted(counts, key=lambda key: (-counts[key], key))[:MOST_LABEL_KEYS])
    return sorted(keys)


def _details(filters: PageFilter) -> dict[str, Any]:
    if filters.problems:
        return {}
    trend = trend_of(filters) if filters.qs else None
    return {
        "all_jobs": jobs_address(filters),
        "interrupted": _interrupted(filters),
        "chart": chart_of(filters) if filters.qs and (filters.then_grouping or not trend) else None,
        "trend": trend,
        "statement": _statement_address(filters),
        **waste.context(filters),
    }


def _statement_address(filters: PageFilter) -> str:
    """For the chosen team, billing label and month, where there is one of each."""
    labels = [
        one
        for one in filters.values.get("label", ())
        if read_selector(one).key in settings.JOBS.billing_labels
    ]
    teams = [one for one in filters.values.get("team", ()) if one != NO_TEAM]
    chosen = {name: its[0] for name, its in (("team", teams), ("label", labels)) if len(its) == 1}
    months = MONTHS.numbers(filters.period.start, filters.period.end)
    if len(months) == 1:
        chosen["month"] = MONTHS.text(MONTHS.first_day(months[0]))
    return address(filters.request.viewer, "statement", **chosen)


def _interrupted(filters: PageFilter) -> tuple[float, str] | None:
    """The GPU-hours in interrupted attempts and their share, while rows are by ending."""
    by_ending, whole = GROUPINGS["ended_by"], filters.report.total.gpu_seconds
    if by_ending not in (filters.grouping, filters.then_grouping) or "ended_by" in filters.values:
        return None
    ending = attrgetter("key" if filters.grouping is by_ending else "then_key")
    seconds = sum(row.gpu_seconds for row in filters.qs if ending(row) in INTERRUPTIONS)
    return (seconds / 3600, percent(seconds / whole)) if seconds else None


def _period_links(filters: PageFilter) -> list[Link]:
    typed = (filters.data.get("since") or None, filters.data.get("until") or None)
    return [
        (label, url_with(filters.data, since=since, until=until), (since, until) == typed)
        for label, (since, until) in PRESETS.items()
    ]
