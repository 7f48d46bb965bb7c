"""Usage from the ledger. A part of a day at either end of the period comes from its jobs."""

from dataclasses import replace
from typing import Any

import orjson
from django.db.models import F, Min, Sum

from dashboard.jobs.ledger.calendar import DAY, DAYS, MONTHS, Calendar, first_of
from dashboard.jobs.ledger.models import HELD, USED, MonthSumQuerySet
from dashboard.jobs.ledger.reach import Reach
from dashboard.jobs.ledger.sums import COSTS, Group, Reading
from dashboard.jobs.sql import Listed
from dashboard.nodes.gpu_names import model_of
from dashboard.usage.amounts import ENDING, GPU_TYPE
from dashboard.usage.figures import Period, Usage
from dashboard.usage.from_jobs import JobReport
from dashboard.usage.report import ACTIVE, OUTCOMES, TIMED, Place, Report, Selection, add

MOST_WAITS = 2_000_000  # sorting them takes a second and 100 MB
MOST_DAYS_IN_A_TREND = 186


class LedgerReport(Report):
    """`sums` are under every filter but those for time, GPU types and endings."""

    def __init__(
        self,
        selection: Selection,
        sums: MonthSumQuerySet,
        reach: Reach,
        key: Any,
        then: Any = None,
        *,
        waits: bool = False,
        only: str = "",
    ) -> None:
        """`only` names one measure. The report then sums just that, and skips partial days."""
        super().__init__(selection, key, then)
        self._sums, self._reach, period = sums, reach, self.period
        ongoing = period.until >= reach.now
        self.days = range(int(-(-period.start // DAY)), int(period.end // DAY) + ongoing)
        self._edges: list[Report] = []
        self._with_waits = waits and self._jobs_begun() <= MOST_WAITS
        self._add_days(only)
        if only:
            return
        if not self.days:
            self._add_edge(period, None)
            return
        first, stop = DAYS.start(self.days.start), DAYS.start(self.days.stop)
        if period.since and period.since < first:
            self._add_edge(Period(period.since, first), Period(first, min(stop, period.until)))
        if stop < period.until:
            self._add_edge(Period(stop, period.until), Period(period.since, stop))

    def trend(self, measure: str) -> tuple[Calendar, Report] | None:
        """The same hours by day or month alone, if the period has several days."""
        if len(self.days) < 2:
            return None
        days = self.days
        if not self.period.since and (first := self._sums.aggregate(month=Min("month"))["month"]):
            days = range(first_of(first), days.stop)
        calendar = DAYS if len(days) <= MOST_DAYS_IN_A_TREND else MONTHS
        report = LedgerReport(self.selection, self._sums, self._reach, calendar, only=measure)
        for edge in self._edges:
            row = report.groups[(), calendar.number(edge.period.start // DAY)]
            add(row, vars(edge.finished().total), (*TIMED, *ACTIVE * (calendar is DAYS)))
        return calendar, report.finished()

    def _jobs_begun(self) -> int:
        months = MONTHS.numbers(self.period.start, self.period.end)
        rows = self._sums.filter(month__gte=months.start, month__lt=months.stop)
        return int(rows.aggregate(jobs=Sum("begun", default=0))["jobs"])

    def _set_waits(self) -> None:
        if self._with_waits:  # otherwise only the partial days' waits were read
            super()._set_waits()

    def _add_days(self, only: str) -> None:
        amounts, parted = self.amounts, (GPU_TYPE, ENDING)
        keys = {name: key for name, key in self._facts.items() if key not in parted}
        by_part = bool(len(keys) < len(self._facts) or amounts.gpu_types or amounts.endings)
        columns = ("incomplete", *("gpu_type", "ended_by", "others") * by_part)
        keys |= {name: F(name) for name in columns}
        now, calendar = self._reach.now, self._calendar
        counts, priced = only in ("", "jobs", "idle_gpu_hours"), only in ("", "cost")
        timed = (
            *HELD,
            *USED * (amounts.measured and counts),
            *COSTS * bool(priced and amounts.tariffs),
        )
        reading = Reading(
            self._sums, self.days, now, keys, calendar, counts=counts, waits=self._with_waits
        )
        for group in reading if priced else reading.under(reading.days, None):
            own, places = self._places(group) if by_part else (self._place(group, group["day"]), [])
            if own:
                add(self.groups[own], group, timed)
                self.groups[own].late_gpu_seconds += group["gpu_seconds"] * group["late"]
            if counts and (counted := list(dict.fromkeys(filter(None, (own, *places))))):
                self._count(group, counted)

    def _places(self, group: Group) -> tuple[Place | None, list[Place | None]]:
        """The row for a group's hours, and others that count its jobs. None if filtered out."""
        types, endings = self.amounts.gpu_types, self.amounts.endings

        def place(gpu_type: str, ending: str) -> Place | None:
            model = model_of(gpu_type)
            if (types and {gpu_type, model}.isdisjoint(types)) or (
                endings and ending not in endings
            ):
                return None
            own = {n: model if key == GPU_TYPE else ending for n, key in self._facts.items()}
            return self._place(own | group, group["day"])

        others = orjson.loads(group["others"]) if group["others"] else ()
        return place(group["gpu_type"], group["ended_by"]), [place(*pair) for pair in others]

    def _count(self, group: Group, places: list[Place]) -> None:
        waits = orjson.loads(f"[{text[:-1]}]") if (text := group.get("waits")) else []
        rows = [(self.total, group["new_jobs"]), *((self.groups[p], group["jobs"]) for p in places)]
        for row, jobs in rows:
            row.jobs += jobs
            row.unknown_demand += jobs * group["incomplete"]
            row.succeeded += group["succeeded"]
            row.failed += group["failed"]
        self._waits[places[0]] += waits
        for place in places[1:]:
            self._waits_counted_twice[place] += waits

    def _add_edge(self, period: Period, rest: Period | None) -> None:
        """Adds a partial day. A job that was also active in the `rest` counts once."""
        short, others = self._reach.jobs_during(period.start, period.end)
        if not (short or others):
            return
        now, jobs = self._reach.now, self.selection.all_time
        days = DAYS.numbers(period.start, period.end)
        tariffs = [
            t for t in self.amounts.tariffs if t.days.start < days.stop and days.start < t.days.stop
        ]
        meanwhile = jobs.filter(uid__in=Listed([*short, *others]))
        selection = Selection(
            period, period.of(meanwhile, now), meanwhile, replace(self.amounts, tariffs=tariffs)
        )
        edge = JobReport(selection, *self._keys, tallied=False, waits=self._with_waits)
        self._edges.append(edge)
        add(self.total, vars(edge.total), ACTIVE + OUTCOMES)
        for place, row in edge.groups.items():
            add(self.groups[place], vars(row), (*TIMED, *ACTIVE, *OUTCOMES))
            self._waits[place] += edge._waits[place]
            self._waits_counted_twice[place] += edge._waits_counted_twice[place]
        if rest and others:
            active = period.of(jobs.filter(uid__in=Listed(others)), now)
            self._count_once(replace(selection, active=active), rest)

    def _count_once(self, edge: Selection, rest: Period) -> None:
        """Takes back the jobs that are also counted in the rest of the period, or of their row."""

        def counted_in(other: Period) -> Report:
            both = replace(edge, active=other.of(edge.active, self._reach.now))
            return JobReport(both, *self._keys, counts_only=True)

        twice = counted_in(rest)
        _take_back(self.total, twice.total)
        if calendar := self._calendar:
            number = calendar.number(edge.period.start // DAY)
            since, until = calendar.start(number), min(calendar.start(number + 1), rest.until)
            if (since := max(since, rest.since or since)) >= until:
                return
            twice = counted_in(Period(since, until))
        for place, row in twice.groups.items():
            _take_back(self.groups[place], row)


def _take_back(row: Usage, twice: Usage) -> None:
    row.jobs -= twice.jobs
    row.unknown_demand -= twice.unknown_demand
