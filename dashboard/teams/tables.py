"""The table of teams, on the page and as CSV."""

from datetime import date
from typing import Any

from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.jobs.ledger.budgets import Standing
from dashboard.teams import words
from dashboard.teams.api import facts
from dashboard.ui import formats
from dashboard.ui.clusters import address
from dashboard.ui.components import NOTHING, link, with_bar
from dashboard.ui.tables import Column, NumberColumn, Table


def _exported(heading: str) -> Column:
    return Column(heading, visible=False, orderable=False)


class TeamTable(Table):
    keyed_by = ("name",)

    name = Column("Team")
    period = Column(accessor="since", css="nowrap muted", exclude_from_export=True)
    since = _exported("From (UTC)")
    until = _exported("Until (UTC)")
    gpu_hours = NumberColumn("GPU-hours", accessor="used__gpu_hours")
    cost = NumberColumn(accessor="used__cost")
    share = NumberColumn("Budget used", accessor="tightest__share", exclude_from_export=True)
    left = NumberColumn("Balance", orderable=False, exclude_from_export=True)
    runs_out = Column("Runs out", css="nowrap", spell=words.day, default=NOTHING)
    budget_gpu_hours = _exported("Budget in GPU-hours")
    budget_cost = _exported("Budget in cost")
    whole = _exported("Whole team")
    incomplete = Column(
        "Usage incomplete", accessor="used__incomplete", visible=False, orderable=False
    )

    def __init__(self, rows: Any, **options: Any) -> None:
        prices = settings.JOBS.prices
        super().__init__(rows, exclude=() if prices else ("cost", "budget_cost"), **options)
        if prices:
            self.columns["cost"].column.verbose_name = f"Cost ({prices.currency})"

    def render_name(self, record: Standing) -> SafeString:
        name = link(address(self.request.viewer, "team", record.name), record.name)
        return name if record.whole else format_html('{} <span class="sub">Your part</span>', name)

    def render_period(self, record: Standing) -> str:
        return words.period(record)

    def render_gpu_hours(self, record: Standing) -> str:
        return words.spent(record.used, "gpu_hours")

    def render_cost(self, record: Standing) -> str:
        return words.spent(record.used, "cost")

    def render_share(self, record: Standing) -> SafeString:
        if not (limit := record.tightest):
            return NOTHING
        return with_bar(formats.percent(limit.share), limit.share, words.tone(limit))

    def render_left(self, record: Standing) -> str:
        return " ".join(words.balance(record, record.tightest)) if record.tightest else NOTHING

    def value_cost(self, record: Standing) -> float | None:
        return facts(record)["cost"]

    def value_runs_out(self, record: Standing) -> date | None:
        return record.runs_out

    def value_budget_gpu_hours(self, record: Standing) -> float | None:
        return record.budget.gpu_hours if record.budget else None

    def value_budget_cost(self, record: Standing) -> float | None:
        return record.budget.cost if record.budget else None
