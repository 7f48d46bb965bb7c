from typing import Any

from django.http import HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST, require_safe

from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ownership.my_access import asking
from dashboard.ownership.my_access.tables import PermissionTable, permissions
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from tenants.access.cluster_viewer import ClusterRequest, ClusterViewer, one_cluster
from tenants.access.probing import NAMESPACE_NAME, probe
from tenants.access.refresh import resources_named
from tenants.access.viewer import ViewerRequest
from tenants.kube.resources import Right
from tenants.sync.registry import SOURCES, resources_of
from tenants.tasks import request_refresh

MOST_REFRESHED_NAMESPACES = 100
MOST_SHOWN = 5
# For tables that the manifests for a namespace do not fill, the resources that they list.
NEEDS = {
    "changes": ("rolebindings", "roles", "authorizationpolicies"),
    "differences": ("rolebindings", "roles", "authorizationpolicies"),
    "grants": ("rolebindings", "roles", "authorizationpolicies"),
    "people": ("rolebindings", "authorizationpolicies"),
    "cluster-queues": ("clusterqueues",),
    "nodes": ("nodes",),
}


def _hidden_kinds(viewer: ClusterViewer) -> dict[str, str]:
    """For each namespace in which the viewer lists only some kinds of job, the others."""
    scopes = viewer.scopes([one for one in JOB_RESOURCES if viewer.installed(one.key)])
    places = {name: uid for scope in scopes for uid, name in scope.namespaces.items()}
    hidden = {
        name: sorted({scope.resource.kind for scope in scopes if not scope.lists(uid)})
        for name, uid in sorted(places.items())
    }
    return {name: ", ".join(kinds) for name, kinds in hidden.items() if kinds}


@require_safe
@one_cluster
def my_access(request: ClusterRequest) -> HttpResponseBase:
    viewer, resources = request.viewer, resources_of()
    typed = request.GET.get("namespace", "").strip().lower()
    namespace = typed if NAMESPACE_NAME.fullmatch(typed) else ""
    if namespace:
        probe(viewer, namespace)
    need = request.GET.get("need", "")  # the table that was empty for lack of rights

    def context() -> dict[str, Any]:
        served = [one for one in JOB_RESOURCES if viewer.installed(one.key)]
        rows = permissions(viewer.scopes(resources), served)
        # Kubeflow's viewers were promised a second request, for what that role leaves out.
        wanted = {namespace} if namespace or need else asking.granted_as_viewer(viewer)
        hidden = {name: kinds for name, kinds in _hidden_kinds(viewer).items() if name in wanted}
        # The requests are for the named namespace, or for the only one in which more is hidden.
        place = namespace or (next(iter(hidden)) if len(hidden) == 1 else "")
        return {
            "hidden": list(hidden.items())[:MOST_SHOWN],
            "place": place,
            "listing": Listing(request, PermissionTable, rows, what="rights"),
            "sees_jobs": viewer.access(JOB_RESOURCES) != "none",
            "typed": typed[:100].replace("\0", ""),
            "namespace": namespace,
            "sees_jobs_there": any(
                scope.everywhere or namespace in scope.namespaces.values()
                for scope in viewer.scopes(JOB_RESOURCES)
            ),
            "manifest": asking.manifest_to_ask_for(viewer, place),
            "command": asking.command_to_ask_for(viewer, place),
            "contributor": "" if hidden else asking.contributor_to_ask_for(viewer, place),
            "need": need,
            "profiles": asking.profiles_to_ask_for(viewer) if need == "profiles" else "",
            "needed_rights": [
                str(Right("list", one)) for one in resources if one.plural in NEEDS.get(need, ())
            ],
        }

    return live_page(request, "access/mine.html", resources, context)


@require_POST
def refresh(request: ViewerRequest) -> HttpResponse:
    named = [name.strip().lower() for name in request.POST.getlist("namespace")]
    namespaces = [name for name in named if NAMESPACE_NAME.fullmatch(name)]
    resources = request.POST.getlist("resource")
    for viewer in request.viewer.showing(
        [SOURCES[key].resource for key in resources_named(resources)]
    ):
        request_refresh(viewer, namespaces[:MOST_REFRESHED_NAMESPACES], resources)
    back = request.POST.get("next", "")
    safe = back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)
    return HttpResponseRedirect(back if safe else reverse("jobs"), status=303)
