"""Why a job waits, from the conditions that Kueue or MCAD wrote.

Kueue's reasons are coarse unless a feature gate is on, so most of this reads its messages.
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from dashboard.kinds import common
from dashboard.kinds.devices import GpuResources
from dashboard.kinds.summary import Condition
from dashboard.queues import amounts, sentences
from dashboard.queues.findings import WORD, Finding, Obstacle, read_findings
from dashboard.queues.pod_sets import PodSet
from dashboard.queues.refusals import from_findings
from dashboard.queues.sentences import STUCK, Code, Reason
from tenants.raw import Json


class Basis(StrEnum):
    """What a stored reason rests on, so that it can be weighed again. Empty if it is final."""

    FINAL = ""
    UNTRIED = "untried"
    FLAVORS = "flavors"  # Kueue's findings on quota and nodes
    RULE = "rule"  # any other refusal by Kueue's scheduler
    QUEUE = "queue"  # a missing or inactive queue


class Refusal(NamedTuple):
    reason: Reason
    basis: Basis = Basis.FINAL
    findings: Sequence[Finding] = ()


# Reasons of QuotaReserved=False with the gate UnadmittedWorkloadsObservability on.
PRECISE = {
    "WaitingForQuota": Refusal(sentences.BUSY, Basis.UNTRIED),
    "WaitingForPreemptedWorkloads": Refusal(sentences.MAKING_ROOM),
    "TopologyPlacementFailed": Refusal(sentences.NO_PLACEMENT, Basis.UNTRIED),
    "ExceedsMaxQuota": Refusal(sentences.TOO_LARGE, Basis.UNTRIED),
    "NoMatchingFlavor": Refusal(sentences.NO_FLAVOR, Basis.UNTRIED),
    "Misconfigured": Refusal(sentences.MISCONFIGURED, Basis.RULE),
    "Suspended": Refusal(sentences.STOPPED, Basis.QUEUE),
    "WaitingForPodsReady": Refusal(sentences.BEHIND_STARTING),
}
EVICTIONS = {
    "Preempted": sentences.PREEMPTED,
    "PodsReadyTimeout": sentences.NOT_READY,
    "AdmissionCheck": sentences.CHECK_FAILED,
    "ClusterQueueStopped": sentences.STOPPED,
    "LocalQueueStopped": sentences.STOPPED,
    "NodeFailures": sentences.NODE_FAILED,
}
DEACTIVATIONS = {
    "RequeuingLimitExceeded": "it was put back in the queue too many times",
    "MaximumExecutionTimeExceeded": "it ran for longer than its time limit",
    "AdmissionCheck": "an admission check rejected it",
}
FRAGMENTS = {
    "Pending the preemption of": sentences.MAKING_ROOM,
    "will fit after these preemptions": sentences.MAKING_ROOM,
    "doesn't match ClusterQueue selector": sentences.MISCONFIGURED.saying(
        "The ClusterQueue behind its queue does not accept jobs from this namespace."
    ),
    "resources validation failed": sentences.INVALID,
    "didn't satisfy LimitRange": sentences.INVALID,
    "failed admission checks": sentences.CHECK_FAILED,
    "Admission is gated by": sentences.CHECKING.saying(
        "Another controller holds back its admission."
    ),
    "to be in PodsReady condition": sentences.BEHIND_STARTING,
    "no longer fits after processing": sentences.BUSY,
    "overlapping preemption targets": sentences.BUSY,
}

QUEUE_TROUBLE = re.compile(
    rf"(?P<kind>Local|Cluster)Queue (?:(?P<name>{WORD})? )?"
    r"(?:doesn't exist|not found|is terminating or missing|is (?P<halt>stopped|inactive))"
)


def read_refusal(
    refusal: Condition | None,
    eviction: Condition | None,
    pod_sets: Sequence[PodSet],
    gpus: GpuResources,
) -> Refusal:
    now = _refused(refusal, pod_sets, gpus) if refusal else None
    before = EVICTIONS.get(eviction.reason) if eviction else None
    # A preempted job is always short of quota next. Any other obstacle is the bigger news.
    if before == sentences.PREEMPTED and not (now and now.reason.code in STUCK):
        return now._replace(reason=before) if now else Refusal(before)
    if now:
        return now
    if before:
        return Refusal(before, Basis.QUEUE if before == sentences.STOPPED else Basis.FINAL)
    if eviction and eviction.reason.startswith("Deactivated"):  # and since reactivated
        untried = not refusal or refusal.message == eviction.message
    else:
        untried = not eviction and (not refusal or refusal.reason == "PendingEvaluation")
    if untried:
        return Refusal(sentences.UNTRIED, Basis.UNTRIED)
    inadmissible = refusal and refusal.reason == "Inadmissible"
    return Refusal(sentences.MISCONFIGURED if inadmissible else sentences.UNRECOGNISED, Basis.RULE)


def reserved(checks: Sequence[Json], workers: Sequence[str]) -> Reason:
    """For a Workload that has quota. `workers` are the clusters that MultiKueue offers it to."""
    names = ", ".join(common.word(check, "name") for check in checks)
    if any(check.get("state") in ("Retry", "Rejected") for check in checks):
        return sentences.CHECK_FAILED.saying(f"An admission check did not pass: {names}.")
    if workers:
        return sentences.DISPATCHING.saying(
            f"It has quota here, and waits for a worker cluster to admit it: {', '.join(workers)}."
        )
    if names:
        return sentences.CHECKING.saying(f"It has quota, and waits for the check {names}.")
    return sentences.CHECKING


def lacking_pods(eviction: Condition | None, *, replaced: bool) -> Reason:
    """For a pod group that Kueue has taken out of line. `replaced` if it has a controller."""
    preempted = "It was preempted. " if eviction and eviction.reason == "Preempted" else ""
    message = preempted + sentences.PODS_GONE.message
    if replaced:
        code = Code.PREEMPTED if preempted else Code.UNKNOWN
        return Reason(
            code, message, "Its controller should make them. If it lasts, see its events."
        )
    return sentences.PODS_GONE.saying(message)


def deactivated(eviction: Condition | None) -> Reason:
    for ending, cause in DEACTIVATIONS.items():
        if eviction and eviction.reason.endswith(ending):
            return sentences.DEACTIVATED.saying(f"Kueue deactivated it because {cause}.")
    return sentences.DEACTIVATED


def mcad(reason: str, message: str) -> Reason:
    if reason in ("MinPodsNotRunning", "PodsFailedScheduling"):
        return sentences.NOT_READY._replace(code=Code.PREEMPTED)
    if reason.startswith("Preempt"):
        return sentences.PREEMPTED.saying("MCAD stopped it and put it back in the queue.")
    # MCAD does not tell a job that is too large from one that has to wait its turn.
    advice = "It starts once other jobs finish, unless it asks for more than there is in all."
    if "quota" in f"{reason} {message}".lower():
        return Reason(Code.WAITING_FOR_QUOTA, "MCAD finds too little free quota for it.", advice)
    if "Insufficient resources" in message or "enough resources" in message:
        return Reason(Code.WAITING_FOR_QUOTA, "MCAD finds too little free room for it.", advice)
    return sentences.UNRECOGNISED if message else sentences.UNTRIED


def queue_trouble(kind: str, name: str, state: str) -> Reason:
    """`kind` is Local or Cluster. `state` is empty for a queue that does not exist."""
    local = kind == "Local"
    queue = f"Its {'queue' if local else 'ClusterQueue'} {name}" if name else "Its queue"
    if state:
        return sentences.STOPPED.saying(f"{queue} is {state}.")
    missing = sentences.NO_QUEUE if local else sentences.MISCONFIGURED
    return missing if local and not name else missing.saying(f"{queue} does not exist.")


def _refused(refusal: Condition, pod_sets: Sequence[PodSet], gpus: GpuResources) -> Refusal | None:
    """The message has names and amounts, so the reason counts only if the message tells nothing."""
    message = refusal.message
    if trouble := QUEUE_TROUBLE.search(message):
        reason = queue_trouble(trouble["kind"], trouble["name"], trouble["halt"])
        return Refusal(reason, Basis.FINAL if reason == sentences.NO_QUEUE else Basis.QUEUE)
    for fragment, reason in FRAGMENTS.items():
        if fragment in message:
            return Refusal(reason, Basis.RULE if reason.code in STUCK else Basis.FINAL)
    findings = read_findings(message)
    if absent := [one.resource for one in findings if one.obstacle == Obstacle.NOT_OFFERED]:
        sentence = f"Its queue has no quota for {amounts.joined(dict.fromkeys(absent))}."
        return Refusal(sentences.NOT_OFFERED.saying(sentence), Basis.RULE)
    if findings:
        return Refusal(from_findings(findings, pod_sets, gpus), Basis.FLAVORS, findings)
    return PRECISE.get(refusal.reason)
