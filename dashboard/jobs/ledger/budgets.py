"""What teams have used of their budgets. Only `standings` and `nearly_spent` are for pages."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.core.cache import cache
from django.db.models import F

from dashboard.jobs.ledger.calendar import DAY, DAYS, EPOCH, MONTHS, day_at, month_of
from dashboard.jobs.ledger.models import MonthSum, MonthSumQuerySet
from dashboard.jobs.ledger.rights import seen_whole, teams_of, with_hours_out_of_sight
from dashboard.jobs.ledger.sums import Group, Reading
from dashboard.jobs.ledger.teams import Budget
from tenants.access.viewer import Viewer
from tenants.redis import digest

NEARLY_SPENT = 0.9
RECENT_DAYS = 14
KEPT_SECONDS = 60
MEASURES = ("gpu_hours", "cost")
KEYS = {"team": F("team"), "incomplete": F("incomplete")}  # of a `Reading` that `Used` adds up


@dataclass
class Used:
    gpu_hours: float = 0
    cost: float = 0  # the known part
    unpriced: bool = False
    incomplete: bool = False  # some job's usage is unknown

    def add(self, group: Group) -> None:
        self.gpu_hours += group["gpu_seconds"] / 3600
        self.cost += group.get("cost_seconds", 0) / 3600
        lacking = group.get("unpriced_gpu_seconds", 0) + group.get("unpriced_memory_seconds", 0)
        self.unpriced |= lacking > 0.001
        self.incomplete |= bool(group["incomplete"])

    def is_lower_bound(self, measure: str) -> bool:
        return self.incomplete or (measure == "cost" and self.unpriced)


class Limit(NamedTuple):
    """One of a budget's amounts."""

    measure: str
    budget: float
    used: float
    daily: float  # at the recent rate
    runs_out: date | None  # in the past if it is spent; None if it lasts the period

    @property
    def remaining(self) -> float:
        return self.budget - self.used

    @property
    def share(self) -> float:
        return self.used / self.budget if self.budget else float(self.used > 0)


@dataclass
class Standing:
    """A team in its budget's period or, without a budget that the viewer may know, this month."""

    name: str
    since: date
    until: date  # not included
    whole: bool = True
    budget: Budget | None = None
    used: Used = field(default_factory=Used)
    by_day: dict[int, Used] = field(default_factory=lambda: defaultdict(Used))  # only the days read
    limits: list[Limit] = field(default_factory=list)

    @property
    def days(self) -> range:
        return range((self.since - EPOCH).days, (self.until - EPOCH).days)

    @property
    def tightest(self) -> Limit | None:
        return max(self.limits, key=lambda limit: limit.share, default=None)

    @property
    def runs_out(self) -> date | None:
        return min(filter(None, (limit.runs_out for limit in self.limits)), default=None)

    @property
    def is_spent(self) -> bool:
        return any(limit.share >= 1 for limit in self.limits)

    @property
    def is_nearly_spent(self) -> bool:
        return any(limit.share >= NEARLY_SPENT for limit in self.limits)


def standings(
    viewer: Viewer, teams: Collection[str], now: datetime, *, daily: bool = False
) -> list[Standing]:
    """For teams that the viewer may know. With `daily`, `by_day` covers the whole period."""
    whole = seen_whole(viewer, teams, now)
    # Anyone can label a namespace into a team, so only a budget justifies showing others' hours.
    if unbudgeted := [name for name in whole if not _in_budget_period(name, now)]:
        whole -= with_hours_out_of_sight(viewer, unbudgeted, month_of(day_at(now)))
    parts = [this_month(name, now, whole=False) for name in set(teams) - whole]
    if parts:
        _add_up(parts, MonthSum.visible_to(viewer), now, daily=daily)
    return sorted([*parts, *of_whole_teams(whole, now, daily=daily)], key=lambda one: one.name)


def nearly_spent(viewer: Viewer, now: datetime) -> list[str]:
    """The names of nearly spent teams, up to a minute old, since every list of jobs asks."""
    if not (teams := budgeted()):
        return []
    key = f"nearly-spent:{digest(repr(settings.LEDGER), day_at(now))}"
    if (names := cache.get(key)) is None:
        names = [one.name for one in of_whole_teams(teams, now) if one.is_nearly_spent]
        cache.set(key, names, KEPT_SECONDS)
    return sorted(seen_whole(viewer, teams_of(viewer, names), now)) if names else []


def budgeted() -> list[str]:
    return [name for name, team in settings.LEDGER.teams.items() if team.budget]


def this_month(name: str, now: datetime, *, whole: bool = True) -> Standing:
    month = month_of(day_at(now))
    return Standing(name, MONTHS.first_day(month), MONTHS.first_day(month + 1), whole)


def _in_budget_period(name: str, now: datetime) -> Standing | None:
    team = settings.LEDGER.teams.get(name)
    if team and team.budget and (period := team.budget.period(DAYS.first_day(day_at(now)))):
        return Standing(name, *period, budget=team.budget)
    return None


def of_whole_teams(teams: Collection[str], now: datetime, *, daily: bool = False) -> list[Standing]:
    """Counts deleted and moved namespaces too, which nobody may list any longer."""
    found = [_in_budget_period(name, now) or this_month(name, now) for name in teams]
    _add_up(found, MonthSum.of_everyone(), now, daily=daily)
    for one in found:
        one.limits = list(_limits(one, now))
    return found


def _add_up(found: list[Standing], rows: MonthSumQuerySet, now: datetime, *, daily: bool) -> None:
    def read(
        teams: list[Standing], days: range, *, by_day: bool
    ) -> Iterator[tuple[Standing, Group]]:
        named = {one.name: one for one in teams}
        own, calendar = rows.of_teams([*named]), DAYS if by_day else None
        for group in Reading(own, days, now, KEYS, calendar) if teams else ():
            yield named[group["team"]], group

    today, periods = day_at(now), defaultdict(list)
    for one in found:
        periods[one.days].append(one)
    for days, teams in periods.items():
        for one, group in () if daily else read(teams, days, by_day=False):
            one.used.add(group)
        # The day on which a budget ran out takes all its days, and the rate only recent ones.
        spent = [one for one in teams if daily or _is_spent(one)]
        others = [one for one in teams if one.budget and one not in spent]
        recent = range(today - 2 * RECENT_DAYS, today + 1)
        longer = range(min(days.start, recent.start), recent.stop)
        for one, group in (*read(spent, longer, by_day=True), *read(others, recent, by_day=True)):
            one.by_day[group["day"]].add(group)
            if daily and group["day"] in days:
                one.used.add(group)


def _amounts(budget: Budget | None) -> dict[str, float]:
    amounts = {measure: getattr(budget, measure, None) for measure in MEASURES}
    return {measure: amount for measure, amount in amounts.items() if amount is not None}


def _is_spent(one: Standing) -> bool:
    return any(getattr(one.used, name) >= amount for name, amount in _amounts(one.budget).items())


def _limits(one: Standing, now: datetime) -> Iterator[Limit]:
    today = day_at(now)
    # A team that began last week has no fortnight to average over.
    began = min((day for day in one.by_day if day >= today - 2 * RECENT_DAYS), default=today)
    first = max(began, today - RECENT_DAYS)
    for measure, budget in _amounts(one.budget).items():
        amounts = {day: getattr(used, measure) for day, used in sorted(one.by_day.items())}
        recent = sum(amount for day, amount in amounts.items() if day >= first)
        daily = recent / max(now.timestamp() / DAY - first, 1)
        used, runs_out = getattr(one.used, measure), None
        if used and used >= budget:
            runs_out = DAYS.first_day(_day_spent(amounts, one.days, budget, today))
        elif budget - used < daily * (one.days.stop - now.timestamp() / DAY):
            runs_out = DAYS.first_day(day_at(now + timedelta(days=(budget - used) / daily)))
        yield Limit(measure, budget, used, daily, runs_out)


def _day_spent(amounts: dict[int, float], days: range, budget: float, today: int) -> int:
    for day, amount in amounts.items():
        if day in days and amount and (budget := budget - amount) <= 0:
            return day
    return today
