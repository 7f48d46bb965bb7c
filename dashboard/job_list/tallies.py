"""Job counts for the states and the pickers, without a pass over all jobs for each request.

A process keeps each query's counts by namespace, and counts again only where a stamp has changed.
They are kept under the query's SQL, which holds the viewer's scope, so only people who would get
the same rows share them.
"""

import re
import sys
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

from django.db.models import Count

from dashboard.jobs.indexes import GROUPED
from dashboard.jobs.stamps import WATCHED, JobStamp
from dashboard.ui.filters import Rows
from tenants.access.prepared import Prepared, prepared
from tenants.access.viewer import Viewer
from tenants.redis import digest

MOST_ROWS_KEPT = 400_000  # in each process, at about 130 bytes each
MOST_SUMS_KEPT = 40  # of each query
MOST_RECOUNTED = 500  # namespaces. Past this, one pass over all jobs is as quick

Tally = tuple[Any, ...]  # a value for each of GROUPED, then how many jobs have those
Stamps = frozenset[tuple[Any, ...]]
_STATE, _KIND = GROUPED.index("state"), GROUPED.index("kind")
# A job's owners change only with the `owner_uid` or `owner_resource` of a job in its namespace.
_STAMPED = {*WATCHED, "jobs_job", "jobs_ownership", "job_id", "owner_id"}
_ALIASES = {"jobs", "a"}  # of the count, and of what Django selects within an EXISTS


def grouped(jobs: Rows) -> Rows:
    return jobs.order_by().values_list(*GROUPED).annotate(jobs=Count("state"))


class _Sum(NamedTuple):
    column: int
    states: tuple[str, ...]
    kinds: tuple[str, ...]

    def add(self, counts: Counter[str], tallies: Iterable[Tally], sign: int = 1) -> None:
        column, states, kinds = self
        for tally in tallies:
            if (not states or tally[_STATE] in states) and (not kinds or tally[_KIND] in kinds):
                counts[tally[column]] += sign * tally[-1]


class Tallies:
    """The rows of a `grouped` query. Threads share them, so they are never changed."""

    def __init__(self, rows: Iterable[Tally] = ()) -> None:
        self._by_namespace: dict[str, list[Tally]] = defaultdict(list)
        self._sums: dict[_Sum, Counter[str]] = {}
        self.size = 0
        for row in rows:
            self._by_namespace[row[0]].append(row)
            self.size += 1

    def by(
        self, name: str, states: Collection[str] = (), kinds: Collection[str] = ()
    ) -> Mapping[str, int]:
        """Jobs for each value of one of GROUPED. No states or kinds mean all."""
        wanted = _Sum(GROUPED.index(name), tuple(states), tuple(kinds))
        if (counts := self._sums.get(wanted)) is None:
            counts = Counter()
            for tallies in self._by_namespace.values():
                wanted.add(counts, tallies)
            self._sums[wanted] = counts
        return counts

    def replacing(self, namespace_uids: Collection[str], rows: list[Tally]) -> "Tallies":
        """With these rows in place of those namespaces'. The sums take only the difference."""
        new, others = Tallies(rows), dict(self._by_namespace)
        before = {row for uid in namespace_uids for row in others.pop(uid, ())}
        gone, come = before.difference(rows), set(rows) - before
        new._by_namespace = others | new._by_namespace
        new.size += self.size - len(before)
        for wanted, counts in list(self._sums.copy().items())[-MOST_SUMS_KEPT:]:
            counts = new._sums[wanted] = counts.copy()
            wanted.add(counts, come)
            wanted.add(counts, gone, -1)
            for tally in gone:
                if not counts[tally[wanted.column]]:
                    del counts[tally[wanted.column]]
        return new


class _Kept(NamedTuple):
    stamps: Stamps
    tallies: Tallies

    @property
    def size(self) -> int:
        return 50 + 3 * len(self.stamps) + self.tallies.size


class _Store:
    """Drops what was used longest ago."""

    def __init__(self) -> None:
        self.entries, self.size, self.lock = OrderedDict[str, _Kept](), 0, Lock()

    def put(self, key: str, kept: _Kept) -> None:
        with self.lock:
            if earlier := self.entries.get(key):
                self.size -= earlier.size
            self.entries[key] = kept
            self.entries.move_to_end(key)
            self.size += kept.size
            while self.size > MOST_ROWS_KEPT:
                self.size -= self.entries.popitem(last=False)[1].size


_store = _Store()


def stamps_of(viewer: Viewer) -> Stamps:
    def build() -> Rows:
        return JobStamp.visible_to(viewer).values_list("namespace_uid", "namespace", "stamp")

    return frozenset(prepared(viewer, stamps_of, build).plain())


def kept_tallies(query: Prepared, stamps: Stamps) -> Tallies:
    """Of a `grouped` query. Read `stamps` first: a change in between is then counted again."""
    if not _follows_stamps(query.sql):
        return Tallies(query.plain())
    key = digest(query.sql, repr(query.params))
    kept = _store.entries.get(key)
    changed = _changed(kept.stamps, stamps) if kept else []
    if not kept or len(changed) > MOST_RECOUNTED:
        tallies = Tallies(_compact(query))
    elif changed:
        tallies = kept.tallies.replacing(changed, _compact(_within(query, changed)))
    else:
        tallies = kept.tallies
    _store.put(key, _Kept(stamps, tallies))
    return tallies


@lru_cache(maxsize=1024)
def _follows_stamps(sql: str) -> bool:
    """Whether the query names no table or column that could change without a stamp."""
    return bool(sql) and set(re.findall(r'"(\w+)"', sql)) <= _STAMPED | _ALIASES


def _changed(before: Stamps, now: Stamps) -> list[str]:
    """Namesakes count too: a MultiKueue copy is listed by what became of its original."""
    if not (names := {name for _, name, _ in before ^ now}):
        return []
    return list({uid for stamps in (before, now) for uid, name, _ in stamps if name in names})


def _within(query: Prepared, namespace_uids: list[str]) -> Prepared:
    """Both databases apply this condition before they group."""
    gaps = ", ".join(["%s"] * len(namespace_uids))
    sql = f"SELECT * FROM ({query.sql}) AS tallies WHERE namespace_uid IN ({gaps})"
    return query._replace(sql=sql, params=[*query.params, *namespace_uids])


def _compact(query: Prepared) -> list[Tally]:
    """Each text is kept once. The last two columns are numbers."""
    return [(*map(sys.intern, row[:-2]), *row[-2:]) for row in query.plain()]
