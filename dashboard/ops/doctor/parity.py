"""`--as`: one person's scope in Porthole, against what the API server lets them list."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from dashboard.ops.doctor.account import impersonation_works
from dashboard.ops.doctor.api_server import client, soon
from dashboard.ops.doctor.results import Result, Results, some
from tenants import raw
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.scope import Scope
from tenants.clusters import Cluster
from tenants.identity import Identity
from tenants.kube.client import Client
from tenants.kube.errors import Forbidden, PortholeForbidden
from tenants.kube.listing import pages
from tenants.kube.resources import NAMESPACES, Resource, Right
from tenants.kube.turns import PARALLEL_REVIEWS
from tenants.sync.registry import resources_of

EVERYWHERE = "the whole cluster"


class ApiServer:
    """What the API server allows: by a list as the person or, unless `impersonating`, a review."""

    def __init__(self, client: Client, person: Identity, *, impersonating: bool) -> None:
        self.client, self.person, self.impersonating = client, person, impersonating
        listed = pages(lambda params: client.get(NAMESPACES.path("v1"), soon(), params))
        self.namespaces = [raw.text(n, "metadata", "name") for page in listed for n in page.items]

    def places(self, resource: Resource, version: str) -> set[str]:
        """Tries every namespace, and not only those that a binding points to."""
        lists = partial(self.lists, resource, version)
        if lists(""):
            return {EVERYWHERE}
        candidates = self.namespaces if resource.namespaced else []
        with ThreadPoolExecutor(PARALLEL_REVIEWS) as pool:
            answers = zip(candidates, pool.map(lists, candidates), strict=True)
            return {namespace for namespace, allowed in answers if allowed}

    def lists(self, resource: Resource, version: str, namespace: str) -> bool:
        person = self.person
        if not self.impersonating:
            right, groups = Right("list", resource), person.reviewed_groups
            return self.client.review(
                person.username, groups, right, soon(), namespace=namespace
            ).allowed
        try:
            path = resource.path(version, namespace)
            self.client.get(path, soon(), {"limit": 1}, as_person=person)
        except Forbidden:
            return False
        return True


def compare(cluster: Cluster, person: Identity) -> Results:
    viewer = ClusterViewer(cluster, person)
    installed = [each for each in resources_of() if viewer.installed(each.key)]
    if not installed:
        yield Result("FAIL", "The cache is empty.", "Start the workers, then run this again.")
        return
    scopes = viewer.scopes(installed)
    # Porthole has no right to impersonate a ServiceAccount, and no need to.
    impersonating = not person.service_account and impersonation_works(cluster)
    truth = ApiServer(client(cluster), person, impersonating=impersonating)
    if not (truth.impersonating or person.service_account):
        yield Result("note", "This account cannot impersonate, so access reviews stand in.")
    found = False
    try:
        for scope in scopes:
            version = viewer.cache.behind([scope.resource])[0].api_version
            for result in differences(scope, truth.places(scope.resource, version)):
                found = True
                yield result
    except PortholeForbidden:
        fix = "Add their groups to the chart's impersonation.groups."
        yield Result("FAIL", "Porthole may not impersonate this person with these groups.", fix)
        return
    if not found:
        yield Result("ok", "Porthole shows them nothing, and the cluster lets them list nothing.")
        yield Result("note", "Names must match the bindings exactly, prefix and case included.")


def differences(scope: Scope, allowed: set[str]) -> Results:
    key = scope.resource.key
    whole = [permit for permit in scope.permits if not permit.name]
    shown = {permit.namespace or EVERYWHERE for permit in whole}
    if extra := sorted(shown - allowed if EVERYWHERE not in allowed else ()):
        yield Result(
            "FAIL",
            f"{key}: Porthole shows {some(extra)}, which the cluster refuses.",
            "A removed right can linger for 60 s. If this outlasts that, report it as a bug.",
        )
    if hidden := sorted(allowed - shown if EVERYWHERE not in shown else ()):
        yield Result(
            "FAIL",
            f"{key}: the cluster allows {some(hidden)}, which Porthole does not show.",
            "If no RBAC binding grants this, as with cloud IAM, set "
            "PORTHOLE_SWEEP_NAMESPACES=true. Otherwise check the workers.",
        )
    if shown and shown == allowed:
        yield Result("ok", f"{key}: {some(sorted(shown))}")
    if named := [f"{p.namespace}/{p.name}".lstrip("/") for p in scope.permits if p.name]:
        names = scope.namespaces.values() if scope.resource == NAMESPACES else ()
        yield Result("note", f"{key}, by name and not compared: {some(sorted(names or named))}")
