"""The jobs table, on the page and as CSV."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import quote

from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.jobs.kinds import KINDS
from dashboard.jobs.kinds.summary import ENGINE_REASONS, State
from dashboard.jobs.models import LISTED, Job
from dashboard.jobs.submitters import Trust
from dashboard.ui.components import NOTHING, badge, elapsed, icon
from dashboard.ui.tables import Column, NumberColumn, Table, TimeColumn

LONGEST_NOTE = 240
TRUST_MARKS = {
    Trust.ADMISSION.value: ("shield", "Set at admission"),
    Trust.SELF_DECLARED.value: ("pen", "Self-declared"),
    Trust.AMBIGUOUS.value: ("question", "Ambiguous"),
    Trust.SERVICE_ACCOUNT.value: ("robot", "Service account"),
}


def job_addresses() -> Callable[[Job], str]:
    """`Job.get_absolute_url` for many jobs, resolving the route only once."""
    route = Job(namespace="{0}", kind="{1}", name="{2}", uid="{3}").get_absolute_url()
    route = route.replace("%7B", "{").replace("%7D", "}")
    return lambda job: route.format(*map(quote, (job.namespace, job.kind, job.name, job.uid)))


def note(text: str, css: str = "") -> SafeString:
    return format_html('<span class="sub note {}">{}</span>', css, text[:LONGEST_NOTE])


class JobTable(Table):
    name = Column("Job", css="job")
    state = Column(labelled=False)
    namespace = Column(labelled=False, css="namespace")
    kind = Column(labelled=False, css="nowrap muted")
    submitter = Column(labelled=False, css="submitter")
    gpus = NumberColumn("GPUs")
    created = TimeColumn()
    run_time = Column("Run time", css="number", orderable=False, exclude_from_export=True)

    title = Column("Workflow", visible=False)
    project = Column(visible=False)
    domain = Column(visible=False)
    submitter_trust = Column("Submitter trust", visible=False)
    phase = Column(visible=False)
    queue = Column(visible=False)
    cpus = NumberColumn("CPUs", visible=False)
    memory = NumberColumn("Memory (bytes)", visible=False)
    started = TimeColumn(visible=False)
    finished = TimeColumn(visible=False)
    deleted = TimeColumn(visible=False)
    retries = NumberColumn(visible=False)
    reason = Column(visible=False, orderable=False)
    message = Column(visible=False, orderable=False)
    uid = Column("UID", visible=False)

    class Meta:
        order_by = "-created"

    def ordered(self) -> Any:
        return super().ordered().values_list(*LISTED, named=True)

    def key(self, record: Job) -> str:
        return record.uid

    @cached_property
    def address(self) -> Callable[[Job], str]:
        return job_addresses()

    def why(self, job: Job) -> SafeString | str:
        """The line under a job's name that explains its state."""
        if job.state == State.FAILED and (job.message or job.reason):
            return note(job.message or ENGINE_REASONS.get(job.reason, job.reason), "failure")
        if job.state == State.RUNNING and job.reason in ENGINE_REASONS:
            return note(ENGINE_REASONS[job.reason])
        return ""

    def render_name(self, record: Job) -> SafeString:
        place = "/".join(filter(None, (record.project, record.domain)))
        known_as = " · ".join(filter(None, (record.title, place)))
        return format_html(
            '<a href="{}">{}</a>{}{}',
            self.address(record),
            record.name,
            known_as and format_html(' <span class="known-as">{}</span>', known_as),
            self.why(record),
        )

    def render_state(self, record: Job) -> SafeString:
        if record.deleted:
            was = "" if record.last_state == record.state else f" while {record.last_state}"
            return format_html('{}<span class="sub">Deleted{}</span>', badge(record.state), was)
        if record.state == State.RUNNING and record.progress_total:
            done = f"{record.progress_done or 0} of {record.progress_total} steps"
            return format_html('{}<span class="sub">{}</span>', badge(record.state), done)
        return badge(record.state)

    def render_kind(self, value: str) -> str:
        return KINDS[value].label

    def render_submitter(self, record: Job) -> SafeString:
        if not record.submitter:
            hint = KINDS[record.kind].submitter_hint
            return format_html('<span class="unknown" title="{}">Unattributed</span>', hint)
        symbol, trust = TRUST_MARKS[record.submitter_trust]
        return format_html(
            '<span class="trust" role="img" aria-label="{0}" title="{0}, from {1}">{2}</span> {3}',
            trust,
            record.submitter_source,
            icon(symbol),
            record.submitter,
        )

    def render_run_time(self, record: Job) -> SafeString:
        if not record.started or not (record.finished or record.state == State.RUNNING):
            return NOTHING
        return elapsed(record.started, record.finished)
