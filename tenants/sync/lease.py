"""One writer per source. Each claim raises the epoch, which shuts out every earlier holder."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from tenants import clock
from tenants.clusters import Cluster
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState
from tenants.timers import LEASE_SECONDS


class LeaseLost(Exception):
    pass


@contextmanager
def locked(cluster: Cluster, source: str) -> Iterator[SyncState]:
    """A transaction in which nobody else writes this source's rows in this cluster."""
    states = SyncState.unscoped.select_for_update()
    with transaction.atomic():
        # Always in this order, or two writers could deadlock.
        if source in SOURCES and (shared := SOURCES[source].shared_lock):
            states.filter(pk=cluster.key(shared)).first()
        yield states.get(pk=cluster.key(source))


class Lease:
    def __init__(self, state: SyncState) -> None:
        self.state, self.cluster = state, state.cluster

    @classmethod
    def claim(cls, cluster: Cluster, source: str, epoch: int) -> "Lease | None":
        """Take over from `epoch`. Of several tasks sent for one epoch, one succeeds."""
        with locked(cluster, source) as state:
            if state.epoch != epoch:
                return None
            state.epoch += 1
            state.lease_until = clock.now() + timedelta(seconds=LEASE_SECONDS)
            state.save(update_fields=["epoch", "lease_until"])
        return cls(state)

    @contextmanager
    def held(self) -> Iterator[None]:
        with locked(self.cluster, self.state.source) as state:
            if state.epoch != self.state.epoch:
                raise LeaseLost
            yield

    def record(self, *, extra_seconds: float = 0, **fields: Any) -> None:
        """Store progress and renew the lease."""
        until = clock.after(LEASE_SECONDS + extra_seconds)
        if not self._row().update(lease_until=until, **fields):
            raise LeaseLost
        for field, value in fields.items():
            setattr(self.state, field, value)

    def release(self) -> None:
        self._row().update(lease_until=None, epoch=self.state.epoch + 1)

    def _row(self) -> QuerySet[SyncState]:
        return SyncState.unscoped.filter(pk=self.state.pk, epoch=self.state.epoch)
