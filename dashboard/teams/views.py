"""The list of teams, and one team's page."""

from typing import Any

from django.http import Http404, HttpResponseBase, QueryDict
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard.jobs.ledger.budgets import standings
from dashboard.jobs.ledger.calendar import MONTHS, day_at, first_open_month, month_of
from dashboard.jobs.ledger.models import Membership, MonthSum
from dashboard.jobs.models import Job
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.teams import burn, words
from dashboard.teams.filters import TeamFilter, caveats_of, known_teams
from dashboard.teams.present import running_and_waiting
from dashboard.teams.tables import TeamTable
from dashboard.ui.clusters import address
from dashboard.ui.formats import percent
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.usage import waste
from dashboard.usage import words as usage_words
from dashboard.usage.filters import UsageFilter
from dashboard.usage.tables import jobs_address
from dashboard.usage.views import stamp
from tenants.access.viewer import ViewerRequest

MOST_PEOPLE = 8
MOST_MONTHS = 13
MOST_NAMESPACES = 12
ROUNDING = 0.01  # in GPU-hours


@require_safe
def teams(request: ViewerRequest) -> HttpResponseBase:
    def context() -> dict[str, Any]:
        return {"listing": Listing(request, TeamTable, TeamFilter.of(request), what="teams")}

    changed = stamp(request.viewer)
    return live_page(
        request, "teams/list.html", JOB_RESOURCES, context, counted=ACCOUNTED, stamp=changed
    )


@require_safe
def team(request: ViewerRequest, name: str) -> HttpResponseBase:
    if name not in known_teams(request.viewer):
        request.viewer.require_all()
        raise Http404
    return live_page(
        request,
        "teams/team.html",
        JOB_RESOURCES,
        lambda: _of_team(request, name),
        counted=ACCOUNTED,
        stamp=stamp(request.viewer),
    )


def _of_team(request: ViewerRequest, name: str) -> dict[str, Any]:
    viewer, now = request.viewer, timezone.now()
    [team] = standings(viewer, [name], now, daily=True)
    present = list(running_and_waiting(viewer, Job.visible_to(viewer).of_teams([name]), team=name))
    members = Membership.visible_to(viewer).filter(team=name, live=True)
    namespaces = sorted(set(members.values_list("namespace", flat=True)))
    query = address(viewer, team=name, since=team.since.isoformat())
    usage = UsageFilter.of(request, QueryDict(query[1:]))
    usage.needs_waits = False
    usage.now = now  # so that both count what is running up to the same moment
    context = {
        "team": team,
        "period": words.period(team),
        "namespaces": namespaces[:MOST_NAMESPACES],
        "more_namespaces": len(namespaces[MOST_NAMESPACES:]),
        "figures": [*words.of_use(team.used, team.limits), *words.of_budget(team)],
        "present": present,
        "chart": burn.chart_of(team, now),
        "caveats": caveats_of(viewer, [team], now),
        "usage": reverse("usage") + query,
        "statements": _statements(request, name),
    }
    # A team whose namespaces do not exist yet is not among Usage's choices.
    if usage.problems:
        return context
    return context | _who(usage, team.used.gpu_hours) | waste.context(usage)


def _who(usage: UsageFilter, gpu_hours: float) -> dict[str, Any]:
    rows, total = usage.report.rows, usage.report.total
    people = [
        {
            "name": usage.grouping.name(row.key),
            "address": jobs_address(usage, row),
            "gpu_hours": usage_words.amount("gpu_hours", row),
            "cost": usage_words.amount("cost", row) if row.priced else "",
            "share": percent(row.gpu_seconds / total.gpu_seconds) if total.gpu_seconds else "",
        }
        for row in rows[:MOST_PEOPLE]
    ]
    elsewhere = gpu_hours - (total.gpu_hours or 0)
    return {
        "people": people,
        "total": total,
        "more_people": len(rows) - len(people),
        "elsewhere": elsewhere if elsewhere > ROUNDING else 0,
    }


def _statements(request: ViewerRequest, name: str) -> list[tuple[Any, str, bool]]:
    """For each month: its first day, its address and whether it is closed."""
    now = timezone.now()
    first = month_of(day_at(now)) - MOST_MONTHS
    sums = MonthSum.visible_to(request.viewer).filter(team=name, month__gt=first)
    return [
        (
            MONTHS.first_day(month),
            address(
                request.viewer, "statement", team=name, month=MONTHS.text(MONTHS.first_day(month))
            ),
            month < first_open_month(now),
        )
        for month in sums.order_by("-month").values_list("month", flat=True).distinct()
    ]
