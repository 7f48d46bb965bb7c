"""Whether pod sets fit a ClusterQueue's quota. Each takes one flavor from each resource group."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from dashboard.kinds.devices import GpuResources
from dashboard.queues.pod_sets import Amounts, PodSet
from dashboard.queues.readers import Key
from dashboard.queues.refusals import shortfall_rank

MOST_ASSIGNMENTS = 1024
ROUNDING = 1e-6

Limits = Mapping[Key, float]


class Need(NamedTuple):
    """What one pod set asks of one resource group."""

    pod_set: PodSet
    requests: Amounts
    flavors: list[str]  # that it might take, in the queue's order

    def least(self) -> "Need":
        return self._replace(requests={n: self.pod_set.least(a) for n, a in self.requests.items()})


class Overflow(NamedTuple):
    """Only the resources that do not fit."""

    asked: Amounts
    limit: Amounts

    @property
    def short(self) -> Amounts:
        return {name: round(asked - self.limit[name], 6) for name, asked in self.asked.items()}


def needs_by_group(
    pod_sets: Sequence[PodSet], keys: Iterable[Key], may_take: Callable[[PodSet, str], bool]
) -> list[list[Need]]:
    """Resources that the queue does not cover are left out: Kueue may be set to ignore them."""
    covered, offered, groups = defaultdict(set), defaultdict(list), []
    for flavor, resource in keys:
        covered[flavor].add(resource)
    for flavor, names in covered.items():  # Kueue puts a flavor in one group only
        offered[frozenset(names)].append(flavor)
    for resources, flavors in offered.items():
        needs = []
        for one in pod_sets:
            asked = {**one.requests, "pods": one.pods}
            if requests := {name: asked[name] for name in sorted(resources) if asked.get(name)}:
                needs.append(Need(one, requests, [f for f in flavors if may_take(one, f)]))
        groups.append(needs)
    return groups


def least_overflow(
    groups: list[list[Need]], limits: Limits, gpus: GpuResources, *, within: Limits | None = None
) -> Overflow | None:
    """Under the best assignment of flavors, of those that fit `within`. None if it cannot tell."""
    found = Overflow({}, {})
    for needs in groups:
        if prod(len(need.flavors) for need in needs) > MOST_ASSIGNMENTS:
            return None
        overflows = [
            _overflow(needs, flavors, limits)
            for flavors in product(*(need.flavors for need in needs))
            if not (within and _overflow(needs, flavors, within).asked)
        ]
        if not overflows:
            return None
        best = min(overflows, key=lambda overflow: shortfall_rank(overflow.short, gpus))
        found.asked.update(best.asked)
        found.limit.update(best.limit)
    return found


def _overflow(needs: Sequence[Need], flavors: Sequence[str], limits: Limits) -> Overflow:
    used: dict[Key, float] = defaultdict(float)
    for need, flavor in zip(needs, flavors, strict=True):
        for resource, amount in need.requests.items():
            used[flavor, resource] += amount
    found = Overflow({}, {})
    for (flavor, resource), amount in used.items():
        if amount > (limit := limits[flavor, resource]) + ROUNDING:
            found.asked[resource] = found.asked.get(resource, 0) + amount
            found.limit[resource] = found.limit.get(resource, 0) + limit
    return found
