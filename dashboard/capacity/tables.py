"""The tables of the Capacity page."""

from collections import defaultdict

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from dashboard.capacity.gpu_types import GpuType
from dashboard.capacity.history import state_badge
from dashboard.capacity.nodes import NodeRow
from dashboard.capacity.reliability import RANKED_DAYS, TrackRecord, failed_jobs_address
from dashboard.capacity.survey import FAILURE_HOURS
from dashboard.jobs.addresses import job_addresses
from dashboard.jobs.pods import Pod
from dashboard.nodes.pages import node_address
from dashboard.queues.owners import listed_as
from dashboard.ui import formats
from dashboard.ui.clusters import address
from dashboard.ui.components import NOTHING, UNKNOWN, badge, link
from dashboard.ui.tables import Column, NumberColumn, Table

MOST_HOLDERS = 3

JobLink = tuple[str, str]  # a job's or pod's name, and its page's address if it has one


class GpuTypeTable(Table):
    keyed_by = ("label",)
    label = Column("GPU type", css="name")
    gpus = NumberColumn("Total")
    held = NumberColumn()
    free = NumberColumn()
    unavailable = NumberColumn()
    largest = Column("Largest pod that fits now", order_by="largest__gpus")
    fragmented = NumberColumn()
    stranded = NumberColumn("Short of CPU or memory")
    uncounted = NumberColumn("Nodes not counted", visible=False)
    reserved = NumberColumn(visible=False)

    def render_label(self, record: GpuType) -> SafeString:
        count = len(record.nodes)
        notes = [f"{count:,} node{'s' * (count != 1)}"]
        if record.uncounted:
            notes.append(f"the GPUs of {record.uncounted:,} cannot be counted, and are left out")
        if record.taints:
            notes.append(f"pods must tolerate {', '.join(record.taints)}")
        own = address(self.request.viewer, gpu_type=record.name)
        name = link(own, record.label) if record.name else record.label
        return format_html('{}<span class="sub">{}</span>', name, "; ".join(notes))

    def render_free(self, value: float, record: GpuType) -> SafeString:
        note = f"and {formats.number(record.reserved)} reserved" if record.reserved else ""
        return format_html('{}<span class="sub">{}</span>', formats.number(value), note)

    def render_largest(self, record: GpuType) -> SafeString:
        if not (offer := record.largest):
            return UNKNOWN if record.free is None else SafeString("None")
        whole = offer.gpus == offer.devices
        unit = f"GPU{'s' * (offer.gpus != 1)}" if whole else f"of {offer.resource}"
        return format_html(
            '<b>{} {}</b><span class="sub">with up to {} CPUs and {}</span>',
            formats.number(offer.devices),
            unit,
            formats.number(offer.cpus),
            formats.size(offer.memory),
        )

    def value_largest(self, record: GpuType) -> float | None:
        return record.largest.gpus if record.largest else None if record.free is None else 0


class NodeTable(Table):
    keyed_by = ("name",)
    name = Column("Node", css="name")
    state = Column(labelled=False)
    gpu_type = Column("GPU type", default=NOTHING, labelled=False, css="small muted nowrap")
    gpus = NumberColumn("GPUs")
    gpus_held = NumberColumn("Held")
    gpus_free = NumberColumn("Free")
    cpus_free = NumberColumn("Free CPUs")
    memory_free = NumberColumn("Free memory")
    holders = Column("Held by", css="held-by", orderable=False)
    failed_jobs = NumberColumn(f"Failed jobs, {FAILURE_HOURS} h")
    gpus_stranded = NumberColumn("Short of CPU or memory", visible=False)
    gpus_reserved = NumberColumn("Reserved", visible=False)

    def prepare(self, records: list[NodeRow]) -> None:
        """Finds who holds each node's GPUs: the job if the viewer may read it, and else the pod."""
        viewer = self.request.viewer
        holding = Pod.visible_to(viewer).filter(Pod.HOLDING).exclude(gpus=0)
        holding = holding.filter(node__in=[record.name for record in records]).order_by("name")
        pods = holding.values_list("namespace", "name", "node", "job_uid", "gpus", named=True)
        known, address = listed_as(viewer, (pod.job_uid for pod in pods)), job_addresses()
        self.held: dict[str, dict[JobLink, float]] = defaultdict(lambda: defaultdict(float))
        for pod in pods:
            job = known.get(pod.job_uid)
            holder = f"{pod.namespace}/{(job or pod).name}", address(job) if job else ""
            self.held[pod.node][holder] += pod.gpus or 0

    def _holders(self, node: NodeRow) -> list[tuple[JobLink, float]]:
        return sorted(self.held[node.name].items(), key=lambda held: -held[1])

    def render_name(self, value: str) -> SafeString:
        return link(node_address(self.request.viewer, value), value)

    def render_state(self, record: NodeRow) -> SafeString:
        if record.fault:
            more = f"{record.fault}, {'still takes' if record.schedulable else 'takes no'} new pods"
            return format_html('{}<span class="sub">{}</span>', badge("error", "Faulty"), more)
        if record.schedulable and record.reserved_by:
            more = f"for pods that tolerate {', '.join(record.reserved_by)}"
            return format_html('{}<span class="sub">{}</span>', badge("info", "Reserved"), more)
        if record.schedulable:
            return badge("good", "Ready")
        first, *others = record.problems
        label, _, taint = first.partition(" ") if first.startswith("Tainted") else (first, "", "")
        more = ", ".join(filter(None, [taint, *others]))
        return format_html('{}<span class="sub">{}</span>', badge("warning", label), more)

    def render_gpus_free(self, value: float, record: NodeRow) -> SafeString:
        note = (
            record.gpus_stranded
            and f"{formats.number(record.gpus_stranded)} short of CPU or memory"
        )
        if record.gpus_reserved:
            note = f"and {formats.number(record.gpus_reserved)} reserved"
        return format_html('{}<span class="sub">{}</span>', formats.number(value), note or "")

    def render_cpus_free(self, record: NodeRow) -> str:
        return formats.number(record.cpus_free) if record.has_gpus else NOTHING

    def render_memory_free(self, record: NodeRow) -> str:
        return formats.size(record.memory_free) if record.has_gpus else NOTHING

    def render_holders(self, record: NodeRow) -> SafeString:
        holders = self._holders(record)
        shown = (
            (link(target, name) if target else name, formats.number(gpus or None))
            for (name, target), gpus in holders[:MOST_HOLDERS]
        )
        more = len(holders) - MOST_HOLDERS
        return format_html(
            "{}{}",
            format_html_join("", '<div>{}&nbsp;<span class="muted">×{}</span></div>', shown)
            or NOTHING,
            format_html('<span class="sub">and {} more</span>', more) if more > 0 else "",
        )

    def value_holders(self, record: NodeRow) -> str:
        return " ".join(name for (name, _), _ in self._holders(record))

    def render_failed_jobs(self, value: int, record: NodeRow) -> str:
        jobs = failed_jobs_address(self.request.viewer, record.name, f"{FAILURE_HOURS}h")
        return link(jobs, _jobs_badge(value)) if value else "0"


class BadNodeTable(Table):
    keyed_by = ("name",)
    name = Column("Node", css="name")
    state = Column("Now", accessor="latest__state", labelled=False, default=UNKNOWN)
    failed_jobs = NumberColumn("Jobs that it failed")
    gpu_hours = NumberColumn("GPU-hours worked", default=NOTHING)
    hours_per_failure = NumberColumn(
        "GPU-hours per failure", default=NOTHING, initial_sort_descending=False
    )
    outage_count = NumberColumn("Outages")
    down = NumberColumn(
        "Faulty for", accessor="down_seconds", spell=formats.duration, exclude_from_export=True
    )
    down_seconds = NumberColumn("Faulty (seconds)", visible=False)

    def render_name(self, record: TrackRecord) -> SafeString:
        if not (latest := record.latest):
            return format_html("{}", record.name)
        name = link(node_address(self.request.viewer, record.name), record.name)
        return format_html('{}<span class="sub">{}</span>', name, latest.gpu_type)

    def render_state(self, value: str) -> SafeString:
        return state_badge(value)

    def render_failed_jobs(self, value: int, record: TrackRecord) -> SafeString:
        return link(
            failed_jobs_address(self.request.viewer, record.name, f"{RANKED_DAYS}d"),
            _jobs_badge(value),
        )


def _jobs_badge(count: int) -> SafeString:
    return badge("error", f"{count:,} job{'s' * (count != 1)}")
