"""Which sign of trouble a job shows. Brief waits are normal, so each must have lasted a while."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from dashboard.accounting.unfinished import Unfinished
from dashboard.jobs.models import Job
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.summary import ENDED, Trouble
from dashboard.queues.workloads import Stage

PATIENCE_SECONDS = 120
# Large images take minutes to pull. Kubernetes has already waited before it calls a node lost.
_OTHER_PATIENCE = {Trouble.NOT_STARTING.value: 15 * 60, Trouble.NODE_LOST.value: 0}


class Sign(NamedTuple):
    """A trouble that a job, or one of its pods, shows between these times."""

    trouble: str
    since: float
    until: float = OPEN


def of_pods(pods: Unfinished) -> Iterator[Sign]:
    for group in pods.groups:
        if group.like.trouble and group.trouble_since:
            yield Sign(group.like.trouble, group.trouble_since, group.trouble_until or OPEN)
    for pod in pods.singles:
        if pod.absences and pod.absences[-1][1] is None:
            if not pod.leaving:  # else its controller may have replaced the pod
                yield Sign(Trouble.NODE_LOST.value, pod.absences[-1][0])
        elif pod.trouble:
            yield Sign(
                pod.trouble, pod.trouble_since or pod.created.timestamp(), pod.trouble_until or OPEN
            )


def of_engine(job: Job, history: EngineHistory, workload: Any) -> Iterator[Sign]:
    if history.trouble and not job.deleted:
        yield Sign(history.trouble, history.trouble_since)
    if history.suspended and workload and workload.stage == Stage.ADMITTED and workload.since:
        if workload.code and (job.started or "PodsReadyTimeout" not in workload.evictions):
            return  # an evicted job keeps its quota until its pods are gone
        yield Sign(Trouble.NOT_RESUMED.value, workload.since.timestamp())


def decide(job: Job, signs: Iterable[Sign], now: float) -> tuple[str, float | None]:
    """The job's trouble, and when to decide again."""
    if job.state in ENDED:
        # A pod that is being deleted cannot be freed by deleting it.
        signs = [sign for sign in signs if sign.trouble == Trouble.NOT_STOPPING]
        signs = signs or (
            [Sign(Trouble.STILL_HOLDING.value, job.end_time)] if job.gpus_held else []
        )
    shown, changes = set(), []
    for trouble, since, until in signs:
        due = since + _OTHER_PATIENCE.get(trouble, PATIENCE_SECONDS)
        if due <= now < until:
            shown.add(trouble)
        changes += [time for time in (due, until) if now < time < OPEN and due < until]
    return next((one.value for one in Trouble if one in shown), ""), min(changes, default=None)
