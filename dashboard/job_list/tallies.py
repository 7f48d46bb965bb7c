"""Job counts for the states and the pickers, which are kept up one namespace at a time."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from django.db.models import Count

from dashboard.job_list.kept import within
from dashboard.jobs.indexes import GROUPED
from dashboard.ui.filters import Rows
from tenants.compiled import Prepared

MOST_SUMS_KEPT = 40

Tally = tuple[Any, ...]  # a value for each of GROUPED, then how many jobs have those
_NAMESPACE_UID, _STATE, _KIND = map(GROUPED.index, ("namespace_uid", "state", "kind"))


def grouped(jobs: Rows) -> Rows:
    return jobs.order_by().values_list(*GROUPED).annotate(Count("state"))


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
    """The rows of a `grouped` query."""

    def __init__(self, rows: Iterable[Tally] = ()) -> None:
        self._by_namespace: dict[str, list[Tally]] = defaultdict(list)
        self._sums: dict[_Sum, Counter[str]] = {}
        for row in rows:
            self._by_namespace[row[_NAMESPACE_UID]].append(row)

    def __len__(self) -> int:
        return sum(map(len, self._by_namespace.values()))

    @classmethod
    def read(cls, query: Prepared) -> "Tallies":
        return cls(_compact(query))

    def by(
        self, name: str, states: Collection[str] = (), kinds: Collection[str] = ()
    ) -> Mapping[str, int]:
        """Jobs for each value of one of GROUPED. No states or kinds mean all."""
        wanted = _Sum(GROUPED.index(name), tuple(sorted(states)), tuple(sorted(kinds)))
        if (counts := self._sums.get(wanted)) is None:
            counts = Counter()
            for tallies in self._by_namespace.values():
                wanted.add(counts, tallies)
            if len(self._sums) < MOST_SUMS_KEPT:
                self._sums[wanted] = counts
        return counts

    def updated(self, query: Prepared, namespace_uids: list[str]) -> "Tallies":
        """A copy in which these namespaces are counted again. Its sums take the difference."""
        rows, others = set(_compact(within(query, namespace_uids))), dict(self._by_namespace)
        before = {row for uid in namespace_uids for row in others.pop(uid, ())}
        new, come, gone = Tallies(rows), rows - before, before - rows
        new._by_namespace |= others
        for wanted, counts in self._sums.copy().items():
            counts = new._sums[wanted] = counts.copy()
            wanted.add(counts, come)
            wanted.add(counts, gone, -1)
            for value in (tally[wanted.column] for tally in gone):
                if not counts[value]:
                    del counts[value]
        return new


def _compact(query: Prepared) -> list[Tally]:
    """With each text stored once. The last two columns are numbers."""
    return [(*map(sys.intern, row[:-2]), *row[-2:]) for row in query.plain()]
