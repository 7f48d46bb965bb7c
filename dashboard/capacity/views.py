"""The Capacity page: where a pod would fit now."""

from datetime import timedelta
from typing import Any

from django.http import HttpResponseBase
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard.capacity.filters import NodeFilter
from dashboard.capacity.gpu_types import GpuType, gpu_types
from dashboard.capacity.nodes import NodeRow
from dashboard.capacity.picture import picture
from dashboard.capacity.reliability import RANKED_DAYS, bad_nodes
from dashboard.capacity.survey import FAILURE_HOURS, survey
from dashboard.capacity.tables import BadNodeTable, GpuTypeTable, NodeTable
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.queues.surroundings import sees_capacity
from dashboard.ui import formats
from dashboard.ui.figures import Figure
from dashboard.ui.filters import url_with
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from tenants.access.cluster_viewer import ClusterRequest, one_cluster
from tenants.kube.resources import NODES, PODS, SLICES


@require_safe
@one_cluster
def capacity(request: ClusterRequest) -> HttpResponseBase:
    viewer = request.viewer

    def context() -> dict[str, Any]:
        allowed = sees_capacity(viewer)
        nodes = survey(viewer) if allowed else []
        # Nodes that need a look come first.
        nodes.sort(key=lambda node: (not node.suspect, not node.has_gpus, node.schedulable))
        filters = NodeFilter(request.GET, nodes, request=request)
        types = gpu_types(sorted(filters.qs, key=lambda node: node.name))
        now, matching = timezone.now(), {node.name for node in filters.qs}
        bad = bad_nodes(viewer, now - timedelta(days=RANKED_DAYS), now) if allowed else []
        bad = [one for one in bad if one.name in matching or not filters.narrowed]
        return {
            "allowed": allowed,
            "nodes": Listing(request, NodeTable, filters, what="nodes"),
            "types": Listing(request, GpuTypeTable, types, what="GPU types", prefix="type-"),
            "pictures": types and ((one, picture(viewer, one.nodes)) for one in types),
            "summary": types and _figures(request, types, filters.qs),
            "bad": Listing(request, BadNodeTable, bad, what="bad nodes", prefix="bad-"),
            "ranked_period": f"In the last {RANKED_DAYS} days.",
            "failure_hours": FAILURE_HOURS,
        }

    return live_page(
        request,
        "capacity/page.html",
        [NODES, PODS],
        context,
        also=[*JOB_RESOURCES, SLICES],
        counted=ACCOUNTED,
    )


def _figures(request: ClusterRequest, types: list[GpuType], nodes: list[NodeRow]) -> list[Figure]:
    counted = [one for one in types if one.gpus is not None]

    def total(field: str) -> float | None:
        return round(sum(getattr(one, field) for one in counted), 3) if counted else None

    of_all = f"of {formats.number(total('gpus'))}"
    if uncounted := sum(one.uncounted for one in types):
        of_all += f", without {uncounted:,} uncounted node{'s' * (uncounted != 1)}"
    held_there = sum(one.gpus_held or 0 for one in nodes if one.unavailable)
    besides = f"and {formats.number(held_there)} still held on those nodes" if held_there else ""
    unavailable = url_with(request.GET, unavailable="true")
    faulty = url_with(request.GET, faulty="true")
    return [
        Figure("GPUs free", total("free"), of_all),
        Figure("GPUs held", total("held")),
        Figure("GPUs unavailable", total("unavailable"), besides, unavailable),
        Figure(
            "Faulty nodes", sum(one.faulty for one in nodes), f"of {len(nodes):,}", faulty, "error"
        ),
    ]
