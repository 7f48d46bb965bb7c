"""Queues as JSON. Amounts are in cores, bytes or devices."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Literal

from django.conf import settings
from django.http import HttpResponse
from ninja import Field, Router, Schema

from dashboard.queues import models, slack
from dashboard.queues.filters import ClusterQueueFilter, LocalQueueFilter
from dashboard.queues.sources import CLUSTER_QUEUES, LOCAL_QUEUES
from dashboard.ui.api import as_json, list_response, list_route
from tenants.viewer import ViewerRequest

router = Router(tags=["queues"])


class Usage(Schema):
    flavor: str
    resource: str
    used: float | None = Field(description="By admitted Workloads, with what is borrowed.")
    reserved: float | None = Field(description="Also by those that await an admission check.")


class Quota(Usage):
    nominal: float | None
    borrowed: float | None
    borrowing_limit: float | None = Field(description="Null is no limit; 0 allows none.")
    lending_limit: float | None = Field(description="Null is no limit; 0 allows none.")


class Lending(Schema):
    resource: str
    nominal: float
    unavailable: float = Field(description="On cordoned, unready and unhealthy nodes.")
    expected: float | None = Field(description="The lending limit that implies. Null is no limit.")
    actual: float | None
    shortfall: float = Field(description="What is unavailable beyond the nominal quota.")


class Queue(Schema):
    name: str
    state: Literal["active", "inactive", "stopped", "unknown"]
    problem: str | None
    pending: int | None
    reserving: int | None = Field(description="Workloads that hold quota, admitted or not.")
    admitted: int | None
    gpus: float | None = Field(description="In use, over all flavors.")


class LocalQueue(Queue):
    namespace: str
    cluster_queue: str | None
    cpus: float | None
    memory: float | None
    usage: list[Usage]
    slack: None = Field(description="Only a ClusterQueue can be the slack queue.")


class ClusterQueue(Queue):
    cohort: str | None
    gpu_quota: float
    quotas: list[Quota]
    slack: list[Lending] | None = Field(
        description="Only for the slack queue, and only if you may list Nodes."
    )


@router.get("/localqueues", **list_route(LocalQueue, LocalQueueFilter))
def list_local_queues(request: ViewerRequest) -> HttpResponse:
    """A LocalQueue has use but no quota: that is its ClusterQueue's."""

    def items(page: Iterable[models.LocalQueue]) -> list[dict[str, Any]]:
        stored = [name for name in LocalQueue.model_fields if name != "slack"]
        return [as_json(queue, stored) | {"slack": None} for queue in page]

    return list_response(request, [LOCAL_QUEUES], LocalQueueFilter.of(request), items)


@router.get("/clusterqueues", **list_route(ClusterQueue, ClusterQueueFilter))
def list_cluster_queues(request: ViewerRequest) -> HttpResponse:
    """Quota and use by flavor and resource."""

    def slack_of(queue: models.ClusterQueue) -> list[dict[str, Any]] | None:
        found = queue.name == settings.QUEUES.slack_queue and slack.diagnose(request.viewer)
        return list(map(asdict, found.limits)) if found and found.limits is not None else None

    def items(page: Iterable[models.ClusterQueue]) -> list[dict[str, Any]]:
        stored = [name for name in ClusterQueue.model_fields if name != "slack"]
        return [as_json(queue, stored) | {"slack": slack_of(queue)} for queue in page]

    return list_response(request, [CLUSTER_QUEUES], ClusterQueueFilter.of(request), items)
