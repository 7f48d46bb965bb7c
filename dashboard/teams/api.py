"""Teams and their budgets as JSON."""

from datetime import date
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from ninja import Field, Router, Schema

from dashboard.jobs.ledger.budgets import MEASURES, RECENT_DAYS, Standing
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.teams.filters import TeamFilter
from dashboard.ui.api import list_response, list_route
from dashboard.ui.clusters import only_name
from tenants.access.viewer import ViewerRequest

router = Router(tags=["teams"])


class Team(Schema):
    cluster: str | None = Field(description="Null if the answer spans clusters, or has no name.")
    name: str = Field(description="From the teams file, or its namespaces' label.")
    partial: bool = Field(description="You see only a part of it, and so no budget.")
    since: date = Field(description="The first day of its budget's period, or else of this month.")
    until: date = Field(description="The day after that period, in UTC.")
    gpu_hours: float = Field(description="Held so far in that period.")
    budget_gpu_hours: float | None = Field(description="Null if it has none.")
    remaining_gpu_hours: float | None = Field(description="Negative once it is overspent.")
    cost: float | None = Field(description="Null without prices, or if a part has no price.")
    known_cost: float | None = Field(description="The part of the cost that is known.")
    budget_cost: float | None = Field(description="Null if it has none.")
    remaining_cost: float | None = Field(description="Null if `cost` or `budget_cost` is.")
    usage_incomplete: bool = Field(
        description="Some job's usage is unknown, so hours and cost are lower bounds."
    )
    runs_out: date | None = Field(
        description=f"When a budget ran out, or will at the rate of the last {RECENT_DAYS} days. "
        "Null if it lasts the period."
    )


class TeamList(Schema):
    currency: str | None = Field(description="Of every cost. Null without a prices file.")


def facts(team: Standing) -> dict[str, Any]:
    known_cost = round(team.used.cost, 6) if settings.JOBS.prices else None
    found: dict[str, Any] = {
        "name": team.name,
        "partial": not team.whole,
        "since": team.since,
        "until": team.until,
        "gpu_hours": round(team.used.gpu_hours, 6),
        "cost": None if team.used.unpriced else known_cost,
        "known_cost": known_cost,
        "usage_incomplete": team.used.incomplete,
        "runs_out": team.runs_out,
    }
    for measure in MEASURES:
        budget, used = getattr(team.budget, measure, None), found[measure]
        found[f"budget_{measure}"] = budget
        found[f"remaining_{measure}"] = None if None in (budget, used) else round(budget - used, 6)
    return found


@router.get("/teams", **list_route(Team, TeamFilter, TeamList))
def teams(request: ViewerRequest) -> HttpResponse:
    """By name: those with a namespace in which you may list jobs."""
    filters, cluster = TeamFilter.of(request), only_name(request.viewer) or None
    return list_response(
        request,
        JOB_RESOURCES,
        filters,
        lambda rows: [{"cluster": cluster, **facts(row)} for row in rows],
        ACCOUNTED,
        currency=settings.JOBS.prices and settings.JOBS.prices.currency,
    )
