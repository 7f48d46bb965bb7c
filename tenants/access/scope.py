"""What one person may see of one resource, and the same as an SQL condition."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db.models import F, Lookup, Q, TextField, Value
from django.db.models.functions import Concat
from django.db.models.lookups import In
from django.utils.functional import cached_property

from tenants.access.decisions import Decision
from tenants.access.grants import AccessReview
from tenants.kube.resources import NAMESPACES, Resource
from tenants.redis import digest

LIVE = Q(deleted=None)


class Permit(NamedTuple):
    """One yes from the API server. An empty namespace or name means all of them."""

    verb: str
    namespace: str
    name: str
    reason: str


@dataclass
class Scope:
    cluster_id: int
    resource: Resource
    everywhere: bool = False
    namespaces: dict[str, str] = field(default_factory=dict)  # UID -> name
    objects: set[tuple[str, str]] = field(default_factory=set)  # (namespace UID, name)
    names: set[str] = field(default_factory=set)  # objects of these names, wherever they are
    permits: list[Permit] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.permits)

    def add(self, review: AccessReview, decision: Decision) -> None:
        uid = decision.namespace_uid
        if not decision.allowed or (review.namespace and not uid):
            return
        if not review.namespace and not review.name:
            self.everywhere = True
        elif not review.namespace:
            self.names.add(review.name)
        elif not review.name or self.resource == NAMESPACES:
            self.namespaces[uid] = review.namespace
        else:
            self.objects.add((uid, review.name))
        self.permits.append(
            Permit(review.right.verb, review.namespace, review.name, decision.reason)
        )

    @cached_property
    def uids(self) -> frozenset[str]:
        """UIDs of the namespaces that may be listed. Cached, so complete the scope first."""
        return frozenset(self.namespaces)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of what the scope shows. Cached, so complete the scope first."""
        return digest(self.everywhere, sorted(self.uids), sorted(self.objects), sorted(self.names))

    @property
    def listed(self) -> "Scope":
        """This scope without its rights to single objects."""
        return Scope(self.cluster_id, self.resource, self.everywhere, self.namespaces)

    def lists(self, namespace_uid: str) -> bool:
        """Whether all that the namespace holds of this resource may be seen."""
        return self.everywhere or namespace_uid in self.namespaces

    def shows(self, namespace_uid: str, name: str) -> bool:
        return (
            self.lists(namespace_uid) or name in self.names or (namespace_uid, name) in self.objects
        )


class Decided(NamedTuple):
    """A scope that later requests share, and so must not change."""

    scope: Scope
    basis: tuple[object, ...]  # the scope is valid only while this stays the same
    since: float
    until: float  # when its first decision must be reviewed again


class OneOf(Lookup):
    """`column IN (texts)`. Django's own `__in` inspects each value, each time that it is used."""

    prepare_rhs = False

    def __init__(self, column: str, texts: Iterable[str]) -> None:
        super().__init__(F(column), tuple(sorted(texts)))

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        if not self.rhs:
            raise EmptyResultSet
        column, params = compiler.compile(self.lhs)
        return f"{column} IN ({', '.join(['%s'] * len(self.rhs))})", (*params, *self.rhs)


def common(first: Scope, *others: Scope) -> Scope:
    """The namespaces in which all of these may be listed. They are of one cluster."""
    limited = [scope for scope in (first, *others) if not scope.everywhere]
    if not limited:
        return first
    uids = frozenset.intersection(*(scope.uids for scope in limited))
    namespaces = {uid: limited[0].namespaces[uid] for uid in uids}
    return Scope(first.cluster_id, first.resource, namespaces=namespaces)


def listed_throughout(scopes: Sequence[Scope]) -> list[str]:
    """Keys of the resources that may be listed wherever any of these scopes shows an object."""
    if any(scope.everywhere or scope.names for scope in scopes):
        return [scope.resource.key for scope in scopes if scope.everywhere]
    uids = {uid for scope in scopes for uid in scope.namespaces}
    uids.update(uid for scope in scopes for uid, _ in scope.objects)
    return [scope.resource.key for scope in scopes if uids <= scope.uids]


def condition(
    scopes: Mapping[str, Scope], column: str = "resource", name: str = "name", live: Q = LIVE
) -> Q:
    """Rows whose `column` holds one of these keys, and which that key's scope shows in its cluster.

    Only this file turns a scope into SQL. History follows the right to list, so a right to a `name`
    shows only rows that are `live`. There are few terms whatever the scopes' size, since SQLite
    overflows on a thousand ORs.
    """
    terms: list[Q] = []
    sharing = defaultdict(list)
    for key, scope in scopes.items():
        if scope.everywhere or scope.namespaces:
            sharing[scope.cluster_id, None if scope.everywhere else scope.uids].append(key)
        if scope.names:
            terms.append(
                Q((column, key), OneOf(name, scope.names), cluster_id=scope.cluster_id) & live
            )
        if scope.objects:
            pair = Concat(F("namespace_uid"), Value("/"), F(name), output_field=TextField())
            wanted: In[str] = In(pair, sorted(map("/".join, scope.objects)))
            inside = OneOf("namespace_uid", {uid for uid, _ in scope.objects})
            terms.append(Q((column, key), wanted, inside, cluster_id=scope.cluster_id) & live)
    for (cluster_id, uids), keys in sharing.items():
        where = Q() if uids is None else Q(OneOf("namespace_uid", uids))
        terms.append(where & Q(OneOf(column, keys), cluster_id=cluster_id))
    return any_of(terms)


def where_listed(scopes: Sequence[Scope]) -> Q:
    """Rows in a namespace that any of these scopes lists. They are of one cluster."""
    if not scopes:
        return any_of([])
    if any(scope.everywhere for scope in scopes):
        return Q(cluster_id=scopes[0].cluster_id)
    uids = {uid for scope in scopes for uid in scope.uids}
    return Q(OneOf("namespace_uid", uids), cluster_id=scopes[0].cluster_id)


def where_shown(scopes: Sequence[Scope]) -> Q:
    """As `where_listed`, and wherever a right to single objects may show one."""
    wider = [
        Scope(
            scope.cluster_id,
            scope.resource,
            scope.everywhere or bool(scope.names),
            scope.namespaces | dict.fromkeys((uid for uid, _ in scope.objects), ""),
        )
        for scope in scopes
    ]
    return where_listed(wider)


def any_of(terms: Sequence[Q]) -> Q:
    return Q(*terms, _connector=Q.OR) if terms else Q(pk__in=[])
