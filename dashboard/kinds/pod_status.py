"""Reads a pod's container states and failures from any JSON object."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from dashboard.kinds import KINDS, common
from dashboard.kinds.endings import LOST_IN_REBOOT, REBOOTED, SAME_MOMENT
from dashboard.kinds.kind import kind_of
from dashboard.kinds.summary import POD_TROUBLES, State
from tenants import raw
from tenants.raw import Json

DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
RANK_VARIABLES = ("PET_NODE_RANK", "NODE_RANK", "RANK")
MOST_CONTAINERS = 32
LONGEST_EXIT_MESSAGE = 2000
OUT_OF_MEMORY = "OOMKilled"
UNSCHEDULABLE = "Unschedulable"
CRASH_LOOP = "CrashLoopBackOff"
ORDINARY_WAITS = ("", "ContainerCreating", "PodInitializing", "SchedulingGated")
STOP_CODES = (137, 143)  # SIGKILL and SIGTERM
NEVER_RAN = "ContainerStatusUnknown"  # the reason for a container that the kubelet never started
DEPENDENCY_FAILED = 64  # Argo's exit code for a container that it did not run
LATE = timedelta(seconds=SAME_MOMENT)
# A container can exit this long before its pod's deletion is dated, and still have obeyed it.
KNOCK_ON = timedelta(minutes=2)
# Containers that only serve another, and do not know when it is done.
HELPERS = ("proxy", "sidecar", "envoy", "agent", "exporter", "fluent", "sync")


def is_helper(container: str) -> bool:
    return any(word in container for word in HELPERS)


@dataclass(frozen=True)
class ContainerRun:
    """One run of one container, or its wait for one."""

    pod: str
    container: str
    node: str
    state: State
    reason: str = ""
    code: int | None = None
    at: datetime | None = None  # when the container came into this state
    number: int = 0  # how many runs came before it
    message: str = ""  # may quote the log, so it is never stored
    started: datetime | None = None
    exit_handler: bool = False  # its pod only cleans up after the job
    # In bytes, if the container ran out of memory. 0 if it had no limit, and None if unknown.
    memory_limit: float | None = None
    limit_is_pods: bool = False  # the container had only its pod's limit
    ended_by: str = ""  # set if this stands for a pod's or an attempt's recorded ending

    def unless_rebooted(self) -> "ContainerRun":
        """The exit code that a reboot leaves is not the program's."""
        rebooted = (self.reason, self.code) == LOST_IN_REBOOT
        return replace(self, reason=REBOOTED, code=None) if rebooted else self

    @property
    def secondary(self) -> bool:
        """Whether any other known failure should be blamed before this one."""
        never_started = self.code is None and self.reason in POD_TROUBLES
        never_ran = self.reason == NEVER_RAN or self.code == DEPENDENCY_FAILED
        return self.exit_handler or never_started or never_ran

    @property
    def stuck(self) -> bool:
        return self.state == State.QUEUED and self.reason not in ORDINARY_WAITS

    @property
    def failed(self) -> bool:
        return self.state == State.FAILED


@dataclass(frozen=True)
class Container:
    name: str
    current: ContainerRun
    previous: ContainerRun | None


@dataclass(frozen=True)
class PodStatus:
    uid: str
    name: str
    created: datetime
    labels: dict[str, str]
    owners: dict[str, str]  # kind -> UID
    leaving: bool
    containers: tuple[Container, ...]  # the main one first; never empty
    finished: bool = False  # none of its containers will run again
    rank: int | None = None  # its place among the pods of a distributed job

    @cached_property
    def telling(self) -> Container:
        """The container that failed first or is stuck, or else the main one."""
        failed = [one for one in self.containers if one.current.failed]
        stuck = (one for one in self.containers if one.current.stuck)
        return min(failed, key=_blame, default=next(stuck, self.containers[0]))

    @property
    def status(self) -> ContainerRun:
        return self.telling.current

    @property
    def restarts(self) -> int:
        return sum(container.current.number for container in self.containers)


def read_pod_status(obj: Json) -> PodStatus:
    metadata = raw.mapping(obj, "metadata")
    containers = list(_containers(obj))
    main = main_container(obj)
    containers.sort(key=lambda container: container.name != main)
    return PodStatus(
        uid=raw.text(metadata, "uid"),
        name=raw.text(metadata, "name"),
        created=raw.moment(metadata, "creationTimestamp") or common.UNDATED,
        labels=raw.text_map(metadata, "labels"),
        owners={
            _owner_kind(owner): common.word(owner, "uid")
            for owner in raw.records(metadata, "ownerReferences")[:MOST_CONTAINERS]
        },
        leaving=bool(metadata.get("deletionTimestamp")),
        containers=tuple(containers),
        finished=raw.dig(obj, "status", "phase") in ("Succeeded", "Failed"),
        rank=_rank(obj),
    )


def main_container(obj: Json) -> str:
    """The main container's name. If no container has that name, the first is the main one."""
    return raw.text(obj, "metadata", "annotations", DEFAULT_CONTAINER) or "main"


def is_exit_handler(obj: Json) -> bool:
    return any(kind.is_exit_handler(obj) for kind in KINDS.values() if kind.is_exit_handler)


def _rank(obj: Json) -> int | None:
    variables = {
        raw.text(variable, "name"): raw.text(variable, "value")
        for container in raw.records(obj, "spec", "containers")[:1]
        for variable in raw.records(container, "env")
    }
    stated = [variables.get(name, "") for name in RANK_VARIABLES]
    stated.append(raw.text(obj, "metadata", "annotations", COMPLETION_INDEX))
    return next((int(each) for each in stated if re.fullmatch("[0-9]{1,6}", each)), None)


def _owner_kind(reference: Json) -> str:
    """The owner's kind as Kubernetes spells it, whatever the reference's letter case."""
    kind = kind_of(reference)
    return kind.resources[0].kind if kind else common.word(reference, "kind")


def _blame(container: Container) -> tuple[object, ...]:
    run = container.current
    return run.secondary, run.reason != OUT_OF_MEMORY, run.at or common.UNDATED


def _containers(obj: Json) -> Iterator[Container]:
    spec, status = raw.mapping(obj, "spec"), raw.mapping(obj, "status")
    reports = {
        common.word(report, "name"): report
        for key in ("initContainerStatuses", "containerStatuses")
        for report in raw.records(status, key)
    }
    declared = (raw.records(spec, "containers") or [{}]) + raw.records(spec, "initContainers")
    exit_handler = is_exit_handler(obj)
    for index, container in enumerate(declared[:MOST_CONTAINERS]):
        name = common.word(container, "name")
        report = reports.get(name, {})
        blank = ContainerRun(
            pod=raw.text(obj, "metadata", "name"),
            container=name,
            node=common.name(spec, "nodeName"),
            state=State.QUEUED,
            number=common.count(report, "restartCount"),
            exit_handler=exit_handler,
        )
        states = (raw.dig(report, key, "terminated", "reason") for key in ("state", "lastState"))
        if OUT_OF_MEMORY in states:
            blank = _with_memory_limit(blank, container, report, spec)
        current = _run_in(blank, raw.mapping(report, "state"))
        if current.failed and _was_stopped(current, container, obj):
            current = replace(current, state=State.CANCELLED)
        previous = None
        if last := raw.mapping(report, "lastState"):
            # The count goes up only once the next run starts.
            number = blank.number - (current.state != State.QUEUED)
            previous = _run_in(replace(blank, number=max(number, 0)), last)
        current = current if index else _with_pod_verdict(current, status)
        yield Container(name, current, previous)


def _with_memory_limit(run: ContainerRun, container: Json, report: Json, pod: Json) -> ContainerRun:
    """After a resize, the spec has the limit that was asked for and the status the one in force."""
    path = "resources", "limits", "memory"
    if raw.dig(container, *path) is not None:
        limit = raw.quantity(report, *path) or raw.quantity(container, *path)
        return replace(run, memory_limit=limit)
    if raw.dig(pod, *path) is not None:
        return replace(run, memory_limit=raw.quantity(pod, *path), limit_is_pods=True)
    return replace(run, memory_limit=0)


def _run_in(blank: ContainerRun, state: Json) -> ContainerRun:
    if "running" in state:
        return replace(blank, state=State.RUNNING, at=raw.moment(state, "running", "startedAt"))
    ended = raw.mapping(state, "terminated")
    run = _explained(blank, ended or raw.mapping(state, "waiting"))
    if not ended:
        return run
    code = raw.integer(ended, "exitCode")
    outcome = State.FAILED if code or run.reason == OUT_OF_MEMORY else State.SUCCEEDED
    started, at = raw.moment(ended, "startedAt"), raw.moment(ended, "finishedAt")
    return replace(run, state=outcome, code=code, started=started, at=at).unless_rebooted()


def _was_stopped(run: ContainerRun, container: Json, obj: Json) -> bool:
    """Whether a bad exit was only a stop: of a deleted pod, or of a sidecar after the work."""
    if run.reason == OUT_OF_MEMORY:
        return False
    sidecar = container.get("restartPolicy") == "Always" and run.code in STOP_CODES
    done = raw.dig(obj, "status", "phase") == "Succeeded"
    if deadline := raw.moment(obj, "metadata", "deletionTimestamp"):
        grace = timedelta(seconds=common.count(obj["metadata"], "deletionGracePeriodSeconds"))
        failed_before = run.at and run.at < deadline - grace - KNOCK_ON
        return sidecar or done or not failed_before
    return sidecar or done


def _with_pod_verdict(run: ContainerRun, status: Json) -> ContainerRun:
    """Put a pod-level reason, such as Evicted or Unschedulable, on its first container."""
    conditions = common.conditions_of(status)
    disrupted = conditions.get("DisruptionTarget")
    if status.get("phase") == "Failed" and status.get("reason"):
        at = run.at or (disrupted.changed if disrupted else None)
        return replace(_explained(run, status), state=State.FAILED, at=at)
    # A controller also marks pods that ended long ago, as when it drains their node.
    if disrupted and disrupted.changed and run.at and run.at < disrupted.changed - LATE:
        disrupted = None
    if disrupted and run.state in (State.FAILED, State.CANCELLED):
        reason, message = disrupted.reason, disrupted.message
        return replace(run, state=State.FAILED, reason=reason, message=message)
    if unplaced := conditions.get("PodScheduled", "False"):
        reason, message = unplaced.reason, unplaced.message
        return replace(run, reason=reason, message=message, at=unplaced.changed)
    return run


def _explained(run: ContainerRun, source: Json) -> ContainerRun:
    message = common.shortened(source.get("message"), LONGEST_EXIT_MESSAGE)
    return replace(run, reason=common.word(source, "reason"), message=message)
