"""Each trouble in Porthole's own words, which name no pod or node."""

from typing import NamedTuple

from django.utils import timezone

from dashboard.jobs.models import Job
from dashboard.kinds.summary import Trouble
from dashboard.ui import formats

UNUSED = (Trouble.IDLE, Trouble.NO_ACTIVITY)
_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"))


class Wording(NamedTuple):
    label: str
    message: str
    advice: str


WORDINGS = {
    Trouble.UNSCHEDULABLE.value: Wording(
        "No node",
        "A pod has found no node with room for it.",
        "It starts when a node has room. Check that a node of that size and type exists.",
    ),
    Trouble.IMAGE_PULL.value: Wording(
        "Image pull",
        "A pod cannot pull its image.",
        "Check the image's name and tag, and the pull secret if the registry is private.",
    ),
    Trouble.CONFIG_ERROR.value: Wording(
        "Config error",
        "A container cannot be created.",
        "A Secret or ConfigMap that it uses may be missing.",
    ),
    Trouble.CRASH_LOOP.value: Wording(
        "Crash loop",
        "A container keeps crashing.",
        "Its pod holds its resources between restarts.",
    ),
    Trouble.WAITING_FOR_LOCK.value: Wording(
        "Waiting for a lock",
        "It is waiting for a semaphore or mutex.",
        "It goes on when another workflow releases the lock.",
    ),
    Trouble.NOT_RESUMED.value: Wording(
        "Not resumed",
        "It may start, but its controller has not resumed it.",
        "Ask an admin whether the controller for this kind of job is running.",
    ),
    Trouble.STILL_HOLDING.value: Wording(
        "Holds GPUs",
        "It has ended, but its pods still hold {gpus}.",
        "Delete the job, or the cluster that it left, to free them.",
    ),
    Trouble.NODE_LOST.value: Wording(
        "Node lost",
        "A pod's node has stopped answering.",
        "That pod is not charged meanwhile, but its peers are. Unless your job carries on without "
        "it, submit it again from its last checkpoint.",
    ),
    Trouble.NOT_STOPPING.value: Wording(
        "Not stopping",
        "A pod was told to stop, and is still there after its grace period.",
        "Deleting it again will not help. Ask an admin about its node, volumes and finalizers.",
    ),
    Trouble.NOT_STARTING.value: Wording(
        "Not starting",
        "A pod has had a node for over 15 minutes, and none of its containers runs.",
        "Its events tell why: often a volume that does not mount, or a very large image.",
    ),
    Trouble.WORK_ENDED.value: Wording(
        "Work ended",
        "A pod's work has ended, and only a sidecar keeps it alive.",
        "Delete the job to free what it holds. Next time, make the sidecar an init container with "
        "restartPolicy: Always, or turn its injection off.",
    ),
    Trouble.PODS_REFUSED.value: Wording(
        "Pods refused",
        "The namespace's ResourceQuota has no room for its pods.",
        "Ask for less, end other jobs in the namespace, or ask an admin to raise the quota.",
    ),
    Trouble.IDLE.value: Wording(
        "Idle",
        "It has been {idle}, and holds {gpus}.",
        "Stop it if it is no longer needed, so that others can use what it holds.",
    ),
    Trouble.NO_ACTIVITY.value: Wording(
        "No Jupyter activity",
        "It has had {idle}, and holds {gpus}.",
        "Unless a script is at work in the background, stop it, so that others can use its GPUs.",
    ),
}


def trouble_message(job: Job) -> str:
    if not job.trouble:
        return ""
    gpus = f"{formats.number(job.gpus_held)} GPU{'' if job.gpus_held == 1 else 's'}"
    idle = idle_for(job) if job.trouble in UNUSED else ""
    return WORDINGS[job.trouble].message.format(gpus=gpus, idle=idle)


def trouble_advice(job: Job) -> str:
    """A job that is gone, or going, cannot be deleted."""
    if job.trouble == Trouble.STILL_HOLDING and (job.deleted or job.state != job.last_state):
        return "The job was deleted without them. Delete the pods, or the cluster that it left."
    return WORDINGS[job.trouble].advice


def idle_message(job: Job) -> str:
    """A sentence on the job's idle GPUs, unless its trouble already tells of them."""
    if not job.idle_gpus or job.trouble in (*UNUSED, Trouble.STILL_HOLDING):
        return ""
    which = "Its GPU" if job.idle_gpus == 1 else "Its GPUs"
    if job.idle_gpus != job.gpus_held:
        which = f"{formats.number(job.idle_gpus)} of its {formats.number(job.gpus_held)} GPUs"
    return f"{which} {'has' if job.idle_gpus == 1 else 'have'} been {idle_for(job)}."


def idle_for(job: Job) -> str:
    """Such as "idle for 7 days", rounded down."""
    what, since = "idle", job.idle_since
    if job.trouble == Trouble.NO_ACTIVITY:
        what, since = "no Jupyter activity", job.last_activity
    if not since:
        return what
    seconds = max(60, (timezone.now() - since).total_seconds())
    count, unit = next((int(seconds // size), unit) for size, unit in _UNITS if seconds >= size)
    return f"{what} for {count} {unit}{'' if count == 1 else 's'}"
