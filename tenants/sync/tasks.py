"""Followers as bounded Celery tasks. Each queues its successor; beat restarts any that lapse."""

import threading
from contextlib import suppress
from typing import Any

from celery import shared_task, signals
from django.db import DatabaseError
from django.db.models import Q
from django.utils import timezone

from tenants.sync.follower import Follower
from tenants.sync.lease import Lease, LeaseLost
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState
from tenants.timers import LEASE_SECONDS, SHIFT_SECONDS

stopping = threading.Event()
held: dict[int, Lease] = {}


@shared_task(expires=LEASE_SECONDS)
def follow(source: str, epoch: int) -> None:
    if source not in SOURCES or not (lease := Lease.claim(source, epoch)):
        return
    held[id(lease)] = lease
    try:
        Follower(SOURCES[source], lease, stopping).run(SHIFT_SECONDS)
    except LeaseLost:
        return
    finally:
        del held[id(lease)]
    if not stopping.is_set():
        follow.delay(source, lease.state.epoch)


def create_states() -> None:
    known = set(SyncState.objects.values_list("source", flat=True))
    if new := [SyncState(source=name) for name in SOURCES if name not in known]:
        SyncState.objects.bulk_create(new, ignore_conflicts=True)


@shared_task
def restart_lapsed() -> None:
    create_states()
    lapsed = SyncState.objects.filter(Q(lease_until=None) | Q(lease_until__lt=timezone.now()))
    epochs = dict(lapsed.values_list("source", "epoch"))
    for source in SOURCES:
        if source in epochs:
            follow.delay(source, epochs[source])


@signals.worker_shutting_down.connect
def hand_over(**_: Any) -> None:
    """Let another worker carry on at once, without waiting for the leases to run out."""
    stopping.set()

    def release_all() -> None:
        for lease in list(held.values()):
            with suppress(DatabaseError):
                lease.release()

    # This runs in a signal handler, which must not wait for the database.
    threading.Thread(target=release_all).start()
