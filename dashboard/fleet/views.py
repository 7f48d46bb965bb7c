"""The fleet's page: which GPU type is short."""

from typing import Any

from django.http import HttpResponseBase
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from dashboard.fleet import tables
from dashboard.fleet.amounts import DAY
from dashboard.fleet.filters import STEPS, FleetFilter
from dashboard.fleet.models import Recording
from dashboard.fleet.overview import Overview, chart_of
from dashboard.fleet.rights import shown_clusters
from dashboard.kinds.units import to_time
from dashboard.ui.filters import misspelt, url_with
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from tenants.access.viewer import ViewerRequest
from tenants.kube.resources import NODES, PODS

PERIODS = {"24 hours": "24h", "7 days": "7d", "30 days": "30d", "90 days": "90d", "A year": "365d"}


class PageFilter(FleetFilter):
    @property
    def step_name(self) -> str:
        """A chosen step gives way when the period grows too long for it."""
        if (chosen := self.values.get("step")) and self.allows(chosen):
            return chosen
        days = (self.period[1] - self.period[0]) / DAY
        return "hour" if days < 8 else "day" if days < 125 else "week"


@require_safe
def fleet(request: ViewerRequest) -> HttpResponseBase:
    rounds = list(Recording.visible_to(request.viewer).order_by("pk").values_list("until"))
    return live_page(
        request, "fleet/page.html", [NODES, PODS], lambda: _context(request), stamp=rounds
    )


def _context(request: ViewerRequest) -> dict[str, Any]:
    if not (clusters := shown_clusters(request.viewer)):
        return {}
    filters = PageFilter(request)
    problems = filters.problems + misspelt(request.GET, [*filters.filters])
    context = {"clusters": clusters, "filters": filters, "problems": problems, **_choices(filters)}
    if problems:
        # So that an export is refused for the same reason.
        return context | {"types": Listing(request, tables.TypeTable, filters, what="GPU types")}
    overview, steps = Overview(filters.report, list(filters.steps)), filters.steps
    types = overview.types

    def listing(table: Any, rows: list[Any], what: str) -> Listing:
        return Listing(request, table, rows, what=what, prefix=f"{slugify(what)}-")

    return context | {
        "caveats": filters.caveats,
        "since": to_time(filters.period[0]),
        "until": min(to_time(filters.period[1]), filters.now),
        "whole": overview.whole,
        "short": [row for row in types.values() if row.short],
        "unknown": [row.label for row in types.values() if row.lacking.now is None],
        "waiting": any(row.waiting.now for row in types.values()),
        "step": filters.step_name,
        "charts": (
            (row, chart_of(name, steps[name], filters.step_name))
            for name, row in types.items()
            if row.worth_a_chart
        ),
        "types": listing(tables.TypeTable, list(types.values()), "GPU types"),
        "waits": listing(tables.WaitTable, overview.wait_rows(), "waits"),
        "causes": listing(tables.InterruptionTable, overview.interruption_rows(), "interruptions"),
        "outages": listing(tables.OutageTable, overview.outage_rows(), "outages"),
    }


def _choices(filters: FleetFilter) -> dict[str, Any]:
    query = filters.data
    typed = None if query.get("until") else query.get("since") or "30d"
    return {
        "periods": [
            (label, url_with(query, since=since, until=None, step=None), since == typed)
            for label, since in PERIODS.items()
        ],
        "steps": [
            (name.capitalize(), url_with(query, step=name), name == filters.step_name)
            for name in STEPS
            if filters.allows(name)
        ],
    }
