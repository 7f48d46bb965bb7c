"""A tenant's tables: LocalQueues and the Workloads in them."""

from collections.abc import Callable
from typing import Any

from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.jobs.addresses import job_addresses
from dashboard.jobs.models import Job
from dashboard.queues.models import LocalQueue, Queue, Workload
from dashboard.queues.notes import waiting_note
from dashboard.queues.owners import outermost_jobs
from dashboard.queues.quota import gpu_quotas
from dashboard.queues.waiting import for_workloads
from dashboard.ui import formats
from dashboard.ui.clusters import address
from dashboard.ui.components import NOTHING, UNKNOWN, badge, bar, link
from dashboard.ui.tables import Column, NumberColumn, Table, TimeColumn

STATE_TONES = {"active": "good", "stopped": "warning", "inactive": "error", "unknown": "unknown"}


def gauge(used: float | None, nominal: float | None, resource: str = "") -> SafeString:
    over = bool(used and used > (nominal or 0))
    return format_html(
        '<div class="gauge">{}<span>{} of {}</span></div>',
        bar(used, used if over else nominal, "warning" if over else ""),
        UNKNOWN if used is None else formats.quantity(used, resource),
        formats.quantity(nominal, resource),
    )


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
            format_html('<span class="sub">+{} awaiting checks</span>', checking)
            if checking > 0
            else ""
        )
        return format_html("{}{}", formats.number(value), more)


class LocalQueueTable(QueueTable):
    namespace = Column(labelled=False)
    cluster_queue = Column("ClusterQueue")
    gpus = NumberColumn("GPUs in use")
    cpus = NumberColumn("CPUs")
    memory = NumberColumn(spell=formats.size)

    class Meta:
        sequence = ("name", "state", "namespace", "cluster_queue", "...")

    def title(self, queue: LocalQueue) -> SafeString:
        return link(address(queue.cluster, namespace=queue.namespace, queue=queue.name), queue.name)


class LocalQuotaTable(LocalQueueTable):
    """For a viewer who may read ClusterQueues."""

    share = Column(
        "Its part of the GPU quota", css="quota", orderable=False, exclude_from_export=True
    )
    gpu_quota = Column("ClusterQueue GPU quota", visible=False, orderable=False)

    class Meta(LocalQueueTable.Meta):
        pass

    def prepare(self, records: list[LocalQueue]) -> None:
        self.quotas = gpu_quotas(self.request.viewer, records)

    def render_share(self, record: LocalQueue) -> SafeString:
        quota = self.value_gpu_quota(record)
        return NOTHING if quota is None or not (quota or record.gpus) else gauge(record.gpus, quota)

    def value_gpu_quota(self, record: LocalQueue) -> float | None:
        return self.quotas.get(record.cluster_queue)


class WorkloadTable(Table):
    title = Column("Job", css="name")
    submitter = Column(labelled=False, orderable=False)
    namespace = Column(labelled=False)
    queue = Column()
    gpus = NumberColumn("GPUs")
    priority = NumberColumn()
    owner_kind = Column("Kind", visible=False)
    name = Column("Workload", visible=False)
    eviction_count = Column("Evictions", visible=False, orderable=False)

    def prepare(self, records: list[Workload]) -> None:
        self.jobs = outermost_jobs(self.request.viewer, records)
        self.waits = for_workloads(self.request.viewer, records, self.jobs)

    def job(self, workload: Workload) -> Job | None:
        return self.jobs.get(workload.uid)

    @cached_property
    def address(self) -> Callable[[Job], str]:
        return job_addresses()

    def render_title(self, record: Workload) -> SafeString:
        job, wait = self.job(record), self.waits.get(record.uid)
        kind = record.made_for or "Workload"
        return format_html(
            '{} <span class="muted small">{}</span>{}',
            link(self.address(job), job.name) if job else record.title,
            f"{kind} {record.title}" if job and job.name != record.title else kind,
            waiting_note(wait) if wait else "",
        )

    def render_submitter(self, record: Workload) -> str:
        return self.value_submitter(record) or NOTHING

    def value_submitter(self, record: Workload) -> str:
        return job.submitter if (job := self.job(record)) else ""


class AdmittedTable(WorkloadTable):
    since = TimeColumn("Admitted", css="number")

    class Meta:
        order_by = "-gpus"


class PendingTable(WorkloadTable):
    since = TimeColumn("Queued", css="number", initial_sort_descending=False)
    place = Column(
        "Position", css="place", orderable=False, exclude_from_export=True, labelled=False
    )
    code = Column("Reason", visible=False)
    message = Column(visible=False, orderable=False)
    original = Column("Kueue's message", visible=False, orderable=False)

    class Meta:
        order_by = "since"

    def value_code(self, record: Workload) -> str:
        return wait.code if (wait := self.waits.get(record.uid)) else ""

    def value_message(self, record: Workload) -> str:
        return wait.message if (wait := self.waits.get(record.uid)) else ""

    def render_place(self, record: Workload) -> SafeString | str:
        wait = self.waits.get(record.uid)
        if not (wait and wait.in_line):
            return ""
        return format_html(
            '<span data-keep><a href="{0}" hx-get="{0}" hx-target="closest [data-keep]"'
            ' aria-label="Show position of {1}">Show position</a></span>',
            record.place_url,
            record.title,
        )
