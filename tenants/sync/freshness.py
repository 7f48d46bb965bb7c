"""How current the cache is."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db import connection
from django.utils.functional import cached_property

from tenants import clock
from tenants.clusters import Cluster
from tenants.kube.resources import NAMESPACES, RBAC, Resource
from tenants.sync.registry import SOURCES
from tenants.sync.state import CURRENT_FOR, Status, SyncState

# How long the authorizer may lag behind a change that our watch has seen.
SETTLING = timedelta(seconds=10)
AHEAD = timedelta(seconds=-clock.TOLERANCE_SECONDS)
NO_WORKERS = "No worker has reported lately."
LONGEST_WAIT_FOR_FIRST_SYNC = timedelta(minutes=2)  # since the latest list that ended


@dataclass(frozen=True)
class SourceState:
    source: str
    status: str = Status.PENDING
    problem: str = ""
    api_version: str = ""
    first_listed: datetime | None = None
    confirmed: datetime | None = None
    changes: int = 0
    changed: datetime | None = None
    forgotten_until: datetime | None = None

    @cached_property
    def absent(self) -> bool:
        return self.status == Status.ABSENT

    @cached_property
    def left_out(self) -> bool:
        """Whether the resource is optional and Porthole was never allowed to list it."""
        source = SOURCES.get(self.source)
        return source is not None and source.is_left_out(self.status, self.first_listed)

    @cached_property
    def synced(self) -> bool:
        return self.absent or self.left_out or self.first_listed is not None

    @cached_property
    def may_have_rows(self) -> bool:
        """True also for a newly installed resource, which reads as absent until it is listed."""
        if self.absent:
            return bool(self.first_listed or self.api_version)
        return not self.left_out

    def current(self, now: datetime) -> bool:
        if self.left_out:
            return True
        if self.status == Status.FORBIDDEN or self.confirmed is None:
            return False
        return AHEAD < now - self.confirmed < CURRENT_FOR


@dataclass(frozen=True)
class Freshness:
    installed: bool  # at least one of the resources is installed, or may be
    synced: bool  # every resource has been listed
    current: bool
    as_of: datetime | None  # the cache was complete at this time
    problems: tuple[str, ...]  # why it is not current; safe to show to anyone
    left_out: tuple[str, ...] = ()  # keys of optional resources that Porthole may not list

    @classmethod
    def of_all(cls, parts: Sequence["Freshness"]) -> "Freshness":
        """The freshness of several clusters together."""
        return cls(
            installed=any(part.installed for part in parts),
            synced=all(part.synced for part in parts),
            current=all(part.current for part in parts),
            as_of=min((part.as_of for part in parts if part.as_of), default=None),
            problems=tuple(dict.fromkeys(one for part in parts for one in part.problems)),
            left_out=tuple(dict.fromkeys(one for part in parts for one in part.left_out)),
        )


_TIMES = ("first_listed", "confirmed", "changed", "forgotten_until")
# As an expression, a time comes from SQLite as text, and is parsed only if its row has changed.
_COLUMNS = ", ".join(
    f"COALESCE({name}, NULL)" if name in _TIMES else name for name in SourceState.__match_args__
)
Row = tuple[Any, ...]


@lru_cache(maxsize=2048)
def _source_state(row: Row) -> SourceState:
    values = dict(zip(SourceState.__match_args__, row, strict=True))
    return SourceState(**values | {at: values[at] and clock.parse(values[at]) for at in _TIMES})


@lru_cache(maxsize=64)
def _worked_out(_rows: tuple[Row, ...], _lagging: Row) -> dict[frozenset[str], Freshness]:
    """By resource keys. Requests that find the sources in the same state share it."""
    return {}


class CacheState:
    """The state of each of a cluster's sources at one moment, from one query."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        # In SQL, since every request does this and the ORM takes several times as long.
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT {clock.sql()}, {_COLUMNS} FROM {SyncState._meta.db_table} "
                f"WHERE cluster_id = {cluster.id:d}"
            )
            rows = cursor.fetchall()
        self.now = clock.parse(rows[0][0]) if rows else clock.now()  # by the database's clock
        stored = tuple(row[1:] for row in rows)
        self.states = {row[0]: _source_state(row) for row in stored}
        self._read = time.monotonic()
        lagging = tuple(name for name, one in self.states.items() if not one.current(self.now))
        self._freshness = _worked_out(stored, lagging)

    def age(self) -> float:
        return time.monotonic() - self._read

    def timestamp(self) -> float:
        """The database's time at this moment, without another query."""
        return self.now.timestamp() + self.age()

    def of(self, source: str) -> SourceState:
        return self.states.get(source) or SourceState(source)

    def behind(self, resources: Iterable[Resource]) -> list[SourceState]:
        """The states of the sources that these resources' rows come from."""
        keys = {resource.key for resource in resources}
        return [self.of(name) for name in SOURCES if name in keys]

    def freshness(self, resources: Iterable[Resource]) -> Freshness:
        keys = frozenset(resource.key for resource in resources)
        if keys not in self._freshness:
            self._freshness[keys] = self._work_out([self.of(key) for key in SOURCES if key in keys])
        return self._freshness[keys]

    def _work_out(self, states: list[SourceState]) -> Freshness:
        present = [state for state in states if not (state.absent or state.left_out)]
        lagging = [state for state in present if not state.current(self.now)]
        problems = (s.problem or (NO_WORKERS if s.synced else "") for s in lagging)
        return Freshness(
            installed=bool(present),
            synced=all(state.synced for state in present),
            current=not lagging,
            as_of=min((state.confirmed for state in present if state.confirmed), default=None),
            problems=tuple(filter(None, dict.fromkeys(problems))),
            left_out=tuple(s.source for s in states if s.left_out),
        )

    @cached_property
    def rbac(self) -> Freshness:
        return self.freshness([NAMESPACES, *RBAC])

    @property
    def rbac_version(self) -> tuple[object, ...]:
        return tuple((self.of(kind.key).changes, self.of(kind.key).changed) for kind in RBAC)

    @property
    def rbac_settling(self) -> bool:
        changes = (self.of(kind.key).changed for kind in RBAC)
        return any(changed and self.now - changed < SETTLING for changed in changes)


def first_sync_is_running(cluster: Cluster) -> bool:
    """For tasks that would slow it, and then have to redo their work.

    The wait is limited, so that one list which never ends cannot keep them from running.
    """
    states, now = SyncState.in_cluster(cluster), clock.now()
    listing = states.filter(status=Status.PENDING, lease_until__gt=now)
    lately = states.filter(first_listed__gt=now - LONGEST_WAIT_FOR_FIRST_SYNC)
    return listing.exists() and lately.exists()
