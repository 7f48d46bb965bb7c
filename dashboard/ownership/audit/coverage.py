"""Which checks one viewer's rights cover, and where. The only door to stored findings."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Count, Max, Q, QuerySet
from django.utils.functional import cached_property

from dashboard.ownership.audit import dormancy
from dashboard.ownership.audit.checks import AUDITED, CHECKS, Check, needs_of
from dashboard.ownership.models import AuditState, Finding, Pending
from dashboard.ownership.sign_ins import is_reviewer
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.prepared import prepared
from tenants.access.scope import Scope, common, condition
from tenants.access.viewer import Access
from tenants.kube.resources import NAMESPACES, PROFILES, Resource

LONGEST_LAG = timedelta(seconds=30)
NEEDS_DOMAINS = "PORTHOLE_MEMBER_DOMAINS is not set"


class Area(NamedTuple):
    """Where a viewer may read all that a check needs."""

    namespaces: Scope
    profiles: Scope  # granted by name, which is their namespace's too

    @property
    def empty(self) -> bool:
        return not all(scope.everywhere or scope.namespaces or scope.names for scope in self)

    @property
    def whole(self) -> bool:
        return all(scope.everywhere for scope in self)


def needing(*resources: Resource) -> str:
    """Completes "Not checked:"."""
    verbs = ["get namespaces"] if NAMESPACES in resources else []
    if listed := [resource.key for resource in resources if resource != NAMESPACES]:
        verbs.append(f"list {', '.join(listed)}")
    return f"needs the right to {' and '.join(verbs)}"


class Coverage:
    def __init__(self, viewer: ClusterViewer) -> None:
        self.viewer = viewer
        states = {resource: viewer.cache.of(resource.key) for resource in AUDITED}
        self.absent = frozenset(resource for resource, state in states.items() if state.absent)
        self.checks = [check for check in CHECKS if check.applies(self.absent)]
        # Of a resource that was never installed there is nothing to hide.
        guarded = [r for r, state in states.items() if state.may_have_rows]
        self.scopes = dict(zip(guarded, viewer.scopes(guarded), strict=True))

    @cached_property
    def condition(self) -> Q:
        areas = {check.name: self.area(check) for check in self.checks}
        namespaces = {name: area.namespaces for name, area in areas.items()}
        profiles = {name: area.profiles for name, area in areas.items()}
        of_profiles = condition(profiles, "check_name", name="namespace", live=Q())
        return condition(namespaces, "check_name") & of_profiles

    def findings(self) -> QuerySet[Finding]:
        return Finding.unscoped.filter(self.condition)

    def open_findings(self) -> QuerySet[Finding]:
        return self.findings().exclude(exempt_until__gte=self.viewer.cache.now.date())

    def count_open(self, **only: str) -> int:
        def build() -> QuerySet[Any]:
            return self.open_findings().filter(**only).values_list("pk")

        key = (Coverage, *only.items(), self.viewer.now.date(), self.absent, self.reviewer)
        return prepared(self.viewer, (*key, *self.scopes), build).count()

    def advised(self, findings: Iterable[Finding]) -> list[Finding]:
        """The same findings, each with the best remedy whose objects the viewer may read."""
        resources = {resource.key: resource for resource in AUDITED}
        findings = list(findings)
        for finding in findings:
            for remedy in finding.remedies or ():
                needs = [resources[key] for key in remedy["needs"]]
                if not self.lacking(needs, finding.namespace_uid, finding.namespace):
                    finding.advice, finding.command = remedy["advice"], remedy["command"]
                    break
        return findings

    @cached_property
    def reviewer(self) -> bool:
        return is_reviewer(self.viewer)

    def area(self, check: Check) -> Area:
        scopes = {one: self.scopes[one] for one in check.needs if one in self.scopes}
        limited = not all(scope.everywhere for scope in scopes.values())
        everywhere = Scope(self.viewer.cluster.id, NAMESPACES, everywhere=True)
        if (check.personal and not self.reviewer) or (check.cluster_wide and limited):
            return Area(Scope(self.viewer.cluster.id, NAMESPACES), everywhere)
        profiles = scopes.pop(PROFILES, everywhere)
        return Area(common(everywhere, *scopes.values()), profiles)

    def reads(self, resource: Resource, uid: str, name: str) -> bool:
        """Whether all that this namespace has of the resource may be seen, or its absence."""
        if (scope := self.scopes.get(resource)) is None:
            return True
        return scope.shows("", name) if resource == PROFILES else scope.lists(uid)

    def lacking(self, needs: Iterable[Resource], uid: str = "", name: str = "") -> list[Resource]:
        """Those that the viewer may not read in one namespace or, given none, everywhere."""
        return [resource for resource in needs if not self.reads(resource, uid, name)]

    @cached_property
    def local_needs(self) -> list[Resource]:
        """What it takes to check all of one namespace, less what the viewer reads everywhere."""
        return self.lacking(needs_of(check for check in self.checks if not check.cluster_wide))

    @property
    def access(self) -> Access:
        """To the cluster's objects. `rule_coverage` says whether sign-ins were checked."""
        areas = [self.area(check) for check in self.checks if not check.personal]
        if all(area.empty for area in areas):
            return "none"
        return "all" if all(area.whole for area in areas) else "some"

    def obstacle(self, check: Check) -> str:
        """Why a check has not been made for anyone."""
        if check.rule == "external-member" and not settings.OWNERSHIP.member_domains:
            return NEEDS_DOMAINS
        if not (self.state and self.state.complete):
            return "the first audit has not finished"
        if self.behind:
            return "the audit has fallen behind the cluster"
        if check.personal and (why := dormancy.obstacle(self.viewer.cache)):
            return why
        unread = [resource.key for resource in check.needs if resource.key in self.state.unread]
        return f"Porthole has not read {', '.join(unread)}" if unread else ""

    @cached_property
    def state(self) -> AuditState | None:
        return AuditState.in_cluster(self.viewer.cluster).first()

    @cached_property
    def behind(self) -> bool:
        noted = Pending.in_cluster(self.viewer.cluster)
        return noted.filter(since__lt=self.viewer.cache.now - LONGEST_LAG).exists()

    @cached_property
    def current(self) -> bool:
        """Whether having no finding means anything."""
        return bool(self.state and self.state.complete and not (self.state.unread or self.behind))

    def stamp(self) -> list[object]:
        """Changes with the viewer's findings, which are stored after the objects behind them."""
        seen = self.findings().aggregate(Count("pk"), Max("changed"))
        audit = self.state and (self.state.fingerprint, self.state.complete)
        return [seen, audit, self.behind, self.reviewer]
