"""Every reason for waiting, in the words that people read.

A reason named MAYBE_ is what Kueue's message suggests, where nothing has proved it.
"""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    WAITING_FOR_QUOTA = "waiting-for-quota"
    EXCEEDS_QUOTA = "exceeds-quota"
    NO_MATCHING_FLAVOR = "no-matching-flavor"
    QUEUE_PROBLEM = "queue-problem"
    ADMISSION_CHECK = "admission-check"
    PREEMPTED = "preempted"
    DEACTIVATED = "deactivated"
    NOT_RESUMED = "not-resumed"
    UNSCHEDULABLE = "unschedulable"
    WAITING_FOR_LOCK = "waiting-for-lock"
    UNKNOWN = "unknown"


LABELS: dict[str, str] = {
    Code.WAITING_FOR_QUOTA: "Waiting for quota",
    Code.EXCEEDS_QUOTA: "Can never fit",
    Code.NO_MATCHING_FLAVOR: "No matching flavor",
    Code.QUEUE_PROBLEM: "Queue problem",
    Code.ADMISSION_CHECK: "Admission check",
    Code.PREEMPTED: "Preempted",
    Code.DEACTIVATED: "Deactivated",
    Code.NOT_RESUMED: "Not resumed",
    Code.UNSCHEDULABLE: "Waiting for a node",
    Code.WAITING_FOR_LOCK: "Waiting for a lock",
    Code.UNKNOWN: "Waiting",
}
# Someone has to act before these start.
STUCK = (
    Code.EXCEEDS_QUOTA,
    Code.NO_MATCHING_FLAVOR,
    Code.QUEUE_PROBLEM,
    Code.DEACTIVATED,
    Code.NOT_RESUMED,
)


class Reason(NamedTuple):
    code: Code
    message: str
    advice: str

    def saying(self, message: str) -> "Reason":
        return self._replace(message=message)


BUSY = Reason(
    Code.WAITING_FOR_QUOTA,
    "The quota that it needs is in use.",
    "Waiting will help: it fits its queue's quota once other jobs finish. "
    "Asking for less may be quicker.",
)
MAKING_ROOM = Reason(
    Code.WAITING_FOR_QUOTA,
    "Other jobs are being preempted to make room for it.",
    "Nothing to do: it should start once their pods have stopped.",
)
NO_PLACEMENT = Reason(
    Code.WAITING_FOR_QUOTA,
    "Too few nodes are free in the layout that it asks for.",
    "Waiting helps if other jobs hold those nodes. If it lasts, relax its topology request.",
)
TOO_LARGE = Reason(
    Code.EXCEEDS_QUOTA,
    "It asks for more than its queue can ever give.",
    "Waiting will not help. Submit it again asking for less, or ask an admin for more quota.",
)
NO_FLAVOR = Reason(
    Code.NO_MATCHING_FLAVOR,
    "None of the node types in its queue suits it.",
    "Waiting will not help. Check its node selector, affinity and tolerations, "
    "or submit it to a queue that has such nodes.",
)
NOT_OFFERED = Reason(
    Code.NO_MATCHING_FLAVOR,
    "Its queue has no quota for one of the resources that it asks for.",
    "Waiting will not help. Check the resource's name, or ask an admin to add it to the queue.",
)
NO_QUEUE = Reason(
    Code.QUEUE_PROBLEM,
    "It names no queue.",
    "Waiting will not help. Set its label kueue.x-k8s.io/queue-name to one of the queues in its "
    "namespace, or ask an admin to create the queue.",
)
STOPPED = Reason(
    Code.QUEUE_PROBLEM,
    "Its queue is stopped.",
    "It waits until an admin restarts or repairs the queue. Ask them, or use another queue.",
)
MISCONFIGURED = Reason(
    Code.QUEUE_PROBLEM,
    "Its queue cannot take it as things are set up.",
    "Waiting will not help. Show Kueue's message to an admin, or use another queue.",
)
INVALID = Reason(
    Code.QUEUE_PROBLEM,
    "Its requests are invalid, or outside the namespace's LimitRange.",
    "Waiting will not help. Correct the requests and limits that Kueue's message names.",
)
CHECKING = Reason(
    Code.ADMISSION_CHECK,
    "It has quota, and waits for an admission check.",
    "Waiting usually helps: a check may be adding nodes. If it lasts, ask an admin about it.",
)
CHECK_FAILED = Reason(
    Code.ADMISSION_CHECK,
    "An admission check did not pass.",
    "Kueue tries again unless the check rejects it. If it lasts, ask an admin about the check.",
)
PREEMPTED = Reason(
    Code.PREEMPTED,
    "It was stopped to make room for another job, and is back in the queue.",
    "Waiting will help: it starts again once there is room. Save checkpoints to keep progress.",
)
DEACTIVATED = Reason(
    Code.DEACTIVATED,
    "Its Workload is deactivated, so Kueue passes over it.",
    "Waiting will not help. Submit it again, or have spec.active set to true on its Workload.",
)
NOT_READY = Reason(
    Code.UNKNOWN,
    "It was put back in the queue because its pods did not all start in time.",
    "It is tried again after a pause. If that repeats, check its image, volumes and pod events.",
)
NODE_FAILED = Reason(
    Code.UNKNOWN,
    "It was put back in the queue because a node failed under it.",
    "Nothing to do: it is tried again.",
)
BEHIND_STARTING = Reason(
    Code.UNKNOWN,
    "Kueue admits nothing more until the pods of admitted jobs are ready.",
    "This usually passes within minutes. If it lasts, tell an admin.",
)
UNTRIED = Reason(
    Code.UNKNOWN,
    "It has not been considered yet.",
    "That is normal while others wait: Kueue evaluates only the first of identical jobs, "
    "and only the head of a StrictFIFO queue.",
)
UNRECOGNISED = Reason(
    Code.UNKNOWN,
    "The scheduler gave a reason that Porthole does not recognise.",
    "Read the original message, or show it to an admin.",
)

MAYBE_BUSY = BUSY._replace(
    advice="Waiting should help, unless it also asks for more than its queue could ever give. "
    "Asking for less may be quicker."
)
CROWDED = MAYBE_BUSY.saying(
    "Its pods did not all fit the flavors that Kueue tried. They may once other jobs finish."
)
MAYBE_NO_PLACEMENT = NO_PLACEMENT._replace(
    advice="Waiting helps only if the nodes are busy, not too small. If it lasts, relax its "
    "topology request."
)
UNSETTLED_PLACEMENT = Reason(
    Code.UNKNOWN,
    "Kueue found no room on the nodes in the layout that it asks for.",
    MAYBE_NO_PLACEMENT.advice,
)
NO_LAYOUT = TOO_LARGE._replace(
    advice="Waiting will not help with the present nodes. Ask for smaller pods, or relax its "
    "topology request."
)
MAYBE_TOO_LARGE = TOO_LARGE._replace(
    advice="Unless its queue has a larger flavor that Kueue did not name, it cannot start: "
    "submit it again asking for less, or ask an admin for more quota."
)
MAYBE_NO_FLAVOR = Reason(
    Code.NO_MATCHING_FLAVOR,
    "None of the node types that Kueue tried suits it.",
    "Unless its queue has a flavor that Kueue did not name, it cannot start: check its node "
    "selector, affinity and tolerations.",
)
NO_NODE_SUITS = NO_FLAVOR.saying("Its node selector, affinity or tolerations rule out every node.")
PARTLY_TRIED = Reason(
    Code.UNKNOWN,
    "Kueue's message does not cover every flavor.",
    "It may still start in another flavor of its queue. If it lasts, ask an admin.",
)
FITS_NOW = Reason(
    Code.WAITING_FOR_QUOTA,
    "It fits its queue's quota, though Kueue's last message says otherwise.",
    "Kueue should try it again by itself. If it lasts, tell an admin.",
)
BEHIND_HEAD = Reason(
    Code.UNKNOWN,
    "Its queue admits jobs strictly in order (StrictFIFO), and others wait in it too.",
    "Kueue looks at it only after the jobs ahead have started, even if there is room for it.",
)
NOT_RESUMED = Reason(
    Code.NOT_RESUMED,
    "It has quota and was admitted, but it was not resumed.",
    "Waiting will not help, and it keeps its quota from others. Submit it again, or ask an admin "
    "to look at the logs of Kueue and of the job's operator.",
)
NO_WORKLOAD = Reason(
    Code.QUEUE_PROBLEM,
    "Kueue has made no Workload for it, so it is not in the queue.",
    "That normally takes seconds. Ask an admin whether Kueue runs and manages this kind of job.",
)
UNSCHEDULABLE = Reason(
    Code.UNSCHEDULABLE,
    "The scheduler finds no node for one of its pods.",
    "It starts once a node has room, unless no node is large enough or suits its selectors. "
    "Its pods show the scheduler's message.",
)
LOCKED = Reason(
    Code.WAITING_FOR_LOCK,
    "It waits for a lock that another workflow or step holds.",
    "It goes on once the mutex or semaphore is released. Its steps name the lock.",
)
MAYBE_MENDED = (
    "That is Kueue's last message, which may stay after the queue is repaired. Check the queue's "
    "name, or ask an admin whether it is active."
)
BLOCKED_BY_HEAD = (
    "Kueue could not fit that job, and looks at no other until it starts, is changed or is "
    "deleted. Ask its submitter or an admin."
)


def label(code: str, advice: str) -> str:
    return "May never fit" if advice == MAYBE_TOO_LARGE.advice else LABELS.get(code, "")
