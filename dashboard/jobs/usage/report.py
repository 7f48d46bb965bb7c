"""Puts the database's sums together as rows and a total."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction
from itertools import chain
from typing import Any

from django.db.models import OuterRef, Subquery, Value

from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.usage import sums
from dashboard.jobs.usage.figures import Period, Usage
from dashboard.jobs.usage.sums import DAY, Group

EPOCH = date(1970, 1, 1)
SECONDS = ("gpu_seconds", "cpu_seconds")
ACTIVE = ("jobs", "unknown_demand")
OUTCOMES = ("succeeded", "failed")


@dataclass(frozen=True)
class Selection:
    period: Period
    # Under every filter. These are counted.
    active: JobQuerySet
    # Under all but the time range, since a failed job can hold its resources after it ends.
    holders: JobQuerySet
    # Jobs that workflows among the holders started. A workflow's own spans leave them out.
    launched: JobQuerySet


class Report:
    def __init__(self, selection: Selection, key: Any) -> None:
        self.selection, self.period = selection, selection.period
        self.total = Usage()
        self.groups: dict[Any, Usage] = defaultdict(Usage)
        self.rows = self._by_day() if key is None else self._by(key)
        if self.total.jobs:
            waits = sums.median_waits(selection.active, self.period, Value(""))
            self.total.median_wait = waits.get("")
        for name in SECONDS:
            setattr(self.total, name, sum(getattr(row, name) for row in self.rows))

    def _by(self, key: Any) -> list[Usage]:
        owner = Job.objects.filter(uid=OuterRef("owner_uid"))
        for group in chain(
            sums.held(self.selection.holders, self.period, key),
            sums.held(self.selection.launched, self.period, Subquery(owner.values(key=key))),
        ):
            _add(self.groups[group["key"]], group, SECONDS)
        for group in sums.counted(self.selection.active, self.period, key=key):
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

        for jobs in (self.selection.holders, self.selection.launched):
            for group in sums.held_by_days(jobs, self.period):
                first, last = group["first"], group["last"]
                for name, rate in zip(SECONDS, ("gpu_rate", "cpu_rate"), strict=True):
                    raise_between(first, last, name, group[rate] * DAY)
                    raise_between(first, first + 1, name, -group[f"first_{name}"])
                    raise_between(last, last + 1, name, group[f"last_{name}"])
        for group in sums.counted_by_days(self.selection.active, self.period):
            for name in ACTIVE:
                raise_between(group["first"], group["last"] + 1, name, group[name])
            _add(self.groups[group["key"]], group, OUTCOMES)
            _add(self.total, group, ACTIVE + OUTCOMES)
        self._add_waits(sums.day_of(sums.Seconds("started")))

        rows, levels = [], dict.fromkeys(SECONDS + ACTIVE, Fraction())
        stop = -int(-self.period.end // DAY)
        for day in range(int(min(steps, default=stop)), stop):
            row = self.groups[day]
            row.key = EPOCH + timedelta(days=day)
            for name in levels:
                levels[name] += steps[day][name]
                setattr(row, name, float(levels[name]) if name in SECONDS else int(levels[name]))
            rows.append(row)
        return rows

    def _add_waits(self, key: Any) -> None:
        for name, wait in sums.median_waits(self.selection.active, self.period, key).items():
            self.groups[name].median_wait = wait


def _add(row: Usage, group: Group, names: tuple[str, ...]) -> None:
    for name in names:
        setattr(row, name, getattr(row, name) + group[name])
