"""Why jobs wait: the join of jobs to the Workloads that the viewer may read."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from dashboard.jobs.kinds.summary import State
from dashboard.jobs.models import Job
from dashboard.queues import reasons
from dashboard.queues.models import Workload
from dashboard.queues.sources import WORKLOADS
from dashboard.queues.workloads import Stage
from tenants.kube.resources import Right
from tenants.viewer import Viewer

RESOURCES = [WORKLOADS]
# Kueue can also hold a job that names no queue, or one that its own controller has not seen.
MAY_WAIT = (State.QUEUED, State.PAUSED, State.UNKNOWN)
# Workflows and notebooks are queued pod by pod, so no Workload is theirs.
QUEUED_WHOLE = ("appwrapper", "pytorchjob", "rayjob", "raycluster")


@dataclass(frozen=True)
class Waiting:
    """Without a `code` there is no reason to give, and `message` says why not."""

    code: str
    message: str
    advice: str = ""
    original: str = ""
    since: datetime | None = None
    workload: Workload | None = None
    outdated: bool = False  # Porthole is behind on Workloads

    @classmethod
    def of(cls, workload: Workload, *, outdated: bool = False) -> "Waiting":
        said = (workload.code, workload.message, workload.advice, workload.original)
        return cls(*said, workload.since, workload, outdated)

    @property
    def label(self) -> str:
        return reasons.LABELS.get(self.code, "")

    @property
    def stuck(self) -> bool:
        return self.code in reasons.STUCK


def for_job(viewer: Viewer, job: Job) -> Waiting | None:
    return for_jobs(viewer, [job]).get(job.uid)


def for_jobs(viewer: Viewer, jobs: Iterable[Job]) -> dict[str, Waiting]:
    """By job UID, for those of a page of jobs that have something to tell. At most one query."""
    held = [job for job in jobs if job.state in MAY_WAIT and not job.deleted]
    found = {job.uid: _from_mcad(job) for job in held if job.waiting_reason}
    held = [job for job in held if job.uid not in found]
    if not (held and viewer.installed(WORKLOADS.key)):
        return found
    rows = Workload.objects.visible_to(viewer).filter(owner_uid__in=[job.uid for job in held])
    # Anyone can write any UID into a Workload, so it counts only in the job's own namespace.
    newest = {
        (row.namespace_uid, row.owner_uid): row
        for row in sorted(rows, key=lambda row: (row.stage != Stage.FINISHED, row.created))
    }
    outdated = not viewer.freshness(RESOURCES).current
    for job in held:
        workload = newest.get((job.namespace_uid, job.uid))
        if workload and workload.code:
            found[job.uid] = Waiting.of(workload, outdated=outdated)
        elif not workload and _should_have_workload(job):
            found[job.uid] = _without_workload(viewer, job)
    return found


def _from_mcad(job: Job) -> Waiting:
    code, message, advice = reasons.mcad(job.waiting_reason, job.waiting_message)
    # The start of a later wait is not kept.
    since = None if job.started else job.created
    return Waiting(code.value, message, advice, job.waiting_message, since)


def _should_have_workload(job: Job) -> bool:
    queued = job.state == State.QUEUED and job.kind in QUEUED_WHOLE and not job.owner_uid
    return queued and bool(job.queue or job.phase == "Suspended")


def _without_workload(viewer: Viewer, job: Job) -> Waiting:
    if not viewer.scope(WORKLOADS).lists(job.namespace_uid):
        right = Right("list", WORKLOADS)
        return Waiting(
            "", f"To see why it waits, you need the right to {right} in {job.namespace}."
        )
    if not viewer.freshness(RESOURCES).current:
        return Waiting("", "Porthole is behind on Workloads, so it cannot say why this waits.")
    if not job.queue:
        message = "It is suspended and names no queue."
        return Waiting("", message, "Set its label kueue.x-k8s.io/queue-name to have it queued.")
    advice = "That takes seconds. If it lasts, ask an admin whether Kueue manages this kind of job."
    return Waiting("", "Kueue has made no Workload for it yet.", advice)
