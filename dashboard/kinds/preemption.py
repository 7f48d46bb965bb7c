"""What Kueue and the scheduler say when they take a job's place away."""

import re

from dashboard.kinds.endings import EndedBy, Ending

# Keyed by how an eviction's reason ends. Kueue gives it to a Workload, and to plain pods.
KUEUE_EVICTIONS = {
    "Preempted": EndedBy.PREEMPTION,
    "NodeFailures": EndedBy.NODE_FAILURE,
    "MaximumExecutionTimeExceeded": EndedBy.DEADLINE,
}
PREEMPTOR = re.compile(r"JobUID: ([0-9a-f-]{36})")
# How Kueue names a preemptor, and how the scheduler's event does.
PREEMPTOR_NAMED = re.compile(r" \(UID: [^()]*\)|(?<=^Preempted) by (pod )?[^ ]+(?= on node)")


def kueue_eviction(reason: str, message: str, at: float) -> Ending:
    by = next((by for end, by in KUEUE_EVICTIONS.items() if reason.endswith(end)), EndedBy.DELETION)
    preemptor = PREEMPTOR.search(message)
    return Ending(by, at, reason, preemptor=preemptor[1] if preemptor else "")


def without_preemptor(message: str) -> str:
    """A preemptor is often another tenant's job."""
    return PREEMPTOR_NAMED.sub("", message)
