"""Why Volcano's scheduler holds a job back, from the job's PodGroup."""

from typing import Any

from dashboard.kinds import common
from dashboard.kinds.common import UNDATED
from dashboard.kinds.kind import kind_of
from dashboard.queues.sentences import Code, Reason
from tenants import raw
from tenants.raw import Json

NOT_ADMITTED = Reason(
    Code.UNKNOWN,
    "Volcano has not let it into its queue, so it has no pods yet.",
    "Its events say if the queue's quota is the cause.",
)
NO_QUOTA = Reason(
    Code.WAITING_FOR_QUOTA,
    "Volcano finds too little free quota for it.",
    "It starts once other jobs finish, unless it asks for more than its queue can give.",
)
NO_ROOM = Reason(
    Code.UNSCHEDULABLE,
    "Volcano finds no room for all the pods that must start together.",
    "Waiting helps if other jobs hold the nodes that it needs. Asking for less may be quicker.",
)


def read_pod_group(obj: Json) -> dict[str, Any] | None:
    """None unless it is a job's. It keeps no time, which the scheduler rewrites in each round."""
    if not (owner := next(filter(kind_of, common.owner_references(obj)), None)):
        return None
    status = raw.mapping(obj, "status")
    conditions = common.Conditions(common.read_conditions(status))
    refusal, placed = conditions.get("Unschedulable"), conditions.get("Scheduled")
    # Both stay True, so the newer decides.
    if refusal and placed and (placed.changed or UNDATED) > (refusal.changed or UNDATED):
        refusal = None
    return {
        "owner_uid": common.word(owner, "uid"),
        "phase": common.word(status, "phase") or "Pending",
        "refusal": (refusal.message or refusal.reason) if refusal else "",
    }


def reason_for(phase: str, refusal: str) -> Reason | None:
    if "quota" in refusal.lower():
        return NO_QUOTA
    if phase == "Pending":
        return NOT_ADMITTED
    return NO_ROOM if refusal and phase in ("Inqueue", "Unknown") else None
