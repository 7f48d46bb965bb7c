"""The jobs table, on the page and as CSV."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.http import QueryDict
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django_tables2.columns import BoundColumn

from dashboard.job_list import notes
from dashboard.job_list.cells import group_name, submitter_name, trust_mark
from dashboard.job_list.folding.keys import opened_from
from dashboard.jobs.addresses import job_addresses, known_as
from dashboard.jobs.caveats import has_vanished
from dashboard.jobs.endings import was_stopped
from dashboard.jobs.failures.causes import stories
from dashboard.jobs.models import LISTED, Job
from dashboard.jobs.multikueue import where_it_runs
from dashboard.jobs.queryset import TOTALS, Clock
from dashboard.jobs.resources import is_measured
from dashboard.jobs.spans import Window
from dashboard.jobs.troubles import WORDINGS
from dashboard.kinds import KINDS
from dashboard.kinds.labels import chosen_by_people
from dashboard.kinds.summary import State
from dashboard.nodes import gpu_names
from dashboard.queues import waiting
from dashboard.ui import formats
from dashboard.ui.components import (
    NOTHING,
    UNKNOWN,
    at_least,
    badge,
    elapsed,
    hours,
    icon,
    utilization,
)
from dashboard.ui.filters import url_with
from dashboard.ui.tables import Column, NumberColumn, Table, TimeColumn, in_steady_order
from tenants.clusters import cluster_with, several_clusters

OUTLIVED = "It outlived its owner, whose row also counts its hours."
MOST_LABELS_SHOWN = 3


def job_time(job: Job, clock: Clock) -> SafeString:
    """A job's wait or run time, over all attempts. The browser keeps it counting."""
    seconds = job.run_seconds if clock == Clock.RUN else job.wait_seconds
    if seconds is None:
        return NOTHING
    now = timezone.now()
    return elapsed(now - timedelta(seconds=seconds), None if job.clock == clock else now)


def _cluster_name(cluster_id: int) -> str:
    return cluster_with(cluster_id).name


class JobTable(Table):
    """Spreadsheets count on the places of the CSV's columns, so new ones go last."""

    keyed_by = ("uid",)
    window: Window | None = None
    survivors: frozenset[str] = frozenset()  # live jobs that are listed beside a deleted owner

    name = Column("Job", css="job", labelled=False)
    state = Column(labelled=False, css="state")
    cluster = Column(
        "Cluster",
        accessor="cluster_id",
        labelled=False,
        css="nowrap",
        spell=_cluster_name,
        exclude_from_export=True,
    )
    namespace = Column(labelled=False, css="namespace")
    kind = Column(labelled=False, css="kind muted", spell=lambda key: KINDS[key].label)
    submitter = Column(labelled=False, css="submitter")
    gpus = NumberColumn("GPUs")
    created = TimeColumn()
    wait = NumberColumn("Wait", order_by="wait_seconds", exclude_from_export=True)
    run_time = NumberColumn("Run time", order_by="run_seconds", exclude_from_export=True)

    title = Column("Workflow", visible=False)
    project = Column(visible=False)
    domain = Column(visible=False)
    submitter_trust = Column("Submitter trust", visible=False)
    phase = Column(visible=False)
    queue = Column(visible=False, css="nowrap", default=NOTHING)
    cpus = NumberColumn("CPUs", visible=False)
    memory = NumberColumn("Memory (bytes)", visible=False)
    started = TimeColumn(visible=False)
    finished = TimeColumn(visible=False, default=NOTHING)
    deleted = TimeColumn(visible=False)
    retries = NumberColumn(visible=False)
    reason = Column(visible=False, orderable=False)
    message = Column(visible=False, orderable=False)
    uid = Column("UID", visible=False)
    waiting = Column("Waiting reason", visible=False, orderable=False)
    waiting_message = Column("Waiting message", visible=False, orderable=False)
    gpu_hours = NumberColumn("GPU-hours")
    estimated = Column(visible=False)
    gpus_held = NumberColumn("GPUs held", visible=False)
    gpu_type = Column("GPU type", visible=False, css="nowrap", spell=gpu_names.shown)
    wait_seconds = NumberColumn("Wait (seconds)", visible=False)
    run_seconds = NumberColumn("Run time (seconds)", visible=False)
    trouble = Column(visible=False)
    cause = Column(visible=False, orderable=False)
    labels = Column(visible=False, orderable=False, css="tags")
    group = Column(visible=False)
    time_zone = Column("Time zone", visible=False, orderable=False)
    gpu_utilization = NumberColumn("Utilization")
    idle_gpu_hours = NumberColumn("Idle GPU-hours", visible=False)
    cost = NumberColumn()
    usage_incomplete = Column("Usage incomplete", visible=False, orderable=False)
    ended_by = Column("Ended by", visible=False)
    cluster_name = Column("Cluster", visible=False, orderable=False)
    worker = Column(visible=False)

    class Meta:
        order_by = "-created"
        sequence = ("state", "name", "...")  # a job's notes then run on under the other columns

    def __init__(self, rows: Any, **options: Any) -> None:
        self.jobs, self.now = rows, timezone.now()
        prices = settings.JOBS.prices
        unset = [] if is_measured() else ["gpu_utilization", "idle_gpu_hours"]
        unset += [] if several_clusters() else ["cluster", "cluster_name", "worker"]
        super().__init__([], exclude=unset if prices else [*unset, "cost"], **options)
        if prices:
            self.columns["cost"].column.verbose_name = f"Cost ({prices.currency})"
        self.query: QueryDict = QueryDict()  # the query that links in rows add to

    def clip_to(self, window: Window) -> None:
        self.window = window
        for column in self.columns.iterall():
            if column.name in ("gpu_hours", "cost"):
                column.column.verbose_name += " in period"

    def exported(self) -> list[BoundColumn]:
        state, name, *others = super().exported()
        return [name, state, *others]

    def prepare(self, records: list[Job]) -> None:
        self.stories = stories(self.request.viewer, records)
        self.waits = waiting.for_jobs(self.request.viewer, records)

    def with_totals(self) -> Any:
        return self.jobs.with_totals(self.now, self.window)

    def ordered(self) -> Any:
        [order] = self.order_by
        column = self.columns[order.bare]
        terms = (term.for_queryset() for term in column.order_by)
        rows = in_steady_order(self.with_totals().order_by(*terms))
        return rows.values_list(*LISTED, *TOTALS, named=True)

    def drawn_from(self, job: Any) -> object:
        # A time that is growing counts by when it began, since the browser keeps it counting.
        seconds = {Clock.WAIT.value: job.wait_seconds, Clock.RUN.value: job.run_seconds}
        if seconds.get(job.clock) is not None:
            seconds[job.clock] = round(self.now.timestamp() - seconds[job.clock])
        hours = job.gpu_hours and formats.hours(job.gpu_hours)
        totals = (hours, job.cost and formats.money(job.cost), job.gpu_utilization)
        named = (gpu_names.shown(job.gpu_type), self._notes(job), self._label_address)
        return job[: len(LISTED)], seconds, totals, job.idle_gpu_hours, named

    def _notes(self, job: Job) -> tuple[SafeString | str, ...]:
        story, wait = self.stories[job.uid], self.waits.get(job.uid)
        outlived = notes.note(OUTLIVED) if job.uid in self.survivors else ""
        where = notes.note(text) if (text := where_it_runs(job)) else ""
        return where, notes.why(job, story, wait), notes.earlier(job, story, wait), outlived

    @cached_property
    def address(self) -> Callable[[Job], str]:
        return job_addresses()

    def render_name(self, record: Job) -> SafeString:
        place = "/".join(filter(None, (record.project, record.domain)))
        lead, other = known_as(record)
        below = " · ".join(filter(None, (other, place)))
        also = below and format_html('<span class="known-as">{}</span>', below)
        said = SafeString(" ".join(filter(None, (also, *self._notes(record)))))
        return format_html(
            '<a href="{}">{}</a>{}{}',
            self.address(record),
            lead,
            self._runs_link(record),
            said and format_html(' <span class="notes">{}</span>', said),
        )

    @cached_property
    def _label_address(self) -> str:
        query = url_with(self.query)
        return f"{query}{'' if query == '?' else '&'}label="

    @cached_property
    def _runs_address(self) -> str:
        left = opened_from(self.query)
        query = url_with(self.query, group=None, namespace=None, cluster=None, opened_from=left)
        return f"{query}{'' if query == '?' else '&'}"

    def _runs_link(self, job: Job) -> SafeString | str:
        if not job.group or job.group == self.query.get("group"):
            return ""
        address = f"{self._runs_address}namespace={job.namespace}&group={quote(job.group)}"
        address += f"&cluster={_cluster_name(job.cluster_id)}" * several_clusters()
        markup = ' <span class="runs-of"><a href="{}" data-opens aria-label="{}" title="{}">{}</a>'
        title = f"All runs of {group_name(job.group)[0]}"
        return format_html(markup + "</span>", address, "All its runs", title, icon("stack"))

    def render_labels(self, record: Job) -> SafeString:
        """Those that people gave it, as links that narrow the list."""
        labels = [f"{key}={value}" for key, value in chosen_by_people(record.labels).items()]
        markup = '<a class="label" href="{0}{1}" title="Only jobs with {2}">{2}</a>'
        shown = labels[:MOST_LABELS_SHOWN]
        tags = [format_html(markup, self._label_address, quote(one), one) for one in shown]
        if more := labels[MOST_LABELS_SHOWN:]:
            tags.append(format_html('<span title="{}">+{}</span>', ", ".join(more), len(more)))
        return format_html_join(" ", "{}", zip(tags))

    def render_state(self, record: Job) -> SafeString:
        lines = []
        if has_vanished(record):
            lines.append("Went unseen")
        elif record.deleted and not was_stopped(record):
            was = "" if record.last_state == record.state else f" while {record.last_state}"
            lines.append(f"Deleted{was}")
        elif record.state == State.RUNNING and record.progress_total and not record.trouble:
            lines.append(f"{record.progress_done or 0} of {record.progress_total} steps")
        text = ", ".join(filter(None, (notes.ending_label(record), *lines)))
        below = text and format_html('<span class="sub" title="{0}">{0}</span>', text)
        if record.trouble:
            marked = '<span class="sub trouble">{} {}</span> {}'
            below = format_html(marked, icon("alert"), WORDINGS[record.trouble].label, below)
        return format_html('{} <span class="notes">{}</span>', badge(record.state), below)

    def render_submitter(self, record: Job) -> SafeString:
        if not record.submitter:
            hint = KINDS[record.kind].submitter_hint
            return format_html('<span class="unknown" title="{}">Unattributed</span>', hint)
        mark = trust_mark(record.submitter_trust, record.submitter_source)
        return format_html("{} {}", mark, submitter_name(record.submitter))

    def render_gpus(self, record: Job) -> SafeString:
        """The GPUs that the job holds now, or else those that it asks for."""
        held, asked = record.gpus_held, record.gpus
        shown = held or asked
        differs = held and asked and round(held - asked, 6)
        below = f"of {formats.number(asked)}" if differs else ""
        return format_html(
            '<span title="{}">{}</span>{}',
            " ".join(
                filter(
                    None, ("Held now" if held else "Requested", gpu_names.shown(record.gpu_type))
                )
            ),
            UNKNOWN if shown is None else formats.number(shown),
            below and format_html(' <span class="muted">{}</span>', below),
        )

    def render_gpu_hours(self, record: Job) -> SafeString | str:
        if record.usage_incomplete and record.gpu_hours:
            return at_least(hours(record.gpu_hours))
        return hours(record.gpu_hours, record.estimated)

    def render_cost(self, value: float, record: Job) -> SafeString | str:
        return at_least(formats.money(value)) if record.usage_incomplete else formats.money(value)

    def render_gpu_utilization(self, record: Job) -> SafeString | str:
        return utilization(record.gpu_utilization, record.gpu_hours)

    def render_idle_gpu_hours(self, record: Job) -> SafeString | str:
        return NOTHING if record.gpu_hours == 0 else hours(record.idle_gpu_hours)

    def render_wait(self, record: Job) -> SafeString:
        return job_time(record, Clock.WAIT)

    def render_run_time(self, record: Job) -> SafeString:
        return job_time(record, Clock.RUN)

    def value_gpu_type(self, value: str) -> str:
        return gpu_names.shown(value)

    def value_gpu_hours(self, value: float) -> float:
        return round(value, 6)

    def value_wait_seconds(self, value: float) -> int:
        return round(value)

    value_run_seconds = value_wait_seconds

    def value_waiting(self, record: Job) -> str:
        return wait.code if (wait := self.waits.get(record.uid)) else ""

    def value_waiting_message(self, record: Job) -> str:
        return wait.message if (wait := self.waits.get(record.uid)) else ""

    def value_cause(self, record: Job) -> str:
        return notes.cause_text(record, self.stories[record.uid])

    def value_labels(self, record: Job) -> list[str]:
        return [f"{key}={value}" for key, value in sorted((record.labels or {}).items())]

    def value_cluster_name(self, record: Job) -> str:
        return _cluster_name(record.cluster_id)

    def value_time_zone(self, record: Job) -> str:
        return "UTC"
