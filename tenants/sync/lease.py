"""One writer per source. Each claim raises the epoch, which shuts out every earlier holder."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from tenants import clock
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState
from tenants.timers import LEASE_SECONDS


class LeaseLost(Exception):
    pass


@contextmanager
def locked(source: str) -> Iterator[SyncState]:
    """A transaction in which nobody else writes this source's rows."""
    states = SyncState.objects.select_for_update()
    with transaction.atomic():
        # Always in this order, or two writers could deadlock.
        if source in SOURCES and (shared := SOURCES[source].shared_lock):
            states.filter(source=shared).first()
        yield states.get(source=source)


class Lease:
    def __init__(self, state: SyncState) -> None:
        self.state = state

    @classmethod
    def claim(cls, source: str, epoch: int) -> "Lease | None":
        """Take over from `epoch`. Of several tasks sent for one epoch, one succeeds."""
        with locked(source) as state:
            if state.epoch != epoch:
                return None
            state.epoch += 1
            state.lease_until = clock.now() + timedelta(seconds=LEASE_SECONDS)
            state.save(update_fields=["epoch", "lease_until"])
        return cls(state)

    @contextmanager
    def held(self) -> Iterator[None]:
        with locked(self.state.source) as state:
            if state.epoch != self.state.epoch:
                raise LeaseLost
            yield

    def record(self, *, extra_seconds: float = 0, **fields: Any) -> None:
        """Store progress and renew the lease."""
        until = Now() + timedelta(seconds=LEASE_SECONDS + extra_seconds)
        if not self._row().update(lease_until=until, **fields):
            raise LeaseLost
        for field, value in fields.items():
            setattr(self.state, field, value)

    def release(self) -> None:
        self._row().update(lease_until=None, epoch=self.state.epoch + 1)

    def _row(self) -> QuerySet[SyncState]:
        return SyncState.objects.filter(source=self.state.source, epoch=self.state.epoch)
