"""What the cached RBAC gives one person, as the access reviews worth asking the API server."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from django.db.models import Q
from django.utils.functional import cached_property

from tenants.access import rbac
from tenants.clusters import Cluster
from tenants.identity import AUTHENTICATED, OPENSHIFT_AUTHENTICATED, Identity
from tenants.kube.resources import NAMESPACES, Resource, Right
from tenants.models import Binding, Role, Subject
from tenants.redis import digest

if TYPE_CHECKING:
    from tenants.access.scope import Decided

Place = tuple[str, str]  # a namespace's name and UID; the UID is empty if unknown
CLUSTER: Place = ("", "")
# Caps on `resourceNames` for one resource, since each name takes a review. The second is lower
# because any namespace's admin can grant names to everyone.
MOST_NAMED_OBJECTS, MOST_NAMED_TO_EVERYONE = 2000, 100


@dataclass(frozen=True)
class Grant:
    rules: list[rbac.Rule]
    state: str  # changes whenever the binding or its role does
    to_everyone: bool


@dataclass(frozen=True)
class AccessReview:
    right: Right
    namespace: str = ""
    namespace_uid: str = ""
    name: str = ""
    binding_versions: tuple[str, ...] = ()  # of the bindings and roles that would allow the request

    @cached_property
    def key(self) -> str:
        """The cache key. It changes with the bindings and roles that bear on the review."""
        return digest(
            str(self.right), self.namespace, self.namespace_uid, self.name, self.binding_versions
        )


class Grants:
    def __init__(self, by_place: dict[Place, list[Grant]]) -> None:
        self.by_place = by_place
        self.uids = dict(by_place.keys())
        self.cut_short = False  # some objects under `resourceNames` are not asked about
        self.decided: dict[str, Decided] = {}  # by resource key; filled in by ClusterViewer
        self._proposals: dict[str, tuple[AccessReview, list[AccessReview]]] = {}

    @cached_property
    def fingerprint(self) -> str:
        """Changes with what the person's bindings allow, and not with whom else they name."""
        return digest([(at, [one.rules for one in held]) for at, held in self.by_place.items()])

    def review(self, right: Right, namespace: str = "", name: str = "") -> AccessReview:
        return self._review(right, (namespace, self.uids.get(namespace, "")), name)

    def inside(self, resource: Resource, namespace: str) -> AccessReview:
        """The review of whether the person may see this resource in this namespace."""
        if resource == NAMESPACES:
            return self.review(Right("get", resource), namespace, namespace)
        return self.review(Right("list", resource), namespace)

    def proposals(self, resource: Resource) -> tuple[AccessReview, list[AccessReview]]:
        """The cluster-wide review, and the narrower ones to ask if it is denied."""
        if resource.key not in self._proposals:
            narrower = [review for review in self._narrower(resource) if review.binding_versions]
            self._proposals[resource.key] = (self.review(Right("list", resource)), narrower)
        return self._proposals[resource.key]

    def _narrower(self, resource: Resource) -> Iterable[AccessReview]:
        listing, getting = Right("list", resource), Right("get", resource)
        if resource == NAMESPACES:
            bound = self._names(CLUSTER, getting) | set(self.uids) - {""}
            yield from (self.inside(resource, name) for name in sorted(bound))
            yield from (self.review(listing, name=n) for n in self._names(CLUSTER, listing))
            return
        places = list(self.by_place) if resource.namespaced else [CLUSTER]
        for place in places:
            if place != CLUSTER and self._binding_versions(listing, place, ""):
                yield self._review(listing, place, "")
        listed = {place: self._names(place, listing) for place in places}
        named = {place: listed[place] | self._names(place, getting) for place in places}
        # Short lists first, so that one namespace's flood of names crowds out no other's.
        objects = [
            (place, name)
            for place in sorted(places, key=lambda place: (len(named[place]), place))
            for name in sorted(named[place])
        ]
        public = any(g.to_everyone for at in places if named[at] for g in self.by_place[at])
        most = MOST_NAMED_TO_EVERYONE if public else MOST_NAMED_OBJECTS
        self.cut_short |= len(objects) > most
        for place, name in objects[:most]:
            yield self._review(listing if name in listed[place] else getting, place, name)

    def _names(self, place: Place, right: Right) -> set[str]:
        grants = self.by_place.get(place, ())
        return {name for grant in grants for name in rbac.names_allowed(grant.rules, right)}

    def _binding_versions(self, right: Right, place: Place, name: str) -> list[str]:
        grants = self.by_place.get(place, ())
        return [grant.state for grant in grants if rbac.allows(grant.rules, right, name)]

    def _review(self, right: Right, place: Place, name: str) -> AccessReview:
        states = [
            state for at in {place, CLUSTER} for state in self._binding_versions(right, at, name)
        ]
        return AccessReview(right, *place, name, tuple(sorted(states)))


def grants_of(cluster: Cluster, identity: Identity, _rbac_version: tuple[object, ...]) -> Grants:
    """A person's grants, worked out once for each version of the cached RBAC."""
    latest = _latest(cluster.id, identity)
    version, grants = latest[0]
    if grants is None or version != _rbac_version:
        by_place = _read_grants(cluster, identity, identity.reviewed_groups)
        # Most changes to RBAC are other people's. This person's reviews and scopes then still hold.
        if grants is None or grants.by_place != by_place:
            grants = Grants(by_place)
        latest[0] = _rbac_version, grants
    return grants


@lru_cache(maxsize=2048)
def _latest(_cluster_id: int, _identity: Identity) -> list[tuple[object, Grants | None]]:
    """A mutable cell with a person's latest Grants. Only the latest: one can take megabytes."""
    return [(None, None)]


def direct_grants(cluster: Cluster, username: str) -> Grants:
    """From the bindings that name this user, and not a group: not even that of everyone."""
    return Grants(_read_grants(cluster, Identity(username), groups=()))


def _read_grants(
    cluster: Cluster, identity: Identity, groups: Iterable[str]
) -> dict[Place, list[Grant]]:
    named = Subject.in_cluster(cluster).filter(
        Q(kind="User", name=identity.username) | Q(kind="Group", name__in=groups)
    )
    bindings = (
        Binding.in_cluster(cluster)
        .filter(
            Q(uid__in=named.values("binding")) | Q(uid__in=_bindings_of_account(cluster, identity))
        )
        .order_by("uid")
        .values_list(
            "uid", "version", "namespace", "namespace_uid", "role_kind", "role_name", named=True
        )
    )
    roles = {
        (role.namespace, role.name): role
        for role in Role.in_cluster(cluster)
        .filter(
            name__in={binding.role_name for binding in bindings},
            namespace_uid__in={binding.namespace_uid for binding in bindings} | {""},
        )
        .values_list("uid", "version", "namespace", "name", "rules", named=True)
    }
    everyones = named.filter(name__in=(AUTHENTICATED, OPENSHIFT_AUTHENTICATED))
    public = set(everyones.exclude(binding__namespace="").values_list("binding", flat=True))
    by_place = defaultdict(list)
    for binding in bindings:
        namespace = binding.namespace if binding.role_kind == "Role" else ""
        if role := roles.get((namespace, binding.role_name)):
            state = f"{binding.uid}@{binding.version} {role.uid}@{role.version}"
            grant = Grant(role.rules, state, binding.uid in public)
            by_place[binding.namespace, binding.namespace_uid].append(grant)
    return dict(by_place)


def _bindings_of_account(cluster: Cluster, identity: Identity) -> list[str]:
    """UIDs of the bindings that name a ServiceAccount, which the index of subjects leaves out."""
    if not (account := identity.service_account):
        return []
    candidates = Binding.in_cluster(cluster).filter(subjects__icontains=f'"{account[1]}"')
    return [
        uid
        for uid, namespace, subjects in candidates.values_list("uid", "namespace", "subjects")
        for subject in subjects
        # In a RoleBinding, a subject with no namespace is in the binding's.
        if subject["kind"] == "ServiceAccount"
        and (subject["namespace"] or namespace, subject["name"]) == account
    ]
