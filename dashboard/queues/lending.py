"""The GPUs that each cohort and ClusterQueue owns, uses, borrows and lends."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import inf

from dashboard.kinds.devices import GpuResources, weight
from dashboard.queues.cohorts import QueueOrCohort
from dashboard.queues.models import ClusterQueue, Cohort
from dashboard.queues.readers import Key


@dataclass
class Member:
    """A queue, or a cohort with all below it, which lends and borrows only outside."""

    source: QueueOrCohort
    below: list["Member"] = field(default_factory=list)
    owned: float = 0
    used: float = 0  # includes what is borrowed
    borrowed: float = 0
    lent: float = 0
    known: bool = True  # whether Kueue has reported the use of every queue in it

    def walk(self, depth: int = 0) -> Iterator[tuple["Member", int]]:
        yield self, depth
        for member in self.below:
            yield from member.walk(depth + 1)


@dataclass
class _Account:
    """One member's, for one resource in one flavor."""

    member: Member
    owned: float
    used: float
    borrowed: float = 0
    offered: float = 0  # to its cohort
    spare: float = 0  # its own, and what its members offer it
    below: list["_Account"] = field(default_factory=list)


def members(
    queues: Iterable[ClusterQueue], cohorts: Iterable[Cohort], gpus: GpuResources
) -> list[Member]:
    """The top of each tree. Queues under a cycle of cohorts, which Kueue stops, stand alone."""
    queues, named = list(queues), {one.name: one for one in cohorts}
    for name in {*(one.cohort for one in queues), *(one.parent for one in named.values())} - {""}:
        named.setdefault(name, Cohort(name=name))
    children: dict[str, list[QueueOrCohort]] = defaultdict(list)
    for cohort in named.values():
        children[cohort.parent].append(cohort)
    for queue in queues:
        children[queue.cohort].append(queue)
    tops = [_subtree(one, children) for one in sorted(children[""], key=_cohorts_first)]
    placed = {id(member.source) for top in tops for member, _ in top.walk()}
    tops += [Member(queue) for queue in queues if id(queue) not in placed]
    for top in tops:
        quotas = (quota for member, _ in top.walk() for quota in member.source.quotas)
        for key in {(quota["flavor"], quota["resource"]) for quota in quotas}:
            if gpus_each := weight(key[1], gpus):
                _add_to_members(_account(top, key), 0, gpus_each)
    return tops


def _cohorts_first(source: QueueOrCohort) -> tuple[bool, str]:
    return isinstance(source, ClusterQueue), source.name


def _subtree(source: QueueOrCohort, children: Mapping[str, list[QueueOrCohort]]) -> Member:
    below = [] if isinstance(source, ClusterQueue) else children.get(source.name, [])
    return Member(source, [_subtree(one, children) for one in sorted(below, key=_cohorts_first)])


def _account(member: Member, key: Key) -> _Account:
    quotas = (one for one in member.source.quotas if (one["flavor"], one["resource"]) == key)
    quota = next(quotas, {"nominal": 0, "reserved": 0, "lending_limit": None})
    nominal, own_use = quota["nominal"] or 0, quota["reserved"] or 0
    below = [_account(one, key) for one in member.below]
    reported = quota["reserved"] is not None or isinstance(member.source, Cohort)
    member.known &= reported and all(one.known for one in member.below)
    spare = nominal + sum(one.offered for one in below)
    wanted = own_use + sum(one.borrowed for one in below)
    limit = inf if quota["lending_limit"] is None else quota["lending_limit"]
    return _Account(
        member,
        owned=nominal + sum(one.owned for one in below),
        used=own_use + sum(one.used for one in below),
        borrowed=max(0, wanted - spare),
        offered=min(limit, max(0, spare - wanted)),
        spare=spare,
        below=below,
    )


def _add_to_members(account: _Account, lent: float, each: float) -> None:
    """Kueue names no lender. So each lends the same share of what it offers."""
    member = account.member
    member.owned += account.owned * each
    member.used += account.used * each
    member.borrowed += account.borrowed * each
    member.lent += lent * each
    taken = lent + sum(one.borrowed for one in account.below)
    share = min(1, taken / account.spare) if account.spare else 0
    for one in account.below:
        _add_to_members(one, one.offered * share, each)
