"""What its node's history changes in a pod's allocation. Times are seconds since 1970.

A node that stops answering is the fleet's loss. Its pods stop counting from then, and get that time
back only if they turn out to have kept running.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q

from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from dashboard.kinds.endings import (
    BY_NODE,
    NODE_FAULT,
    NODE_LOST,
    NODE_REMOVED,
    SAME_MOMENT,
    EndedBy,
    Ending,
)
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.pod_status import STOP_CODES
from dashboard.nodes.health import SHUTTING_DOWN, NodeState
from dashboard.nodes.models import NodeInterval
from tenants.clusters import Cluster

# Kubernetes takes up to this long to notice a dead node, and a health checker a bad GPU.
NOTICED_WITHIN = 60
# After a fault, a job can hang until its collectives time out.
HANGS_FOR = 3600
# Watches are not ordered, so a node's fault can be stored after the end of a pod that it caused.
LATE_NEWS = timedelta(minutes=5)
_NODE_MAY_CAUSE = (EndedBy.ERROR, EndedBy.EVICTION, EndedBy.DELETION, EndedBy.UNKNOWN)


class _Silence(NamedTuple):
    """A time in which a node did not answer, or was gone."""

    start: float
    end: float | None
    by: str
    kept_running: bool


def apply_node_history(cluster: Cluster, pods: Sequence[Pod], now: datetime) -> None:
    recent = (p for p in pods if p.just_ended or not p.ended or p.ended > now - LATE_NEWS)
    if not (pods := [pod for pod in recent if pod.name and pod.node]):
        return
    rows = NodeInterval.in_cluster(cluster).filter(
        Q(silent=True) | Q(state=NodeState.FAULTY.value) | Q(reason=SHUTTING_DOWN),
        Q(end=None) | Q(end__gt=min(pod.placed for pod in pods)),
    )
    troubles = defaultdict(list)
    for interval in among(rows.order_by("start", "pk"), "name", {pod.node for pod in pods}):
        troubles[interval.name].append(interval)
    for pod in pods:
        if pod.node not in troubles:
            continue
        if pod.just_ended or not pod.ended:
            _note_absences(pod, troubles[pod.node])
        if pod.ended and (ending := pod.how_it_ended):
            pod.ending = list(
                _lost(pod, ending, pod.ended.timestamp())
                or _given_up(pod, ending, troubles[pod.node])
                or _blamed_on_node(pod, ending, troubles[pod.node])
                or ending
            )


def _silences(intervals: list[NodeInterval], placed: float) -> Iterator[_Silence]:
    silence = None
    for one in intervals:
        gone = one.state == NodeState.GONE
        if not one.silent or (gone and one.start < placed):  # an earlier node of that name
            continue
        if silence and silence.end == one.start:
            silence = silence._replace(end=one.end, kept_running=one.kept_running)
            continue
        if silence:
            yield silence
        by = EndedBy.NODE_SHUTDOWN if gone or one.reason == SHUTTING_DOWN else EndedBy.NODE_FAILURE
        silence = _Silence(max(one.start, placed), one.end, by.value, one.kept_running)
    if silence:
        yield silence


def _note_absences(pod: Pod, intervals: list[NodeInterval]) -> None:
    absences = {absence[0]: absence for absence in pod.absences}
    end = pod.ended.timestamp() if pod.ended else OPEN
    for start, until, by, kept_running in _silences(intervals, pod.placed):
        if kept_running:
            absences.pop(start, None)
        elif start in absences or (pod.heard or 0) <= start < min(end, until or OPEN):
            absences[start] = [start, until, by]
    pod.absences = sorted(absences.values(), key=lambda absence: absence[0])


def _lost(pod: Pod, ending: Ending, end: float) -> Ending | None:
    """The ending of a pod that never came back from its last absence."""
    if not pod.absences:
        return None
    start, until, by = pod.absences[-1]
    came_back = until and end > until + NOTICED_WITHIN
    if came_back or ending.at < start - NOTICED_WITHIN or ending.by == EndedBy.SUCCESS:
        return None
    if ending.by == by:
        return ending._replace(at=min(start, ending.at))
    if ending.by in BY_NODE and ending.at <= start:
        return ending
    return lost_in(by, min(start, ending.at))


def _given_up(pod: Pod, ending: Ending, intervals: list[NodeInterval]) -> Ending | None:
    """The ending of a pod that was told to stop while its node was cut off, and still ran."""
    if ending.by not in (EndedBy.EVICTION, EndedBy.DELETION):
        return None
    silences = _silences(intervals, pod.placed)
    during = (one for one in silences if one.start <= ending.at <= (one.end or OPEN))
    return next((lost_in(one.by, one.start) for one in during), None)


def lost_in(by: str, start: float) -> Ending:
    """The ending of a pod whose absence began at `start`."""
    return Ending(by, start, {"node-failure": NODE_LOST, "node-shutdown": NODE_REMOVED}.get(by, ""))


def _blamed_on_node(pod: Pod, ending: Ending, intervals: list[NodeInterval]) -> Ending | None:
    """The ending, if a fault or shutdown began while the pod ran and shortly before its end."""
    if ending.by not in _NODE_MAY_CAUSE:
        return None
    crashed = ending.by == EndedBy.ERROR and ending.code not in STOP_CODES
    for one in intervals:
        faulty = one.state == NodeState.FAULTY
        latest = ending.at + (NOTICED_WITHIN if crashed else SAME_MOMENT)
        earliest = 0 if ending.by == EndedBy.EVICTION else ending.at - HANGS_FOR
        in_time = max(pod.placed, earliest) <= one.start <= latest
        if one.silent or not in_time or (one.end or OPEN) < ending.at - NOTICED_WITHIN:
            continue
        if faulty:
            at = min(one.start, ending.at)
            return ending._replace(by=EndedBy.NODE_FAILURE.value, at=at, reason=NODE_FAULT)
        if not crashed:
            return ending._replace(by=EndedBy.NODE_SHUTDOWN.value, reason=NODE_REMOVED)
    return None
