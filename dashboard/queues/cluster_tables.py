"""An admin's tables: cohorts, ClusterQueues, quota, flavors and the slack queue."""

from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.nodes.models import Node
from dashboard.queues import slack
from dashboard.queues.amounts import exact
from dashboard.queues.local_tables import QueueTable, gauge
from dashboard.queues.quota import QuotaRow
from dashboard.queues.slack import Lending
from dashboard.ui import formats
from dashboard.ui.components import NOTHING, UNKNOWN, badge
from dashboard.ui.tables import Column, NumberColumn, Table

NO_LIMIT = "No limit"
NO_COHORT = SafeString('<span class="muted">No cohort</span>')


class AmountColumn(NumberColumn):
    """In the unit of the row's resource."""

    def render(self, value: float, record: Any) -> str:  # type: ignore[override]
        return formats.quantity(value, record.resource) if value else NOTHING


def limit(value: float | None, resource: str, zero: str) -> str:
    if value is None:
        return format_html('<span class="muted">{}</span>', NO_LIMIT)
    return formats.quantity(value, resource) if value else f"0 ({zero})"


def _exact_limit(value: float | None, resource: str) -> str:
    """Two limits that differ must not be rounded to the same figure."""
    return exact(value, resource) if value else limit(value, resource, "lends nothing")


def _exported_limit(value: float | None) -> float | str:
    return NO_LIMIT if value is None else value


class GpuGauge(Table):
    gpus = NumberColumn("GPU quota used", css="used")
    gpu_quota = NumberColumn("Nominal GPUs", visible=False)

    def render_gpus(self, record: Any) -> SafeString:
        return gauge(record.gpus, record.gpu_quota) if record.gpus or record.gpu_quota else NOTHING


class CohortTable(GpuGauge):
    name = Column("Cohort", css="name")
    parent = Column("Parent cohort", default=NOTHING)
    queues = NumberColumn("Cluster queues")
    pending = NumberColumn()

    class Meta:
        order_by = "name"
        sequence = ("name", "parent", "queues", "pending", "...")


class ClusterQueueTable(QueueTable, GpuGauge):
    cohort = Column(default=NOTHING)

    class Meta:
        sequence = ("name", "state", "cohort", "pending", "admitted", "...")


class QuotaTable(Table):
    keyed_by = ("queue", "cohort", "flavor", "resource")
    queue = Column(css="name")
    cohort = Column(visible=False)
    flavor = Column(labelled=False)
    resource = Column(labelled=False)
    used = NumberColumn("Quota used", css="used", labelled=False)
    nominal = NumberColumn(visible=False)
    reserved = NumberColumn(visible=False)
    borrowed = AmountColumn()
    borrowing_limit = NumberColumn()
    lending_limit = NumberColumn()

    def render_queue(self, record: QuotaRow) -> str:
        return record.queue or format_html(
            '{} <span class="muted small">Cohort</span>', record.cohort
        )

    def render_used(self, record: QuotaRow) -> SafeString:
        if not record.queue:
            return format_html("Adds {}", formats.quantity(record.nominal, record.resource))
        shown = gauge(record.used, record.nominal, record.resource)
        if (held := (record.reserved or 0) - (record.used or 0)) <= 0:
            return shown
        amount = formats.quantity(held, record.resource)
        return format_html(
            '{}<span class="sub">+{} awaiting admission checks</span>', shown, amount
        )

    def render_borrowed(self, record: QuotaRow) -> str:
        if record.borrowed is None and record.queue:  # a Cohort reports no use of its own
            return UNKNOWN
        return formats.quantity(record.borrowed, record.resource) if record.borrowed else NOTHING

    def render_borrowing_limit(self, record: QuotaRow) -> str:
        shown = limit(record.borrowing_limit, record.resource, "never borrows")
        return shown if record.shared else NO_COHORT

    def render_lending_limit(self, record: QuotaRow) -> str:
        shown = limit(record.lending_limit, record.resource, "never lends")
        return shown if record.shared else NO_COHORT

    def value_borrowing_limit(self, record: QuotaRow) -> float | str:
        return _exported_limit(record.borrowing_limit) if record.shared else ""

    def value_lending_limit(self, record: QuotaRow) -> float | str:
        return _exported_limit(record.lending_limit) if record.shared else ""


class ListColumn(Column):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args, orderable=False, default=NOTHING)

    def render(self, value: list[str]) -> SafeString:
        return SafeString(
            " ".join(format_html('<span class="tag mono">{}</span>', one) for one in value)
        )


class FlavorTable(Table):
    name = Column("Flavor", css="name")
    node_labels = ListColumn("Node labels")
    taints = ListColumn()
    topology = Column(default=NOTHING)

    class Meta:
        order_by = "name"


class LendingTable(Table):
    keyed_by = ("resource",)
    resource = Column(css="name")
    nominal = AmountColumn("Slack quota")
    unavailable = AmountColumn()
    shortfall = AmountColumn()
    expected = NumberColumn("Expected lending limit")
    actual = NumberColumn("Actual lending limit")
    differs = Column("Status", labelled=False)

    def render_expected(self, record: Lending) -> str:
        return _exact_limit(record.expected, record.resource)

    def render_actual(self, record: Lending) -> str:
        return _exact_limit(record.actual, record.resource)

    def render_differs(self, value: bool) -> SafeString:
        return badge("error", "Differs") if value else badge("good", "Matches")

    def value_differs(self, value: bool) -> str:
        return "Differs" if value else "Matches"

    def value_expected(self, record: Lending) -> float | str:
        return _exported_limit(record.expected)

    def value_actual(self, record: Lending) -> float | str:
        return _exported_limit(record.actual)


class UnavailableNodeTable(Table):
    name = Column("Node", css="name")
    trouble = Column("Reason", orderable=False, labelled=False)
    lost = Column("Unavailable resources", orderable=False)

    class Meta:
        order_by = "name"

    def render_trouble(self, record: Node) -> str:
        unhealthy = record.gpu_health in slack.UNHEALTHY
        troubles = {
            "Cordoned": record.cordoned,
            "Not ready": record.not_ready,
            f"GPU health is {record.gpu_health}": unhealthy,
        }
        return ", ".join(trouble for trouble, applies in troubles.items() if applies)

    def render_lost(self, record: Node) -> str:
        lost = slack.LATEST.lost(record).items()
        amounts = [f"{formats.quantity(amount, name)} {name}" for name, amount in lost if amount]
        return ", ".join(amounts) or "Nothing"

    value_trouble, value_lost = render_trouble, render_lost
