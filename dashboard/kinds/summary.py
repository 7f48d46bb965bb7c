"""What every reader makes of a job, whatever its engine. None always means unknown."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

LONGEST_WORD = 63
LONGEST_NAME = 253
LONGEST_MESSAGE = 500
MOST_CONDITIONS = 12
MOST_STEPS = 20_000
TOO_MANY_STEPS = f"Only the first {MOST_STEPS:,} nodes of this workflow were read."


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"


class Trouble(StrEnum):
    """Why a job that looks healthy makes no progress, the most telling first."""

    NODE_LOST = "node-lost"
    NOT_STOPPING = "not-stopping"
    STILL_HOLDING = "still-holding"
    CRASH_LOOP = "crash-loop"
    CONFIG_ERROR = "config-error"
    IMAGE_PULL = "image-pull"
    NOT_STARTING = "not-starting"
    WORK_ENDED = "work-ended"
    PODS_REFUSED = "pods-refused"
    UNSCHEDULABLE = "unschedulable"
    NOT_RESUMED = "not-resumed"
    WAITING_FOR_LOCK = "waiting-for-lock"
    IDLE = "idle"
    NO_ACTIVITY = "no-activity"


# The reasons that Kubernetes gives for a pod that cannot start. Engines repeat them.
POD_TROUBLES = {
    "Unschedulable": Trouble.UNSCHEDULABLE,
    "CrashLoopBackOff": Trouble.CRASH_LOOP,
    **dict.fromkeys(
        ("ImagePullBackOff", "ErrImagePull", "InvalidImageName", "ErrImageNeverPull"),
        Trouble.IMAGE_PULL,
    ),
    **dict.fromkeys(
        ("CreateContainerConfigError", "CreateContainerError", "RunContainerError"),
        Trouble.CONFIG_ERROR,
    ),
}
ENDED = frozenset({State.SUCCEEDED, State.FAILED, State.CANCELLED})
# What the controllers' own reasons mean.
ENGINE_REASONS = {
    "FoundFailedPods": "At least one of its pods failed.",
    "InsufficientPodsReady": "Not all of its pods became ready in time.",
    "CreateFailed": "The cluster refused to create what it wraps.",
    "MissingComponent": "Something that it wraps was deleted.",
    "FailedComponent": "Something that it wraps failed.",
    "AutopilotNoExecute": "It was on a node with an unhealthy GPU.",
    "AppFailed": "Its program ended with an error.",
    "SubmissionFailed": "It could not be submitted to its Ray cluster.",
    "DeadlineExceeded": "It ran past its deadline.",
    "DispatchDeadlineExceeded": "It ran past its deadline.",
    "MPIJobEvicted": "One of its workers was evicted.",
    "BackoffLimitExceeded": "Its pods failed more often than its backoffLimit allows.",
    "Stop": "Someone stopped it.",
    "Terminate": "Someone terminated it.",
}


class Demand(NamedTuple):
    """Requested devices, cores and bytes."""

    gpus: float | None = None
    cpus: float | None = None
    memory: float | None = None


class Component(NamedTuple):
    """A set of like pods, or a workflow's task. The amounts are for one replica."""

    name: str
    replicas: int | None
    gpus: float | None
    cpus: float | None
    memory: float | None


class Condition(NamedTuple):
    type: str
    status: str
    reason: str
    message: str
    changed: datetime | None


class Step(NamedTuple):
    """A node of a workflow. Only `id` may be stored: names and messages can hold secrets."""

    id: str
    name: str
    phase: str
    state: State
    started: datetime | None
    finished: datetime | None
    # None for a step that starts no pod: a branch, a pause, a skipped or a cached step.
    requests: Demand | None
    attempts: int
    message: str
    # When its pod began to run, if the engine tells. `started` includes the wait for a node.
    ran_since: datetime | None = None
    had_node: bool | None = None


@dataclass(slots=True, kw_only=True)
class Summary:
    state: State = State.UNKNOWN
    phase: str = ""
    reason: str = ""
    message: str = ""
    # As the object tells them now. `EngineHistory` remembers them after the engine erases them.
    started: datetime | None = None
    finished: datetime | None = None
    retries: int | None = None
    queue: str = ""
    priority: str = ""  # a class name or a number, as the engine has it
    progress_done: int | None = None
    progress_total: int | None = None
    # All pods together. For a workflow, the most that one step asks for.
    gpus: float | None = None
    cpus: float | None = None
    memory: float | None = None
    title: str = ""  # Flyte's workflow, a Kubeflow Pipelines run or an Argo template
    project: str = ""
    domain: str = ""
    components: tuple[Component, ...] = ()
    conditions: tuple[Condition, ...] = ()
    owner_uid: str = ""
    owner_kind: str = ""
    pod_selector: str = ""  # `label=value`, safe to send as it is; empty if there is none
    waiting: Condition | None = None  # MCAD only; Kueue's reason is on the Workload
    suspended: bool = False  # by Kueue or a person
    leaving: bool = False  # the job is being deleted, so its status hides how it did
    restartable: bool = False  # people stop and start the job, so its age is no wait
    trouble: Trouble | None = None  # as the engine itself reports it
    trouble_since: datetime | None = None
    last_activity: datetime | None = None  # of the person who uses it, where the engine tells
    ready_pods: int = 0  # by the engine's count, where it keeps one
    # Whether the job has pods now, and the bounds of its latest attempt.
    holding: bool = False
    held_since: datetime | None = None
    held_until: datetime | None = None
    start_drifts: bool = False  # `held_since` can move within one attempt
    keeps_pods: bool = False  # the job has ended, and its pods stay until they are deleted
    # None unless this is a workflow. Never stored.
    steps: tuple[Step, ...] | None = None
    steps_note: str = ""  # why steps are missing or cut short
