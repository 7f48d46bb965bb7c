"""Usage as JSON."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Field, Router, Schema

from dashboard.jobs.sources import JOB_RESOURCES
from dashboard.jobs.usage.figures import Usage
from dashboard.jobs.usage.filters import UsageFilter
from dashboard.ui.api import check_query, list_response, list_route
from tenants.viewer import Access, ViewerRequest

router = Router(tags=["usage"])


class UsageFigures(Schema):
    gpu_hours: float | None = Field(description="Held. Null if no job's usage is known.")
    estimated_gpu_hours: float | None = Field(
        description="The part of `gpu_hours` that comes from engines' times, as no pod was seen."
    )
    cpu_hours: float | None
    jobs: int = Field(description="That waited or ran in the period.")
    unknown_demand: int = Field(description="Jobs whose hours are missing, or partly so.")
    succeeded: int = Field(description="Of the jobs that ended in the period.")
    failed: int
    failure_rate: float | None = Field(description="failed / (succeeded + failed)")
    median_wait: float | None = Field(
        description="In seconds over all attempts, of jobs that started in the period."
    )


class UsageGroup(UsageFigures):
    key: str | None = Field(description="The submitter, namespace, namespace/queue or UTC day.")


class UsageList(Schema):
    count: int
    items: list[UsageGroup]
    access: Access
    total: UsageFigures
    since: datetime | None
    until: datetime
    recording_began: datetime | None


def figures(row: Usage) -> dict[str, Any]:
    return {name: getattr(row, name) for name in UsageFigures.model_fields}


ROUTE = list_route(UsageGroup, UsageFilter)
ROUTE["response"][200] = UsageList


@router.get("/usage", **ROUTE)
def usage(request: ViewerRequest) -> HttpResponse:
    """What jobs held, clipped to the period: most GPU-hours first, or days in order.

    Deleted jobs count. Without `since` and `until`, the period is all that was recorded.
    """
    filters = UsageFilter.of(request)
    check_query(request, filters)
    return list_response(
        request,
        JOB_RESOURCES,
        filters,
        lambda rows: [{"key": row.key or None, **figures(row)} for row in rows],
        total=figures(filters.report.total),
        since=filters.period.since,
        until=filters.period.until,
        recording_began=filters.recording_began,
    )
