"""Settles a job whenever one of its facts is stored."""

from datetime import datetime, timedelta
from itertools import chain

from django.conf import settings
from django.db.models import Q

from dashboard.accounting import gaps, pods, readers, stand_ins
from dashboard.accounting.models import Recheck
from dashboard.accounting.settling import settle
from dashboard.accounting.tasks import KEEP_UNCLAIMED
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod, PodReading
from dashboard.jobs.sql import among
from dashboard.kinds import KINDS
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.kind import Kind
from dashboard.queues.workloads import Stage
from tenants.clusters import Cluster
from tenants.raw import Json
from tenants.sync.bulk import upsert
from tenants.sync.registry import Change


def read_pod(cluster: Cluster, obj: Json) -> PodReading | None:
    """None for a pod that belongs to no job, wants no GPU and has no node yet."""
    reading = readers.read_pod(obj, cluster.settings.JOBS)
    return reading if reading.identity["name"] or reading.facts["node"] else None


def pods_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    pods.attach(cluster, changes, now)
    settle(cluster, (), now, pods=changes)


def jobs_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    new = [
        change.after
        for change in changes
        if not change.before or _may_have_gained_pods(change.before, change.after)
    ]
    first_seen = [change.after for change in changes if not change.before]
    _count_restored_once(cluster, first_seen)
    emptied, moved = stand_ins.hand_over(cluster, first_seen, now)
    early = pods.as_changes(_pods_awaiting(cluster, new, now))
    changed = list({change.after.uid: change for change in (*early, *moved)}.values())
    pods.attach(cluster, changed, now)
    former_owners = {change.before.owner_uid for change in changes if change.before}
    known = [change.after for change in changes]
    settle(cluster, former_owners | emptied, now, known=known, pods=changed)


def _may_have_gained_pods(before: Job, after: Job) -> bool:
    moved = (before.pod_selector, before.namespace_uid) != (after.pod_selector, after.namespace_uid)
    retried = bool(before.finished and not after.finished)
    return moved or retried or before.kind != after.kind


def _count_restored_once(cluster: Cluster, jobs: list[Job]) -> None:
    """A saved job that is applied again, or restored from a backup, brings its status with it."""
    older_than_itself = [
        job for job in jobs if job.engine_history.get("start", OPEN) < job.created.timestamp()
    ]
    rows = Job.in_cluster(cluster).values_list(
        "pod_selector", "namespace", "resource", "created", "engine_history"
    )
    first_made: dict[object, datetime] = {}
    for *name, created, history in among(
        rows, "pod_selector", {job.pod_selector for job in older_than_itself} - {""}
    ):
        run = (*name, history.get("start"))
        first_made[run] = min(created, first_made.get(run, created))
    restored = []
    for job in older_than_itself:
        history = EngineHistory.from_json(job.engine_history)
        run = job.pod_selector, job.namespace, job.resource, history.start
        if first_made.get(run, job.created) < job.created:
            history.begin_after(job.created.timestamp())
            job.engine_history = history.to_json()
            restored.append(job)
    upsert(Job, restored)


def _pods_awaiting(cluster: Cluster, jobs: list[Job], now: datetime) -> list[Pod]:
    """The pods that were stored before their job."""
    uids, selectors = {job.uid for job in jobs}, {job.pod_selector for job in jobs}
    nearby = Pod.in_cluster(cluster).filter(namespace_uid__in={job.namespace_uid for job in jobs})
    rows = nearby.exclude(name="").values_list("uid", "job_uid", "owner_uid", "selectors")
    recent = chain(rows.filter(deleted=None), rows.filter(deleted__gt=now - KEEP_UNCLAIMED))
    wanted = [
        uid
        for uid, job_uid, owner_uid, labels in recent
        if owner_uid in uids
        or ((not job_uid or job_uid != owner_uid) and not selectors.isdisjoint(labels.split()))
    ]
    return list(among(Pod.in_cluster(cluster), "uid", wanted))


def nodes_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    facts = ("gpu_type", "hardware", "spot", "health", "deleted")
    _recheck(cluster, Recheck.What.NODE, changes, "name", facts, now)


def slices_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    _recheck(cluster, Recheck.What.NODE, changes, "node", ("gpu_type", "cards"), now)


def quotas_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    """Usage changes with every pod, so the changes of half a minute are taken together."""
    what, later = Recheck.What.QUOTAS, now + timedelta(seconds=30)
    # A new quota does not wait: at a first start, its jobs were settled before it was listed.
    _recheck(cluster, what, changes, "namespace_uid", ("hard", "deleted"), now)
    # A recheck that is due may have read the quota already.
    planned = Recheck.in_cluster(cluster).filter(what=what, at__gt=now)
    uids = {change.after.namespace_uid for change in changes}
    uids -= set(planned.filter(key__in=uids).values_list("key", flat=True))
    Recheck.add(cluster, what, uids, later)


def claims_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    _recheck(cluster, Recheck.What.CLAIMS, changes, "namespace_uid", ("allocated", "devices"), now)


def workloads_stored(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    admitted = [
        change
        for change in changes
        if change.after.flavor
        or change.after.worker
        or change.after.past_evictions
        or change.after.evictions
        or Stage.ADMITTED in (change.after.stage, change.before and change.before.stage)
    ]
    facts = ("flavor", "stage", "worker", "evictions", "past_evictions", "deleted")
    for what, of_pods in ((Recheck.What.JOB, False), (Recheck.What.POD, True)):
        owned = [change for change in admitted if (change.after.owner_kind == "Pod") == of_pods]
        _recheck(cluster, what, owned, "owner_uid", facts, now)


def _recheck(
    cluster: Cluster,
    what: Recheck.What,
    changes: list[Change],
    key: str,
    fields: tuple[str, ...],
    now: datetime,
) -> None:
    """Queues the `key` of each row in which one of these fields changed."""
    keys = (
        getattr(change.after, key)
        for change in changes
        if any(getattr(change.before, f, None) != getattr(change.after, f) for f in fields)
    )
    Recheck.add(cluster, what, filter(None, keys), now)


def jobs_relisted(kind: Kind, cluster: Cluster, since: datetime, until: datetime) -> None:
    """A declared kind may have been given another key."""
    rows = Job.in_cluster(cluster).filter(resource=kind.resources[0].key)
    rows.exclude(kind=kind.key).update(kind=kind.key)


def pods_relisted(cluster: Cluster, since: datetime, until: datetime) -> None:
    gaps.after_list(cluster, since, until)
    # A list follows each change of settings, which can change a pod's weight or its job.
    turned_off = Job.in_cluster(cluster).filter(kind__in=KINDS.keys() - settings.JOBS.kinds.keys())
    affected = Q(controller__isnull=False) | Q(job_uid__in=turned_off.values("uid"))
    rows = Pod.in_cluster(cluster).filter(affected, ended=None)
    Recheck.add(cluster, Recheck.What.POD, rows.values_list("uid", flat=True), until)
