"""How a container failed, in plain words."""

from dataclasses import dataclass

from dashboard.jobs.endings import ENDINGS
from dashboard.kinds import endings
from dashboard.kinds.endings import EndedBy
from dashboard.kinds.pod_status import CRASH_LOOP, OUT_OF_MEMORY, UNSCHEDULABLE, ContainerRun
from dashboard.ui.formats import size

BAD_IMAGE = (
    "could not get its image",
    "Check the image's name and tag, and the pull secret if the registry is private.",
)
NO_START = "could not start", "Check its command and its volumes."
ELSEWHERE = "This is not the job's own fault."
_MEMORY = ENDINGS[EndedBy.OUT_OF_MEMORY]
# Porthole's own reasons, for which Kubernetes has no word.
_OWN_REASONS = {
    endings.NEVER_STARTED: ("had a node, but never started", "Check its volumes and its image."),
    endings.REBOOTED: ("was lost when its node rebooted", ""),
    endings.NODE_LOST: ("was lost when its node stopped answering", ""),
    endings.NODE_FAULT: ("failed when its node reported a fault", ""),
    endings.VANISHED: ("went while Porthole was not watching", ""),
}
# A container's or a pod's reason: what happened to it, and what to do.
REASONS = {
    OUT_OF_MEMORY: (_MEMORY.of_pod, _MEMORY.advice),
    CRASH_LOOP: ("keeps crashing", "Kubernetes waits longer before each restart."),
    UNSCHEDULABLE: ("found no node with room for it", ""),
    "ImagePullBackOff": BAD_IMAGE,
    "ErrImagePull": BAD_IMAGE,
    "InvalidImageName": BAD_IMAGE,
    "ErrImageNeverPull": BAD_IMAGE,
    "CreateContainerConfigError": ("could not be set up", "A Secret or ConfigMap may be missing."),
    "CreateContainerError": NO_START,
    "RunContainerError": NO_START,
    "StartError": NO_START,
    "ContainerCannotRun": NO_START,
    "DeadlineExceeded": ("ran past its deadline and was stopped", ""),
    "Evicted": ("was evicted", "It used too much disk or memory, or its node ran low on them."),
    "TerminationByKubelet": (
        "was stopped by its node",
        "It was overloaded, or shut down.",
    ),
    "PreemptionByScheduler": ("was preempted by a pod of higher priority", ELSEWHERE),
    "EvictionByEvictionAPI": ("was evicted, as when a node is drained", ELSEWHERE),
    "DeletionByTaintManager": ("was removed from a tainted node", ELSEWHERE),
    "DeletionByDeviceTaintManager": ("was removed from a node with a tainted device", ELSEWHERE),
    "DeletionByPodGC": ("was lost with its node", ELSEWHERE),
    "UnexpectedAdmissionError": ("was refused by its node", "A GPU there may be unhealthy."),
    **_OWN_REASONS,
}
# These endings tell more than any reason that comes with them.
_PLAIN = (EndedBy.STORAGE, EndedBy.NODE_SHUTDOWN, EndedBy.PREEMPTION, EndedBy.DELETION)
EXIT_CODES = {
    126: "could not run its command",
    127: "did not find its command",
    134: "aborted (SIGABRT)",
    135: "crashed with a bus error, often from too little shared memory",
    137: "was killed (SIGKILL)",
    139: "crashed with a segmentation fault",
    143: "was told to stop (SIGTERM)",
}


@dataclass(frozen=True)
class Explanation:
    """What happened to one container, and what to do about it."""

    attempt: ContainerRun
    what: str  # follows the name of its pod
    advice: str

    @property
    def by_node(self) -> bool:
        """Whether `what` speaks of its node."""
        return "node" in self.what

    @property
    def details(self) -> str:
        run = self.attempt
        code = f"exit code {run.code}" if run.code else ""
        container = run.node and run.container and f"container {run.container}"
        reason = "" if run.reason in _OWN_REASONS else run.reason
        return ", ".join(filter(None, (reason, code, container)))


def explain(run: ContainerRun) -> Explanation:
    by = run.ended_by
    if run.reason in REASONS and by not in _PLAIN:
        what, advice = REASONS[run.reason]
        return Explanation(run, what, f"{memory_limit(run)} {advice}".strip())
    if by and not (by == EndedBy.ERROR and run.code):
        return Explanation(run, ENDINGS[by].of_pod, "")
    if run.code:
        what = EXIT_CODES.get(run.code, f"exited with code {run.code}")
        return Explanation(run, what, "")
    return Explanation(run, f"could not run ({run.reason})", "")


def memory_limit(run: ContainerRun) -> str:
    """A sentence on the limit of a container that ran out of memory. Empty if it is unknown."""
    if run.reason != OUT_OF_MEMORY or run.memory_limit is None:
        return ""
    container, limit = f"Container {run.container}", size(run.memory_limit)
    if not run.memory_limit:
        return f"{container} had no memory limit, so its node ran out."
    if run.limit_is_pods:
        return f"{container} shared its pod's limit of {limit}."
    return f"{container} had a limit of {limit}."


def cause_message(run: ContainerRun) -> str:
    """One sentence on the cause, for a row of a list."""
    if run.ended_by in endings.INTERRUPTIONS:  # the exit code is only the effect
        return f"A pod {explain(run).what}."
    code = f"exit code {run.code}" if run.code else ""
    what = explain(run).what
    known = [each for each in (run.reason, code) if each and each != "Error"]
    told = what.endswith((f"code {run.code}", f"({run.reason})"))
    return f"A pod {what}." if told or not known else f"A pod {what} ({', '.join(known)})."
