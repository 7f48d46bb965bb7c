"""A job's attempts, and how each ended. Times are seconds since 1970.

The cause is the earliest event, and not the earliest exit: a disruption outranks the peers that
then exit 1.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from dashboard.accounting.allocations import HANGS_FOR, NOTICED_WITHIN
from dashboard.accounting.record import Failure, Record, Stretch, joined
from dashboard.jobs.models import Job
from dashboard.kinds import KINDS
from dashboard.kinds.endings import NEVER_STARTED, SAME_MOMENT, VANISHED, EndedBy, Ending
from dashboard.kinds.intervals import MOST_INTERVALS, OPEN, Interval, union, without
from dashboard.kinds.pod_status import STOP_CODES
from dashboard.kinds.summary import ENDED, State

# A controller can replace a pod this long before its peers fail for want of it.
KNOCK_ON = 120
# How much earlier than it is reported each kind of ending may have begun.
_LEADS: dict[str, float] = {
    EndedBy.OUT_OF_MEMORY: KNOCK_ON,  # the kernel takes its time to free a large process
    EndedBy.NODE_FAILURE: NOTICED_WITHIN,
    EndedBy.NODE_SHUTDOWN: NOTICED_WITHIN,
    EndedBy.ERROR: 0,
    EndedBy.DELETION: -0.5,  # controllers delete the rest in the second in which one fails
    EndedBy.UNKNOWN: -OPEN,
}
_UNEXPLAINED = (EndedBy.DELETION, EndedBy.UNKNOWN)
_FROM_OUTSIDE = (EndedBy.PREEMPTION, EndedBy.NODE_FAILURE)
# The reasons for which an engine fails a job, and then deletes pods that show nothing wrong.
_CLEARED_AFTER = {
    "AppFailed": EndedBy.ERROR,
    "AutopilotNoExecute": EndedBy.NODE_FAILURE,
    "InsufficientPodsReady": EndedBy.UNKNOWN,
}


class AttemptValues(NamedTuple):
    started: float
    ended: float  # OPEN while it lasts
    cause: Failure | None = None  # None while it lasts, unless its job has ended

    @property
    def ended_by(self) -> str:
        return self.cause.ending.by if self.cause else ""


class Evictions(NamedTuple):
    """Kueue's evictions of a job. A Workload shows only the latest, and goes with the job."""

    preemptions: int = 0
    seen: Sequence[Sequence[Any]] = ()  # each an Ending, as a list

    def plus(self, other: "Evictions") -> "Evictions":
        by_time = {ending[1]: list(ending) for ending in (*self.seen, *other.seen)}
        seen = [by_time[at] for at in sorted(by_time)[-MOST_INTERVALS:]]
        return Evictions(max(self.preemptions, other.preemptions), seen)


def of_job(
    job: Job, record: Record, estimated: Iterable[Interval], evictions: Evictions
) -> list[AttemptValues]:
    """Pods that follow a success, as a workflow's steps do, continue the same attempt."""
    stretches, failures = list(record.stretches), list(record.failures)
    shown = union((one.start, one.end) for one in stretches)
    for start, end in without(union([*record.runs, *estimated]), shown):
        stretches.append(Stretch(start, end, end, start))
        if end != OPEN and not KINDS[job.kind].workflow:
            failures.append(Failure(Ending(EndedBy.UNKNOWN.value, end)))
    failures.sort(key=lambda failure: failure.ending.at)

    attempts: list[AttemptValues] = []
    for stretch in joined(stretches):
        attempt = AttemptValues(stretch.start, stretch.end, _cause(stretch, failures))
        if attempts and not stretch.last_start:
            attempts[-1] = attempts[-1]._replace(ended=max(attempts[-1].ended, stretch.end))
        elif attempts and _continues(attempts[-1], stretch):
            attempts[-1] = attempt._replace(started=attempts[-1].started)
        else:
            attempts.append(attempt)
    if attempts:
        attempts[-1] = attempts[-1]._replace(cause=_last_cause(job, attempts[-1], failures))
    return _with_evictions(attempts, evictions)


def _continues(attempt: AttemptValues, stretch: Stretch) -> bool:
    unbroken = attempt.ended_by == EndedBy.UNKNOWN and stretch.start <= attempt.ended + SAME_MOMENT
    return attempt.ended_by == EndedBy.SUCCESS or unbroken


def _cause(stretch: Stretch, failures: list[Failure]) -> Failure | None:
    """Why a stretch ended. A failure is no cause if new pods started after it, and went on."""
    if stretch.stop == OPEN:
        return None
    since = max(stretch.start, stretch.last_start - KNOCK_ON)
    own = [one for one in failures if since <= one.ending.at <= stretch.stop]
    if stretch.stop > stretch.start:  # a failure at its very start ended the attempt before
        own = [one for one in own if one.ending.at > stretch.start]
    if not (own := [one for one in own if not one.exit_handler]):
        return Failure(Ending(EndedBy.SUCCESS.value, stretch.stop))
    return _root_cause(own)


def _root_cause(failures: list[Failure]) -> Failure:
    """The failure that began the last burst of failures."""
    burst = [one for one in failures if one.ending.at >= failures[-1].ending.at - HANGS_FOR]
    return min(
        burst, key=lambda one: (one.ending.at - _LEADS.get(one.ending.by, SAME_MOMENT), one.pod)
    )


def _last_cause(job: Job, attempt: AttemptValues, failures: list[Failure]) -> Failure | None:
    """The engine has the last word on whether the job succeeded, and knows why it stopped pods."""
    cause = attempt.cause
    at = cause.ending.at if cause else job.end_time

    def by(ended_by: EndedBy) -> Failure:
        return Failure(Ending(ended_by.value, at))

    if job.state == State.SUCCEEDED:
        return by(EndedBy.SUCCESS)
    stopped = not cause or cause.ending.by == EndedBy.SUCCESS
    if stopped and job.state == State.FAILED:
        own = [one for one in failures if one.ending.at >= attempt.started]
        own = [one for one in own if not one.exit_handler] or own
        cause = _root_cause(own) if own else by(EndedBy.UNKNOWN)
    elif stopped and job.state == State.CANCELLED:
        return by(EndedBy.DELETION)
    elif stopped:
        # Between two steps, nothing has ended yet.
        return by(EndedBy.UNKNOWN) if job.deleted else None
    assert cause
    ending = cause.ending
    killed = ending.by == EndedBy.ERROR and ending.code in STOP_CODES
    if (ending.by in _UNEXPLAINED or killed) and job.state in ENDED:
        if job.reason in ("DeadlineExceeded", "DispatchDeadlineExceeded"):
            return by(EndedBy.DEADLINE)
        if job.reason in _CLEARED_AFTER and not killed:
            return by(_CLEARED_AFTER[job.reason])
        if job.state == State.CANCELLED and ending.by != EndedBy.DELETION:
            return by(EndedBy.DELETION)
    if ending.by == EndedBy.UNKNOWN and ending.reason != VANISHED and job.state == State.PAUSED:
        return by(EndedBy.DELETION)
    return cause


def _with_evictions(attempts: list[AttemptValues], evictions: Evictions) -> list[AttemptValues]:
    """Kueue evicts a job by suspending it, so its pods show only that they were deleted."""
    attempts, seen = list(attempts), [Ending(*stored) for stored in evictions.seen]
    unmatched = []

    def explain(index: int, ending: Ending) -> None:
        attempts[index] = attempts[index]._replace(cause=Failure(ending))

    for index, (started, _, cause) in enumerate(attempts):
        if cause and cause.ending.by in _UNEXPLAINED:
            near = [one for one in seen if started <= one.at <= cause.ending.at + SAME_MOMENT]
            if near and near[-1].at >= cause.ending.at - KNOCK_ON:
                explain(index, near[-1])
            else:
                unmatched.append((index, cause.ending.at))
        elif cause and cause.ending.reason == NEVER_STARTED:  # a large image takes minutes to pull
            for one in seen:
                if one.by in _FROM_OUTSIDE and -SAME_MOMENT <= cause.ending.at - one.at <= KNOCK_ON:
                    explain(index, one)
    # Where only Kueue's count is left, it must account for every attempt that is in doubt.
    undated = evictions.preemptions - sum(one.by == EndedBy.PREEMPTION for one in seen)
    if undated == len(unmatched):
        for index, at in unmatched:
            explain(index, Ending(EndedBy.PREEMPTION.value, at, "Preempted"))
    return attempts
