"""The queue pages: a tenant's queues, the cluster's quota, and one Workload's place in line."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.queues import cluster_tables as tables
from dashboard.queues.filters import ClusterQueueFilter, LocalQueueFilter, WorkloadFilter
from dashboard.queues.local_tables import (
    AdmittedTable,
    LocalQueueTable,
    LocalQuotaTable,
    PendingTable,
)
from dashboard.queues.models import Cohort, ResourceFlavor, Workload
from dashboard.queues.operator_rights import check_operator
from dashboard.queues.quota import cohort_rows, quota_rows
from dashboard.queues.resources import CLUSTER_QUEUES, COHORTS, FLAVORS, LOCAL_QUEUES, WORKLOADS
from dashboard.queues.slack import Slack, diagnose
from dashboard.queues.summary import figures, holders_of
from dashboard.queues.tree_chart import tree_chart
from dashboard.queues.visibility import ahead_of, place_of
from dashboard.queues.workloads import UNFINISHED, WAITING, Stage
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from tenants.access.cluster_viewer import ClusterRequest, ClusterViewer, narrow, one_cluster
from tenants.access.viewer import ViewerRequest
from tenants.kube.resources import NODES, PODS

MOST_HOLDERS = 5  # in view; the rest unfold


@require_safe
@one_cluster
def local_queues(request: ClusterRequest) -> HttpResponseBase:
    viewer = request.viewer

    def context() -> dict[str, Any]:
        admitted = WorkloadFilter.of(request, Stage.ADMITTED)
        pending = WorkloadFilter.of(request, *WAITING)
        queues = LocalQueueFilter.of(request)
        workloads = WorkloadFilter.of(request, *UNFINISHED).qs
        holders = holders_of(viewer, workloads)
        queue_table = LocalQuotaTable if viewer.scope(CLUSTER_QUEUES) else LocalQueueTable
        return {
            "queues": Listing(request, queue_table, queues, what="local queues"),
            "admitted": Listing(
                request, AdmittedTable, admitted, what="admitted workloads", prefix="admitted-"
            ),
            "pending": Listing(
                request, PendingTable, pending, what="pending workloads", prefix="pending-"
            ),
            "summary": lambda: figures(viewer, workloads, holders),
            "holders": holders[:MOST_HOLDERS],
            "more_holders": holders[MOST_HOLDERS:],
            "sees_queues": bool(viewer.scope(LOCAL_QUEUES)),
            "sees_workloads": bool(viewer.scope(WORKLOADS)),
            "misses_workloads": _misses_workloads(viewer),
            "sees_cluster": bool(viewer.scope(CLUSTER_QUEUES)),
            "slack": diagnose(viewer),
        }

    also = [CLUSTER_QUEUES, COHORTS, FLAVORS, NODES, PODS, *JOB_RESOURCES]
    return live_page(request, "queues/local.html", [LOCAL_QUEUES, WORKLOADS], context, also=also)


def _misses_workloads(viewer: ClusterViewer) -> bool:
    """Whether the viewer sees queues in a namespace whose Workloads they may not list."""
    queues, workloads = viewer.scopes([LOCAL_QUEUES, WORKLOADS])
    if queues.everywhere:
        return not workloads.everywhere
    return not all(map(workloads.lists, queues.namespaces))


@require_safe
@one_cluster
def cluster_queues(request: ClusterRequest) -> HttpResponseBase:
    viewer = request.viewer
    slack = diagnose(viewer)
    operator = check_operator(viewer) if slack and slack.stale else None

    def context() -> dict[str, Any]:
        filters = ClusterQueueFilter.of(request)
        queues, cohorts = list(filters.queryset), list(Cohort.visible_to(viewer))
        chosen = list(filters.qs) if filters.narrowed else queues
        named = {queue.cohort for queue in chosen}
        quotas = quota_rows(chosen, [c for c in cohorts if c.name in named or not filters.narrowed])
        sums, flavors = cohort_rows(queues, cohorts), ResourceFlavor.visible_to(viewer)
        return {
            "queues": Listing(request, tables.ClusterQueueTable, filters, what="cluster queues"),
            "quotas": Listing(request, tables.QuotaTable, quotas, what="quotas", prefix="quota-"),
            "cohorts": Listing(request, tables.CohortTable, sums, what="cohorts", prefix="sums-"),
            "flavors": Listing(
                request, tables.FlavorTable, flavors, what="flavors", prefix="flavor-"
            ),
            "sees_cluster": bool(viewer.scope(CLUSTER_QUEUES)),
            "tree": lambda: tree_chart(viewer, queues, cohorts, {queue.name for queue in chosen}),
            "sees_nodes": viewer.scope(NODES).everywhere,
            "misses_cohorts": viewer.installed(COHORTS.key)
            and not viewer.scope(COHORTS).everywhere,
            "slack": slack,
            "operator": operator,
            **_slack_listings(request, slack),
        }

    also = [COHORTS, FLAVORS, NODES, LOCAL_QUEUES, WORKLOADS]
    return live_page(
        request, "queues/cluster.html", [CLUSTER_QUEUES], context, also=also, stamp=repr(operator)
    )


def _slack_listings(request: ClusterRequest, slack: Slack | None) -> dict[str, Listing]:
    if not slack or slack.limits is None:
        return {}
    return {
        "limits": Listing(
            request, tables.LendingTable, slack.limits, what="lending limits", prefix="limit-"
        ),
        "nodes": Listing(
            request,
            tables.UnavailableNodeTable,
            slack.nodes,
            what="unavailable nodes",
            prefix="node-",
        ),
    }


@require_safe
@vary_on_headers("HX-Request")
def place(request: ViewerRequest, uid: UUID) -> HttpResponse:
    if not (workload := Workload.visible_to(request.viewer).filter(uid=str(uid)).first()):
        request.viewer.require_all()
        raise Http404
    request = narrow(request, workload.cluster_id)
    template = "queues/place.html" if request.htmx else "queues/place_page.html"
    place = place_of(request.viewer, workload)
    ahead = ahead_of(request.viewer, workload, place)
    return render(request, template, {"workload": workload, "place": place, "ahead": ahead})
