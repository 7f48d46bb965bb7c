"""What pages say of a MultiKueue job."""

from django.db.models import Exists, OuterRef, Q

from dashboard.jobs.models import Job, JobQuerySet
from dashboard.kinds.multikueue import ORIGINALS, Role
from dashboard.kinds.summary import State
from dashboard.ui.caveats import Caveat, Code
from tenants.access.viewer import Viewer
from tenants.clusters import clusters

MOST_SHOWN = 10


def where_it_runs(job: Job) -> str:
    """A sentence on an original that a worker has admitted. Empty for any other job."""
    if job.multikueue not in ORIGINALS:
        return ""
    if not (job.worker or (job.started and job.state not in (State.QUEUED, State.PAUSED))):
        return ""
    verb = {State.RUNNING.value: "Runs on", State.QUEUED.value: "Admitted by"}.get(job.state)
    verb = verb or ("Ran on" if job.started else "Was sent to")
    return f"{verb} {f'cluster {job.worker}' if job.worker else 'another cluster'}."


def counterparts(viewer: Viewer, job: Job) -> list[Job]:
    """An original's copies, newest first, or a copy's original: those that the viewer may see."""
    if not (job.original_uid or job.multikueue == Role.COPIED):
        return []
    visible = Job.visible_to(viewer, history=True, owned=True)
    joined = Q(uid=job.original_uid) if job.original_uid else Q(original_uid=job.uid)
    return list(visible.filter(joined).order_by("-created")[:MOST_SHOWN])


def of_hours_elsewhere(viewer: Viewer, chosen: JobQuerySet) -> list[Caveat]:
    """A caveat for sums, if some `chosen` job's hours are in a copy that the viewer may not see."""
    # A cluster that the request left out, or that is down, is missed for another reason.
    left_out = {one.id for one in clusters() if viewer.chosen and one not in viewer.chosen}
    left_out |= {one.id for one in viewer.unreachable}
    copies = Job.unscoped.filter(original_uid__isnull=False).exclude(cluster_id__in=left_out)
    seen = Job.visible_to(viewer, history=True, owned=True).filter(uid=OuterRef("uid"))
    hidden = copies.filter(~Exists(seen)).values("original_uid")
    if not chosen.filter(uid__in=hidden).exists():
        return []
    lead = "Some of these jobs ran in a cluster where you may not list them."
    return [Caveat(Code.PARTIAL, lead, "They count there. The Jobs list has each one's hours.")]
