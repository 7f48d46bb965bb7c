"""Which trouble an unfinished pod shows. Times are seconds since 1970."""

from typing import NamedTuple

from dashboard.kinds.pod_life import PodLife
from dashboard.kinds.pod_status import is_helper
from dashboard.kinds.summary import POD_TROUBLES, Trouble
from dashboard.kinds.units import to_seconds
from tenants import raw

SHORTEST_CALM = 120


class PodTrouble(NamedTuple):
    code: str = ""
    since: float | None = None  # None if it dates from the pod's placing
    until: float | None = None  # when it is over, unless the pod shows it again


def read_trouble(life: PodLife) -> PodTrouble:
    if deadline := to_seconds(raw.moment(life.metadata, "deletionTimestamp")):
        return PodTrouble(Trouble.NOT_STOPPING.value, deadline) if life.start else PodTrouble()
    unplaced = life.conditions.get("PodScheduled", "False")
    reasons = [unplaced.reason] if unplaced else []
    reasons += [one.waiting for one in life.containers]
    found = {POD_TROUBLES[reason] for reason in reasons if reason in POD_TROUBLES}
    # Between a crash and the next back-off, a container reads as terminated.
    if any(one.exited and one.exited.failed and one.restarts for one in life.containers):
        found.add(Trouble.CRASH_LOOP)
    if found:
        return PodTrouble(next(trouble.value for trouble in Trouble if trouble in found))
    return _between_crashes(life) or _work_ended(life) or _not_starting(life) or PodTrouble()


def _between_crashes(life: PodLife) -> PodTrouble | None:
    """A crash loop is over once the container has run for twice as long as it last did."""
    for one in life.containers:
        run, last = one.running, one.previous
        if one.restarts > 1 and run and run.started and last and last.failed:
            lasted = (last.finished or 0) - (last.started or last.finished or 0)
            if lasted < 5 * SHORTEST_CALM:  # after which the kubelet forgets its back-off too
                calm = run.started + max(2 * lasted, SHORTEST_CALM)
                return PodTrouble(Trouble.CRASH_LOOP.value, until=calm)
    return None


def _work_ended(life: PodLife) -> PodTrouble | None:
    """Only an old-style sidecar still runs. Nothing marks one, so its name must tell."""
    main = [one for one in life.containers if one.role == "main"]
    running = [one.running.container for one in main if one.running]
    exits = [one.exited for one in main if one.exited]
    policy = life.spec.get("restartPolicy")
    restarts = policy == "Always" or (policy == "OnFailure" and any(run.failed for run in exits))
    if restarts or not (exits and running) or len(exits) + len(running) < len(main):
        return None
    if not all(map(is_helper, running)):
        return None
    return PodTrouble(Trouble.WORK_ENDED.value, max(run.finished or 0 for run in exits) or None)


def _not_starting(life: PodLife) -> PodTrouble | None:
    pending = life.phase == "Pending" and life.start
    if not pending or any(one.running for one in life.containers):
        return None
    exits = (one.exited.finished for one in life.containers if one.exited)
    return PodTrouble(Trouble.NOT_STARTING.value, max(filter(None, exits), default=None))
