"""One row for each namespace that the viewer may read. None marks what they may not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, Max, Q, Sum

from dashboard.jobs.models import Job
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.kinds.summary import State
from dashboard.ownership.audit.coverage import Coverage, needing
from dashboard.ownership.audit.rules import SEVERITIES
from dashboard.ownership.istio import ANYONE
from dashboard.ownership.marks import argo_application, owner_of
from dashboard.ownership.review import admitted
from dashboard.ownership.subjects import ACCOUNT_PREFIX
from dashboard.queues.namespace_selector import NAME_LABEL
from tenants.access.cluster_viewer import ClusterViewer
from tenants.kube.resources import ROLE_BINDINGS
from tenants.models import Binding, Namespace, Profile

MOST_NAMED = 500


@dataclass(slots=True)
class Overview:
    name: str
    uid: str
    created: datetime
    terminating: bool | None
    owner: str
    owner_kind: str
    owner_source: str
    managed_by: str
    labels: dict[str, str]
    members: list[str] | None
    external_members: list[str] | None
    findings: list[tuple[int, str]]  # the rank and rule of each open finding, worst first
    not_checked: str  # what keeps some rule from being checked here
    # Left to `add_jobs`, as they cost the most.
    jobs_added: bool = False
    running_jobs: int | None = None
    gpus: float | None = None  # that those ask for
    gpus_held: float | None = None
    last_activity: datetime | None = None
    # For a past period, the part of it in which the namespace had this owner.
    since: datetime | None = None
    until: datetime | None = None

    @property
    def rank(self) -> int | None:
        return self.findings[0][0] if self.findings else None

    @property
    def worst_finding(self) -> str | None:
        return None if self.rank is None else SEVERITIES[self.rank]

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(rule for _, rule in self.findings))

    @property
    def finding_terms(self) -> list[str]:
        return [term for rank, rule in self.findings for term in (SEVERITIES[rank], rule)]

    @property
    def label_pairs(self) -> list[str]:
        return [f"{key}={value}" for key, value in sorted(self.labels.items())]

    @property
    def member_count(self) -> int | None:
        return None if self.members is None else len(self.members)

    @property
    def external_count(self) -> int | None:
        return None if self.external_members is None else len(self.external_members)


def overviews(coverage: Coverage, only: Namespace | None = None) -> list[Overview]:
    viewer, config = coverage.viewer, settings.OWNERSHIP
    named, inside = (Q(name=only.name), Q(namespace_uid=only.uid)) if only else (Q(), Q())
    visible_profiles = Profile.visible_to(viewer).filter(named)
    profiles = {row.name: row for row in visible_profiles.defer("quota", "owners", "created")}
    members, outsiders = _members(viewer, inside)
    findings = defaultdict(list)
    open_findings = coverage.open_findings().filter(inside).order_by("rank", "rule")
    for uid, rank, rule in open_findings.values_list("namespace_uid", "rank", "rule"):
        findings[uid].append((rank, rule))
    rows = []
    for namespace in Namespace.visible_to(viewer).filter(inside).defer("owners"):
        uid, profile = namespace.uid, profiles.get(namespace.name)
        owner = owner_of(namespace, profile, config)
        listed = coverage.reads(ROLE_BINDINGS, uid, namespace.name)
        placed = listed and config.member_domains
        rows.append(
            Overview(
                name=namespace.name,
                uid=uid,
                created=namespace.created,
                terminating=namespace.terminating,
                owner=owner.name,
                owner_kind=owner.kind,
                owner_source=owner.source,
                managed_by=argo_application(namespace, config) or argo_application(profile, config),
                labels=own_labels(namespace),
                members=sorted(members[uid]) if listed else None,
                external_members=sorted(outsiders[uid]) if placed else None,
                findings=findings[uid],
                not_checked=_not_checked(coverage, namespace),
            )
        )
    return sorted(rows, key=lambda row: row.name)


def own_labels(namespace: Namespace) -> dict[str, str]:
    return {key: value for key, value in namespace.labels.items() if key != NAME_LABEL}


def _not_checked(coverage: Coverage, namespace: Namespace) -> str:
    if lacking := coverage.lacking(coverage.local_needs, namespace.uid, namespace.name):
        return needing(*lacking)
    if namespace.terminating:
        return "it is being deleted"
    return "" if coverage.current else "the audit is not up to date"


def _members(viewer: ClusterViewer, inside: Q) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Those whom each namespace's own bindings and policies name, and the external ones."""
    members, outsiders = defaultdict(set), defaultdict(set)
    bindings = Binding.visible_to(viewer).filter(inside, resource=ROLE_BINDINGS.key)
    for uid, kind, name in bindings.values_list("namespace_uid", "named__kind", "named__name"):
        if name and not name.startswith(ACCOUNT_PREFIX):
            members[uid].add(name)
            if settings.OWNERSHIP.is_external(kind, name):
                outsiders[uid].add(name)
    for _, uid, _, one in admitted(viewer, inside):
        if members[uid].isdisjoint(one.names) and one.user != ANYONE:
            members[uid].add(one.user)
            if settings.OWNERSHIP.is_external(*one.subject):
                outsiders[uid].add(one.user)
    return members, outsiders


def add_jobs(viewer: ClusterViewer, rows: Sequence[Overview]) -> None:
    """Counts the jobs of the kinds that the viewer may read, as the jobs page would."""
    if not (rows := [row for row in rows if not row.jobs_added]):
        return
    inside = Q(namespace_uid__in=[row.uid for row in rows]) if len(rows) <= MOST_NAMED else Q()
    running = _by_namespace(
        Job.visible_to(viewer).filter(inside, state=State.RUNNING),
        Count("*"),
        Count("gpus"),
        Sum("gpus"),
    )
    # Pods can hold GPUs after their job has ended, or has been deleted.
    held = _by_namespace(
        Job.visible_to(viewer, history=True).filter(inside, active_until=None),
        Count("*"),
        Count("gpus_held"),
        Sum("gpus_held"),
    )
    moments = _by_namespace(
        Job.visible_to(viewer, history=True, owned=True).filter(inside),
        *map(Max, ("created", "started", "finished")),
    )
    scopes = viewer.scopes(JOB_RESOURCES)
    for row in rows:
        row.jobs_added = True
        if any(scope.lists(row.uid) for scope in scopes):
            row.running_jobs, known, gpus = running.get(row.uid, (0, 0, 0))
            row.gpus = gpus if known == row.running_jobs else None
            active, known, gpus = held.get(row.uid, (0, 0, 0))
            row.gpus_held = round(gpus, 6) if known == active else None
            row.last_activity = max(filter(None, moments.get(row.uid, ())), default=None)
            if row.running_jobs:
                row.last_activity = viewer.cache.now


def _by_namespace(jobs: Any, *figures: Any) -> dict[str, Sequence[Any]]:
    named = {f"figure{number}": figure for number, figure in enumerate(figures)}
    return {uid: rest for uid, *rest in jobs.values_list("namespace_uid").annotate(**named)}
