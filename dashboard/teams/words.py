"""A team's figures as text."""

from datetime import date, timedelta
from typing import NamedTuple

from django.conf import settings

from dashboard.jobs.ledger.budgets import NEARLY_SPENT, RECENT_DAYS, Limit, Standing, Used
from dashboard.ui import formats


class TeamFigure(NamedTuple):
    label: str
    value: str
    note: str = ""
    address: str = ""
    limit: Limit | None = None  # for a bar

    @property
    def tone(self) -> str:
        return tone(self.limit)


def tone(limit: Limit | None) -> str:
    share = limit.share if limit else 0
    return "error" if share >= 1 else "warning" if share >= NEARLY_SPENT else ""


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def period(team: Standing) -> str:
    return f"{day(team.since)} to {day(team.until - timedelta(days=1))}"


def unit(measure: str) -> str:
    prices = settings.JOBS.prices
    return prices.currency if prices and measure == "cost" else "GPU-hours"


def amount(measure: str, value: float) -> str:
    return formats.money(value) if measure == "cost" else formats.number(value)


def spent(used: Used, measure: str) -> str:
    value, bound = getattr(used, measure), used.is_lower_bound(measure)
    return formats.UNKNOWN if bound and not value else "≥ " * bound + amount(measure, value)


def balance(team: Standing, limit: Limit) -> tuple[str, str]:
    """What is left or overspent, and which of the two it is."""
    over, bound = limit.remaining < 0, team.used.is_lower_bound(limit.measure)
    text = ("≥ " if over else "≤ ") * bound + amount(limit.measure, abs(limit.remaining))
    return text, f"{unit(limit.measure)} {'over' if over else 'left'}"


def of_use(used: Used, limits: list[Limit], note: str = "") -> list[TeamFigure]:
    labels = {"gpu_hours": "GPU-hours"} | (
        {"cost": f"Cost ({unit('cost')})"} if settings.JOBS.prices else {}
    )
    figures = {name: TeamFigure(label, spent(used, name), note) for name, label in labels.items()}
    for limit in limits:
        of = f"{formats.percent(limit.share)} of {amount(limit.measure, limit.budget)}"
        figures[limit.measure] = figures[limit.measure]._replace(note=of, limit=limit)
    return list(figures.values())


def of_budget(team: Standing) -> list[TeamFigure]:
    if not (limit := team.tightest):
        return []
    value, label = balance(team, limit)
    remaining = TeamFigure(label, value, f"until {day(team.until - timedelta(days=1))}")
    if limit.share >= 1 and team.runs_out:
        return [remaining, TeamFigure("Ran out", day(team.runs_out), "Porthole stops no job")]
    when = day(team.runs_out) if team.runs_out else "Not this period"
    return [remaining, TeamFigure("Runs out", when, f"at the rate of the last {RECENT_DAYS} days")]
