"""The usage table, on the page and as CSV."""

from datetime import date, datetime
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.job_list.filters import JobFilter
from dashboard.jobs.selectors import read_selector
from dashboard.ui import formats
from dashboard.ui.components import (
    NOTHING,
    UNKNOWN,
    breakable,
    link,
    not_measured,
    utilization,
    with_bar,
)
from dashboard.ui.filters import url_with
from dashboard.ui.tables import Column, NumberColumn, Table
from dashboard.usage import words
from dashboard.usage.figures import Usage
from dashboard.usage.filters import MEASURES, UsageFilter
from dashboard.usage.groupings import Grouping
from dashboard.usage.page_filter import PageFilter

CLIPPING = {"since", "until", "gpu_type", "any_ended_by"}
SORTED_IN_JOBS = ("idle_gpu_hours", "cost")
MEASURED = ("gpu_utilization", "idle_gpu_hours", "measured_share")
ON_DEMAND = (
    *("idle_gpu_hours", "measured_share", "cpu_hours", "failed", "failure_rate", "median_wait"),
    *("unknown_demand", "estimated_gpu_hours"),
)
MEASURED_EXPORT = ("measured_gpu_hours", "utilization", "idle")
PRICED_EXPORT = ("whole_cost", "known_cost", "currency", "unpriced_gpu_hours")
COMPARED_EXPORT = ("gpu_hours_before", "cpu_hours_before", "jobs_before")


def jobs_address(filters: UsageFilter, row: Usage | None = None, **changes: object) -> str:
    """The address of the Jobs list for one row, or for the whole report."""
    query = filters.data.copy()
    for name in query.keys() - JobFilter.base_filters.keys():
        del query[name]
    if endings := query.pop("ended_by", None):
        query.setlist("any_ended_by", endings)
    labels = list(filters.values.get("label", ()))
    keys = [(filters.grouping, row.key), (filters.then_grouping, row.then_key)] if row else []
    for grouping, key in keys:
        narrower = grouping.filters(key, filters.period) if grouping and key is not None else {}
        if label := narrower.pop("label", None):
            # Selectors of one key are alternatives, so the row's own replaces the others.
            own = read_selector(label).key
            labels = [*(one for one in labels if read_selector(one).key != own), label]
            query.setlist("label", labels)
        changes |= narrower
    if (
        filters.values.keys() & {"since", "until", "gpu_type", "ended_by"}
        or changes.keys() & CLIPPING
    ):
        changes.setdefault("in_period", "true")
    if (chart := filters.values.get("chart")) in SORTED_IN_JOBS:
        changes.setdefault("sort", f"-{chart}")
    return reverse("jobs") + url_with(query, **changes)


def _shown(*args: Any, **options: Any) -> NumberColumn:
    return NumberColumn(*args, exclude_from_export=True, **options)


def _exported(heading: str, accessor: str) -> NumberColumn:
    return NumberColumn(heading, accessor=accessor, visible=False, orderable=False)


class UsageTable(Table):
    """Used through `table_for`, which names the first columns and drops those not in use."""

    filters: PageFilter

    gpu_hours = NumberColumn("GPU-hours")
    gpu_utilization = _shown("Utilization")
    idle_gpu_hours = _shown("Idle GPU-hours")
    measured_share = _shown("Measured", default=NOTHING, spell=formats.percent)
    cpu_hours = NumberColumn("CPU-hours")
    jobs = NumberColumn()
    succeeded = NumberColumn(visible=False)
    failed = NumberColumn()
    failure_rate = NumberColumn("Failure rate", default=NOTHING, spell=formats.percent)
    median_wait = _shown("Median wait", default=NOTHING, spell=formats.duration)
    wait_seconds = NumberColumn("Median wait (seconds)", accessor="median_wait", visible=False)
    unknown_demand = NumberColumn("Jobs with unknown usage")
    since = Column("From (UTC)", visible=False, orderable=False)
    until = Column("Until (UTC)", visible=False, orderable=False)
    estimated_gpu_hours = NumberColumn("Estimated GPU-hours")
    measured_gpu_hours = _exported("Measured GPU-hours", "measured_gpu_hours")
    utilization = _exported("GPU utilization", "gpu_utilization")
    idle = _exported("Idle GPU-hours", "idle_gpu_hours")
    whole_cost = _exported("Cost", "cost")
    known_cost = _exported("Known part of cost", "known_cost")
    currency = Column("Currency", visible=False, orderable=False)
    unpriced_gpu_hours = _exported("GPU-hours without a price", "unpriced_gpu_hours")
    gpu_hours_before = _exported("GPU-hours before", "previous__gpu_hours")
    cpu_hours_before = _exported("CPU-hours before", "previous__cpu_hours")
    jobs_before = _exported("Jobs before", "previous__jobs")
    cost_before = _exported("Cost before", "previous__cost")

    memory_gib_hours = _exported("Memory GiB-hours", "memory_gib_hours")
    late_gpu_hours = _exported("Late GPU-hours", "late_gpu_hours")
    p90_wait = _exported("90th percentile wait (seconds)", "p90_wait")

    def __init__(self, rows: Any, **options: Any) -> None:
        super().__init__(rows, **options)
        chosen = self.filters
        asked = (chosen.measure, chosen.data.get("sort", "").strip().lower().removeprefix("-"))
        for name in () if chosen.values.get("all_columns") else ON_DEMAND:
            if name in self.columns.names() and name not in asked:
                self.columns.hide(name)

    @cached_property
    def _most_gpu_hours(self) -> float:
        return max(row.gpu_hours or 0 for row in self.filters.qs)

    def key(self, record: Usage) -> object:
        return record.key if record.then_key is None else f"{record.key} {record.then_key}"

    def render_group(self, record: Usage) -> str:
        name = breakable(self.filters.grouping.name(record.key))
        return link(jobs_address(self.filters, record), name) if record.then_key is None else name

    def render_then(self, record: Usage) -> SafeString:
        then = self.filters.then_grouping
        return link(
            jobs_address(self.filters, record), then and breakable(then.name(record.then_key))
        )

    def render_gpu_hours(self, value: float, record: Usage) -> str:
        return with_bar(words.amount("gpu_hours", record), value / (self._most_gpu_hours or 1))

    def render_cpu_hours(self, value: float, record: Usage) -> str:
        return words.amount("cpu_hours", record)

    def render_cost(self, record: Usage) -> str:
        text = words.amount("cost", record)
        if gaps := words.cost_gaps(record):
            return format_html('<span title="Leaves out {}">{}</span>', ", and ".join(gaps), text)
        return UNKNOWN if record.cost is None else text

    def render_change(self, record: Usage) -> str:
        measure = self.filters.measure
        text = words.change(measure, record, comparable=self.filters.comparable(measure))
        if not (record.previous and text):
            return UNKNOWN
        before = words.amount(measure, record.previous)
        return format_html('<span title="{} in the period before">{}</span>', before, text)

    def render_gpu_utilization(self, record: Usage) -> str:
        return utilization(record.gpu_utilization, record.gpu_hours)

    def render_idle_gpu_hours(self, record: Usage) -> str:
        hours = record.idle_gpu_hours
        return not_measured(record.gpu_hours) if hours is None else formats.number(hours)

    def value_group(self, record: Usage) -> str | date:
        return _as_cell(self.filters.grouping, record.key)

    def value_then(self, record: Usage) -> str | date | None:
        then = self.filters.then_grouping
        return _as_cell(then, record.then_key) if then else None

    def value_since(self, record: Usage) -> datetime | None:
        return self.filters.period.since

    def value_until(self, record: Usage) -> datetime:
        return self.filters.period.until

    def value_currency(self, record: Usage) -> str | None:
        return settings.JOBS.prices.currency if settings.JOBS.prices else None


def _as_cell(grouping: Grouping, key: Any) -> str | date:
    """A month is its first day, which every spreadsheet reads as a date."""
    return key if grouping.by_time else grouping.name(key)


def table_for(chosen: PageFilter) -> type[UsageTable]:
    then_grouping, priced = chosen.then_grouping, settings.JOBS.prices
    unused = {
        ("then",): not then_grouping,
        (*MEASURED, *MEASURED_EXPORT): not chosen.shows_measured,
        ("cost", *PRICED_EXPORT): not priced,
        ("change", *COMPARED_EXPORT): not chosen.compares_rows,
        ("cost_before",): not (priced and chosen.compares_rows),
    }

    class GroupedTable(UsageTable):
        filters = chosen
        group = Column(chosen.grouping.label, accessor="key", css="group")
        then = Column(then_grouping and then_grouping.label, accessor="then_key", css="group")
        cost = _shown(words.cost_heading(), accessor="known_cost")
        change = _shown(f"Change in {_in_a_sentence(MEASURES[chosen.measure])}", orderable=False)

        class Meta:
            exclude = [name for names, dropped in unused.items() if dropped for name in names]
            sequence = ("group", "then", "gpu_hours", "cost", "change", "...")

    return GroupedTable


def _in_a_sentence(label: str) -> str:
    return label if label[1].isupper() else label[0].lower() + label[1:]
