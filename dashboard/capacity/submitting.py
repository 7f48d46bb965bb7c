"""For a job to come: whether it can fit each queue, and how long others waited."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import IntEnum
from math import ceil
from typing import Any, NamedTuple

from django.conf import settings
from django.utils import timezone

from dashboard.capacity.resource_quotas import Headroom, headrooms
from dashboard.kinds.devices import weight
from dashboard.queues import amounts, past_waits
from dashboard.queues.cohorts import CohortTree
from dashboard.queues.models import DOWN, ClusterQueue, LocalQueue
from dashboard.queues.namespace_selector import selects
from dashboard.queues.outlook import recent_starts
from dashboard.queues.surroundings import Surroundings
from dashboard.ui import formats
from tenants.access.cluster_viewer import ClusterViewer
from tenants.kube.resources import Right
from tenants.models import Namespace

MOST_JOBS_READ = 5000


class Fit(IntEnum):
    """The best first."""

    FREE = 0
    FITS = 1
    HAS_FITTED = 2
    UNKNOWN = 3
    NO_ROOM = 4  # in the namespace's ResourceQuota
    TOO_LARGE = 5
    CLOSED = 6


class Prospect(NamedTuple):
    queue: LocalQueue
    fit: Fit
    why: str
    jobs: int  # of a similar size, which lately started from its ClusterQueue
    median: float | None  # of their waits, in seconds
    p90: float | None


class _Start(NamedTuple):
    gpus: float
    created: datetime
    started: datetime


def prospects(viewer: ClusterViewer, gpus: float) -> list[Prospect]:
    """For the LocalQueues that the viewer may read, where they may create jobs."""
    queues = list(LocalQueue.visible_to(viewer))
    allowed = _may_submit(viewer, {queue.namespace for queue in queues})
    if not (usable := [queue for queue in queues if queue.namespace in allowed]):
        return []
    tree, starts = Surroundings(viewer, []).tree, _starts(viewer, queues, gpus)
    found, larger = [], past_waits.size_range(gpus)[1]
    namespaces = Namespace.visible_to(viewer).filter(name__in=allowed)
    labels = dict(namespaces.values_list("uid", "labels"))
    limits = headrooms(viewer, {queue.namespace_uid for queue in usable})
    for queue in usable:
        own = starts[queue.cluster_queue]
        fit, why = _fit(queue, tree, own, gpus)
        if (target := tree.queues.get(queue.cluster_queue)) and fit != Fit.CLOSED:
            selector = target.namespace_selector
            welcome = selects(selector, queue.namespace, labels.get(queue.namespace_uid))
            if welcome is None:
                why += " It takes jobs only from namespaces with certain labels."
            elif not welcome:
                fit, why = Fit.CLOSED, "Its ClusterQueue does not accept jobs from this namespace."
        if fit < Fit.TOO_LARGE:
            fit, why = _within_namespace(fit, why, limits.get(queue.namespace_uid), target, gpus)
        # Others' waits say nothing of a job that would never start.
        alike = [one for one in own if one.gpus < larger and fit < Fit.TOO_LARGE]
        alike = alike[: past_waits.MOST_JOBS]
        waits = sorted(max(0, (one.started - one.created).total_seconds()) for one in alike)
        median = waits[ceil(len(waits) / 2) - 1] if waits else None
        p90 = waits[ceil(len(waits) * 0.9) - 1] if len(waits) >= past_waits.FEWEST_JOBS else None
        found.append(Prospect(queue, fit, why, len(waits), median, p90))
    return found


def _may_submit(viewer: ClusterViewer, namespaces: set[str]) -> set[str]:
    """As with scopes, cached bindings propose the reviews, and the API server decides."""
    rights = [Right("create", one) for one in settings.JOBS.resources if viewer.installed(one.key)]

    def granted(reviews: Sequence[Any]) -> set[str]:
        decisions = viewer.decider.decide(reviews, viewer.deadline)
        return {one.namespace for one, its in zip(reviews, decisions, strict=True) if its.allowed}

    if not namespaces or granted([viewer.grants.review(right) for right in rights]):
        return namespaces
    reviews = []
    for name in sorted(namespaces):
        own = [viewer.grants.review(right, name) for right in rights]
        bound = [review for review in own if review.binding_versions]
        reviews += bound[:1] or own * (name in viewer.named_namespaces)
    return granted(reviews)


def _starts(
    viewer: ClusterViewer, queues: Iterable[LocalQueue], gpus: float
) -> dict[str, list[_Start]]:
    """By ClusterQueue, latest first: the recent starts of visible jobs of over half this size."""
    feeds = {(queue.namespace_uid, queue.name): queue.cluster_queue for queue in queues}
    rows: Any = recent_starts(viewer, gpus).filter(queue__gt="")
    latest = rows.values_list("namespace_uid", "queue", *_Start._fields)
    found = defaultdict(list)
    for namespace_uid, queue, *start in latest[:MOST_JOBS_READ]:
        if target := feeds.get((namespace_uid, queue)):
            found[target].append(_Start(*start))
    return found


def _fit(queue: LocalQueue, tree: CohortTree, starts: list[_Start], gpus: float) -> tuple[Fit, str]:
    target = tree.queues.get(queue.cluster_queue)
    if queue.state in DOWN or (target and target.state in DOWN):
        return Fit.CLOSED, "It admits nothing until an admin restarts or repairs it."
    if target and (proved := _by_quota(target, tree, gpus)):
        return proved
    if start := next((one for one in starts if one.gpus >= gpus), None):
        when = formats.age(start.started, timezone.now())
        return Fit.HAS_FITTED, f"A job of {amounts.gpus(start.gpus)} started there {when}."
    if target:
        return Fit.UNKNOWN, "It would have to borrow, from queues that you may not read."
    return Fit.UNKNOWN, "You may not read its quota, and see no job this large that lately started."


def _by_quota(queue: ClusterQueue, tree: CohortTree, gpus: float) -> tuple[Fit, str] | None:
    """Kueue gives all the pods of a pod set one flavor, so flavors do not add up."""
    names = settings.JOBS.gpu_resources
    rooms = {key: room for key, room in tree.rooms(queue).items() if weight(key[1], names) == 1}
    free = {flavor: room.free for (flavor, _), room in rooms.items() if (room.free or 0) >= gpus}
    if free:
        listed = amounts.joined(f"{formats.number(free[one])} in {one}" for one in free)
        behind = queue.strict_fifo and queue.pending
        why = f"GPU quota that is free now: {listed}."
        return (
            (Fit.FITS, f"{why} Others wait ahead, strictly in order.")
            if behind
            else (Fit.FREE, why)
        )
    if fitting := [flavor for (flavor, _), room in rooms.items() if room.at_least >= gpus]:
        busy = all(room.free is not None for room in rooms.values())
        why = f"The quota of {amounts.joined(fitting)} is large enough"
        return Fit.FITS, f"{why}, but too much of it is in use." if busy else f"{why}."
    if gpus % 1 and any(weight(one["resource"], names) not in (0, 1) for one in queue.quotas):
        return Fit.UNKNOWN, "It has quota of sliced or shared GPUs, which is not weighed here."
    if (most := max((room.at_most for room in rooms.values()), default=0)) < gpus:
        why = f"It can give at most {amounts.gpus(most)} of one flavor."
        return Fit.TOO_LARGE, why if rooms else "It has no quota of whole GPUs."
    return None


def _within_namespace(
    fit: Fit, why: str, limits: list[Headroom] | None, queue: ClusterQueue | None, gpus: float
) -> tuple[Fit, str]:
    """Kueue admits a job whatever the ResourceQuota says, and its pods are refused afterwards."""
    if limits is None:
        return max(fit, Fit.FITS), f"{why} A ResourceQuota that you may not read could refuse it."
    named = [one["resource"] for one in queue.quotas] if queue else [one.resource for one in limits]
    devices = {name for name in named if weight(name, settings.JOBS.gpu_resources) == 1}
    short = [
        one for one in limits if (one.left < gpus if one.resource in devices else one.stops_any_pod)
    ]
    if not short:
        return fit, why

    def surely(refusing: Iterable[Headroom]) -> Headroom | None:
        """The job may ask for any one of the `devices`, or for a slice in place of a part."""
        certain = {one.resource: one for one in refusing if not one.scoped}
        every_device = devices <= set(certain) and not gpus % 1
        return next((one for one in certain.values() if every_device or one.stops_any_pod), None)

    if limit := surely(one for one in short if one.resource in devices and one.hard < gpus):
        return Fit.TOO_LARGE, f"The namespace’s {limit}."
    if limit := surely(short):
        return Fit.NO_ROOM, f"The namespace’s {limit}, so pods would be refused."
    return Fit.UNKNOWN, f"{why} The namespace’s {short[0]}, which may apply to this job."
