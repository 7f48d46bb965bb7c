"""A tenant's tables: LocalQueues and the Workloads in them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.jobs.models import LISTED, Job
from dashboard.jobs.tables import job_addresses
from dashboard.queues.models import LocalQueue, Queue, Workload
from dashboard.queues.notes import waiting_note
from dashboard.queues.waiting import Waiting
from dashboard.ui import formats
from dashboard.ui.components import NOTHING, badge, link
from dashboard.ui.tables import Column, NumberColumn, Table, TimeColumn

STATE_TONES = {"active": "good", "stopped": "warning", "inactive": "error", "unknown": "unknown"}


class QueueTable(Table):
    name = Column("Queue", css="name")
    state = Column(labelled=False)
    pending = NumberColumn()
    admitted = NumberColumn()
    reserving = NumberColumn("Holding quota", visible=False)
    problem = Column(visible=False, orderable=False)

    def title(self, queue: Any) -> SafeString:
        return format_html('<span class="title">{}</span>', queue.name)

    def render_name(self, record: Queue) -> SafeString:
        problem = record.problem if record.state == "inactive" else ""
        return format_html(
            "{}{}",
            self.title(record),
            problem and format_html('<span class="sub">{}</span>', problem),
        )

    def render_state(self, value: str) -> SafeString:
        return badge(STATE_TONES[value], value.capitalize())

    def render_admitted(self, value: int, record: Queue) -> SafeString:
        checking = (record.reserving or 0) - value
        more = (
            format_html('<span class="sub">+{} in checks</span>', checking) if checking > 0 else ""
        )
        return format_html("{}{}", formats.number(value), more)


class LocalQueueTable(QueueTable):
    namespace = Column(labelled=False)
    cluster_queue = Column("Draws on")
    gpus = NumberColumn("GPUs in use")
    cpus = NumberColumn("CPUs")
    memory = NumberColumn()

    class Meta:
        sequence = ("name", "state", "namespace", "cluster_queue", "...")

    def title(self, queue: LocalQueue) -> SafeString:
        query = urlencode({"namespace": queue.namespace, "queue": queue.name})
        return link(f"?{query}", queue.name)

    def render_memory(self, value: float) -> str:
        return formats.size(value)


class WorkloadTable(Table):
    title = Column("Workload of", css="name")
    submitter = Column(labelled=False, orderable=False)
    namespace = Column(labelled=False)
    queue = Column()
    gpus = NumberColumn("GPUs")
    priority = NumberColumn()
    owner_kind = Column("Kind", visible=False)
    name = Column("Workload", visible=False)
    eviction_count = Column("Evictions", visible=False, orderable=False)

    def prepare(self, records: list[Workload]) -> None:
        visible = Job.objects.visible_to(self.request.viewer, owned=True).only(*LISTED)
        jobs = visible.filter(uid__in=[record.owner_uid for record in records])
        self.jobs = {(job.namespace_uid, job.uid): job for job in jobs}

    def job(self, workload: Workload) -> Job | None:
        return self.jobs.get((workload.namespace_uid, workload.owner_uid))

    @cached_property
    def address(self) -> Callable[[Job], str]:
        return job_addresses()

    def render_title(self, record: Workload) -> SafeString:
        job = self.job(record)
        return format_html(
            '{} <span class="muted small">{}</span>{}',
            link(self.address(job), job.name) if job else record.title,
            record.owner_kind or "Workload",
            waiting_note(Waiting.of(record)) if record.code else "",
        )

    def render_submitter(self, record: Workload) -> SafeString:
        return (
            format_html("{}", job.submitter)
            if (job := self.job(record)) and job.submitter
            else NOTHING
        )

    def value_submitter(self, record: Workload) -> str:
        return job.submitter if (job := self.job(record)) else ""


class AdmittedTable(WorkloadTable):
    since = TimeColumn("Admitted", css="number")

    class Meta:
        order_by = "-gpus"


class PendingTable(WorkloadTable):
    since = TimeColumn("Queued", css="number", initial_sort_descending=False)
    place = Column(css="place", orderable=False, exclude_from_export=True, labelled=False)
    code = Column("Reason", visible=False)
    message = Column(visible=False, orderable=False)
    original = Column("Kueue's message", visible=False, orderable=False)

    class Meta:
        order_by = "since"

    def render_place(self, record: Workload) -> SafeString | str:
        if not record.in_line:
            return ""
        return format_html(
            '<span data-keep><a href="{0}" hx-get="{0}" hx-target="closest [data-keep]"'
            ' aria-label="Look up place of {1}">Look up place</a></span>',
            record.place_url,
            record.title,
        )
