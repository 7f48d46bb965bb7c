"""How a pod, or an attempt of a job, came to an end."""

from enum import StrEnum
from typing import NamedTuple


class EndedBy(StrEnum):
    SUCCESS = "success"
    ERROR = "error"
    OUT_OF_MEMORY = "out-of-memory"
    STORAGE = "storage"
    DEADLINE = "deadline"
    SETUP = "setup"
    NODE_FAILURE = "node-failure"
    NODE_SHUTDOWN = "node-shutdown"
    EVICTION = "eviction"
    PREEMPTION = "preemption"
    DELETION = "deletion"
    UNKNOWN = "unknown"


class Ending(NamedTuple):
    by: str  # an EndedBy
    at: float  # when the cause began, in seconds since 1970. The pod may have held on after it
    reason: str = ""  # Kubernetes' or Kueue's word for it, or one of those below
    container: str = ""
    code: int | None = None
    preemptor: str = ""  # the UID of the job that took its quota, where Kueue tells


# Porthole's own reasons, for what Kubernetes has no word.
VANISHED = "Vanished"  # the pod went while pods were not watched
NEVER_STARTED = "NeverStarted"
# These name no condition of the node, since that takes the right to list nodes.
REBOOTED, NODE_LOST = "NodeRebooted", "NodeLost"
NODE_FAULT, NODE_REMOVED = "NodeFault", "NodeRemoved"
# The endings that a node causes.
BY_NODE = (EndedBy.NODE_FAILURE, EndedBy.NODE_SHUTDOWN)
# The endings that are no doing of the job or its owner.
INTERRUPTIONS = (*BY_NODE, EndedBy.EVICTION, EndedBy.PREEMPTION)
# The runtime's reason and exit code for a container that it lost in a reboot.
LOST_IN_REBOOT = ("Unknown", 255)
# Clocks differ a little, and the API's times are whole seconds.
SAME_MOMENT = 3
