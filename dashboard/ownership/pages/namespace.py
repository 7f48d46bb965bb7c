"""One namespace: who is said to own it, and who can do what in it."""

from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Q, Sum
from django.http import Http404, HttpResponseBase
from django.views.decorators.http import require_safe

from dashboard.ownership.audit import dormancy
from dashboard.ownership.audit.chain import ADMIN_BINDING, OWNER_POLICY, Link, chain_of
from dashboard.ownership.audit.coverage import Coverage, needing
from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.audit.rule_coverage import rule_coverage
from dashboard.ownership.marks import is_kubeflow
from dashboard.ownership.models import Entry, Policy, Quota
from dashboard.ownership.overview import add_jobs, overviews
from dashboard.ownership.pages.changes import ChangeTable, log_begins, with_predecessors
from dashboard.ownership.pages.dates import asks_about_the_past, date_form
from dashboard.ownership.pages.findings import WORST_FIRST
from dashboard.ownership.pages.grant_tables import GroupGrantTable, LocalGrantTable
from dashboard.ownership.pages.namespaces import JOINED
from dashboard.ownership.pages.past import namespace_then
from dashboard.ownership.pages.why import may_ask
from dashboard.ownership.resources import POLICIES, QUOTAS
from dashboard.ownership.review import admitted, through_groups, with_policies
from dashboard.ownership.sign_ins import NEEDS_REVIEWER, SignIns
from dashboard.ownership.who_can import Grant, grants_in
from dashboard.queues.namespace_quota import namespace_quota
from dashboard.queues.resources import CLUSTER_QUEUES, LOCAL_QUEUES
from dashboard.ui.listing import PAGE_SIZE, Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column
from tenants import raw
from tenants.access.cluster_viewer import ClusterRequest, one_cluster
from tenants.kube.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES, PROFILES, ROLE_BINDINGS
from tenants.models import Binding, Namespace, Profile


class LocalGroupGrantTable(GroupGrantTable, LocalGrantTable):
    namespace = Column("Granted in", visible=False)

    class Meta:
        sequence = ("subject", "kind", "group", "namespace", "...")


class LocalChangeTable(ChangeTable):
    namespace = Column(visible=False)

    class Meta:  # django-tables2 does not inherit this
        order_by = "-observed"


class QuotaUse(NamedTuple):
    quota: str
    resource: str
    used: float | None
    hard: float | None

    @property
    def full(self) -> bool:
        return bool(self.used and self.hard is not None and self.used >= self.hard)


def _limits(quotas: list[Quota]) -> list[QuotaUse]:
    return [
        QuotaUse(quota.name, name, raw.quantity(quota.used, name), raw.quantity(quota.hard, name))
        for quota in quotas
        for name in sorted(quota.hard)
    ]


def _chain(coverage: Coverage, namespace: Namespace, profile: Profile | None) -> list[Any]:
    """Each link, with the reason why it was not checked, if any."""
    viewer, inside = coverage.viewer, Q(namespace_uid=namespace.uid)
    dossier = Dossier(
        viewer.cluster,
        namespace.name,
        settings.OWNERSHIP,
        namespace=namespace,
        profile=profile,
        bindings=list(Binding.visible_to(viewer).filter(inside, name=ADMIN_BINDING)),
        policies=list(Policy.visible_to(viewer).filter(inside, name=OWNER_POLICY)),
    )

    def obstacle(link: Link) -> str:
        if not coverage.reads(link.resource, namespace.uid, namespace.name):
            return needing(link.resource)
        synced = viewer.cache.of(link.resource.key).synced
        return "" if synced else f"Porthole has not read {link.resource.key}"

    links = [link for link in chain_of(dossier) if link.resource not in coverage.absent]
    return [(link, obstacle(link)) for link in links]


def _grant_gaps(coverage: Coverage, uid: str, grants: list[Grant]) -> list[str]:
    gaps = [
        f"{what}: {needing(resource)}"
        for what, resource in (
            ("This namespace’s bindings", ROLE_BINDINGS),
            ("Cluster-wide grants", CLUSTER_ROLE_BINDINGS),
            ("Istio policies", POLICIES),
        )
        if not coverage.reads(resource, uid, "")
    ]
    hidden = dict.fromkeys(grant.hidden for grant in grants if grant.hidden and grant.binding)
    return gaps + [f"What each {role.kind} allows: {needing(role)}" for role in hidden]


@require_safe
@one_cluster
def namespace_page(request: ClusterRequest, namespace: str) -> HttpResponseBase:
    if asks_about_the_past(request):
        return namespace_then(request, namespace)
    viewer, coverage = request.viewer, Coverage(request.viewer)
    rows = Namespace.visible_to(viewer).filter(name=namespace)
    if not (row := rows.order_by("created").last()):
        raise Http404
    sign_ins = SignIns(viewer)

    def context() -> dict[str, Any]:
        if not (found := overviews(coverage, row)):
            raise Http404  # deleted this very moment
        add_jobs(viewer, found)
        inside = Q(namespace_uid=row.uid)
        profile = Profile.visible_to(viewer).filter(name=row.name).order_by("created").last()
        of_profile = (
            Q(resource=PROFILES.key, namespace_uid="", object_uid=profile.uid) if profile else Q()
        )
        wide = Q(resource=CLUSTER_ROLE_BINDINGS.key, observed__gte=row.created)
        entries = Entry.visible_to(viewer).filter(inside | of_profile | wide)
        grants = with_policies(viewer, grants_in(viewer, row.uid), admitted(viewer, inside))
        members = through_groups(grants, sign_ins)
        findings = coverage.findings().filter(inside).order_by(*WORST_FIRST)
        quotas = Quota.visible_to(viewer).filter(inside).order_by("name")
        rules = rule_coverage(coverage, row.uid, row.name)
        # Until then the rule cannot fire, and the page says so in a line of its own.
        dormancy_begins = dormancy.begins(viewer.cache) if coverage.reviewer else None
        rules = [rule for rule in rules if not (dormancy_begins and rule.name == dormancy.RULE)]
        chain = _chain(coverage, row, profile) if profile or is_kubeflow(row) else []
        # The page folds away what Kubernetes grants itself, and the export has it all.
        listed = grants if "format" in request.GET else [g for g in grants if not g.of_kubernetes]
        built_in = [grant for grant in grants if grant.of_kubernetes]
        return {
            "dormancy_begins": dormancy_begins,
            "omitted": findings.aggregate(sum=Sum("omitted"))["sum"] or 0,
            "has_groups": bool(members) or any(g.subject.kind == "Group" for g in grants),
            "sign_ins": sign_ins,
            "needs_reviewer": NEEDS_REVIEWER,
            "grants": Listing(request, LocalGrantTable, listed, what="grants"),
            "built_in": Listing(
                request, LocalGrantTable, built_in, what="built-in grants", prefix="built_in_"
            ),
            "members": Listing(
                request, LocalGroupGrantTable, members, what="group grants", prefix="group_"
            ),
            "changes": Listing(request, LocalChangeTable, entries, what="changes", prefix="log_"),
            "namespace": found[0],
            "reference": "Profile owner" if profile else "Namespace annotation",
            "chain": chain,
            "chain_broken": any(not (obstacle or link.agrees) for link, obstacle in chain),
            "findings": coverage.advised(findings[:PAGE_SIZE]),
            "finding_count": findings.count(),
            "checked": sum(not rule.gaps for rule in rules),
            "unchecked": [rule for rule in rules if rule.gaps],
            "queue_quota": namespace_quota(viewer, row.uid),
            "limits": _limits(list(quotas)),
            "quota_gap": "" if coverage.reads(QUOTAS, row.uid, "") else needing(QUOTAS),
            "restricted": settings.OWNERSHIP.restricted(row.labels),
            "grant_gaps": _grant_gaps(coverage, row.uid, grants),
            "reads_bindings": coverage.reads(ROLE_BINDINGS, row.uid, ""),
            "begins": max(filter(None, [log_begins(viewer), row.created])),
            "reads_cluster_bindings": coverage.reads(CLUSTER_ROLE_BINDINGS, "", ""),
            "reused": with_predecessors(viewer, [row.name]),
            "when": date_form(request),
            "may_ask": may_ask(viewer),
        }

    template = "ownership/namespace.html"
    also = [*JOINED, LOCAL_QUEUES, CLUSTER_QUEUES]
    stamp = [coverage.stamp(), sign_ins.stamp()]
    return live_page(request, template, [NAMESPACES], context, also=also, stamp=stamp)
