"""Which job each pod belongs to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings

from dashboard.accounting import pod_rows
from dashboard.accounting.models import Recheck
from dashboard.accounting.trees import had_long_ended
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.kinds import KINDS
from dashboard.kinds.pod import KIND as POD_KIND
from tenants.clusters import Cluster
from tenants.sync.bulk import upsert
from tenants.sync.state import Status, SyncState

# Watches are not ordered, so a pod waits this long for the job that it names.
WAIT_FOR_JOB = timedelta(seconds=10)
# A label holds only a name, which an earlier job may have had. API servers' clocks differ a little.
CLOCK_SKEW = timedelta(seconds=10)


def find_jobs(cluster: Cluster, pods: Sequence[Pod], now: datetime) -> None:
    """Set each pod's `job_uid`. A pod keeps its job unless a closer one turns up."""
    pods = [pod for pod in pods if pod.name and pod.namespace_uid]
    candidates = _Candidates(cluster, pods)
    jobless = []
    for pod in pods:
        if uid := candidates.job_of(pod):
            pod.job_uid = uid
        elif _holds_or_wants_gpus(pod) and POD_KIND.key in settings.JOBS.kinds:
            jobless.append(pod)
        else:
            pod.job_uid = ""
    if jobless:
        _list_as_pods(cluster, jobless, now)


class _Candidates:
    def __init__(self, cluster: Cluster, pods: Sequence[Pod]) -> None:
        kinds = [key for key in settings.JOBS.kinds if key != POD_KIND.key]
        columns = ("uid", "kind", "namespace_uid", "pod_selector", "created", "finished", "deleted")
        jobs = Job.in_cluster(cluster).values_list(*columns, named=True)
        uids = {uid for pod in pods for uid in (pod.owner_uid, pod.job_uid) if uid}
        # The kind is checked here, so that the database picks the narrow index.
        self.by_uid = {job.uid: job for job in jobs.filter(uid__in=uids) if job.kind in kinds}
        unowned = [pod for pod in pods if pod.owner_uid not in self.by_uid]
        selectors = {selector for pod in unowned for selector in pod.selectors.split()}
        self.by_selector = defaultdict(list)
        for job in jobs.filter(pod_selector__in=selectors):
            if job.kind in kinds:
                self.by_selector[job.namespace_uid, job.pod_selector].append(job)

    def job_of(self, pod: Pod) -> str:
        # ownerReferences can be forged: match UID, kind and namespace.
        owner = self.by_uid.get(pod.owner_uid)
        if (
            owner
            and (owner.kind, owner.namespace_uid) == (pod.owner_kind, pod.namespace_uid)
            and _may_own(owner, pod)
        ):
            return owner.uid
        if labelled := min(self._labelled(pod), default=None):
            return labelled[-1]
        known = self.by_uid.get(pod.job_uid)
        return known.uid if known and known.namespace_uid == pod.namespace_uid else ""

    def _labelled(self, pod: Pod) -> Iterator[tuple[int, bool, float, str]]:
        """Sort keys: the innermost job first, then of same-named jobs the one of the pod's time."""
        owner = KINDS[pod.owner_kind]
        for selector in pod.selectors.split():
            for job in self.by_selector[pod.namespace_uid, selector]:
                in_time = job.created - CLOCK_SKEW <= pod.created <= (job.deleted or pod.created)
                other = job.kind == pod.owner_kind or owner.shares_label_with(KINDS[job.kind])
                if in_time and not other and _may_own(job, pod):
                    later = job.created > pod.created
                    yield KINDS[job.kind].rank, later, -job.created.timestamp(), job.uid


def _may_own(job: Any, pod: Pod) -> bool:
    return pod.job_uid == job.uid or not had_long_ended(job, pod.created)


def _holds_or_wants_gpus(pod: Pod) -> bool:
    # A claim need not be for a GPU, and shows what it is for only once it is allocated.
    return bool(pod.devices or pod.gpus or (pod.gpus is None and (pod.node or pod.shares)))


def _list_as_pods(cluster: Cluster, pods: Sequence[Pod], now: datetime) -> None:
    states = dict(SyncState.in_cluster(cluster).values_list("source", "status"))
    rows: dict[str, Job] = {}
    waiting = []
    for pod in pods:
        if not pod.job_uid and _job_may_come(pod, states, now):
            waiting.append(pod.uid)
        else:
            row = pod_rows.new_row(pod)
            pod.job_uid = rows.setdefault(row.uid, row).uid
            rows[row.uid].created = min(rows[row.uid].created, pod.created)
    Recheck.in_cluster(cluster).filter(what=Recheck.What.POD, key__in=waiting, at__gt=now).delete()
    Recheck.add(cluster, Recheck.What.POD, waiting, now + WAIT_FOR_JOB)
    known = set(Job.unscoped.filter(uid__in=rows).values_list("uid", flat=True))
    upsert(Job, [row for uid, row in rows.items() if uid not in known])


def _job_may_come(pod: Pod, states: dict[str, str], now: datetime) -> bool:
    labels = {selector.partition("=")[0] for selector in pod.selectors.split()}
    statuses = {
        states.get(resource.key, Status.FOLLOWING)
        for kind in settings.JOBS.kinds.values()
        if kind is not POD_KIND and (kind.key == pod.owner_kind or labels & set(kind.pod_labels))
        for resource in kind.resources
    }
    recent = pod.first_seen is not None and now < pod.first_seen + WAIT_FOR_JOB
    return Status.PENDING in statuses or (recent and Status.FOLLOWING in statuses)
