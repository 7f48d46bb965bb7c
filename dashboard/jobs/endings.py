"""Each way in which an attempt ends, in Porthole's own words, which name no pod or node."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from django.utils.safestring import SafeString

from dashboard.jobs.models import Job
from dashboard.kinds.endings import INTERRUPTIONS, EndedBy
from dashboard.kinds.summary import State
from dashboard.ui.components import badge


class Wording(NamedTuple):
    label: str
    tone: str
    of_pod: str  # follows the name of a pod
    of_job: str = ""  # follows "it". Empty if the ending is no setback, or explains nothing
    rerun_helps: bool | None = None  # if nothing is changed
    advice: str = ""


ENDINGS = {
    EndedBy.SUCCESS.value: Wording("Success", "good", "succeeded"),
    EndedBy.ERROR.value: Wording(
        "Error",
        "error",
        "exited with an error",
        "exited with an error",
        False,
        "Read the end of its log. Only a passing fault, such as a network timeout, goes away by "
        "itself.",
    ),
    EndedBy.OUT_OF_MEMORY.value: Wording(
        "Out of memory",
        "error",
        "ran out of memory and was killed",
        "ran out of memory",
        False,
        "Ask for more memory, or hold less data at once. This is the pod's RAM, not a GPU's.",
    ),
    EndedBy.STORAGE.value: Wording(
        "Out of storage",
        "error",
        "passed its limit on local storage and was evicted",
        "ran out of local storage",
        False,
        "Raise its ephemeral-storage limit or its emptyDir's sizeLimit, or write to a volume.",
    ),
    EndedBy.DEADLINE.value: Wording(
        "Deadline",
        "error",
        "ran past its deadline and was stopped",
        "ran past its deadline",
        False,
        "Give it more time, or let it resume from a checkpoint.",
    ),
    EndedBy.SETUP.value: Wording(
        "Setup",
        "error",
        "could not start",
        "could not start a container",
        False,
        "Check its image and command, and the Secrets, ConfigMaps and volumes that it uses.",
    ),
    EndedBy.NODE_FAILURE.value: Wording(
        "Node failure",
        "warning",
        "was refused by its node, or lost with it",
        "lost a node to a fault",
        True,
        "The fault was the node's. Tell an admin if it happens again.",
    ),
    EndedBy.NODE_SHUTDOWN.value: Wording(
        "Node shutdown",
        "warning",
        "was lost when its node was shut down or removed",
        "lost a node to a shutdown",
        True,
        "Spot nodes can go at any time, and autoscalers remove others, so save checkpoints.",
    ),
    EndedBy.EVICTION.value: Wording(
        "Eviction",
        "warning",
        "was evicted",
        "was evicted",
        True,
        "Its node was drained, or ran low on memory or disk. Pods that use more than they request "
        "go first.",
    ),
    EndedBy.PREEMPTION.value: Wording(
        "Preemption",
        "warning",
        "was preempted",
        "was preempted",
        True,
        "It can be preempted again, so save checkpoints or ask for a higher priority.",
    ),
    EndedBy.DELETION.value: Wording(
        "Deletion", "neutral", "was deleted by a person or a controller"
    ),
    EndedBy.UNKNOWN.value: Wording("Unknown", "neutral", "ended for no known reason"),
}
SETBACKS = tuple(code for code, wording in ENDINGS.items() if wording.of_job)
RERUNS = {
    True: "A rerun unchanged is likely to help.",
    False: "A rerun unchanged is unlikely to help.",
    None: "Nothing shows whether a rerun would help.",
}


def ending_badge(ended_by: str) -> SafeString:
    return badge(ENDINGS[ended_by].tone, ENDINGS[ended_by].label)


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def setbacks(endings: Iterable[str]) -> str:
    """Follows "it": "was preempted twice and ran out of memory once". Empty if there are none."""
    counts = Counter(code for code in endings if code in SETBACKS)
    parts = [f"{ENDINGS[code].of_job} {times(count)}" for code, count in counts.most_common()]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def was_stopped(job: Job) -> bool:
    """Whether an interruption removed the job itself, as a preemption does a plain pod."""
    removed = job.state == State.CANCELLED and job.last_state == State.RUNNING
    return removed and job.ended_by in INTERRUPTIONS


def engine_message(job: Job) -> str:
    """Leaves out BackoffLimitExceeded, which a Job says of every failure, if the cause is known."""
    return "" if job.reason == "BackoffLimitExceeded" and job.ended_by in SETBACKS else job.message
