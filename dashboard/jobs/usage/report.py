"""Puts the database's sums together as rows and a total."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction
from itertools import chain
from math import inf
from operator import itemgetter
from statistics import median
from typing import Any

from django.db.models import Count, F

from dashboard.jobs.indexes import GROUPED
from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.sql import Listed, Seconds, whole_numbers
from dashboard.jobs.usage import sums
from dashboard.jobs.usage.figures import SECONDS, Period, Usage
from dashboard.jobs.usage.sums import DAY, Group

EPOCH = date(1970, 1, 1)
ACTIVE = ("jobs", "unknown_demand")
OUTCOMES = ("succeeded", "failed")


@dataclass(frozen=True)
class Selection:
    period: Period
    # Under every filter. These are counted.
    active: JobQuerySet
    # Under all but the time range. Their spans are clipped to the period instead.
    holders: JobQuerySet
    # Not read, since an owner's spans cover the jobs that it launched.
    launched: JobQuerySet | None = None


class Report:
    def __init__(self, selection: Selection, key: Any) -> None:
        self.selection, self.period = selection, selection.period
        self.total = Usage()
        self.groups: dict[Any, Usage] = defaultdict(Usage)
        self._waits: dict[Any, list[int]] = defaultdict(list)
        # How many jobs each combination of GROUPED has, if the sums told that on their way.
        self.tallies: list[tuple[Any, ...]] | None = None
        holders, daily = selection.holders, key is None
        crossing = Listed(sums.crossing(holders, self.period, daily=daily))
        self._inside = sums.inside(holders, self.period, crossing, daily=daily)
        self._crossing = selection.active.filter(uid__in=crossing)
        self._clipped = Job.objects.filter(uid__in=crossing)
        self.rows = self._by_day() if key is None else self._by(key)
        self.total.median_wait = _median(list(chain.from_iterable(self._waits.values())))
        for name in SECONDS:
            setattr(self.total, name, sum(getattr(row, name) for row in self.rows))

    def _by(self, key: Any) -> list[Usage]:
        self._add_inside(key)
        for group in sums.held(self._clipped, self.period, key):
            _add(self.groups[group["key"]], group, SECONDS)
        for group in sums.counted(self._crossing, self.period, key=key):
            _add(self.groups[group["key"]], group, ACTIVE + OUTCOMES)
            _add(self.total, group, ACTIVE + OUTCOMES)
        self._add_waits(key)
        for name, row in self.groups.items():
            row.key = name
        return sorted(self.groups.values(), key=lambda r: (-r.gpu_seconds, -r.cpu_seconds, r.key))

    def _by_day(self) -> list[Usage]:
        """Every day from the first with any use to the end of the period."""
        # How much each figure rises or falls on a day, and stays so. In floats, a huge request
        # would swallow the others and take them along when it ends.
        steps: dict[float, dict[str, Fraction]] = defaultdict(lambda: defaultdict(Fraction))

        def raise_between(first: float, stop: float, name: str, amount: float) -> None:
            steps[first][name] += Fraction(amount)
            steps[stop][name] -= Fraction(amount)

        self._add_inside(sums.day_of(Seconds("created")))
        for group in sums.held_by_days(self._clipped, self.period):
            first, last = group["first"], group["last"]
            for name in SECONDS:
                raise_between(first, last, name, group[f"rate_{name}"] * DAY)
                raise_between(first, first + 1, name, -group[f"first_{name}"])
                raise_between(last, last + 1, name, group[f"last_{name}"])
        first_day = min(self.groups, default=inf)
        for group in sums.counted_by_days(self._crossing, self.period):
            for name in ACTIVE:
                raise_between(group["first"], group["last"] + 1, name, group[name])
            _add(self.groups[group["key"]], group, OUTCOMES)
            _add(self.total, group, ACTIVE + OUTCOMES)
        self._add_waits(sums.day_of(Seconds("started")))

        rows, levels = [], dict.fromkeys(SECONDS + ACTIVE, Fraction())
        stop = -int(-self.period.end // DAY)
        for day in range(int(min(first_day, stop, *steps)), stop):
            row = self.groups[day]
            row.key = EPOCH + timedelta(days=day)
            for name in levels:
                levels[name] += steps[day][name]
                level = float(levels[name]) if name in SECONDS else int(levels[name])
                setattr(row, name, getattr(row, name) + level)
            rows.append(row)
        return rows

    def _add_inside(self, key: Any) -> None:
        if isinstance(key, F) and key.name in GROUPED:
            # SQLite then need not sort, and the page's pickers need no pass of their own.
            groups = sums.totals(self._inside, *GROUPED)
            self.tallies = [group[: len(GROUPED) + 1] for group in groups]
            self.tallies += self._crossing.values_list(*GROUPED).annotate(Count("state"))
            read = itemgetter(GROUPED.index(key.name), GROUPED.index("state"))
        else:
            groups, read = sums.totals(self._inside, key, "state"), itemgetter(0, 1)
        alike = defaultdict(list)
        for group in groups:
            alike[read(group)].append(group)
        for (name, state), members in alike.items():
            *_, jobs, gpu, cpu, estimated, unknown, waits = zip(*members, strict=True)
            columns = zip(SECONDS + ACTIVE, (gpu, cpu, estimated, jobs, unknown), strict=True)
            found = {figure: sum(column) for figure, column in columns}
            found |= {outcome: found["jobs"] * (state == outcome) for outcome in OUTCOMES}
            _add(self.groups[name], found, SECONDS + ACTIVE + OUTCOMES)
            _add(self.total, found, ACTIVE + OUTCOMES)
            self._waits[name] += whole_numbers(waits)

    def _add_waits(self, key: Any) -> None:
        for name, waits in sums.waits(self._crossing, self.period, key).items():
            self._waits[name] += waits
        for name, waits in self._waits.items():
            waits.sort()  # the total's median then only merges sorted runs
            self.groups[name].median_wait = _median(waits)


def _median(waits: list[int]) -> float | None:
    return float(median(waits)) if waits else None


def _add(row: Usage, group: Group, names: tuple[str, ...]) -> None:
    for name in names:
        setattr(row, name, getattr(row, name) + group[name])
