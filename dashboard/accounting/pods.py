"""Keeping pod rows attached to their jobs. The caller is `writing_jobs`."""

from collections.abc import Iterable, Sequence
from copy import copy
from datetime import datetime

from dashboard.accounting import allocations, counting, gaps, matching, unfinished
from dashboard.jobs.failures.models import FailedPod
from dashboard.jobs.pods import Pod
from tenants.clusters import Cluster
from tenants.sync.bulk import upsert
from tenants.sync.registry import Change

_COPIED_TO_FAILURES = (
    *("cluster_id", "uid", "resource", "namespace", "namespace_uid", "name"),
    *("created", "deleted", "job_uid", "node"),
)


def attach(cluster: Cluster, changes: Sequence[Change], now: datetime) -> None:
    """Bring each pod up to date with its node, its claims and its job."""
    pods = [change.after for change in changes]
    stored = [pod.values() for pod in pods]
    if unproved := [pod for pod in pods if pod.end_unproved]:
        watched = gaps.watched_until(cluster, now)
        for pod in unproved:
            pod.ended = max(pod.ended, watched)
    counting.count_gpus(cluster, pods)
    allocations.apply_node_history(cluster, pods, now)
    matching.find_jobs(cluster, pods, now)
    for pod in pods:
        unfinished.index(pod)
    upsert(Pod, [pod for pod, was in zip(pods, stored, strict=True) if pod.values() != was])
    _keep_failures(cluster, [pod for pod in pods if pod.failure_mark], now)


def as_changes(pods: Iterable[Pod]) -> list[Change]:
    """For stored rows that `attach` is to look at again."""
    return [Change(pod, copy(pod)) for pod in pods]


def _keep_failures(cluster: Cluster, pods: Sequence[Pod], now: datetime) -> None:
    kept = FailedPod.in_cluster(cluster).in_bulk([pod.uid for pod in pods])
    rows = []
    for pod in pods:
        if pod.uid in kept or pod.failures:
            row = kept.get(pod.uid) or FailedPod()
            for field in _COPIED_TO_FAILURES:
                setattr(row, field, getattr(pod, field))
            for reading in pod.failures:
                row.absorb(reading, min(pod.ended or now, now))
            rows.append(row)
    upsert(FailedPod, rows)
