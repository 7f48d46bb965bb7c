"""Moves what rows of kind `pod` recorded to their job, once Porthole reads that job's kind.

Deleted pods are never read again, so only their row tells whose they were.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from datetime import datetime

from dashboard.accounting import pod_rows
from dashboard.accounting.matching import CLOCK_SKEW, WAIT_FOR_JOB
from dashboard.accounting.record import Record
from dashboard.accounting.trees import had_long_ended
from dashboard.jobs.failures.models import FailedPod
from dashboard.jobs.ledger.models import USED
from dashboard.jobs.models import Job, Use
from dashboard.jobs.pods import Pod
from dashboard.kinds import KINDS
from dashboard.kinds.pod import KIND as POD_KIND
from dashboard.notifications.models import Watch
from tenants.clusters import Cluster
from tenants.sync.bulk import upsert
from tenants.sync.registry import Change


def hand_over(cluster: Cluster, new: Sequence[Job], now: datetime) -> tuple[set[str], list[Change]]:
    """`new` are jobs seen for the first time. Returns the rows and pods that need settling."""
    # A younger job's pods are still waiting for it, and have no row.
    jobs = [job for job in new if job.created < now - WAIT_FOR_JOB]
    pairs, moved = list(_stand_ins(cluster, jobs)) if jobs else [], []
    for row, job in pairs:
        since = job.created - CLOCK_SKEW
        pods = Pod.in_cluster(cluster).filter(job_uid=row.uid, created__gte=since)
        for pod in pods:
            moved.append(Change(copy(pod), pod))
            pod.job_uid = job.uid
        pods.update(job_uid=job.uid)
        FailedPod.in_cluster(cluster).filter(job_uid=row.uid, created__gte=since).update(
            job_uid=job.uid
        )
        if row.created >= since:  # else its sums include an earlier job of that name
            _move_sums(row, job)
    return {row.uid for row, _ in pairs}, moved


def _stand_ins(cluster: Cluster, jobs: Sequence[Job]) -> Iterator[tuple[Job, Job]]:
    by_uid = {
        pod_rows.controller_row_uid(job.namespace_uid, resource.kind, job.name, job.uid): job
        for job in jobs
        for resource in KINDS[job.kind].resources
    }
    by_label = {(job.namespace_uid, job.pod_selector): job for job in jobs if job.pod_selector}
    rows = Job.in_cluster(cluster).filter(
        kind=POD_KIND.key, namespace_uid__in={job.namespace_uid for job in jobs}
    )
    rows = rows.exclude(deleted__lt=min(job.created for job in jobs) - CLOCK_SKEW)
    for uid, namespace_uid, title, labels in list(
        rows.values_list("uid", "namespace_uid", "title", "labels")
    ):
        selectors = ((namespace_uid, f"{key}={value}") for key, value in (labels or {}).items())
        labelled = next(filter(None, map(by_label.get, selectors)), None)
        if job := by_uid.get(uid):
            yield rows.get(uid=uid), job
        elif labelled and not _is_of_another_job(title, labelled):
            row = rows.get(uid=uid)
            if not had_long_ended(labelled, row.created):
                yield row, labelled


def _is_of_another_job(controller_kind: str, job: Job) -> bool:
    """Whether a row's controller is another job, of a kind with the same pod label."""
    own = KINDS[job.kind]
    alike = (kind for kind in KINDS.values() if kind is own or kind.shares_label_with(own))
    return any(one.kind == controller_kind for kind in alike for one in kind.resources)


def _move_sums(row: Job, job: Job) -> None:
    """Leaves the row empty, so that settling deletes it."""
    if row.held:
        held = Record.from_json(job.held)
        held.add(Record.from_json(row.held))
        job.held, row.held = held.to_json(), None
    for field in USED:
        setattr(job, field, getattr(job, field) + getattr(row, field))
    upsert(Job, [job, row])
    Use.objects.filter(job=row).update(job=job)
    watching = Watch.objects.filter(job=job).values("recipient")
    Watch.objects.filter(job=row).exclude(recipient__in=watching).update(job=job)
