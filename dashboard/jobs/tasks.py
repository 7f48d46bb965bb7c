from datetime import datetime, timedelta

from celery import shared_task
from django.conf import settings
from django.core.cache import cache
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from dashboard.jobs.attribution import (
    correct_ledger,
    correct_submitters,
    current_attributor,
    history_in_parts,
)
from dashboard.jobs.ledger import keeping
from dashboard.jobs.ledger.calendar import first_open_month
from dashboard.jobs.lock import writing_jobs
from dashboard.jobs.models import Job, JobAncestor, JobStamp
from dashboard.jobs.pods import Pod
from tenants.batches import BATCH
from tenants.clusters import Cluster, clusters
from tenants.redis import digest
from tenants.sync.freshness import first_sync_is_running
from tenants.sync.state import SyncState, touch_each

# A pass is repeated, since a follower may then store a job with an outdated list of people.
RECHECK_SECONDS = 20
RECENT = timedelta(minutes=10)
# Each first sign-in changes who is known, and reading all history takes seconds.
HISTORY_PAUSE_SECONDS = 60
# A slow refresh could otherwise bring back a job whose deletion we had already forgotten.
SHORTEST_HISTORY = timedelta(minutes=5)


@shared_task
def reattribute() -> None:
    for cluster in clusters():
        if not first_sync_is_running(cluster):
            _reattribute(cluster)


def _reattribute(cluster: Cluster) -> None:
    names = ("attributed-to", "history-attributed-to", "attributing-history")
    live_done, history_done, under_way = map(cluster.key, names)
    attributor = current_attributor(cluster)
    # `recognized` only preserves stored names, so a change in it needs no new pass.
    people = digest(repr(attributor.known._replace(recognized=[])), repr(cluster.settings.JOBS))
    if cache.get(live_done) != people:
        cache.set(live_done, people, RECHECK_SECONDS)
        correct_submitters(attributor, Job.in_cluster(cluster).live())
        correct_submitters(
            attributor, Job.in_cluster(cluster).filter(deleted__gte=timezone.now() - RECENT)
        )
        correct_ledger(attributor, first_open_month(timezone.now()))
    if cache.get(history_done) == people:
        return
    if cache.add(under_way, True, HISTORY_PAUSE_SECONDS):
        cache.delete(history_done)  # in case this pass stops halfway
        for part in history_in_parts(cluster):
            correct_submitters(attributor, part)
            cache.touch(under_way, HISTORY_PAUSE_SECONDS)  # or a second pass begins
        correct_ledger(attributor)
        cache.set(history_done, people, timedelta(days=1).total_seconds())


@shared_task
def forget_history() -> None:
    """A cluster that is no longer served keeps its history until it returns."""
    for cluster in clusters():
        _forget_history(cluster)
        _forget_stamps(cluster)


def _forget_history(cluster: Cluster) -> None:
    cutoff = timezone.now() - max(timedelta(days=settings.JOBS.history_days), SHORTEST_HISTORY)
    # A job's totals come from its children and its copies, so those stay for as long as it does.
    owners = JobAncestor.objects.filter(job=OuterRef("uid"))
    needed = owners.filter(~_over_by(cutoff, "owner__"))
    originals = Job.unscoped.filter(~_over_by(cutoff), uid=OuterRef("original_uid"))
    old = Job.in_cluster(cluster).filter(_over_by(cutoff), ~Exists(needed), ~Exists(originals))
    while batch := list(old.values_list("uid", "resource", "namespace_uid")[:BATCH]):
        with writing_jobs(cluster):
            uids = [uid for uid, _, _ in batch]
            # One of them may have changed since it was chosen.
            uids = list(old.filter(uid__in=uids).values_list("uid", flat=True))
            keeping.before_forgetting(cluster, uids, timezone.now())
            Job.in_cluster(cluster).filter(owner_uid__in=uids).update(owner_resource="")
            Pod.in_cluster(cluster).filter(job_uid__in=uids).exclude(deleted=None).delete()
            old.filter(uid__in=uids).delete()
            touch_each(cluster, (row[1:] for row in batch))
            states = SyncState.in_cluster(cluster).filter(source__in={row[1] for row in batch})
            states.update(forgotten_until=cutoff)


def _forget_stamps(cluster: Cluster) -> None:
    place = {name: OuterRef(name) for name in ("namespace_uid", "namespace")}
    unused = JobStamp.in_cluster(cluster).filter(~Exists(Job.in_cluster(cluster).filter(**place)))
    if unused.exists():
        with writing_jobs(cluster):
            unused.delete()


def _over_by(cutoff: datetime, job: str = "") -> Q:
    """A job's pods can hold on long after it is deleted."""
    over = {"deleted__lt": cutoff, "active_until__lt": cutoff}
    return Q(**{job + lookup: time for lookup, time in over.items()})
