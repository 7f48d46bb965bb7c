"""Reads when a pod got its node and its containers ran. Times are seconds since 1970."""

from functools import cached_property
from typing import NamedTuple

from dashboard.kinds import common
from dashboard.kinds.endings import (
    LOST_IN_REBOOT,
)
from dashboard.kinds.pod_status import (
    MOST_CONTAINERS,
    NEVER_RAN,
    OUT_OF_MEMORY,
)
from dashboard.kinds.units import to_seconds
from tenants import raw
from tenants.raw import Json

LONGEST_CLOCK_LAG = 60


class ReportedRun(NamedTuple):
    """One run of a container."""

    container: str
    started: float | None
    finished: float | None = None
    code: int | None = None
    reason: str = ""

    @property
    def failed(self) -> bool:
        return self.reason != NEVER_RAN and bool(self.code or self.reason == OUT_OF_MEMORY)


class ReportedContainer(NamedTuple):
    role: str  # main, init or sidecar
    waiting: str  # the reason, if it waits
    running: ReportedRun | None
    exited: ReportedRun | None  # in its present state
    previous: ReportedRun | None
    restarts: int


class PodLife:
    def __init__(self, obj: Json) -> None:
        self.metadata, self.spec = raw.mapping(obj, "metadata"), raw.mapping(obj, "spec")
        self.status = raw.mapping(obj, "status")
        self.conditions = common.conditions_of(self.status)
        self.phase = common.word(self.status, "phase")
        self.finished = self.phase in ("Succeeded", "Failed")
        self.placed = self.since("PodScheduled")
        self.accepted = to_seconds(raw.moment(self.status, "startTime"))
        # A kubelet that accepts a pod before it was placed has a slow clock.
        lag = self.placed - self.accepted if self.placed and self.accepted else 0
        self.lag = lag if 0 < lag <= LONGEST_CLOCK_LAG else 0
        self.containers = self._containers()

    @cached_property
    def start(self) -> float | None:
        """When the pod got its node. A kubelet that restarts can date the condition anew."""
        starts = (run.started for run in self.runs)
        earliest = min(filter(None, (self.accepted, *starts)), default=None)
        if self.placed and not (earliest and earliest < self.placed - LONGEST_CLOCK_LAG):
            return self.placed
        return earliest

    @property
    def alive(self) -> tuple[float, float] | None:
        """The latest period through which the kubelet says that one container ran."""
        ready = self.since("Ready")
        spans = [
            (run.started, run.finished or ready)
            for one in self.containers
            if (run := one.running or one.exited) and run.reason != LOST_IN_REBOOT[0]
        ]
        known = [(start, until) for start, until in spans if start and until]
        return max(known, key=lambda span: (span[1], -span[0]), default=None)

    @property
    def running_since(self) -> float | None:
        starts = (one.running.started for one in self.containers if one.running)
        return min(filter(None, starts), default=None)

    @property
    def has_started(self) -> bool:
        return any(run.started for run in self.runs)

    @cached_property
    def runs(self) -> list[ReportedRun]:
        runs = (run for one in self.containers for run in (one.running, one.exited, one.previous))
        return [run for run in runs if run]

    def since(self, condition: str, status: str = "True") -> float | None:
        return to_seconds(self.conditions.since(condition, status))

    def _containers(self) -> list[ReportedContainer]:
        found = []
        for declared, reported in (
            ("initContainers", "initContainerStatuses"),
            ("containers", "containerStatuses"),
        ):
            reports = {common.word(one, "name"): one for one in raw.records(self.status, reported)}
            for container in raw.records(self.spec, declared)[:MOST_CONTAINERS]:
                name, role = common.word(container, "name"), "main"
                if declared == "initContainers":
                    role = "sidecar" if container.get("restartPolicy") == "Always" else "init"
                report = reports.get(name, {})
                found.append(
                    ReportedContainer(
                        role,
                        common.word(report, "state", "waiting", "reason"),
                        self.read_run(name, raw.dig(report, "state", "running")),
                        self.read_run(name, raw.dig(report, "state", "terminated")),
                        self.read_run(name, raw.dig(report, "lastState", "terminated")),
                        common.count(report, "restartCount"),
                    )
                )
        return found

    def read_run(self, container: str, state: object) -> ReportedRun | None:
        if not isinstance(state, dict):
            return None
        times = (to_seconds(raw.moment(state, key)) for key in ("startedAt", "finishedAt"))
        started, finished = (time and time + self.lag for time in times)
        code, reason = raw.integer(state, "exitCode"), common.word(state, "reason")
        return ReportedRun(container, started, finished, code, reason)
