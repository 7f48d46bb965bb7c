"""A statement's lines, on the page and as CSV."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.utils.html import format_html

from dashboard.teams.statement_filter import StatementFilter
from dashboard.teams.statements import GPU, Line
from dashboard.ui.components import NOTHING, UNKNOWN
from dashboard.ui.tables import Column, NumberColumn, Table
from tenants.clusters import cluster_with, several_clusters


def _exported(heading: str, accessor: str | None = None) -> Column:
    return Column(heading, accessor=accessor, visible=False)


def digits(value: Decimal) -> str:
    return f"{value:,f}"


class StatementTable(Table):
    filters: StatementFilter

    whose = _exported("Statement for")
    month = _exported("Month")
    status = _exported("Status")
    cluster = Column(accessor="item__cluster_id")
    namespace = Column(accessor="item__namespace")
    what = Column("Item", accessor="item__what")
    gpu_type = _exported("GPU type", "item__gpu_type")
    spot = _exported("Spot", "item__spot")
    late = _exported("Late", "item__late")
    first_day = _exported("First day (UTC)")
    last_day = _exported("Last day (UTC)")
    quantity = NumberColumn(spell=digits)
    unit = Column(css="muted nowrap", labelled=False)
    rate = NumberColumn()
    amount = NumberColumn()
    currency = _exported("Currency")
    estimated = _exported("Estimated part of quantity")

    class Meta:
        orderable = False

    def __init__(self, rows: Any, **options: Any) -> None:
        super().__init__(rows, **options)
        if not several_clusters():
            self.columns.hide("cluster")
        if not self.filters.statement.currency:
            self.columns.hide("rate")
            self.columns.hide("amount")

    def key(self, record: Line) -> object:
        return " ".join(map(str, record.item))

    def render_cluster(self, record: Line) -> str:
        return cluster_with(record.item.cluster_id).name

    value_cluster = render_cluster

    def render_what(self, record: Line) -> str:
        item, notes = record.item, []
        name = (item.gpu_type or "GPU of unknown type") if item.what == GPU else item.what
        if (record.first_day.day, (record.last_day + date.resolution).day) != (1, 1):
            notes.append(f"{record.first_day.day} to {record.last_day.day} {record.last_day:%b}")
        notes += ["spot"] * item.spot + ["late"] * item.late
        if record.estimated:
            notes.append(f"{digits(record.estimated)} estimated")
        return format_html('{} <span class="muted small">{}</span>', name, ", ".join(notes))

    def render_rate(self, record: Line) -> str:
        if record.rate is None:
            return UNKNOWN
        return digits(record.rate + Decimal("0.00")) if record.rate else NOTHING

    def render_amount(self, value: Decimal) -> str:
        return digits(value)

    def value_whose(self, record: Line) -> str:
        return self.filters.whose

    def value_month(self, record: Line) -> date:
        return self.filters.first_day

    def value_status(self, record: Line) -> str:
        return "closed" if self.filters.closed else "open"

    def value_currency(self, record: Line) -> str:
        return self.filters.statement.currency
