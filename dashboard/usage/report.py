"""Puts sums together as rows and a total."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from math import ceil
from typing import Any, Self

from django.conf import settings

from dashboard.jobs.ledger.calendar import DAYS, Calendar
from dashboard.jobs.ledger.models import HELD, USED
from dashboard.jobs.ledger.sums import COSTS
from dashboard.jobs.models import JobQuerySet
from dashboard.nodes.gpu_names import model_of
from dashboard.usage.amounts import ENDING, GPU_TYPE, Amounts
from dashboard.usage.figures import Period, Usage
from dashboard.usage.sums import Group

ACTIVE = ("jobs", "unknown_demand")
OUTCOMES = ("succeeded", "failed")
TIMED = (*HELD, *USED, *COSTS, "late_gpu_seconds")
# The values of the keys that are facts of a job, and the number of the day or month, if any.
Place = tuple[tuple[str, ...], int | None]


@dataclass(frozen=True)
class Selection:
    period: Period
    active: JobQuerySet  # the jobs that pass every filter, which are counted
    all_time: JobQuerySet  # without the time filter: hours are clipped to the period instead
    amounts: Amounts


class Report:
    """A key is an SQL expression over a job or, at most once, a Calendar. None stands for days."""

    def __init__(self, selection: Selection, key: Any, then: Any = None) -> None:
        self.selection, self.period, self.amounts = selection, selection.period, selection.amounts
        self._keys = [DAYS if key is None else key, *([] if then is None else [then])]
        self._calendar = next((one for one in self._keys if isinstance(one, Calendar)), None)
        facts = [one for one in self._keys if one is not self._calendar]
        self._facts = {f"key_{index}": one for index, one in enumerate(facts)}
        self.rows: list[Usage] = []
        self.total = self._new_row()
        self.groups: dict[Place, Usage] = defaultdict(self._new_row)
        self._waits: dict[Place, list[int]] = defaultdict(list)
        self._waits_counted_twice: dict[Place, list[int]] = defaultdict(list)
        # Job counts for each combination of GROUPED, if the sums gave them as a by-product.
        self.tallies: list[tuple[Any, ...]] | None = None

    def finished(self) -> Self:
        """Call it once all sums are in."""
        self._set_waits()
        self.rows = self._rows()
        for name in TIMED:
            setattr(self.total, name, sum(getattr(row, name) for row in self.rows))
        return self

    def _new_row(self) -> Usage:
        return Usage(priced=settings.JOBS.prices is not None)

    def _place(self, group: Group, day: float | None = None) -> Place:
        number = self._calendar.number(day) if self._calendar and day is not None else None
        return tuple(group[name] for name in self._facts), number

    def _set_waits(self) -> None:
        for waits in self._waits.values():
            waits.sort()  # sorting the total's waits then only merges sorted runs
        _set_waits(self.total, sorted(chain.from_iterable(self._waits.values())))
        for place, row in self.groups.items():
            waits = self._waits.get(place, [])
            if twice := self._waits_counted_twice.get(place):
                waits = sorted(waits + twice)
            _set_waits(row, waits)

    def _rows(self) -> list[Usage]:
        """Days and months in order, other groups by most use. By time alone, gaps are filled."""
        calendar = self._calendar
        models = [*map(model_of, self.amounts.gpu_types)]
        chosen = (GPU_TYPE, models), (ENDING, self.amounts.endings)
        if calendar and not self._facts and self.groups:
            first = min(number or 0 for _, number in self.groups)
            for number in range(first, calendar.numbers(0, self.period.end).stop):
                self.groups.setdefault(((), number), self._new_row())
        rows = []
        for (facts, at), row in self.groups.items():
            values: list[Any] = list(facts)
            if calendar and at is not None:
                values.insert(self._keys.index(calendar), calendar.first_day(at))
            pairs = zip(self._keys, values, strict=True)
            if all(
                value in kept for key, value in pairs for own, kept in chosen if kept and key == own
            ):
                row.key, row.then_key = [*values, None][:2]
                rows.append(row)
        return _in_order(
            rows, by_time=self._keys[0] is calendar, then_by_time=self._keys[-1] is calendar
        )


def _in_order(rows: list[Usage], *, by_time: bool, then_by_time: bool) -> list[Usage]:
    held: dict[Any, list[float]] = defaultdict(lambda: [0, 0])
    for row in () if by_time else rows:
        held[row.key][0] -= row.gpu_seconds
        held[row.key][1] -= row.cpu_seconds

    def place(row: Usage) -> tuple[Any, ...]:
        own = () if then_by_time else (-row.gpu_seconds, -row.cpu_seconds)
        return held[row.key], row.key, own, row.then_key

    return sorted(rows, key=place)


def _set_waits(row: Usage, waits: list[int]) -> None:
    """`waits` are in order."""
    if count := len(waits):
        row.median_wait = (waits[(count - 1) // 2] + waits[count // 2]) / 2
        row.p90_wait = float(waits[ceil(count * 9 / 10) - 1])


def add(row: Usage, group: Mapping[str, Any], names: Iterable[str]) -> None:
    for name in names:
        setattr(row, name, getattr(row, name) + group[name])
