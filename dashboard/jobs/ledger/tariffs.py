"""Which prices are in force on which days.

An open month has those of the file. A closed one has those that were kept for it, with the file's
dated entries on top.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.db.models import IntegerField, Min, QuerySet

from dashboard.jobs.ledger.calendar import EPOCH, day_at, first_of, first_open_month, month_of
from dashboard.jobs.ledger.models import MonthPrices, MonthSum
from dashboard.jobs.prices import GPUS, SPOT, Item, PriceList, Prices
from dashboard.nodes.gpu_names import other_names
from tenants.compiled import Given, prepare_once
from tenants.sync.bulk import upsert

ALWAYS = range(-(10**6), 10**7)  # days


@dataclass(frozen=True)
class Tariff:
    currency: str
    listed: PriceList
    # What each edit after the month's close has added. Each is only for GPUs that had no price yet.
    later: tuple[PriceList, ...]
    models: dict[str, str]  # by each other name of a GPU type

    @property
    def lists(self) -> tuple[PriceList, ...]:
        """The price lists in order: the first that has a price for a GPU decides it."""
        return self.listed, *self.later

    @property
    def has_spot(self) -> bool:
        return any(item.what == SPOT for listed in self.lists for item in listed)


class InForce(NamedTuple):
    days: range
    tariff: Tariff


@dataclass(frozen=True)
class Snapshot:
    """One month's copy of the file."""

    tariff: Tariff
    changes: dict[int, PriceList]  # by their first day

    @classmethod
    def of(cls, prices: Prices) -> "Snapshot":
        changes = {(day - EPOCH).days: listed for day, listed in prices.changes.items()}
        return cls(Tariff(prices.currency, prices.listed, (), other_names()), changes)

    def amended(self, file: "Snapshot", month: int) -> "Snapshot":
        """The snapshot with those of the file's changes that a closed month may still take."""
        own, other = self.tariff, file.tariff
        if own.currency != other.currency:
            return self
        changes = dict(self.changes)
        for day, listed in file.changes.items():
            changes[day] = changes.get(day, {}) | listed
        added = {
            item: price
            for item, price in other.listed.items()
            if item.what in (GPUS, SPOT) and not any(item in listed for listed in own.lists)
        }
        later = (*own.later, added) if added else own.later
        tariff = replace(own, later=later, models=other.models | own.models)
        return Snapshot(tariff, changes).until(month)

    def until(self, month: int) -> "Snapshot":
        stop = first_of(month + 1)
        return Snapshot(self.tariff, {day: one for day, one in self.changes.items() if day < stop})

    def during(self, days: range) -> Iterator[InForce]:
        start, listed = days.start, self.tariff.listed
        for day, changed in sorted(self.changes.items()):
            if day >= days.stop:
                break
            if day > start:
                yield InForce(range(start, day), replace(self.tariff, listed=listed))
                start = day
            listed = listed | changed
        yield InForce(range(start, days.stop), replace(self.tariff, listed=listed))

    def to_json(self) -> str:
        own = self.tariff
        lists = [*((None, one) for one in own.lists), *sorted(self.changes.items())]
        flat = [(day, sorted((*item, price) for item, price in one.items())) for day, one in lists]
        return orjson.dumps([own.currency, sorted(own.models.items()), flat]).decode()


@lru_cache(maxsize=256)
def _from_json(text: str) -> Snapshot:
    currency, models, flat = orjson.loads(text)
    lists = [(day, {Item(*item): price for *item, price in one}) for day, one in flat]
    listed, *later = (one for day, one in lists if day is None)
    changes = {day: one for day, one in lists if day is not None}
    return Snapshot(Tariff(currency, listed, tuple(later), dict(models)), changes)


def in_force(now: datetime, days: range = ALWAYS) -> list[InForce]:
    """The tariffs that cover `days`, in order. Empty without a prices file."""
    if not (prices := settings.JOBS.prices):
        return []
    file, parts, start = Snapshot.of(prices), list[InForce](), ALWAYS.start
    # The first month's prices also stand for any before it.
    for month, text in prepare_once(_closed_months).plain(first_open=first_open_month(now)):
        stop = first_of(month + 1)
        parts += _from_json(text).amended(file, month).during(range(start, stop))
        start = stop
    parts += file.during(range(start, ALWAYS.stop))
    found: list[InForce] = []
    for own, tariff in parts:
        if shared := range(max(own.start, days.start), min(own.stop, days.stop)):
            if found and found[-1].tariff == tariff:
                shared = range(found.pop().days.start, shared.stop)
            found.append(InForce(shared, tariff))
    return found


def _closed_months() -> QuerySet[Any]:
    closed = MonthPrices.objects.filter(month__lt=Given("first_open", IntegerField()))
    return closed.order_by("month").values_list("month", "prices")


def record(now: datetime) -> None:
    """Copies the file for each month that is open or has no prices yet."""
    if not (prices := settings.JOBS.prices):
        return
    file, first_open = Snapshot.of(prices), first_open_month(now)
    stored = dict(MonthPrices.objects.values_list("month", "prices"))
    earliest = MonthSum.unscoped.aggregate(month=Min("month"))["month"]
    rows, before = [], stored[min(stored)] if stored else None
    for month in range(min(first_open, *stored, earliest or first_open), month_of(day_at(now)) + 1):
        kept = file.until(month)
        # A month that no worker saw open has the prices that were last known.
        if month < first_open and (before := stored.get(month, before)):
            kept = _from_json(before).amended(file, month)
        if (text := kept.to_json()) != stored.get(month):
            rows.append(MonthPrices(month, text))
    upsert(MonthPrices, rows)
