"""Followers as bounded Celery tasks. Each queues its successor; beat restarts any that lapse."""

import threading
from contextlib import suppress
from datetime import timedelta
from typing import Any

from celery import shared_task, signals
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from tenants import clock
from tenants.clusters import Cluster, is_served
from tenants.kube.deadline import Deadline
from tenants.kube.errors import ClusterError
from tenants.kube.listing import not_served
from tenants.periodic import task_for_each_cluster
from tenants.redis import key, redis
from tenants.sync.follower import Follower
from tenants.sync.lease import Lease, LeaseLost
from tenants.sync.registry import SOURCES
from tenants.sync.state import Status, SyncState
from tenants.timers import (
    ABSENT_SECONDS,
    CALL_SECONDS,
    LEASE_SECONDS,
    LONGEST_BACKOFF_SECONDS,
    LONGEST_RETRY_AFTER,
    SHIFT_SECONDS,
)

QUEUE = "follow"

stopping = threading.Event()
_leases: dict[int, Lease] = {}


# No `expires`, which Celery judges by two machines' clocks. A late task finds its epoch gone.
@shared_task
def follow(state_id: str, epoch: int) -> None:
    state = SyncState.unscoped.filter(pk=state_id).first()
    if not (state and is_served(state.cluster_id) and state.source in SOURCES):
        return
    if not (lease := Lease.claim(state.cluster, state.source, epoch)):
        return
    _leases[id(lease)] = lease
    try:
        if not Follower(SOURCES[state.source], lease, stopping).run(SHIFT_SECONDS):
            lease.release()  # the resource is absent, and `restart_lapsed` watches for it
            return
    except LeaseLost:
        return
    finally:
        del _leases[id(lease)]
    if not stopping.is_set():
        _send(state.cluster, state.source, lease.state.epoch)


def queue_of(cluster: Cluster) -> str:
    """Each cluster has its own queue, so that its followers can run in a process apart."""
    return cluster.key(QUEUE)


def _send(cluster: Cluster, source: str, epoch: int) -> None:
    follow.apply_async((cluster.key(source), epoch), queue=queue_of(cluster))


def create_states(cluster: Cluster) -> None:
    known = set(SyncState.in_cluster(cluster).values_list("source", flat=True))
    new = [
        SyncState(id=cluster.key(name), cluster_id=cluster.id, source=name)
        for name in SOURCES
        if name not in known
    ]
    SyncState.unscoped.bulk_create(new, ignore_conflicts=True)


@task_for_each_cluster
def restart_lapsed(cluster: Cluster) -> None:
    create_states(cluster)
    if redis().llen(key(queue_of(cluster))) >= len(SOURCES):
        return  # no worker is taking its follow tasks
    now = clock.now()
    # A lease further ahead than any that is granted dates from before the clock was set back.
    longest = LEASE_SECONDS + max(LONGEST_BACKOFF_SECONDS, LONGEST_RETRY_AFTER)
    latest = now + timedelta(seconds=longest + clock.TOLERANCE_SECONDS)
    lapsed = SyncState.in_cluster(cluster).exclude(lease_until__range=(now, latest))
    states = {state.source: state for state in lapsed if state.source in SOURCES}
    absent = _absent(cluster, list(states.values()))
    for source in SOURCES:
        if source in states and source not in absent:
            _send(cluster, source, states[source].epoch)


def _is_not_installed(state: SyncState) -> bool:
    return state.status == Status.ABSENT and not state.api_version


def _absent(cluster: Cluster, states: list[SyncState]) -> set[str]:
    """The sources that are not installed, and need no follower. One discovery serves them all."""
    known = {state.source for state in states if _is_not_installed(state)}
    new = {s.source for s in states if s.status == Status.PENDING and not s.api_version}
    if not (known or new):
        return set()
    rows, now = SyncState.in_cluster(cluster).filter(api_version=""), clock.now()
    again = now + timedelta(seconds=ABSENT_SECONDS)
    rows.filter(source__in=known).update(lease_until=again)
    deadline = Deadline(CALL_SECONDS)
    try:
        resources = [SOURCES[source].resource for source in known | new]
        absent = {one.key for one in not_served(cluster.connect(deadline), resources, deadline)}
    except (ClusterError, ImproperlyConfigured):
        return known  # the followers of the others tell what is wrong
    found = {"status": Status.ABSENT, "confirmed": now, "lease_until": again}
    rows.filter(source__in=absent).update(**found)
    return absent


@signals.worker_shutting_down.connect
def hand_over(**_: Any) -> None:
    """Let another worker carry on at once, without waiting for the leases to run out."""
    stopping.set()

    def release_all() -> None:
        for lease in list(_leases.values()):
            with suppress(DatabaseError):
                lease.release()

    # This runs in a signal handler, which must not wait for the database.
    threading.Thread(target=release_all).start()
