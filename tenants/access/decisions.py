"""The API server's answers about one person, kept in Redis for a short while."""

import hmac
import random
import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from math import ceil
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.dispatch import Signal
from redis import RedisError

from tenants.access.grants import AccessReview
from tenants.access.limits import slots_by_cluster
from tenants.access.patience import PATIENCE
from tenants.batches import batched
from tenants.clock import TOLERANCE_SECONDS
from tenants.clusters import Cluster
from tenants.identity import Identity
from tenants.kube.deadline import Deadline
from tenants.kube.errors import ClusterError, Unavailable
from tenants.kube.resources import NAMESPACES
from tenants.redis import digest, key, redis
from tenants.sync.freshness import CacheState
from tenants.sync.placing import read_namespace
from tenants.sync.state import Status
from tenants.timers import BACKED_LIFETIME, LIFETIME, SHORT_LIFETIME

BATCH = 256  # a scope that needs more reviews than this is wide
SEAL_BYTES = 32
WIDE_SCOPES = slots_by_cluster("access checks", per_person=2, in_all=3)

# Sent with decisions=list[Decision] after each round of reviews.
reviewed = Signal()


class Decision(NamedTuple):
    allowed: bool
    reason: str
    namespace_uid: str  # the UID that the namespace had at the time of the review
    asked: float  # when, by the database's clock
    lifetime: float
    backed: bool  # the cached bindings explain it, so the watch would show a change


class Decider:
    """With `renew_within`, answers that would lapse in that many seconds are asked again."""

    def __init__(self, identity: Identity, state: CacheState, renew_within: float = 0) -> None:
        self.patient = True  # if not, it gives up early on a cluster that lags
        self._failing = state.of(NAMESPACES.key).status == Status.FAILING
        self.cluster, self.identity = state.cluster, identity
        self.rbac_current = state.rbac.current
        self.rbac_settling = state.rbac_settling
        self.renew_within = renew_within
        where = (self.cluster.id, self.cluster.host)
        self.prefix = key("decision", digest(where, identity.username, identity.groups))
        self._now = state.timestamp

    def decide(self, reviews: Sequence[AccessReview], deadline: Deadline) -> list[Decision]:
        found = dict(enumerate(self.known(reviews)))
        unknown = [index for index, decision in found.items() if not decision]
        if len(unknown) > BATCH:
            with WIDE_SCOPES[self.cluster.id].hold(self.identity):
                answers = self._ask_wide([reviews[index] for index in unknown], deadline)
        else:
            answers = self.ask([reviews[index] for index in unknown], deadline) if unknown else []
        found.update(zip(unknown, answers, strict=True))
        return [decision for decision in found.values() if decision]

    def known(self, reviews: Sequence[AccessReview]) -> list[Decision | None]:
        if not reviews:
            return []
        names = [f"{self.prefix}:{review.key}" for review in reviews]
        try:
            stored: list[Any] = redis().mget(names)
        except RedisError:
            return [None] * len(reviews)
        now = self._now()
        decisions = map(_unsealed, names, stored)
        return [
            found if found and found.asked - TOLERANCE_SECONDS < now < self.due(found) else None
            for found in decisions
        ]

    def due(self, decision: Decision) -> float:
        """When the decision must be reviewed again, by the database's clock."""
        if decision.backed and self.rbac_current:
            # Renewed earlier, since one person can have thousands of these.
            return decision.asked + BACKED_LIFETIME - 3 * self.renew_within
        return decision.asked + decision.lifetime - self.renew_within

    def revision(self) -> bytes | str | None:
        """Changes whenever this person's stored decisions do. None if Redis has none."""
        try:
            return redis().get(self.prefix)
        except RedisError:
            return None

    def revise(self) -> None:
        """Make every process work out this person's scopes again."""
        self._remember([])

    def ask(
        self, reviews: Sequence[AccessReview], deadline: Deadline, *, renew: bool = False
    ) -> list[Decision]:
        """Ask the API server, whatever is stored. With `renew`, each answer renews the deadline."""
        ask, username = partial(self._ask, reviews, deadline, renew), self.identity.username
        if self.patient:
            return ask()
        return PATIENCE[self.cluster.id].wait_for(ask, username, failing=self._failing)

    def _ask(
        self, reviews: Sequence[AccessReview], deadline: Deadline, renew: bool
    ) -> list[Decision]:
        answers: dict[AccessReview, Decision] = {}
        live_uid = cache(partial(_live_uid, self.cluster, deadline=deadline))

        def ask_one(review: AccessReview) -> None:
            answers[review] = self._decision(review, deadline, live_uid, rbac_alone)
            if renew:
                deadline.renew()

        try:
            with deadline.waiting(), self.cluster.breaker.guard():
                # Connecting here leaves the database to this thread.
                rbac_alone = self.cluster.connect(deadline).has_rbac_alone(deadline)
                self.cluster.turns.ask_each(ask_one, reviews, self.identity.username, deadline)
        finally:
            # Store the answers even after a time-out, so that the next try gets further.
            if answers:
                self._remember(answers.items())
            reviewed.send(Decider, decisions=list(answers.values()))
        return [answers[review] for review in reviews]

    def _ask_wide(self, reviews: Sequence[AccessReview], deadline: Deadline) -> list[Decision]:
        """Reviews in shuffled batches, so that a person's simultaneous requests share the work."""
        found: dict[AccessReview, Decision] = {}
        batches = list(batched(reviews, BATCH))
        for batch in random.sample(batches, len(batches)):
            found |= {q: known for q, known in zip(batch, self.known(batch), strict=True) if known}
            if batch := [review for review in batch if review not in found]:
                found.update(zip(batch, self.ask(batch, deadline, renew=True), strict=True))
        return [found[review] for review in reviews]

    def _decision(
        self,
        review: AccessReview,
        deadline: Deadline,
        live_uid: Callable[[str], str],
        rbac_alone: bool,
    ) -> Decision:
        asked = self._now()
        verdict = self.cluster.connect(deadline).review(
            self.identity.username,
            self.identity.reviewed_groups,
            review.right,
            deadline,
            namespace=review.namespace,
            name=review.name,
        )
        self.cluster.breaker.note_answer()
        PATIENCE[self.cluster.id].note_answer(self._now() - asked)
        uid = review.namespace_uid
        watched = bool(review.binding_versions) and self.rbac_current
        if verdict.allowed and review.namespace and not (uid and watched):
            uid = live_uid(review.namespace)
        lagging = self._disagrees_for_now(review, verdict.allowed, verdict.reason)
        if verdict.allowed:
            backed = watched and uid == review.namespace_uid
        else:  # only a new binding or rule could allow it, and that would change the review's key
            backed = rbac_alone and self.rbac_current and not review.binding_versions
        lifetime = SHORT_LIFETIME if lagging else LIFETIME
        return Decision(verdict.allowed, verdict.reason, uid, asked, lifetime, backed)

    def _disagrees_for_now(self, review: AccessReview, allowed: bool, reason: str) -> bool:
        """Whether the authorizer and our watch disagree, as when only one has seen a change."""
        if allowed:
            return not review.binding_versions and reason.startswith("RBAC:") and self.rbac_current
        return bool(review.binding_versions) and self.rbac_settling

    def _remember(self, answers: Iterable[tuple[AccessReview, Decision]]) -> None:
        kept = ceil(BACKED_LIFETIME)
        with suppress(RedisError):
            # Not Django's cache, whose set_many sends two commands for each key.
            pipeline = redis().pipeline(transaction=False)
            for review, decision in answers:
                name = f"{self.prefix}:{review.key}"
                pipeline.set(name, _sealed(name, orjson.dumps(tuple(decision))), ex=kept)
            pipeline.set(self.prefix, secrets.token_hex(8), ex=kept)
            pipeline.execute()


def _sealed(name: str, value: bytes) -> bytes:
    """Signed, so that whoever can write to Redis cannot grant themselves anything."""
    signed = b"decision\0" + name.encode() + b"\0" + value
    return value + hmac.digest(settings.SECRET_KEY.encode(), signed, "sha256")


def _unsealed(name: str, stored: bytes | None) -> Decision | None:
    value = (stored or b"")[:-SEAL_BYTES]
    intact = stored and hmac.compare_digest(stored, _sealed(name, value))
    return Decision(*orjson.loads(value)) if intact else None


def _live_uid(cluster: Cluster, namespace: str, deadline: Deadline) -> str:
    try:
        found = read_namespace(cluster, namespace, deadline)
    except Unavailable:
        raise
    except ClusterError as error:
        raise Unavailable("Porthole's own account may not read namespaces.") from error
    return found[0] if found else ""
