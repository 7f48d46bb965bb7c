"""Nodes as JSON. Amounts are in whole GPUs, cores or bytes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from django.utils import timezone
from ninja import Field, Path, Query, Router, Schema
from ninja.errors import HttpError

from dashboard.capacity.filters import NodeFilter
from dashboard.capacity.history import attempts_on, gaps_since, intervals_of
from dashboard.capacity.nodes import NodeRow
from dashboard.capacity.survey import FAILURE_HOURS, survey
from dashboard.jobs.resources import ACCOUNTED
from dashboard.kinds.endings import EndedBy
from dashboard.kinds.units import to_time
from dashboard.nodes.health import NodeState
from dashboard.nodes.intervals import outages
from dashboard.ui.api import (
    CaveatFacts,
    Problem,
    as_json,
    caveats_field,
    caveats_json,
    cluster_field,
    cluster_name,
    list_route,
)
from dashboard.ui.caveats import of_unreachable
from dashboard.ui.cluster_lists import ClusterList, each_cluster
from tenants.access.cluster_viewer import ClusterRequest, narrow
from tenants.access.viewer import ViewerRequest
from tenants.kube.resources import NODES

router = Router(tags=["capacity"])

MOST_ATTEMPTS = 500


class Node(Schema):
    name: str = Field(description="The node's name.")
    gpu_type: str | None = Field(description="From the node's labels.")
    gpus: float | None = Field(description="All that it has. Null if they cannot be counted.")
    schedulable: bool = Field(description="Whether it takes new pods.")
    problems: list[str] = Field(description="Why it is not schedulable.")
    gpus_held: float | None = Field(description="What the pods on it ask for.")
    gpus_free: float | None = Field(description="0 if it is unschedulable, faulty or reserved.")
    gpus_reserved: float | None = Field(description="Spare, for pods that tolerate `reserved_by`.")
    reserved_by: list[str] = Field(
        description="Taints that keep it for some pods, unlike its type."
    )
    gpus_stranded: float | None = Field(description="Free, but short of CPU or memory.")
    cpus_free: float | None = Field(description="Only for a node with GPUs.")
    memory_free: float | None = Field(description="Only for a node with GPUs.")
    failed_jobs: int | None = Field(
        description=f"Those that you may see of which its failure ended an attempt, in the last "
        f"{FAILURE_HOURS} hours."
    )
    fault: str | None = Field(description="Why it is faulty. It may be schedulable all the same.")


class Outage(Schema):
    start: datetime = Field(description="When its fault began.")
    end: datetime | None = Field(description="Null while it lasts.")
    reason: str = Field(description="The condition or signal with which it began.")


class EndedAttempt(Schema):
    uid: str = Field(description="Of its job.")
    kind: str = Field(description="Of its job.")
    namespace: str = Field(description="Of its job.")
    name: str = Field(description="Of its job.")
    started: datetime = Field(description="When its first pod got a node.")
    ended: datetime | None = Field(description="Null while its pods are stopping.")
    ended_by: EndedBy = Field(description="`node-failure` is this node's doing.")
    pod: str = Field(description="The pod on this node, whose ending came first.")


class NodeHistory(Schema):
    cluster: str | None = cluster_field()
    name: str = Field(description="The node's name.")
    state: NodeState = Field(description="Now. `gone` once it is deleted.")
    gpu_type: str | None = Field(description="From the node's labels.")
    gpus: float | None = Field(description="All that it has, or last had.")
    spot: bool = Field(description="Whether its labels say that it is a spot node.")
    recording_began: datetime = Field(description="Nothing is known of it before this.")
    outages: list[Outage] = Field(description="The times in which it was faulty, latest first.")
    attempts: list[EndedAttempt] = Field(
        description=f"The latest {MOST_ATTEMPTS} that ended on it, of the jobs whose pods you may "
        "list."
    )
    caveats: list[CaveatFacts] = caveats_field()


@router.get("/nodes", **list_route(Node, NodeFilter))
@each_cluster(NODES)
def list_nodes(request: ClusterRequest) -> ClusterList:
    """By name. What depends on pods is null unless you may list them in all namespaces."""

    def items(page: Iterable[NodeRow]) -> list[dict[str, Any]]:
        return [as_json(node, Node.model_fields) for node in page]

    filters = NodeFilter(request.GET, survey(request.viewer), request=request)
    return ClusterList([NODES], filters, items, ACCOUNTED)


@router.get(
    "/nodes/{name}",
    response={200: NodeHistory, 401: Problem, 404: Problem, 422: Problem, 503: Problem},
)
def get_node(
    request: ViewerRequest,
    name: Annotated[str, Path(description="The node's name.")],
    cluster: Annotated[str, Query(description="Its cluster, if several have the name.")] = "",
) -> dict[str, Any]:
    """One node's history, even if it is deleted. It takes the right to list nodes."""
    viewer = request.viewer
    if cluster.strip() and not viewer.chosen:
        raise HttpError(422, "No cluster has this name.")
    found = list(filter(None, viewer.each(lambda one: intervals_of(one, name.strip().lower()))))
    if len(found) > 1:
        names = ", ".join(own[0].cluster.name for own in found)
        raise HttpError(422, f"Several clusters have a node of this name. Add cluster: {names}.")
    if not found:
        viewer.require_all()
        raise HttpError(404, "No node that you may see has this name.")
    [intervals], unreachable = found, of_unreachable(viewer)
    request = narrow(request, intervals[0].cluster_id)
    latest, gaps = intervals[-1], gaps_since(request.viewer, intervals[0].start, timezone.now())
    return as_json(latest, ("name", "state", "gpu_type", "gpus", "spot")) | {
        "cluster": cluster_name(latest),
        "recording_began": to_time(intervals[0].start),
        "caveats": caveats_json(request, [NODES], unreachable + gaps, ACCOUNTED),
        "outages": [
            {"start": to_time(start), "end": end and to_time(end), "reason": reason}
            for start, end, reason in list(outages(intervals))[::-1]
        ],
        "attempts": [
            as_json(one.job, ("uid", "kind", "namespace", "name"))
            | as_json(one, ("ended_by", "pod"))
            | {"started": to_time(one.started), "ended": one.ended and to_time(one.ended)}
            for one in attempts_on(request.viewer, latest.name)[:MOST_ATTEMPTS]
        ],
    }
