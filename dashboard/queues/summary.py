"""What the Queues page says first: who holds the GPU quota, and what waits."""

from dataclasses import dataclass

from django.db.models import Min, QuerySet
from django.utils import timezone

from dashboard.queues.models import Workload
from dashboard.queues.owners import LINKED, outermost_jobs
from dashboard.queues.verdicts import stuck_among
from dashboard.queues.workloads import HOLDING, WAITING, Stage
from dashboard.ui import formats
from dashboard.ui.figures import Figure
from tenants.access.cluster_viewer import ClusterViewer


@dataclass
class Holder:
    person: str  # empty if the viewer may not read the job, or it has no submitter
    held: float = 0
    reserved: float = 0  # the part of `held` that awaits an admission check
    uncounted: int = 0  # Workloads whose GPUs are unknown


def holders_of(viewer: ClusterViewer, workloads: QuerySet[Workload]) -> list[Holder]:
    """Most GPUs first."""
    holding = workloads.filter(stage__in=HOLDING).exclude(gpus=0)
    rows = holding.values_list(*LINKED, "gpus", "stage", named=True)
    jobs, holders = outermost_jobs(viewer, rows), dict[str, Holder]()
    for row in rows:
        person = job.submitter if (job := jobs.get(row.uid)) else ""
        holder = holders.setdefault(person, Holder(person))
        holder.held += row.gpus or 0
        holder.reserved += (row.gpus or 0) if row.stage == Stage.RESERVED else 0
        holder.uncounted += row.gpus is None
    return sorted(holders.values(), key=lambda holder: (-holder.held, holder.person))


def figures(
    viewer: ClusterViewer, workloads: QuerySet[Workload], holders: list[Holder]
) -> list[Figure]:
    waiting = workloads.filter(stage__in=WAITING)
    oldest = waiting.aggregate(since=Min("since"))["since"]
    longest = f"the longest for {formats.duration(timezone.now() - oldest)}" if oldest else ""
    held, stuck = sum(one.held for one in holders), len(stuck_among(viewer, waiting))
    reserved = sum(one.reserved for one in holders)
    notes = [f"{formats.number(reserved)} of them reserved"] * bool(reserved)
    if uncounted := any(one.uncounted for one in holders):
        notes.append("some jobs’ GPUs are unknown")
    admitted = workloads.filter(stage=Stage.ADMITTED).count()
    return [
        Figure("GPUs held", None if uncounted and not held else held, "; ".join(notes)),
        Figure("Jobs admitted", admitted, address="#admitted-workloads"),
        Figure("Jobs waiting", waiting.count(), longest, "#pending-workloads"),
        Figure(
            "May be stuck",
            stuck,
            "until someone acts" * bool(stuck),
            "#pending-workloads",
            "warning",
        ),
    ]
