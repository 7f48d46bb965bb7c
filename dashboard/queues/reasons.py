"""Why a job waits, in plain words, from what Kueue or MCAD wrote.

Kueue's reasons are coarse unless a feature gate is on, so most of this reads its messages.
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from dashboard.jobs.kinds.demand import GpuNames
from dashboard.jobs.kinds.devices import is_gpu
from dashboard.jobs.kinds.summary import Condition


class Code(StrEnum):
    WAITING_FOR_QUOTA = "waiting-for-quota"
    EXCEEDS_QUOTA = "exceeds-quota"
    NO_MATCHING_FLAVOR = "no-matching-flavor"
    QUEUE_PROBLEM = "queue-problem"
    ADMISSION_CHECK = "admission-check"
    PREEMPTED = "preempted"
    DEACTIVATED = "deactivated"
    UNKNOWN = "unknown"


LABELS: dict[str, str] = {
    Code.WAITING_FOR_QUOTA: "Waiting for quota",
    Code.EXCEEDS_QUOTA: "Can never fit",
    Code.NO_MATCHING_FLAVOR: "No matching flavor",
    Code.QUEUE_PROBLEM: "Queue problem",
    Code.ADMISSION_CHECK: "Admission check",
    Code.PREEMPTED: "Preempted",
    Code.DEACTIVATED: "Deactivated",
    Code.UNKNOWN: "Waiting",
}
# Someone has to act before these start.
STUCK = (Code.EXCEEDS_QUOTA, Code.NO_MATCHING_FLAVOR, Code.QUEUE_PROBLEM, Code.DEACTIVATED)


class Reason(NamedTuple):
    code: Code
    message: str
    advice: str

    def saying(self, message: str) -> "Reason":
        return self._replace(message=message)


class Check(NamedTuple):
    name: str
    state: str
    message: str


BUSY = Reason(
    Code.WAITING_FOR_QUOTA,
    "The quota that it needs is in use.",
    "Waiting will help: it can start once other jobs finish. Asking for less may be quicker.",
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
    "Jobs ahead of it may be holding up the queue. If none is, ask an admin about the scheduler.",
)
UNRECOGNISED = Reason(
    Code.UNKNOWN,
    "The scheduler gave a reason that Porthole does not recognise.",
    "Read the original message, or show it to an admin.",
)

# Reasons of QuotaReserved=False with the gate UnadmittedWorkloadsObservability on.
PRECISE = {
    "WaitingForQuota": BUSY,
    "WaitingForPreemptedWorkloads": MAKING_ROOM,
    "TopologyPlacementFailed": NO_PLACEMENT,
    "ExceedsMaxQuota": TOO_LARGE,
    "NoMatchingFlavor": NO_FLAVOR,
    "Misconfigured": MISCONFIGURED,
    "Suspended": STOPPED,
    "WaitingForPodsReady": BEHIND_STARTING,
}
EVICTIONS = {
    "Preempted": PREEMPTED,
    "PodsReadyTimeout": NOT_READY,
    "AdmissionCheck": CHECK_FAILED,
    "ClusterQueueStopped": STOPPED,
    "LocalQueueStopped": STOPPED,
    "NodeFailures": NODE_FAILED,
}
DEACTIVATIONS = {
    "RequeuingLimitExceeded": "it was put back in the queue too many times",
    "MaximumExecutionTimeExceeded": "it ran for longer than its time limit",
    "AdmissionCheck": "an admission check rejected it",
}
FRAGMENTS = {
    "Pending the preemption of": MAKING_ROOM,
    "will fit after these preemptions": MAKING_ROOM,
    "doesn't match ClusterQueue selector": MISCONFIGURED.saying(
        "The ClusterQueue behind its queue does not accept jobs from this namespace."
    ),
    "resources validation failed": INVALID,
    "didn't satisfy LimitRange": INVALID,
    "failed admission checks": CHECK_FAILED,
    "Admission is gated by": CHECKING.saying("Another controller holds back its admission."),
    "to be in PodsReady condition": BEHIND_STARTING,
    "no longer fits after processing": BUSY,
    "overlapping preemption targets": BUSY,
}

WORD = r'[^\s,;"]{1,253}'
QUEUE_TROUBLE = re.compile(
    rf"(?P<kind>Local|Cluster)Queue (?:(?P<name>{WORD})? )?"
    r"(?:doesn't exist|not found|is terminating or missing|is (?P<halt>stopped|inactive))"
)
# One verdict on one flavor. A message has several for each pod set that does not fit.
VERDICT = re.compile(
    rf"(?:(?P<busy>insufficient unused quota(?: in cohort)?|borrowing limit)|insufficient quota)"
    rf" for (?P<resource>{WORD})(?: in flavor (?P<flavor>{WORD}))?"
    rf"(?:, (?P<short>{WORD}) more needed"
    rf"|, request > maximum capacity \((?P<asked>{WORD}) > (?P<most>{WORD})\)"
    rf"|, previously considered [^>]{{1,200}}> maximum capacity \((?P<ceiling>{WORD})\))?"
    rf"|resource (?P<absent>{WORD}) unavailable in ClusterQueue"
    r'|(?P<topology>topology "[^"]{0,253}" (?:allows|doesn.t allow) to fit)'
    r"|untolerated taint|doesn't match node affinity|skipping flavor"
    rf'|flavor {WORD} not found|Flavor "{WORD}" (?:does not|supports only)'
)
BY_HOPE = (Code.WAITING_FOR_QUOTA, Code.EXCEEDS_QUOTA, Code.NO_MATCHING_FLAVOR)


def pending(refusal: Condition | None, eviction: Condition | None, gpus: GpuNames) -> Reason:
    """For a Workload without quota. `refusal` is its condition QuotaReserved=False."""
    now = _refused(refusal, gpus) if refusal else None
    before = EVICTIONS.get(eviction.reason) if eviction else None
    # A preempted job is always short of quota next. Any other obstacle is the bigger news.
    if before == PREEMPTED and not (now and now.code in STUCK):
        return PREEMPTED
    if known := now or before:
        return known
    untried = not eviction and (not refusal or refusal.reason == "PendingEvaluation")
    return UNTRIED if untried else UNRECOGNISED


def reserved(checks: Sequence[Check]) -> Reason:
    """For a Workload that has quota, and these admission checks still open."""
    names = ", ".join(check.name for check in checks)
    if any(check.state in ("Retry", "Rejected") for check in checks):
        return CHECK_FAILED.saying(f"An admission check did not pass: {names}.")
    return CHECKING.saying(f"It has quota, and waits for the check {names}.") if names else CHECKING


def deactivated(eviction: Condition | None) -> Reason:
    for ending, cause in DEACTIVATIONS.items():
        if eviction and eviction.reason.endswith(ending):
            return DEACTIVATED.saying(f"Kueue deactivated it because {cause}.")
    return DEACTIVATED


def mcad(reason: str, message: str) -> Reason:
    if reason in ("MinPodsNotRunning", "PodsFailedScheduling"):
        return NOT_READY._replace(code=Code.PREEMPTED)
    if reason.startswith("Preempt"):
        return PREEMPTED.saying("MCAD stopped it and put it back in the queue.")
    # MCAD does not tell a job that is too large from one that has to wait its turn.
    advice = "It starts once other jobs finish, unless it asks for more than there is in all."
    if "quota" in f"{reason} {message}".lower():
        return Reason(Code.WAITING_FOR_QUOTA, "MCAD finds too little free quota for it.", advice)
    if "Insufficient resources" in message or "enough resources" in message:
        return Reason(Code.WAITING_FOR_QUOTA, "MCAD finds too little free room for it.", advice)
    return UNRECOGNISED if message else UNTRIED


def _refused(refusal: Condition, gpus: GpuNames) -> Reason | None:
    read, precise = _from_message(refusal.message, gpus), PRECISE.get(refusal.reason)
    # Where the two agree, the message has the names and the amounts.
    return precise if precise and not (read and read.code == precise.code) else read


def _from_message(message: str, gpus: GpuNames) -> Reason | None:
    if trouble := QUEUE_TROUBLE.search(message):
        return _queue_trouble(trouble)
    for fragment, reason in FRAGMENTS.items():
        if fragment in message:
            return reason
    # Every pod set must fit, so the one with the least hope decides.
    pod_sets = (_pod_set(part, gpus) for part in message.split("couldn't assign flavors"))
    return max(filter(None, pod_sets), key=_hopelessness, default=None)


def _queue_trouble(trouble: re.Match[str]) -> Reason:
    name, local = trouble["name"], trouble["kind"] == "Local"
    queue = f"Its {'queue' if local else 'ClusterQueue'} {name}" if name else "Its queue"
    if trouble["halt"]:
        return STOPPED.saying(f"{queue} is {trouble['halt']}.")
    if local and not name:
        return NO_QUEUE
    return (NO_QUEUE if local else MISCONFIGURED).saying(f"{queue} does not exist.")


def _pod_set(text: str, gpus: GpuNames) -> Reason | None:
    """Any one flavor will do, but it must have room for every resource."""
    flavors: dict[str, list[Reason]] = {}
    for verdict in VERDICT.finditer(text):
        flavors.setdefault(verdict["flavor"] or verdict[0], []).append(_verdict(verdict, gpus))
    worst = (max(reasons, key=_hopelessness) for reasons in flavors.values())
    return min(worst, key=_hopelessness, default=None)


def _hopelessness(reason: Reason) -> int:
    return BY_HOPE.index(reason.code)


def _verdict(verdict: re.Match[str], gpus: GpuNames) -> Reason:
    if verdict["absent"]:
        return NOT_OFFERED.saying(f"Its queue has no quota for {verdict['absent']}.")
    if not (resource := verdict["resource"]):
        return NO_PLACEMENT if verdict["topology"] else NO_FLAVOR

    def amount(quantity: str) -> str:
        unit = "GPU" if is_gpu(resource, gpus) else "CPU" if resource == "cpu" else ""
        return (
            f"{quantity} {unit}{'s' * (quantity != '1')}" if unit else f"{quantity} of {resource}"
        )

    if short := verdict["short"]:
        return BUSY.saying(f"It needs {amount(short)} more than its queue has free.")
    if verdict["busy"]:
        return BUSY
    if most := verdict["most"] or verdict["ceiling"]:
        asked = amount(verdict["asked"]) if verdict["asked"] else "more"
        limit = most if verdict["asked"] else amount(most)
        return TOO_LARGE.saying(f"It asks for {asked}, but its queue can give at most {limit}.")
    return TOO_LARGE.saying(f"It asks for more {resource} than its queue can ever give.")
