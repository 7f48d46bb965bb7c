"""MultiKueue's marks. A job is submitted to a manager cluster, and a copy runs in a worker."""

from enum import StrEnum

from dashboard.kinds import common
from tenants import raw
from tenants.raw import Json

CONTROLLER = "kueue.x-k8s.io/multikueue"
ORIGIN = "kueue.x-k8s.io/multikueue-origin"
PREBUILT_WORKLOAD = "kueue.x-k8s.io/prebuilt-workload-name"  # a label before Kueue 0.18


class Role(StrEnum):
    NONE = ""
    ORIGINAL = "original"  # in the manager. No copy is known, so its hours are estimated
    COPIED = "copied"  # the same, with a copy in a cluster of this install, which has the hours
    COPY = "copy"


ORIGINALS = (Role.ORIGINAL, Role.COPIED)  # an original has no pods


def read_marks(job: Json) -> tuple[Role, str]:
    """The job's role and, for a copy, the name that its Workload has in both clusters."""
    spec, metadata = raw.mapping(job, "spec"), raw.mapping(job, "metadata")
    if CONTROLLER in (spec.get("managedBy"), raw.dig(spec, "runPolicy", "managedBy")):
        return Role.ORIGINAL, ""
    names = (common.name(metadata, part, PREBUILT_WORKLOAD) for part in ("annotations", "labels"))
    if raw.text(metadata, "labels", ORIGIN) and (name := next(filter(None, names), "")):
        return Role.COPY, name
    return Role.NONE, ""
