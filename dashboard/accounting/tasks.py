"""The accounting that time, or a change to a node, claim or Workload, calls for."""

from collections import defaultdict
from datetime import datetime, timedelta

from celery import shared_task
from django.db.models import Q
from django.utils import timezone

from dashboard.accounting import gaps, naming, pods
from dashboard.accounting.allocations import LATE_NEWS
from dashboard.accounting.models import Recheck
from dashboard.accounting.settling import settle
from dashboard.accounting.totals import ACTIVE
from dashboard.jobs.lock import writing_jobs
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from tenants.batches import BATCH
from tenants.clusters import Cluster, clusters
from tenants.kube.resources import PODS
from tenants.periodic import take_turns, task_for_each_cluster
from tenants.sync.state import SyncState, touch

# A deleted pod that is no job's waits this long for a job that is seen late.
KEEP_UNCLAIMED = timedelta(hours=1)


@shared_task
def keep_accounts() -> None:
    states = list(SyncState.unscoped.filter(pk__in=[one.key(PODS.key) for one in clusters()]))
    for state in states:
        gaps.note_permission(state, timezone.now())
    followed = [state.cluster for state in states]
    take_turns(followed, lambda cluster, now: recheck(cluster, now) | forget_pods(cluster, now))


@task_for_each_cluster
def learn_gpu_names(cluster: Cluster) -> None:
    naming.learn(cluster)


def recheck(cluster: Cluster, now: datetime) -> bool:
    """Settles one batch of what is due. Says whether there was any."""
    due = Recheck.in_cluster(cluster).filter(at__lte=now).order_by("at")
    if not due.exists():
        return False
    with writing_jobs(cluster):
        batch = list(due[: BATCH // 2])
        Recheck.in_cluster(cluster).filter(pk__in=[one.pk for one in batch]).delete()
        keys = defaultdict(set)
        for one in batch:
            keys[one.what].add(one.key)
        named = Pod.in_cluster(cluster).exclude(name="")
        may_still_change = (
            Q(ended=None) | Q(ended__gt=now - LATE_NEWS) | Q(replicas=None) | Q(gpus=None)
        )
        found = {
            pod.uid: pod
            for rows, field, what in (
                (named, "uid", Recheck.What.POD),
                (named.filter(may_still_change), "node", Recheck.What.NODE),
                (named.live().exclude(claims=[]), "namespace_uid", Recheck.What.CLAIMS),
            )
            for pod in among(rows, field, keys[what])
        }
        short_of_pods = (
            Job.in_cluster(cluster).live().filter(state__in=ACTIVE).values_list("uid", flat=True)
        )
        jobs = {
            *keys[Recheck.What.JOB],
            *among(short_of_pods, "namespace_uid", keys[Recheck.What.QUOTAS]),
        }
        changes = pods.as_changes(found.values())
        pods.attach(cluster, changes, now)
        settle(cluster, jobs, now, pods=changes)
        if found:
            touch(cluster, PODS.key, (pod.namespace_uid for pod in found.values()))
    return True


def forget_pods(cluster: Cluster, now: datetime) -> bool:
    """Removes one batch of the deleted pods that no job keeps. Says whether there was any."""
    old = Q(deleted__lt=now - KEEP_UNCLAIMED) | Q(name="")
    rows = Pod.in_cluster(cluster).filter(old, job_uid="", deleted__lte=now)
    if not (uids := list(rows.values_list("uid", flat=True)[:BATCH])):
        return False
    with writing_jobs(cluster):
        rows.filter(uid__in=uids).delete()
    return True
