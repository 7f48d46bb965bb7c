"""The times in which pods were not watched, so that some may have come and gone unseen."""

from datetime import datetime

from django.db.models import Q

from dashboard.accounting.models import Recheck
from dashboard.jobs.models import Job
from dashboard.kinds.intervals import Interval, union
from dashboard.kinds.units import to_time
from tenants.clusters import Cluster
from tenants.kube.resources import PODS
from tenants.sync.state import Gap, Status, SyncState
from tenants.timers import BLIND_SECONDS


def load(cluster: Cluster, now: datetime) -> list[Interval]:
    gaps = Gap.of(cluster, [PODS.key])
    states = SyncState.in_cluster(cluster).filter(source=PODS.key).exclude(api_version="")
    for first_listed in states.values_list("first_listed", flat=True):
        gaps.append((0, (first_listed or now).timestamp()))
    return union(gaps)


def after_list(cluster: Cluster, since: datetime, until: datetime) -> None:
    """Pods were listed anew at `until`, and the follower has noted any gap."""
    lasted = Gap.in_cluster(cluster).filter(source=PODS.key, end=None).delete()[0]
    if lasted or (until - since).total_seconds() >= BLIND_SECONDS:
        _recheck_jobs(cluster, since, until)


def note_permission(state: SyncState, now: datetime) -> None:
    """Keeps a gap open while Porthole may not watch pods, so that jobs are estimated."""
    cluster = state.cluster
    lasting = Gap.in_cluster(cluster).filter(source=PODS.key, end=None)
    if not state.confirmed:
        return
    if state.status == Status.FORBIDDEN and not lasting.exists():
        lasting.create(cluster_id=cluster.id, source=PODS.key, start=state.confirmed.timestamp())
        _recheck_jobs(cluster, state.confirmed, now)
    elif state.status == Status.FOLLOWING and (gap := lasting.first()):
        gap.delete()
        _recheck_jobs(cluster, to_time(gap.start), now)


def _recheck_jobs(cluster: Cluster, active_since: datetime, at: datetime) -> None:
    jobs = Job.in_cluster(cluster).filter(Q(active_until=None) | Q(active_until__gte=active_since))
    Recheck.add(cluster, Recheck.What.JOB, jobs.values_list("uid", flat=True), at)


def watched_until(cluster: Cluster, now: datetime) -> datetime:
    """The time until which an unfinished pod is known to have been there."""
    state = SyncState.in_cluster(cluster).filter(source=PODS.key)
    confirmed = state.values_list("confirmed", flat=True).first()
    behind = confirmed and (now - confirmed).total_seconds() >= BLIND_SECONDS
    return confirmed if confirmed and behind else now
