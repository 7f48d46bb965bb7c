"""The API server's answers about one person, kept in Redis for a short while."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import orjson
from django.dispatch import Signal
from redis import RedisError

from tenants.freshness import CacheState
from tenants.grants import Question
from tenants.identity import Identity
from tenants.kube.breaker import breaker
from tenants.kube.client import cluster
from tenants.kube.deadline import Deadline
from tenants.kube.errors import ClusterError, Unavailable
from tenants.redis import digest, key, redis
from tenants.sync.placing import read_namespace
from tenants.timers import BACKED_LIFETIME, LIFETIME, SHORT_LIFETIME

PARALLEL_REVIEWS = 4

# Sent with decisions=list[Decision] after each round of reviews.
reviewed = Signal()


class Decision(NamedTuple):
    allowed: bool
    reason: str
    namespace_uid: str  # the namespace that had the name when we asked
    asked: float
    lifetime: float
    backed: bool  # a cached binding explains it, so the watch would show its removal


class Decider:
    """With `renew_within`, answers that would lapse in that many seconds are asked again."""

    def __init__(self, identity: Identity, state: CacheState, renew_within: float = 0) -> None:
        self.identity = identity
        self.rbac_current = state.rbac.current
        self.rbac_settling = state.rbac_settling
        self.renew_within = renew_within
        self.prefix = key("decision", digest(cluster().host, identity.username, identity.groups))

    def decide(self, questions: Sequence[Question], deadline: Deadline) -> list[Decision]:
        known = self.known(questions)
        if open_questions := [q for q, found in zip(questions, known, strict=True) if not found]:
            fresh = iter(self.ask(open_questions, deadline))
            return [decision or next(fresh) for decision in known]
        return [decision for decision in known if decision]

    def known(self, questions: Sequence[Question]) -> list[Decision | None]:
        if not questions:
            return []
        try:
            stored = redis().mget([f"{self.prefix}:{question.key}" for question in questions])
        except RedisError:
            return [None] * len(questions)
        horizon = time.time() + self.renew_within
        decisions = (Decision(*orjson.loads(value)) if value else None for value in stored)
        return [found if found and horizon < self._lapses(found) else None for found in decisions]

    def ask(self, questions: Sequence[Question], deadline: Deadline) -> list[Decision]:
        @cache
        def live_uid(namespace: str) -> str:
            try:
                found = read_namespace(namespace, deadline)
            except Unavailable:
                raise
            except ClusterError as error:
                raise Unavailable("Porthole's own account may not read namespaces.") from error
            return found[0] if found else ""

        def review(question: Question) -> Decision:
            asked = time.time()
            verdict = cluster().review(
                self.identity.username,
                self.identity.reviewed_groups,
                question.right,
                deadline,
                namespace=question.namespace,
                name=question.name,
            )
            uid = question.namespace_uid
            vouched = uid and question.backing and self.rbac_current
            if verdict.allowed and question.namespace and not vouched:
                uid = live_uid(question.namespace)
            lagging = self._disagrees_for_now(question, verdict.allowed, verdict.reason)
            backed = verdict.allowed and bool(question.backing) and uid == question.namespace_uid
            lifetime = SHORT_LIFETIME if lagging else LIFETIME
            return Decision(verdict.allowed, verdict.reason, uid, asked, lifetime, backed)

        decisions: list[Decision] = []
        try:
            with breaker.guard(), ThreadPoolExecutor(PARALLEL_REVIEWS) as pool:
                for decision in pool.map(review, questions):
                    decisions.append(decision)
        finally:
            # Also after a time-out, so that a very wide scope gets further on the next try.
            self._remember(questions, decisions)
            reviewed.send(Decider, decisions=decisions)
        return decisions

    def _disagrees_for_now(self, question: Question, allowed: bool, reason: str) -> bool:
        """Whether the authorizer and our watch seem to be on two sides of one RBAC change."""
        if allowed:
            return not question.backing and reason.startswith("RBAC:") and self.rbac_current
        return bool(question.backing) and self.rbac_settling

    def _lapses(self, decision: Decision) -> float:
        lasting = decision.backed and self.rbac_current
        return decision.asked + (BACKED_LIFETIME if lasting else decision.lifetime)

    def _remember(self, questions: Sequence[Question], decisions: Sequence[Decision]) -> None:
        with suppress(RedisError):
            pipeline = redis().pipeline(transaction=False)
            for question, decision in zip(questions, decisions, strict=False):
                name = f"{self.prefix}:{question.key}"
                pipeline.set(name, orjson.dumps(tuple(decision)), px=int(BACKED_LIFETIME * 1000))
            pipeline.execute()
