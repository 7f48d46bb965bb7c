"""Reads when a pod ended, and why.

Times are seconds since 1970. A controller may mark or delete a pod long after it has ended, so a
disruption counts only if it began while the pod ran.
"""

import re
from functools import cached_property
from math import inf

from dashboard.kinds import common
from dashboard.kinds.endings import (
    LOST_IN_REBOOT,
    NEVER_STARTED,
    REBOOTED,
    SAME_MOMENT,
    EndedBy,
    Ending,
)
from dashboard.kinds.pod_life import PodLife, ReportedRun
from dashboard.kinds.pod_status import (
    DEPENDENCY_FAILED,
    MOST_CONTAINERS,
    OUT_OF_MEMORY,
    STOP_CODES,
    is_helper,
)
from dashboard.kinds.preemption import kueue_eviction
from dashboard.kinds.summary import POD_TROUBLES, Trouble
from dashboard.kinds.units import to_seconds
from tenants import raw

LONGEST_GRACE = 600
USUAL_START = 120  # a pod that is deleted later than this, with no container started, was stuck
JUST_RESTARTED = 30
REPORTED_LATE = 120
OUTLIVED_BY = 3600
DISRUPTIONS = {
    "PreemptionByScheduler": EndedBy.PREEMPTION,
    "DeletionByPodGC": EndedBy.NODE_SHUTDOWN,
    "DeletionByDeviceTaintManager": EndedBy.NODE_FAILURE,
}
POD_REASONS = {
    "DeadlineExceeded": EndedBy.DEADLINE,
    "Preempting": EndedBy.PREEMPTION,
    "Evicted": EndedBy.EVICTION,
    **dict.fromkeys(("Terminated", "Shutdown", "NodeShutdown"), EndedBy.NODE_SHUTDOWN),
}
REFUSED = re.compile(r"OutOf.+|.*(Admission|Affinity)(Error)?|NodeLost")
OWN_STORAGE = re.compile(r"ephemeral local storage|local ephemeral storage|EmptyDir", re.IGNORECASE)
EXIT_REASONS = {
    OUT_OF_MEMORY: EndedBy.OUT_OF_MEMORY,
    **dict.fromkeys(("StartError", "ContainerCannotRun"), EndedBy.SETUP),
}


def _exit(run: ReportedRun, otherwise_at: float) -> Ending:
    at, by = run.finished or otherwise_at, EXIT_REASONS.get(run.reason, EndedBy.ERROR)
    if (run.reason, run.code) == LOST_IN_REBOOT:
        return Ending(EndedBy.NODE_FAILURE, at, REBOOTED, run.container)
    return Ending(by, at, run.reason, run.container, run.code)


def _began(ending: Ending) -> float:
    """The kernel takes its time to free a large process, whose peers may report first."""
    return ending.at - REPORTED_LATE * (ending.by != EndedBy.ERROR)


class PodEnd:
    def __init__(self, life: PodLife) -> None:
        self.life = life

    @cached_property
    def ending(self) -> Ending | None:
        """None until the pod has finished, or is being deleted."""
        if not (self.life.finished or self._deletion):
            return None
        if self._verdict:
            return self._verdict
        own, stop = self._own_ending, self._stop
        if own and not (stop and self._was_stopped(own, stop)):
            return own
        if not stop:
            return Ending(EndedBy.UNKNOWN, self._fallback_time)
        if own and own.at < stop.at and stop.by == EndedBy.DELETION and own.code in STOP_CODES:
            return stop._replace(at=own.at)
        return (self._stuck(stop.at) if stop.by == EndedBy.DELETION else None) or stop

    @property
    def last_exit(self) -> float | None:
        """The pod's end, if every container that should have run reports one."""
        ran = [
            one for one in self.life.containers if one.role == "main" or one.running or one.exited
        ]
        if any(one.role == "init" and one.exited and one.exited.failed for one in ran):
            ran = [one for one in ran if one.role != "main"]
        exits = [
            one.exited.finished
            for one in ran
            if one.exited and one.exited.started and one.exited.finished
        ]
        if not exits or len(exits) < len(ran):
            return None
        # The kubelet stops a debugging container last, and the pod holds its node until then.
        for report in raw.records(self.life.status, "ephemeralContainerStatuses")[:MOST_CONTAINERS]:
            if (
                run := self.life.read_run("", raw.dig(report, "state", "terminated"))
            ) and run.finished:
                exits.append(run.finished)
        stopped = self.life.status.get("reason") or (self._stop and self._stop.at > max(exits))
        # Between restarts, the last exit is long before whatever stops the pod.
        return None if stopped and self._would_restart else max(exits)

    @property
    def last_sign(self) -> float | None:
        """The latest time at which the status shows that the pod was still there."""
        times = [run.finished or run.started for run in self.life.runs]
        times += [self.life.start, self.life.since("Ready", "False")]
        if not self._verdict and self.ending and self.ending.by != EndedBy.SUCCESS:
            times.append(self.ending.at)
        return max(filter(None, times), default=None)

    def _was_stopped(self, own: Ending, stop: Ending) -> bool:
        """Whether the containers' own exit was only their answer to being stopped."""
        if own.by == EndedBy.OUT_OF_MEMORY:
            return own.at > stop.at + SAME_MOMENT
        if stop.by == EndedBy.DELETION and own.code in STOP_CODES:
            # The kubelet's last request dates the deletion anew, after the containers have gone.
            return own.at > stop.at - LONGEST_GRACE
        obeyed = own.by == EndedBy.SUCCESS or own.code in STOP_CODES
        return own.at >= stop.at - SAME_MOMENT * obeyed

    @cached_property
    def _own_ending(self) -> Ending | None:
        working = [one for one in self.life.containers if one.role != "sidecar"]
        exits = [one.exited for one in working if one.exited]
        failures = [run for run in exits if run.failed]
        recent = [run for run in failures if not self._was_outlived(run)]
        failures = recent if recent or self._stop else failures
        failed = [_exit(run, self._fallback_time) for run in failures]
        if failed and self.life.phase != "Succeeded":
            # Helpers such as Argo's report an exit of their own after the one that mattered.
            return min(failed, key=lambda one: (one.code == DEPENDENCY_FAILED, _began(one)))
        if self.life.phase == "Succeeded":
            ends = filter(None, (run.finished for run in exits))
            return Ending(EndedBy.SUCCESS, max(ends, default=self._fallback_time))
        return None

    def _was_outlived(self, run: ReportedRun) -> bool:
        """Whether the run is a helper's, without which the work went on."""
        working = (one for one in self.life.containers if one.role == "main")
        runs = (one.running or one.exited for one in working)
        ends = [one.finished or inf for one in runs if one and not is_helper(one.container)]
        return (
            is_helper(run.container) and max(ends, default=0) > (run.finished or inf) + OUTLIVED_BY
        )

    def _stuck(self, at: float) -> Ending | None:
        """What was wrong with a pod that was deleted before it could fail."""
        for one in self.life.containers:
            if POD_TROUBLES.get(one.waiting) in (Trouble.IMAGE_PULL, Trouble.CONFIG_ERROR):
                return Ending(EndedBy.SETUP, at, one.waiting)
            restarted = one.running and (one.running.started or 0) > at - JUST_RESTARTED
            if one.previous and one.previous.failed and (one.waiting or restarted):
                return _exit(one.previous, at)._replace(at=at)
        if (
            self.life.containers
            and not self.life.has_started
            and at - (self.life.start or at) >= USUAL_START
        ):
            reported = any(one.waiting or one.exited for one in self.life.containers)
            return Ending(EndedBy.SETUP, at, NEVER_STARTED) if reported else None
        return None

    @cached_property
    def _verdict(self) -> Ending | None:
        """The kubelet's own reason for failing the whole pod."""
        reason = common.word(self.life.status, "reason")
        by = EndedBy.NODE_FAILURE if REFUSED.fullmatch(reason) else POD_REASONS.get(reason)
        if self.life.phase != "Failed" or not by:
            return None
        if by == EndedBy.EVICTION and OWN_STORAGE.search(raw.text(self.life.status, "message")):
            by = EndedBy.STORAGE
        own = self._own_ending
        by_kubelet = self._stop and self._stop.reason == "TerminationByKubelet" and self._stop.at
        at = by_kubelet or (own.at if own else self._fallback_time)
        return Ending(by, at, reason, own.container if own else "", own and own.code)

    @cached_property
    def _stop(self) -> Ending | None:
        """The first thing from outside that told the pod to stop."""
        for condition in map(self.life.conditions.get, ("TerminationTarget", "DisruptionTarget")):
            if not (condition and condition.changed):
                continue
            at = condition.changed.timestamp()
            if self._deletion and self._deletion.at < at - SAME_MOMENT:
                break
            if condition.type == "TerminationTarget":
                return kueue_eviction(condition.reason, condition.message, at)
            shutdown = "shutdown" in condition.message
            other = EndedBy.NODE_SHUTDOWN if shutdown else EndedBy.EVICTION
            return Ending(DISRUPTIONS.get(condition.reason, other), at, condition.reason)
        unready = self.life.conditions.get("Ready", "False")
        if self._deletion and unready and unready.reason == "Evict":  # Volcano before 1.13
            return Ending(EndedBy.PREEMPTION, self._deletion.at, unready.reason)
        return self._deletion

    @cached_property
    def _deletion(self) -> Ending | None:
        deadline = to_seconds(raw.moment(self.life.metadata, "deletionTimestamp"))
        grace = common.count(self.life.metadata, "deletionGracePeriodSeconds")
        return Ending(EndedBy.DELETION, deadline - grace) if deadline else None

    @property
    def _would_restart(self) -> bool:
        policy = self.life.spec.get("restartPolicy")
        return self.life.phase == "Failed" and policy in ("Always", "OnFailure")

    @property
    def _fallback_time(self) -> float:
        created = to_seconds(raw.moment(self.life.metadata, "creationTimestamp"))
        return max(self.life.since("Ready", "False") or 0, self.life.start or created or 0)
