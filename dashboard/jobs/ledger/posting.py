"""Adds lines to the sums, and takes them back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import connection

from dashboard.jobs.ledger.calendar import first_of, month_of
from dashboard.jobs.ledger.lines import CARRIED, Facts
from dashboard.jobs.ledger.models import AMOUNTS, DaySum, MonthSum
from dashboard.jobs.sql import among
from tenants.batches import batched
from tenants.sync.bulk import insert

SUMMED = (*AMOUNTS, "lines", "waits")


@dataclass
class _Change:
    amounts: list[float] = field(default_factory=lambda: [0] * len(AMOUNTS))
    lines: int = 0
    waits: list[int] = field(default_factory=list)
    taken_waits: list[int] = field(default_factory=list)

    def add(self, sign: int, wait: int | None, amounts: Sequence[float]) -> None:
        self.lines += sign
        for index, amount in enumerate(amounts):
            if amount:
                self.amounts[index] += sign * amount
        if wait is not None:
            (self.waits if sign > 0 else self.taken_waits).append(wait)

    def values(self) -> list[Any]:
        return [*self.amounts, self.lines, _as_text(self.waits)]


class Posting:
    """One transaction's changes. Lines are as `Booked` stores them."""

    def __init__(self) -> None:
        self.facts: dict[int, Facts] = {}  # by MonthSum id; the caller fills it in
        self.months: dict[int, _Change] = {}
        self.days: dict[tuple[int, int, int], _Change] = {}

    def replace(self, old: Iterable[Sequence[Any]], new: Iterable[Sequence[Any]]) -> None:
        difference = Counter(map(tuple, new))
        difference.subtract(map(tuple, old))
        for (id, day, away, wait, *amounts), times in difference.items():
            for _ in range(abs(times)):
                self._add(1 if times > 0 else -1, id, day, away, wait, amounts)

    def _add(
        self, sign: int, id: int, day: int, away: int, wait: int | None, amounts: list[float]
    ) -> None:
        if not (of_day := self.days.get((id, day, away))):
            of_day = self.days[id, day, away] = _Change()
        if not (of_month := self.months.get(id)):
            of_month = self.months[id] = _Change()
        of_day.add(sign, wait, amounts)
        if away != 1:
            amounts = []
        elif amounts[CARRIED] and day != first_of(month_of(day)):
            amounts = [*amounts[:CARRIED], 0, *amounts[CARRIED + 1 :]]
        of_month.add(sign, wait, amounts)

    def save(self, teams: dict[int, str]) -> None:
        """`teams` has the team of each MonthSum id. A row that exists keeps its own."""
        months = (
            (id, teams[id], *self.facts[id]._replace(labels=labels), *change.values())  # type: ignore[arg-type]
            for id, change in sorted(self.months.items())
            for labels in [dict(self.facts[id].labels)]
        )
        insert(MonthSum, ("id", "team", *Facts._fields, *SUMMED), months, _adding(MonthSum, "id"))
        days = ((*place, *change.values()) for place, change in self.days.items())
        insert(DaySum, ("of", "day", "away", *SUMMED), days, _adding(DaySum, "of_id, day, away"))
        self._take_back_waits()
        for batch in batched({id for (id, *_), one in self.days.items() if one.lines <= 0}):
            DaySum.objects.filter(of__in=batch, lines=0).delete()
            MonthSum.unscoped.filter(pk__in=batch, lines=0).delete()

    def _take_back_waits(self) -> None:
        days = {place: one.taken_waits for place, one in self.days.items() if one.taken_waits}
        ids: Any = {id for id, _, _ in days}
        of_days = DaySum.objects.filter(day__in={day for _, day, _ in days}, lines__gt=0)
        found = among(of_days.values_list("pk", "waits", "of", "day", "away"), "of", ids)
        _remove_waits(DaySum, ((*row[:2], days[row[2:]]) for row in found if row[2:] in days))
        of_months = MonthSum.unscoped.filter(lines__gt=0).values_list("pk", "waits")
        found = among(of_months, "pk", ids)
        _remove_waits(MonthSum, ((pk, text, self.months[pk].taken_waits) for pk, text in found))


def _adding(model: Any, key: str) -> str:
    table = model._meta.db_table
    sums = (
        f"{name} = {table}.{name} {'||' if name == 'waits' else '+'} excluded.{name}"
        for name in SUMMED
    )
    return f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(sums)}"


def _as_text(waits: Iterable[int]) -> str:
    return "".join(f"{wait}," for wait in waits)


def _remove_waits(model: Any, rows: Iterable[tuple[int, str, list[int]]]) -> None:
    left = []
    for pk, text, taken in rows:
        text = f",{text}"
        for wait in taken:
            text = text.replace(f",{wait},", ",", 1)
        left.append((text[1:], pk))
    if left:
        with connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {model._meta.db_table} SET waits = %s WHERE id = %s", left)
