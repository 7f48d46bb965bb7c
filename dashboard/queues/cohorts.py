"""How much a ClusterQueue can give, with what it may borrow, as Kueue works it out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from dashboard.queues.models import ClusterQueue, Cohort
from dashboard.queues.readers import Key

QueueOrCohort = ClusterQueue | Cohort
DEEPEST = 32  # Kueue reports a cycle of cohorts, but does not refuse it


class Room(NamedTuple):
    """Of one resource in one flavor. The first two differ when part of the cohort is hidden."""

    at_least: float  # the queue can give this much once nothing else runs
    at_most: float
    free: float | None  # now


@dataclass
class _Branch:
    """A queue, or a cohort with all below it."""

    quota: float
    used: float | None
    borrowing_limit: float
    lending_limit: float

    @property
    def kept(self) -> float:
        """The quota that it never lends."""
        return max(0.0, self.quota - self.lending_limit)


class CohortTree:
    """`complete` says that these are all the cluster's queues and cohorts."""

    def __init__(
        self, queues: Iterable[ClusterQueue], cohorts: Iterable[Cohort], *, complete: bool
    ) -> None:
        self.complete = complete
        self.queues = {queue.name: queue for queue in queues}
        self.cohorts = {cohort.name: cohort for cohort in cohorts}
        self._children: dict[str, list[QueueOrCohort]] = defaultdict(list)
        for queue in self.queues.values():
            self._children[queue.cohort].append(queue)
        for cohort in self.cohorts.values():
            self._children[cohort.parent].append(cohort)
        self._branches: dict[tuple[str, Key], _Branch] = {}

    def rooms(self, queue: ClusterQueue) -> dict[Key, Room]:
        keys = ((quota["flavor"], quota["resource"]) for quota in queue.quotas)
        return {key: self.room(queue, key) for key in keys}

    def root(self, queue: ClusterQueue) -> str:
        """The topmost of its cohorts that is known."""
        return above[-1].name if (above := self._ancestors(queue)) else queue.cohort

    def borrows_beside(self, other: ClusterQueue, queue: ClusterQueue) -> bool:
        """Whether `other` holds more than it owns of something that `queue` offers too."""
        branches = (_own(other, (one["flavor"], one["resource"])) for one in queue.quotas)
        return any((branch.used or 0) > branch.quota for branch in branches)

    def room(self, queue: ClusterQueue, key: Key) -> Room:
        own = self._branch(queue, key)
        above = self._ancestors(queue)
        if queue.cohort and not (self.complete and above):
            return Room(own.quota, own.quota + own.borrowing_limit, None)
        root, *below = [*(self._branch(cohort, key) for cohort in reversed(above)), own]
        most, free = root.quota, root.quota - (root.used or 0)
        for branch in below:
            most = min(branch.quota + branch.borrowing_limit, branch.kept + most)
            used = branch.used or 0
            allowed = branch.quota + branch.borrowing_limit - max(used, branch.kept)
            free = max(0.0, branch.kept - used) + min(allowed, free)
        return Room(most, most, None if root.used is None else max(0.0, free))

    def _ancestors(self, queue: ClusterQueue) -> list[Cohort]:
        """Nearest first. Empty if they form a cycle."""
        found, name = list[Cohort](), queue.cohort
        while name and len(found) < DEEPEST:
            found.append(self.cohorts.get(name) or Cohort(name=name))
            name = found[-1].parent
        return [] if name else found

    def _branch(self, member: QueueOrCohort, key: Key) -> _Branch:
        if isinstance(member, ClusterQueue):
            return _own(member, key)
        if (member.name, key) not in self._branches:
            branch = _own(member, key)
            branch.used = 0.0
            for child in (self._branch(one, key) for one in self._children[member.name]):
                branch.quota += child.quota - child.kept
                if branch.used is None or child.used is None:
                    branch.used = None
                else:
                    branch.used += max(0.0, child.used - child.kept)
            self._branches[member.name, key] = branch
        return self._branches[member.name, key]


def _own(member: QueueOrCohort, key: Key) -> _Branch:
    for quota in member.quotas:
        if (quota["flavor"], quota["resource"]) == key:
            limits = (quota["borrowing_limit"], quota["lending_limit"])
            borrowing, lending = (inf if limit is None else limit for limit in limits)
            return _Branch(quota["nominal"] or 0.0, quota["reserved"], borrowing, lending)
    return _Branch(0.0, 0.0, inf, inf)
