"""The fleet over time as JSON."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Field, Router, Schema

from dashboard.fleet.filters import FleetFilter, Step
from dashboard.fleet.rights import access
from dashboard.kinds.units import to_time
from dashboard.ui.api import list_response, list_route
from dashboard.ui.clusters import only_name
from tenants.access.viewer import ViewerRequest
from tenants.kube.resources import NODES, PODS

router = Router(tags=["capacity"])


class FleetStep(Schema):
    cluster: str | None = Field(
        description="Null if the figures add up several, or it has no name."
    )
    gpu_type: str | None = Field(
        description="Null if unlabelled, or if a job may get any of several."
    )
    start: datetime = Field(description="Of the step, or of the period if that is later.")
    total: float | None = Field(description="GPU-hours that the nodes had.")
    down: float | None = Field(description="Of those, the ones on faulty or cordoned nodes.")
    held: float | None = Field(description="GPU-hours that jobs held.")
    measured: float | None = Field(description="Of those, the ones with samples of utilization.")
    busy: float | None = Field(description="The measured ones, weighted by utilization.")
    waiting: float | None = Field(description="GPU-hours that jobs waited for.")
    lacking: float | None = Field(description="Of those, the ones beyond the GPUs then free.")
    cannot_start: float | None = Field(description="Asked for by jobs for which someone must act.")


AMOUNTS = [name for name in FleetStep.model_fields if name not in ("cluster", "gpu_type", "start")]


@router.get("/fleet", **list_route(FleetStep, FleetFilter))
def list_fleet(request: ViewerRequest) -> HttpResponse:
    """By GPU type and time, over the clusters where you may list all nodes and all pods.

    A time that was not recorded has nulls.
    """

    def items(steps: Iterable[Step]) -> Iterable[dict[str, Any]]:
        cluster = only_name(request.viewer) or None
        for gpu_type, start, figures in steps:
            hours = {name: (one := figures.hours(name)) and round(one, 6) for name in AMOUNTS}
            yield {
                "cluster": cluster,
                "gpu_type": gpu_type or None,
                "start": to_time(start),
            } | hours

    filters = FleetFilter(request)
    return list_response(request, [NODES, PODS], filters, items, access=access(request.viewer))
