"""What one cluster lets the person behind a request see."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from math import inf
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, cast

from django.http import HttpResponseBase, HttpResponseRedirect
from django.utils.functional import cached_property

from tenants.access import presence
from tenants.access.decisions import Decider, Decision
from tenants.access.grants import AccessReview, Grants, grants_of
from tenants.access.scope import Decided, Scope
from tenants.access.stamps import activity, named_versions
from tenants.access.viewer import Access, Answer, Version, Viewer, ViewerRequest
from tenants.clock import TOLERANCE_SECONDS
from tenants.clusters import Cluster, clusters, several_clusters
from tenants.identity import Identity
from tenants.kube.deadline import Deadline
from tenants.kube.errors import Unavailable
from tenants.kube.resources import NAMESPACES, RBAC, Resource, Right
from tenants.models import NamedNamespace
from tenants.redis import digest
from tenants.sync.freshness import CacheState, Freshness
from tenants.sync.registry import job_sources
from tenants.timers import DEADLINE_SECONDS, WIDE_DEADLINE_SECONDS

if TYPE_CHECKING:
    from tenants.signin.claims import SignIn

Params = ParamSpec("Params")


class ClusterViewer(Viewer):
    """A viewer in one cluster. Anything that needs a decision may raise Unavailable."""

    def __init__(
        self,
        cluster: Cluster,
        identity: Identity,
        sign_in: "SignIn | None" = None,
        *,
        renew_within: float = 0,
    ) -> None:
        super().__init__([self], sign_in, username=identity.username)
        self.cluster, self.identity = cluster, identity
        self.renew_within, self.chosen = renew_within, [cluster]
        self.patient = True  # unless other clusters' rows would wait for it
        self._scopes: dict[str, Scope] = {}
        self.answers: dict[object, Any] = {}  # for `once_for_a_viewer`

    @cached_property
    def key(self) -> str:
        """Tells this person in this cluster from everyone else, in any cluster."""
        return digest(self.cluster.id, self.identity.username, self.identity.groups)

    @cached_property
    def deadline(self) -> Deadline:
        # A background renewal gets no extra time: it goes on in its next round instead.
        return Deadline(DEADLINE_SECONDS, 0 if self.renew_within else WIDE_DEADLINE_SECONDS)

    @cached_property
    def cache(self) -> CacheState:
        return CacheState(self.cluster)

    @cached_property
    def grants(self) -> Grants:
        return grants_of(self.cluster, self.identity, self.cache.rbac_version)

    @property
    def decider(self) -> Decider:
        self._decider.patient = self.patient
        return self._decider

    @cached_property
    def _decider(self) -> Decider:
        return Decider(self.identity, self.cache, self.renew_within)

    @cached_property
    def named_namespaces(self) -> list[str]:
        rows = NamedNamespace.in_cluster(self.cluster).filter(username=self.identity.username)
        return sorted(rows.values_list("namespace", flat=True))

    @property
    def decided(self) -> list[Scope]:
        return list(self._scopes.values())

    @property
    def rights_used(self) -> str:
        scopes = {key: scope.fingerprint for key, scope in sorted(self._scopes.items())}
        return digest(self.key, scopes)

    def scope(self, resource: Resource) -> Scope:
        return self.scopes([resource])[0]

    def scopes(self, resources: Sequence[Resource]) -> list[Scope]:
        """Ask for several at once where you can: that takes two round trips in all."""
        if undecided := self._reuse_scopes(resources):
            self._decide_and_keep(undecided)
        return [self._scopes[resource.key] for resource in resources]

    def must_ask(self, resources: Sequence[Resource]) -> bool:
        """Whether `scopes` needs decisions. If so, another thread can call it without a query."""
        return bool(self._reuse_scopes(resources)) and self.named_namespaces is not None

    def access(self, resources: Sequence[Resource]) -> Access:
        scopes = self.scopes([resource for resource in resources if self._has_rows(resource)])
        if not any(scopes):
            return "none"
        return "all" if all(scope.everywhere for scope in scopes) else "some"

    def decide(self, right: Right, namespace: str = "", name: str = "") -> Decision:
        """Review a single right, such as creating access reviews."""
        review = self.grants.review(right, namespace, name)
        return self.decider.decide([review], self.deadline)[0]

    def installed(self, resource_key: str) -> bool:
        state = self.cache.of(resource_key)
        return bool(state.api_version) and not state.left_out

    def freshness(self, resources: Iterable[Resource]) -> Freshness:
        """How current these resources are, together with the namespaces and RBAC behind them."""
        resources = list(resources)
        own = self.cache.freshness(resources)
        return self.cache.freshness([*resources, NAMESPACES, *RBAC]) if own.installed else own

    def version(self, resources: Sequence[Resource]) -> Version:
        scopes = self.scopes(resources)
        wide = [scope.resource for scope in scopes if scope.everywhere]
        limited = [scope for scope in scopes if scope and scope.resource not in wide]
        fresh = self.freshness(resources)
        rights = digest(
            self.identity.username,
            [scope.fingerprint for scope in scopes],
            self.grants.fingerprint,  # the header offers sections that this page does not list
            [state.absent for state in self.cache.behind(resources)],
            (fresh.synced, fresh.current, fresh.problems, fresh.left_out),
        )
        rows = digest(
            [state.changes for state in self.cache.behind(wide)],
            [named_versions(scope) for scope in limited if scope.names],
            activity(self.cluster, limited),
        )
        return Version(rights, rows)

    def forget_scopes(self) -> None:
        self._scopes.clear()
        self.answers.clear()
        self.decider.revise()
        self.__dict__.pop("_basis", None)
        self.__dict__.pop("named_namespaces", None)

    def note_presence(self) -> None:
        """Have the workers renew the scopes that this request used."""
        if self._scopes:
            presence.note(self.cluster, self.identity, self._scopes, self.cache.now)

    def _has_rows(self, resource: Resource) -> bool:
        return self.cache.of(resource.key).may_have_rows

    @cached_property
    def _basis(self) -> tuple[object, ...]:
        """What must be unchanged for a scope to be reused. Read it before any decision."""
        revision = self.decider.revision()
        return (revision, self.decider.rbac_current, self.renew_within) if revision else ()

    def _reuse_scopes(self, resources: Sequence[Resource]) -> list[Resource]:
        """Takes the scopes of this person's earlier requests that still stand. Returns the rest."""
        undecided = []
        for resource in resources:
            if resource.key in self._scopes:
                continue
            if not self._has_rows(resource):
                self._scopes[resource.key] = _empty_scope(self.cluster.id, resource)
            elif (kept := self.grants.decided.get(resource.key)) and self._stands(kept):
                self._scopes[resource.key] = kept.scope
            else:
                undecided.append(resource)
        return list(dict.fromkeys(undecided))

    def _stands(self, kept: Decided) -> bool:
        return kept.basis == self._basis != () and kept.since < self.cache.timestamp() < kept.until

    def _decide_and_keep(self, resources: Sequence[Resource]) -> None:
        now = self.cache.timestamp()
        basis, decided = self._basis, self._decide_scopes(resources)
        if self.cache.timestamp() - now > DEADLINE_SECONDS and self.decider.revision():
            # Rights may have changed meanwhile. A second pass finds nearly all answers in Redis.
            for name in ("cache", "grants", "_decider", "_basis"):
                self.__dict__.pop(name, None)
            basis, decided = self._basis, self._decide_scopes(resources)
        for scope, until in decided:
            self._scopes[scope.resource.key] = scope
            kept = Decided(scope, basis, now - TOLERANCE_SECONDS, until)
            self.grants.decided[scope.resource.key] = kept

    def _decide_scopes(self, resources: Sequence[Resource]) -> list[tuple[Scope, float]]:
        """Each scope, with the time at which its first decision must be reviewed again."""
        scopes = {resource.key: Scope(self.cluster.id, resource) for resource in resources}
        until = dict.fromkeys(scopes, inf)

        def fill(reviews: list[AccessReview]) -> None:
            decisions = self.decider.decide(reviews, self.deadline)
            for review, decision in zip(reviews, decisions, strict=True):
                key = review.right.resource.key
                scopes[key].add(review, decision)
                until[key] = min(until[key], self.decider.due(decision))

        fill([self.grants.proposals(resource)[0] for resource in resources])
        limited = [resource for resource in resources if not scopes[resource.key].everywhere]
        if limited and not (rbac := self.cache.freshness(RBAC)).synced:
            waiting = "The cluster's role bindings have not been read yet."
            raise Unavailable(" ".join([waiting, *rbac.problems]))
        fill([review for resource in limited for review in self._narrower(resource)])
        return [(scope, until[key]) for key, scope in scopes.items()]

    def _narrower(self, resource: Resource) -> list[AccessReview]:
        reviews = self.grants.proposals(resource)[1]
        if self.named_namespaces and (resource.namespaced or resource == NAMESPACES):
            named = [self.grants.inside(resource, name) for name in self.named_namespaces]
            return list({review.key: review for review in reviews + named}.values())
        return reviews


_empty_scope = cache(Scope)  # shared, like any decided scope, so that its digest is made once


def once_for_a_viewer(read: Callable[[ClusterViewer], Answer]) -> Callable[[ClusterViewer], Answer]:
    """For what several parts of one page ask of each cluster."""

    @wraps(read)
    def remembering(viewer: ClusterViewer) -> Answer:
        if read not in viewer.answers:
            viewer.answers[read] = read(viewer)
        return cast(Answer, viewer.answers[read])

    return remembering


def viewer_of(identities: Mapping[int, Identity], sign_in: "SignIn | None" = None) -> Viewer:
    """`identities` are by cluster id."""
    known = [one for one in clusters() if one.id in identities]
    viewers = [ClusterViewer(one, identities[one.id], sign_in) for one in known]
    for viewer in viewers:
        viewer.patient = len(viewers) == 1
    return Viewer(viewers, sign_in, username=next(iter(identities.values())).username)


class ClusterRequest(ViewerRequest):
    """What a view under `one_cluster` receives."""

    viewer: ClusterViewer


class NoSuchCluster(Exception):
    pass


def narrow(request: ViewerRequest, cluster_id: int) -> ClusterRequest:
    """From here on, the request sees only that cluster."""
    request.viewer = viewer = request.viewer.on(cluster_id)
    viewer.patient = True
    return cast(ClusterRequest, request)


def one_cluster(
    view: Callable[Concatenate[ClusterRequest, Params], HttpResponseBase],
) -> Callable[Concatenate[ViewerRequest, Params], HttpResponseBase]:
    """For a page of one cluster. Where there are several, its address always names that one."""

    @wraps(view)
    def page(request: ViewerRequest, /, *args: Params.args, **kwargs: Params.kwargs) -> Any:
        viewer = request.viewer
        if len(viewer.chosen) == 1 or not several_clusters():
            return view(narrow(request, viewer.clusters[0].cluster.id), *args, **kwargs)
        if "".join(request.GET.getlist("cluster")).strip():
            names = ", ".join(one.cluster.name for one in request.whole_viewer.clusters)
            raise NoSuchCluster(f"This page shows one cluster. Choose from {names}.")
        query = request.GET.copy()
        query["cluster"] = viewer.showing([one.resource for one in job_sources()])[0].cluster.name
        return HttpResponseRedirect(f"?{query.urlencode()}")

    return page
