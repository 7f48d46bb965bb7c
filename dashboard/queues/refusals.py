"""Puts Kueue's findings on flavors into one sentence. `verdicts` decides whether it holds."""

from collections import defaultdict
from collections.abc import Sequence

from dashboard.kinds.devices import GpuResources, is_gpu
from dashboard.queues import amounts, sentences
from dashboard.queues.findings import Finding, Obstacle
from dashboard.queues.pod_sets import Amounts, PodSet, total
from dashboard.queues.sentences import Code, Reason

BY_HOPE = (Code.WAITING_FOR_QUOTA, Code.UNKNOWN, Code.EXCEEDS_QUOTA, Code.NO_MATCHING_FLAVOR)


def from_findings(
    findings: Sequence[Finding], pod_sets: Sequence[PodSet], gpus: GpuResources
) -> Reason:
    by_pod_set = defaultdict(list)
    for finding in findings:
        by_pod_set[finding.pod_set].append(finding)
    weighed = [_pod_set(found, pod_sets, gpus) for found in by_pod_set.values()]
    # Every pod set must fit, so the one with the least hope decides. Among equals it is the
    # last, whose figures include those of the pod sets before it.
    return max(reversed(weighed), key=lambda reason: BY_HOPE.index(reason.code))


def shortfall_rank(short: Amounts, gpus: GpuResources) -> tuple[float, ...]:
    """Orders shortfalls, so that the flavor which lacks the fewest GPUs comes first."""
    lacking = sum(amount for name, amount in short.items() if is_gpu(name, gpus))
    return lacking, len(short), short.get("cpu", 0), sum(short.values())


def busy(short: Amounts, pod_sets: Sequence[PodSet], gpus: GpuResources) -> Reason:
    least = ", for its fewest pods" if any(one.shrinks for one in pod_sets) else ""
    lacking = amounts.listed(short, gpus)
    return sentences.BUSY.saying(f"It needs {lacking} more than its queue has free{least}.")


def too_large(
    asked: Amounts, most: Amounts, pod_sets: Sequence[PodSet], gpus: GpuResources
) -> Reason:
    wanted, limit = amounts.listed(asked, gpus), amounts.listed(most, gpus)
    if len(most) == 1:
        limit = limit.removesuffix(" GPUs")
    message = f"It asks for {wanted}, but its queue can give at most {limit}."
    if any(amount < total(pod_sets, name) for name, amount in asked.items()):
        message = f"Some of its pods ask for {wanted}, but its queue gives them at most {limit}."
    return sentences.TOO_LARGE.saying(message)


def _pod_set(findings: list[Finding], pod_sets: Sequence[PodSet], gpus: GpuResources) -> Reason:
    """Any one flavor will do, but it must have room for every resource."""
    obstacles = {finding.obstacle for finding in findings}
    small = {one.flavor for one in findings if one.obstacle == Obstacle.TOO_LARGE}
    shortfalls: dict[str, Amounts] = defaultdict(dict)
    for one in findings:
        if one.obstacle == Obstacle.BUSY and one.flavor not in small:
            shortfalls[one.flavor] |= {one.resource: one.short} if one.short else {}
    if shortfalls:
        best = min(shortfalls.values(), key=lambda short: shortfall_rank(short, gpus))
        # Kueue's figures are for the full size, also of a job that accepts fewer pods.
        exact = best and not any(one.shrinks for one in pod_sets)
        return busy(best, pod_sets, gpus) if exact else sentences.BUSY
    if Obstacle.NO_PLACEMENT in obstacles:
        return sentences.NO_PLACEMENT
    if small:
        return _too_large(findings, pod_sets, gpus)
    return sentences.NO_NODE_SUITS if Obstacle.NO_NODE_SUITS in obstacles else sentences.NO_FLAVOR


def _too_large(findings: list[Finding], pod_sets: Sequence[PodSet], gpus: GpuResources) -> Reason:
    over = [one for one in findings if one.obstacle == Obstacle.TOO_LARGE]
    if any(one.asked is None or one.most is None for one in over):
        names = amounts.joined(dict.fromkeys(one.resource for one in over))
        return sentences.TOO_LARGE.saying(f"It asks for more {names} than its queue can give.")
    # Among several flavors, its earlier pod sets might take another one next time.
    alone = len({one.flavor for one in findings}) == 1
    least = min((one.least(1) for one in pod_sets), default=1)
    asked: dict[str, Amounts] = {one.flavor: {} for one in over}
    most: dict[str, Amounts] = {one.flavor: {} for one in over}
    for one in over:
        amount = (one.asked or 0) + alone * (one.earlier or 0)
        if amount * least > (one.most or 0):
            asked[one.flavor][one.resource] = max(amount, alone * total(pod_sets, one.resource))
            most[one.flavor][one.resource] = one.most or 0
    if not all(asked.values()):
        return sentences.CROWDED
    best = max(asked, key=lambda name: min(most[name][r] / a for r, a in asked[name].items()))
    return too_large(asked[best], most[best], pod_sets, gpus)
