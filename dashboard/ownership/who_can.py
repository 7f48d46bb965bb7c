"""Subject, binding and role in one row, from the RBAC objects that the viewer may read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q, QuerySet

from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ownership.abilities import Reach, reaches, stays_outside_namespaces
from dashboard.ownership.istio import ANYONE
from dashboard.ownership.subjects import (
    ACCOUNT_PREFIX,
    RoleKey,
    Subject,
    role_key,
    role_of,
    role_resource,
    subjects_of,
)
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.rbac import Rule
from tenants.access.scope import OneOf
from tenants.kube.resources import CLUSTER_ROLES, ROLES, Resource
from tenants.models import Binding, Role

CLUSTER_WIDE = Q(namespace="", namespace_uid="")


class Allowed(NamedTuple):
    """By one role."""

    reaches: dict[str, Reach]
    rules: Sequence[Rule]


@dataclass(frozen=True, slots=True)
class Grant:
    subject: Subject
    namespace: str  # empty if cluster-wide
    binding: str  # empty if only an Istio policy lets them in
    role: str
    reaches: dict[str, Reach] | None  # None if the role is missing or hidden
    hidden: Resource | None  # what the viewer would have to read to know their abilities
    namespace_uid: str = ""
    rules: Sequence[Rule] = ()
    # The rest is filled in by `review`.
    policies: tuple[str, ...] = ()  # the Istio policies that admit the subject there
    istio_only: bool | None = False  # no binding there names them; None if that is not known
    pattern: str = ""  # what the policy has in place of their name
    group: str = ""  # what the binding has in place of their name
    membership_seen: datetime | None = None
    # For a past period, the part of it in which this held.
    since: datetime | None = None
    until: datetime | None = None

    @property
    def through(self) -> str:
        return "group" if self.group else "binding" if self.binding else "policy"

    @property
    def policy_names(self) -> str:
        return ", ".join(self.policies)

    @property
    def external(self) -> bool:
        return bool(settings.OWNERSHIP.is_external(*self.subject))

    @property
    def admits_everyone(self) -> bool:
        """In a binding, `*` is a name like any other."""
        return not self.binding and self.subject.name == ANYONE

    @property
    def matters_in_namespaces(self) -> bool:
        """The abilities are not all that matters: a role may impersonate, or edit Deployments."""
        if self.namespace or not self.idle:
            return True
        built_in = self.binding.startswith("system:") and self.subject.name.startswith("system:")
        return not (built_in or all(map(stays_outside_namespaces, self.rules)))

    @property
    def of_kubernetes(self) -> bool:
        """A stock cluster-wide binding of a controller, the scheduler or the like."""
        component = self.subject.name.startswith(("system:kube-", f"{ACCOUNT_PREFIX}kube-system:"))
        return component and not self.namespace and self.binding.startswith("system:")

    @property
    def idle(self) -> bool:
        """Known to give none of the abilities."""
        return not self.hidden and not any((self.reaches or {}).values())


class Granter:
    """Turns bindings into grants. The `past` follows no right to a single role."""

    def __init__(self, viewer: ClusterViewer, *, past: bool = False) -> None:
        self.served = [resource for resource in JOB_RESOURCES if viewer.installed(resource.key)]
        scopes = viewer.scopes([ROLES, CLUSTER_ROLES])
        self.scopes = {scope.resource: scope.listed if past else scope for scope in scopes}
        self._allowed: dict[tuple[str, bool], Allowed] = {}  # many namespaces copy one Role

    def allowed(self, rules: Sequence[Rule], *, cluster_wide: bool = False) -> Allowed:
        if (key := (repr(rules), cluster_wide)) not in self._allowed:
            found = reaches(rules, self.served, cluster_wide=cluster_wide)
            self._allowed[key] = Allowed(found, rules)
        return self._allowed[key]

    def grants(self, binding: Binding, role: Allowed | None) -> list[Grant]:
        scope = self.scopes[role_resource(binding)]
        hidden = None if scope.shows(role_key(binding)[0], binding.role_name) else scope.resource
        if role and not binding.namespace:
            role = self.allowed(role.rules, cluster_wide=True)
        known, rules = role or (None, ())
        facts = (binding.namespace, binding.name, role_of(binding), known, hidden)
        return [
            Grant(subject, *facts, binding.namespace_uid, rules)
            for subject in dict.fromkeys(subjects_of(binding))
        ]


def grants(viewer: ClusterViewer, where: Q) -> list[Grant]:
    """Of the bindings that match `where`. People come first, then groups, then the machinery."""
    bindings, granter = Binding.visible_to(viewer).filter(where), Granter(viewer)
    roles = {key: granter.allowed(rules) for key, rules in _bound_roles(viewer, bindings)}
    found = [
        grant
        for binding in bindings.defer("labels", "annotations", "owners", "created").iterator()
        for grant in granter.grants(binding, roles.get(role_key(binding)))
    ]
    return sorted(found, key=lambda g: (g.subject.sort_key, g.namespace, g.binding))


def grants_in(viewer: ClusterViewer, namespace_uid: str) -> list[Grant]:
    """The namespace's own bindings, and the cluster-wide ones that may matter in it."""
    found = grants(viewer, Q(namespace_uid=namespace_uid) | CLUSTER_WIDE)
    return [grant for grant in found if grant.matters_in_namespaces]


def _bound_roles(
    viewer: ClusterViewer, bindings: QuerySet[Binding]
) -> Iterator[tuple[RoleKey, Sequence[Rule]]]:
    # Not as subqueries: until PostgreSQL has analyzed a new sync, it reruns those for each role.
    wanted = list(bindings.order_by().values_list("namespace_uid", "role_name").distinct())
    roles = Role.visible_to(viewer).filter(
        OneOf("namespace_uid", {uid for uid, _ in wanted} | {""}),
        OneOf("name", {name for _, name in wanted}),
    )
    columns = ("namespace_uid", "namespace", "name", "rules")
    for uid, namespace, name, rules in roles.values_list(*columns):
        yield (uid, namespace, name), rules
