"""Reads the ledger: whole months from their own rows, and other days from theirs."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from math import inf
from typing import Any

from django.db.models import F, Q, Sum

from dashboard.jobs import costs
from dashboard.jobs.ledger.calendar import (
    DAY,
    Calendar,
    day_at,
    first_of,
    first_open_month,
    month_of,
)
from dashboard.jobs.ledger.models import HELD, LASTING, USED, Book, DaySum, MonthSumQuerySet
from dashboard.jobs.ledger.tariffs import Tariff, in_force
from dashboard.jobs.sql import Joined
from tenants.compiled import plain_rows, prepare
from tenants.redis import digest

Group = dict[str, Any]
COSTS = ("cost_seconds", "unpriced_gpu_seconds", "unpriced_memory_seconds")
MOST_ANSWERS_KEPT, MOST_ROWS_KEPT = 64, 5000  # in each process


class Reading:
    """Sums `rows` over `days`, by `keys` and, with a calendar, by its days or months.

    A group has the keys, `day`, `late`, HELD and, with prices, COSTS. With `counts`, it has USED,
    `succeeded`, `failed` and two numbers of jobs: `jobs`, which add up within the day or
    month, and `new_jobs`, which add up over all of `days`. Several groups can have the same keys.
    """

    def __init__(
        self,
        rows: MonthSumQuerySet,
        days: range,
        now: datetime,
        keys: dict[str, Any],
        calendar: Calendar | None = None,
        *,
        counts: bool = False,
        waits: bool = False,
    ) -> None:
        self.rows, self.now, self.keys, self.calendar = rows, now, keys, calendar
        self.counts, self.waits = counts, waits
        self.daily = bool(calendar and not calendar.monthly)
        self.today, self.first_open = day_at(now), first_of(first_open_month(now))
        self.days = range(days.start, min(days.stop, self.today + 1))

    def __iter__(self) -> Iterator[Group]:
        if not (tariffs := in_force(self.now, self.days)):
            yield from self.under(self.days, None)
        for days, tariff in tariffs:
            yield from self.under(days, tariff)

    def under(self, days: range, tariff: Tariff | None) -> Iterator[Group]:
        """The groups of some days on which this tariff is in force."""
        first_open = self.first_open
        yield from self._of_part(range(days.start, min(days.stop, first_open)), tariff)
        yield from self._of_part(range(max(days.start, first_open), days.stop), tariff)
        if days:
            yield from self._resumed_and_lasting(days, tariff)

    def _of_part(self, days: range, tariff: Tariff | None) -> Iterator[Group]:
        if not days:
            return
        first = month_of(days.start - 1) + 1
        stop = month_of(days.stop) if days.stop <= self.today else month_of(self.today) + 1
        if self.daily or first > stop:
            yield from self._of_days(days, tariff)
        else:
            yield from self._of_days(range(days.start, min(first_of(first), days.stop)), tariff)
            yield from self._of_months(range(first, stop), tariff)
            yield from self._of_days(range(first_of(stop), days.stop), tariff)

    def _of_months(self, months: range, tariff: Tariff | None) -> Iterator[Group]:
        if not months:
            return
        rows = self.rows.filter(month__gte=months.start, month__lt=months.stop)
        by, first = ({"day": F("month")}, Q()) if self.calendar else ({}, Q(month=months.start))
        for group in self._summed(rows, "", tariff, by, first, first_of(months.stop)):
            yield self._counted(group, first_of(group.get("day", months.start)))

    def _of_days(self, days: range, tariff: Tariff | None) -> Iterator[Group]:
        if not days:
            return
        rows = self.rows.filter(month__gte=month_of(days.start), month__lte=month_of(days[-1]))
        rows = rows.filter(days__day__gte=days.start, days__day__lt=days.stop, days__away=1)
        by, first = {}, Q(days__day=days.start)
        if self.daily:
            by, first = {"day": F("days__day")}, Q()
        for group in self._summed(rows, "days__", tariff, by, first, days.stop):
            yield self._counted(group, group.get("day", days.start))

    def _resumed_and_lasting(self, days: range, tariff: Tariff | None) -> Iterator[Group]:
        """Jobs that came back from a pause, and what is still held."""
        returned = Q(days__away__gt=1, days__day__gte=days.start, days__day__lt=days.stop)
        lasting = Q(days__away=LASTING, days__day__lte=days.stop)
        ids = DaySum.objects.exclude(away=1).values("of")
        rows = self.rows.filter(pk__in=ids).filter(returned | lasting if self.counts else lasting)
        by = {"day": F("days__day"), "away": F("days__away")}
        for group in self._summed(rows, "days__", tariff, by, Q(), inf):
            if group["away"] != LASTING:
                yield self._counted(group, group["day"], group["away"])
                continue
            # The day before `since` was booked until midnight, which it may not have reached.
            since, timed = group["day"], [name for name in (*HELD, *COSTS) if name in group]
            for day in range(max(since - 1, days.start), days.stop):
                share = min(1.0, self.now.timestamp() / DAY - day) - (day < since)
                part = group | {name: group[name] * share for name in timed}
                yield self._counted(part | ({"carried": 0} if day < since else {}), day)

    def _summed(
        self, rows: Any, of: str, tariff: Tariff | None, by: dict[str, Any], first: Q, stop: float
    ) -> Iterator[Group]:
        """`first` chooses the rows whose carried jobs may count. All are of days before `stop`."""
        sums: dict[str, Any] = {name: Sum(of + name) for name in HELD}
        if tariff:
            gpus, cpus, memory, _, unknown = (of + name for name in HELD)
            parts = costs.parts(tariff, gpus, cpus, memory, F(unknown))
            sums |= {name: Sum(part) for name, part in parts.items()}
        if self.counts:
            sums |= {name: Sum(of + name) for name in (*USED, "begun", "succeeded", "failed")}
            sums["carried"] = Sum(f"{of}carried", filter=first or None, default=0)
        if self.waits:
            sums["waits"] = Joined(f"{of}waits")
        keys = self.keys | by | {"late": F("late")}
        named = {f"by_{name}": key for name, key in keys.items()}
        groups = rows.annotate(**named).values_list(*named)
        groups = groups.annotate(**{f"all_{name}": one for name, one in sums.items()})
        names = [*keys, *sums]
        cacheable = stop <= self.first_open and not self.waits  # waits are too large to keep
        found = _cached_rows(groups) if cacheable else plain_rows(groups)
        return (dict(zip(names, row, strict=True)) for row in found)

    def _counted(self, group: Group, day: int, away: int = 1) -> Group:
        group["day"] = day
        if self.counts:
            opening = self.days.start
            own = max(opening, self.calendar.opening(day)) if self.calendar else opening
            begun, carried = group["begun"], group["carried"]
            group["jobs"] = begun + carried * (day - away < own)
            group["new_jobs"] = begun + carried * (day - away < opening)
        return group


def _cached_rows(groups: Any) -> list[tuple[Any, ...]]:
    """The answer to a query of closed months. Its SQL holds the viewer's scope and the prices."""
    query, books = prepare(groups), Book.unscoped.order_by("pk").values_list("stamp", "teams_from")
    if cell := _cell(digest(query.sql, repr(query.params), list(books))):
        return cell[0]
    if len(rows := query.plain()) <= MOST_ROWS_KEPT:
        cell.append(rows)
    return rows


@lru_cache(maxsize=MOST_ANSWERS_KEPT)
def _cell(_key: str) -> list[list[tuple[Any, ...]]]:
    """An empty list for a new key, into which the caller may put the answer."""
    return []
