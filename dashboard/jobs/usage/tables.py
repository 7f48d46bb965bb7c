"""The usage table, on the page and as CSV."""

from datetime import date, datetime

from django.urls import reverse
from django.utils.safestring import SafeString

from dashboard.jobs.filters import JobFilter
from dashboard.jobs.usage.figures import Usage
from dashboard.jobs.usage.filters import UsageFilter
from dashboard.ui import formats
from dashboard.ui.components import NOTHING, link
from dashboard.ui.filters import url_with
from dashboard.ui.tables import Column, NumberColumn, Table


def group_name(filters: UsageFilter, row: Usage) -> str:
    return str(row.key) or filters.grouping.nameless


def jobs_address(filters: UsageFilter, row: Usage | None = None) -> str:
    """The jobs behind one row, or behind all of them."""
    others = dict.fromkeys(filters.data.keys() - JobFilter.base_filters.keys())
    narrower = filters.grouping.filters(row.key, filters.period) if row else {}
    return reverse("jobs") + url_with(filters.data, **others, **narrower)


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


class UsageTable(Table):
    """Used through `table_for`, which names the first column."""

    filters: UsageFilter

    gpu_hours = NumberColumn("GPU-hours")
    cpu_hours = NumberColumn("CPU-hours")
    jobs = NumberColumn()
    succeeded = NumberColumn(visible=False)
    failed = NumberColumn()
    failure_rate = NumberColumn("Failure rate", default=NOTHING)
    median_wait = NumberColumn("Median wait", default=NOTHING, exclude_from_export=True)
    wait_seconds = NumberColumn("Median wait (seconds)", accessor="median_wait", visible=False)
    unknown_demand = NumberColumn("Jobs with unknown usage", exclude_from_export=True)
    # An export keeps its released headings and their order.
    unknown = NumberColumn("Unknown demand", accessor="unknown_demand", visible=False)
    since = Column("From (UTC)", visible=False, orderable=False)
    until = Column("Until (UTC)", visible=False, orderable=False)
    estimated_gpu_hours = NumberColumn("Estimated GPU-hours")

    def key(self, record: Usage) -> object:
        return record.key

    def render_group(self, record: Usage) -> SafeString:
        return link(jobs_address(self.filters, record), group_name(self.filters, record))

    def render_failure_rate(self, value: float) -> str:
        return percent(value)

    def render_median_wait(self, value: float) -> str:
        return formats.duration(value)

    def value_group(self, record: Usage) -> str | date:
        return record.key or self.filters.grouping.nameless

    def value_since(self, record: Usage) -> datetime | None:
        return self.filters.period.since

    def value_until(self, record: Usage) -> datetime:
        return self.filters.period.until


def table_for(chosen: UsageFilter) -> type[UsageTable]:
    class GroupedTable(UsageTable):
        filters = chosen
        group = Column(chosen.grouping.label, accessor="key", css="group")

        class Meta:
            sequence = ("group", "...")

    return GroupedTable
