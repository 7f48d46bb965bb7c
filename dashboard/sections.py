"""The header's sections, and who may find something in each.

A link grants nothing, and its page checks for itself. So a cached binding is enough to show one,
and the API server is asked only the cluster-wide question, about what no binding gives.
Only Findings takes a review for each namespace, since its link tells that there is one.
"""

from dashboard.jobs.ledger.models import Membership
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ownership.audit.checks import AUDITED, CHECKS
from dashboard.ownership.audit.coverage import Coverage
from dashboard.ownership.marks import is_kubeflow
from dashboard.queues.resources import CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOADS
from dashboard.queues.surroundings import sees_capacity
from dashboard.ui.navigation import Header, Section
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.viewer import ViewerRequest
from tenants.kube.errors import Unavailable
from tenants.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    NAMESPACES,
    PROFILES,
    ROLE_BINDINGS,
    Resource,
)
from tenants.models import Namespace


def _may_see(viewer: ClusterViewer, *resources: Resource) -> bool:
    present = [one for one in resources if viewer.cache.of(one.key).may_have_rows]
    proposals = map(viewer.grants.proposals, present)
    bound = any(everywhere.binding_versions or narrower for everywhere, narrower in proposals)
    return bound or any(viewer.scopes(present))


def _jobs(viewer: ClusterViewer) -> bool:
    return _may_see(viewer, *JOB_RESOURCES)


def _teams(viewer: ClusterViewer) -> bool:
    return _jobs(viewer) and Membership.in_cluster(viewer.cluster).filter(team__gt="").exists()


def _queues(viewer: ClusterViewer) -> bool:
    installed = viewer.installed(LOCAL_QUEUES.key)
    return installed and _may_see(viewer, LOCAL_QUEUES, WORKLOADS, CLUSTER_QUEUES)


def _capacity(viewer: ClusterViewer) -> bool:
    try:
        return sees_capacity(viewer)
    except Unavailable:
        return False  # few people may see it


def _namespaces(viewer: ClusterViewer) -> bool:
    return _may_see(viewer, NAMESPACES, ROLE_BINDINGS)


def _profiles(viewer: ClusterViewer) -> bool:
    if not viewer.installed(PROFILES.key):
        return False
    if _may_see(viewer, PROFILES):
        return True
    # The page also shows the Profile behind each namespace that the viewer may read.
    everywhere, narrower = viewer.grants.proposals(NAMESPACES)
    if narrower and not everywhere.binding_versions:
        rows = Namespace.in_cluster(viewer.cluster).filter(name__in={one.name for one in narrower})
    else:
        rows = Namespace.visible_to(viewer)
    return any(map(is_kubeflow, rows.only("labels", "owners")))


def _findings(viewer: ClusterViewer) -> bool:
    absent = frozenset(one for one in AUDITED if viewer.cache.of(one.key).absent)
    needs = dict.fromkeys(check.needs for check in CHECKS if check.applies(absent))
    checkable = any(
        all(one in absent or _may_see(viewer, one) for one in resources)
        for resources in sorted(needs, key=len)
    )
    # For an admin, no finding is an answer. For a researcher, it would be an empty tab.
    return checkable and (
        viewer.scope(ROLE_BINDINGS).everywhere or bool(Coverage(viewer).count_open())
    )


def _bindings(viewer: ClusterViewer) -> bool:
    return _may_see(viewer, ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS)


WORK, TEAM, PLATFORM = "My work", "My team", "Platform"
SECTIONS = (
    Section(WORK, "Jobs", "jobs", _jobs, spans=True),
    Section(WORK, "Queues", "queues", _queues),
    Section(WORK, "My access", "access", lambda _: True),
    Section(TEAM, "Teams", "teams", _teams, spans=True),
    Section(TEAM, "Usage", "usage", _jobs, spans=True),
    Section(PLATFORM, "Capacity", "capacity", _capacity),
    Section(PLATFORM, "Namespaces", "namespaces", _namespaces),
    Section(PLATFORM, "Profiles", "profiles", _profiles),
    Section(PLATFORM, "Access review", "review", _bindings),
    Section(PLATFORM, "Findings", "findings", _findings, spans=True),
)


def header(request: ViewerRequest) -> dict[str, Header]:
    """A context processor."""
    return {"header": Header(request, SECTIONS)}
