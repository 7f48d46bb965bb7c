"""The tables of the fleet's page. Each figure comes with its change since the period before."""

from collections.abc import Callable
from typing import NamedTuple

from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.ui import formats
from dashboard.ui.components import NOTHING, UNKNOWN, badge
from dashboard.ui.tables import Column, NumberColumn, Table

TRACE = 0.05  # an average of fewer GPUs than this rounds to none
Formatter = Callable[[float], str]


class Compared(NamedTuple):
    now: float | None
    before: float | None
    whole: bool  # both periods were recorded throughout

    def change(self, spell: Formatter) -> str:
        if self.now is None or self.before is None:
            return ""
        if not self.whole:
            return f"{spell(self.before)} recorded before"
        if spell(self.now) == spell(self.before):
            return "no change" if self.now else ""
        if not self.before:
            return "up from 0"
        ratio = self.now / self.before
        if ratio >= 3:
            return f"up from {spell(self.before)}"
        return f"{'up' if ratio > 1 else 'down'} {formats.percent(abs(ratio - 1))}"


def gpus(count: float) -> str:
    """An average, for which more digits would be noise."""
    return "<0.1" if 0 < count < TRACE else formats.number(round(count, 1))


class ComparedColumn(NumberColumn):
    def __init__(self, label: str, name: str, spell: Formatter = gpus, none: str = UNKNOWN) -> None:
        super().__init__(label, order_by=f"{name}__now", spell=spell, default=none)

    def render(self, value: Compared) -> SafeString:
        text = self.default if value.now is None else self.spell(value.now)
        return format_html('{}<span class="sub">{}</span>', text, value.change(self.spell))

    def text(self, value: Compared) -> float | None:
        return value.now and round(value.now, 3)


class WaitColumn(ComparedColumn):
    def __init__(self, label: str, name: str) -> None:
        super().__init__(label, name, formats.duration, NOTHING)
        self.exclude_from_export = True


class TypeRow(NamedTuple):
    label: str
    short: bool
    total: Compared
    down: Compared
    held: Compared
    busy: Compared
    waiting: Compared
    lacking: Compared
    cannot_start: Compared
    p90: Compared

    @property
    def worth_a_chart(self) -> bool:
        return any((one.now or 0) >= TRACE for one in (self.total, self.held, self.waiting))


class TypeTable(Table):
    keyed_by = ("label",)
    label = Column("GPU type", css="name")
    total = ComparedColumn("Total", "total")
    down = ComparedColumn("Down", "down")
    held = ComparedColumn("Held", "held")
    busy = ComparedColumn("Busy", "busy")
    waiting = ComparedColumn("Waiting", "waiting")
    lacking = ComparedColumn("Lacking", "lacking")
    cannot_start = ComparedColumn("Cannot start", "cannot_start")
    p90 = WaitColumn("90th percentile wait", "p90")
    p90_seconds = NumberColumn("90th percentile wait (seconds)", accessor="p90__now", visible=False)

    def render_label(self, record: TypeRow) -> SafeString:
        return format_html("{} {}", record.label, badge("warning", "Short") if record.short else "")


class WaitRow(NamedTuple):
    size: str
    jobs: Compared
    p50: Compared
    p90: Compared


class WaitTable(Table):
    keyed_by = ("size",)
    size = Column("Job size", css="name", orderable=False)
    jobs = ComparedColumn("Jobs", "jobs", formats.number)
    p50 = WaitColumn("Median", "p50")
    p90 = WaitColumn("90th percentile", "p90")
    p50_seconds = NumberColumn("Median (seconds)", accessor="p50__now", visible=False)
    p90_seconds = NumberColumn("90th percentile (seconds)", accessor="p90__now", visible=False)


class InterruptionRow(NamedTuple):
    cause: str
    hours: Compared
    share: float | None


class InterruptionTable(Table):
    keyed_by = ("cause",)
    cause = Column("Ended by", css="name")
    hours = ComparedColumn("GPU-hours", "hours", formats.hours)
    share = NumberColumn("Share of held", spell=formats.percent, default=NOTHING)


class OutageRow(NamedTuple):
    label: str
    outages: Compared
    node_days: float
    rate: Compared


class OutageTable(Table):
    keyed_by = ("label",)
    label = Column("GPU type", css="name")
    outages = ComparedColumn("Outages", "outages", formats.number)
    node_days = NumberColumn("Node-days")
    rate = ComparedColumn("Per 1,000 node-days", "rate")
