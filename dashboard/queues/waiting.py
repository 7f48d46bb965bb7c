"""Why jobs wait: the join of jobs to the Workloads that the viewer may read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from dashboard.jobs.models import Job, JobAncestor
from dashboard.jobs.sql import Listed
from dashboard.jobs.troubles import WORDINGS
from dashboard.kinds import KINDS
from dashboard.kinds.labels import names_kueue_queue
from dashboard.kinds.summary import ENDED, State, Trouble
from dashboard.queues import reasons, sentences, surroundings, volcano
from dashboard.queues.incomplete_groups import incomplete_groups
from dashboard.queues.models import PodGroup, Workload
from dashboard.queues.outlook import Outlook, outlook_for
from dashboard.queues.owners import LINKED, POD_OWNERS, jobs_of
from dashboard.queues.resources import POD_GROUPS, WORKLOADS
from dashboard.queues.sentences import STUCK, Code, Reason
from dashboard.queues.verdicts import is_overdue, reasons_for, stuck_among
from dashboard.queues.workloads import WAITING, Stage
from tenants.access.cluster_viewer import ClusterViewer, once_for_a_viewer
from tenants.access.prepared import prepared
from tenants.access.viewer import Viewer
from tenants.compiled import Given
from tenants.kube.resources import Right

RESOURCES = [WORKLOADS, POD_GROUPS, *surroundings.RESOURCES]
# Kueue can also hold a job that names no queue, or one that its own controller has not seen.
MAY_WAIT = (State.QUEUED, State.PAUSED, State.UNKNOWN)
OUTSIDE_KUEUE = {
    Trouble.UNSCHEDULABLE.value: sentences.UNSCHEDULABLE,
    Trouble.WAITING_FOR_LOCK.value: sentences.LOCKED,
}
_REFUSED = WORDINGS[Trouble.PODS_REFUSED]
PODS_REFUSED = Reason(
    Code.PODS_REFUSED, _REFUSED.message, f"Waiting for Kueue will not help. {_REFUSED.advice}"
)


@dataclass(frozen=True)
class Waiting:
    """Without a `code` there is no reason to give, and `message` says why not."""

    code: str
    message: str
    advice: str = ""
    quoted_since: datetime | None = None  # see Reason
    original: str = ""
    since: datetime | None = None
    workload: Workload | None = None
    part: str = ""  # the pod or child that waits, if it is not the whole job
    scheduler: str = ""  # whose words `original` has, if not Kueue's
    outlook: Outlook | None = None  # only from `for_job`

    @classmethod
    def of(cls, workload: Workload, reason: Reason, part: str = "") -> "Waiting":
        return cls(*reason, workload.original, workload.since, workload, part)

    @property
    def label(self) -> str:
        return sentences.label(self.code, self.quoted_since)

    @property
    def stuck(self) -> bool:
        return self.code in STUCK

    @property
    def cannot_start(self) -> bool:
        return self.stuck and not self.quoted_since

    @property
    def in_line(self) -> bool:
        out = self.cannot_start and self.code == Code.QUEUE_PROBLEM
        return bool(self.workload and self.workload.in_line and self.workload.queue) and not out


def for_job(viewer: ClusterViewer, job: Job) -> Waiting | None:
    wait = for_jobs(viewer, [job]).get(job.uid)
    if wait and wait.workload and wait.in_line and not wait.cannot_start:
        return replace(wait, outlook=outlook_for(viewer, job, wait.workload))
    return wait


def stamp(job: Job) -> object:
    """For the `live_page` of one job: what changes its reason though none of RESOURCES has."""
    return job.state not in ENDED and is_overdue(job.created)


def for_workloads(
    viewer: ClusterViewer, workloads: Iterable[Workload], jobs: Mapping[str, Job]
) -> dict[str, Waiting]:
    """By Workload UID, for those that wait. `jobs` is from `outermost_jobs`."""
    rows = {workload.uid: workload for workload in workloads}
    weighed = reasons_for(viewer, rows.values())
    found = {uid: _reason(jobs.get(uid), row, weighed.get(uid)) for uid, row in rows.items()}
    return {uid: Waiting.of(rows[uid], reason) for uid, reason in found.items() if reason}


def for_jobs(viewer: Viewer, jobs: Iterable[Job]) -> dict[str, Waiting]:
    """By job UID, for those of a page of jobs that have something to tell.

    The number of queries does not grow with the number of jobs.
    """
    live = [job for job in jobs if job.state not in ENDED and not job.deleted]
    return viewer.by_cluster(live, _for_jobs)


def _for_jobs(viewer: ClusterViewer, live: list[Job]) -> dict[str, Waiting]:
    found = {job.uid: _from_mcad(job) for job in live if job.waiting_reason and _may_wait(job)}
    live = [job for job in live if job.uid not in found]
    if live and viewer.installed(WORKLOADS.key):
        found |= _from_kueue(viewer, live)
    unexplained = [job for job in live if job.state == State.QUEUED and job.uid not in found]
    if unexplained and viewer.installed(POD_GROUPS.key):
        found |= _from_volcano(viewer, unexplained)
    for job in live:
        known = job.uid in found and found[job.uid].code
        if not known and (reason := OUTSIDE_KUEUE.get(job.trouble)):
            found[job.uid] = _without_kueue(job, reason)
    return found


def _may_wait(job: Job) -> bool:
    return job.state in MAY_WAIT


def _from_kueue(viewer: ClusterViewer, jobs: Sequence[Job]) -> dict[str, Waiting]:
    waiting_in = namespaces_with_waiting(viewer)
    own = _own_workloads(viewer, [j for j in jobs if _may_wait(j) or j.namespace_uid in waiting_in])
    waiting = {uid: workload for uid, workload in own.items() if workload.code}
    others = (job for job in jobs if job.uid not in waiting)
    parts = _waiting_parts(viewer, [job for job in others if job.namespace_uid in waiting_in])
    weighed = reasons_for(viewer, [*waiting.values(), *parts.values()])
    found, without = {}, []
    for job in jobs:
        if workload := waiting.get(job.uid) or parts.get(job.uid) or own.get(job.uid):
            if reason := _reason(job, workload, weighed.get(workload.uid)):
                found[job.uid] = Waiting.of(workload, reason, _part(job, workload))
        elif _should_have_workload(job) and job.trouble not in OUTSIDE_KUEUE:
            found[job.uid] = _without_workload(viewer, job)
        elif job.kind == "pod" and job.queue and _may_wait(job) and is_overdue(job.created):
            without.append(job)
    lacking = incomplete_groups(viewer, without) if without else {}
    return found | {j.uid: _without_kueue(j, lacking[j.uid]) for j in without if j.uid in lacking}


def _reason(job: Job | None, workload: Workload, weighed: Reason | None) -> Reason | None:
    """The Workload's reason, unless its own job shows that quota is not the obstacle."""
    if not job or job.uid != workload.owner_uid or (weighed and weighed.code in STUCK):
        return weighed
    if job.trouble == Trouble.PODS_REFUSED:
        return PODS_REFUSED
    # An evicted job is suspended too, and keeps its quota until its pods are gone.
    suspended = job.trouble == Trouble.NOT_RESUMED or (job.phase == "Suspended" and not weighed)
    if workload.stage != Stage.ADMITTED or not suspended:
        return weighed
    reason = sentences.NOT_RESUMED
    if job.priority and workload.priority_class not in ("", job.priority):
        advice = f"{sentences.CHECK_PRIORITY.format(job.priority)} {reason.advice}"
        reason = reason._replace(advice=advice)
    return reason if is_overdue(workload.since) else weighed


def _part(job: Job, workload: Workload) -> str:
    if workload.grows:
        return "Its next size"
    whole = (workload.owner_kind, workload.title) == (job.title, job.name)  # as a StatefulSet
    own = workload.owner_uid == job.uid and not workload.members
    return "" if whole or own else f"{workload.made_for} {workload.title}"


@once_for_a_viewer
def namespaces_with_waiting(viewer: ClusterViewer) -> set[str]:
    """The UIDs of the namespaces in which the viewer sees a Workload wait."""

    def build() -> QuerySet[Any]:
        waiting = Workload.visible_to(viewer).filter(stage__in=WAITING)
        return waiting.values_list("namespace_uid").distinct()

    return {uid for (uid,) in prepared(viewer, namespaces_with_waiting, build).plain()}


def _own_workloads(viewer: ClusterViewer, jobs: Sequence[Job]) -> dict[str, Workload]:
    """By job UID. An unfinished Workload goes before a finished one, then the newest."""

    def build() -> QuerySet[Any]:
        own = Q(owner_uid__in=Listed(Given("may_wait")))
        growing = Q(owner_uid__in=Listed(Given("jobs")), grows=True, stage__in=WAITING)
        return Workload.visible_to(viewer).filter(own | growing).values_list()

    may_wait = [job.uid for job in jobs if _may_wait(job)]
    query = prepared(viewer, _own_workloads, build)
    rows = [Workload(*row) for row in query.rows(may_wait=may_wait, jobs=[j.uid for j in jobs])]
    # Anyone can write any UID into a Workload, so it counts only in the job's own namespace.
    namespace_uids = {job.uid: job.namespace_uid for job in jobs}
    return {
        row.owner_uid: row
        for row in sorted(rows, key=lambda row: (row.stage != Stage.FINISHED, row.created))
        if row.namespace_uid == namespace_uids[row.owner_uid]
    }


def _waiting_parts(viewer: ClusterViewer, jobs: Sequence[Job]) -> dict[str, Workload]:
    """By job UID, a waiting Workload of one of its pods or children: a stuck one, or the oldest."""
    if not jobs:
        return {}
    uids, visible = {job.uid for job in jobs}, Workload.visible_to(viewer)
    children = JobAncestor.objects.filter(owner__in=uids).values("job")
    parts = visible.filter(
        Q(owner_kind__in=POD_OWNERS) | Q(owner_uid__in=children) | ~Q(members=""),
        namespace_uid__in={job.namespace_uid for job in jobs},
        stage__in=WAITING,
    )
    if not (rows := parts.values_list(*LINKED, named=True)):
        return {}
    families, stuck, chosen = jobs_of(viewer, rows), stuck_among(viewer, parts), dict[str, str]()
    for row in sorted(rows, key=lambda row: (-stuck.get(row.uid, -1), row.created, row.uid)):
        for job in families.get(row.uid, ()):
            if job.uid in uids:
                chosen.setdefault(job.uid, row.uid)
    whole = visible.exclude(code="").in_bulk(chosen.values())
    return {job: whole[uid] for job, uid in chosen.items() if uid in whole}


def _from_volcano(viewer: ClusterViewer, jobs: Sequence[Job]) -> dict[str, Waiting]:
    def build() -> QuerySet[Any]:
        own = PodGroup.visible_to(viewer).filter(owner_uid__in=Listed(Given("jobs")))
        return own.values_list("namespace_uid", "owner_uid", "phase", "refusal")

    rows = prepared(viewer, _from_volcano, build).rows(jobs=[job.uid for job in jobs])
    groups = {(row.namespace_uid, row.owner_uid): row for row in rows}
    found = {}
    for job in jobs:
        group = groups.get((job.namespace_uid, job.uid))
        if group and (reason := volcano.reason_for(group.phase, group.refusal)):
            wait = _without_kueue(job, reason)
            found[job.uid] = replace(wait, original=group.refusal, scheduler="Volcano")
        elif job.kind == "volcano" and not viewer.scope(POD_GROUPS).lists(job.namespace_uid):
            found[job.uid] = _lacking(Right("list", POD_GROUPS), job)
    return found


def _lacking(right: Right, job: Job) -> Waiting:
    return Waiting("", f"To see why it waits, you need the right to {right} in {job.namespace}.")


def _from_mcad(job: Job) -> Waiting:
    wait = _without_kueue(job, reasons.mcad(job.waiting_reason, job.waiting_message))
    return replace(wait, original=job.waiting_message, scheduler="MCAD")


def _without_kueue(job: Job, reason: Reason) -> Waiting:
    # The start of a later wait is not kept.
    since = None if job.started else job.created
    return Waiting(reason.code.value, reason.message, reason.advice, since=since)


def _should_have_workload(job: Job) -> bool:
    queued = job.state == State.QUEUED and KINDS[job.kind].queued_whole and not job.owner_uid
    return queued and (names_kueue_queue(job.labels) or job.phase == "Suspended")


def _without_workload(viewer: ClusterViewer, job: Job) -> Waiting:
    if not viewer.scope(WORKLOADS).lists(job.namespace_uid):
        return _lacking(Right("list", WORKLOADS), job)
    if not viewer.freshness([WORKLOADS]).current:
        return Waiting(
            "", "Porthole's copy of Workloads is not current, so it cannot say why this waits."
        )
    if not names_kueue_queue(job.labels):
        message = "It is suspended and names no queue."
        return Waiting("", message, "Set its label kueue.x-k8s.io/queue-name to have it queued.")
    if not is_overdue(job.created):
        return Waiting("", "Kueue has made no Workload for it yet.", sentences.NO_WORKLOAD.advice)
    if not job.priority:
        return _without_kueue(job, sentences.NO_WORKLOAD)
    advice = sentences.CHECK_PRIORITY.format(job.priority)
    advice += " Otherwise ask an admin whether Kueue is running."
    return _without_kueue(job, Reason(Code.QUEUE_PROBLEM, sentences.NO_WORKLOAD.message, advice))
