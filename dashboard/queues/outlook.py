"""Who else wants a queued job's quota, as far as the viewer may see. It claims no order."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from dashboard.jobs.models import Job
from dashboard.kinds import KINDS
from dashboard.queues import past_waits
from dashboard.queues.models import DOWN, LocalQueue, Workload
from dashboard.queues.owners import outermost_jobs
from dashboard.queues.past_waits import PastWaits
from dashboard.queues.resources import CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOADS
from dashboard.queues.sentences import STUCK, label
from dashboard.queues.surroundings import Surroundings
from dashboard.queues.verdicts import reasons_for
from dashboard.queues.workloads import HOLDING
from tenants.access.cluster_viewer import ClusterViewer

MOST_SHOWN = 5


class Neighbour(NamedTuple):
    workload: Workload
    job: Job | None
    obstacle: str  # the label of its reason, if someone has to act before it starts


class Neighbours(NamedTuple):
    shown: list[Neighbour]
    total: int
    gpus: float | None

    @property
    def more(self) -> int:
        return self.total - len(self.shown)


@dataclass(frozen=True)
class Outlook:
    waiting: Neighbours
    holders: Neighbours  # in its ClusterQueue, and in those of its cohort that borrow
    cohort: str
    cohort_pending: int  # in its other queues
    complete: bool  # the viewer sees every Workload that shares the quota
    past: PastWaits | None
    days: int = past_waits.DAYS


def outlook_for(viewer: ClusterViewer, job: Job, workload: Workload) -> Outlook:
    around = Surroundings(viewer, [workload])
    local, queue, tree = around.local_queue(workload), around.cluster_queue(workload), around.tree
    cohort = tree.root(queue) if queue else ""
    peers = [one for one in tree.queues.values() if cohort == tree.root(one) != "" and one != queue]
    borrowers = [one.name for one in peers if queue and tree.borrows_beside(one, queue)]
    borrowing = _feeding(viewer, borrowers)
    sharing = Q(namespace_uid=workload.namespace_uid, queue=workload.queue)
    sharing = _feeding(viewer, [local.cluster_queue]) if local else sharing
    others = Workload.visible_to(viewer).exclude(uid=workload.uid)
    others = others.order_by(F("gpus").desc(nulls_last=True), "title")
    holders = others.filter(sharing | borrowing, stage__in=HOLDING)
    halted = LocalQueue.visible_to(viewer).filter(_its_queue(), state__in=DOWN)
    scopes = viewer.scopes([WORKLOADS, LOCAL_QUEUES, CLUSTER_QUEUES])
    return Outlook(
        _largest(viewer, others.filter(sharing, ~Exists(halted), in_line=True)),
        _largest(viewer, holders.annotate(borrows=borrowing)),
        cohort,
        sum(one.pending or 0 for one in peers),
        all(scope.everywhere for scope in scopes),
        _past_waits(viewer, job, sharing),
    )


def neighbours(viewer: ClusterViewer, rows: list[Workload]) -> list[Neighbour]:
    jobs, reasons = outermost_jobs(viewer, rows), reasons_for(viewer, rows)
    stuck = {
        uid: label(why.code, why.quoted_since) for uid, why in reasons.items() if why.code in STUCK
    }
    return [Neighbour(row, jobs.get(row.uid), stuck.get(row.uid, "")) for row in rows]


def _largest(viewer: ClusterViewer, rows: QuerySet[Workload]) -> Neighbours:
    sums = rows.aggregate(total=Count("*"), known=Count("gpus"), sum=Sum("gpus", default=0))
    shown = neighbours(viewer, list(rows[:MOST_SHOWN])) if sums["total"] else []
    return Neighbours(shown, sums["total"], sums["sum"] if sums["known"] == sums["total"] else None)


def _its_queue() -> Q:
    """The LocalQueue of the outer query's job or Workload."""
    return Q(namespace_uid=OuterRef("namespace_uid"), name=OuterRef("queue"))


def _feeding(viewer: ClusterViewer, cluster_queues: list[str]) -> Q:
    """Selects jobs or Workloads in the visible LocalQueues that feed these ClusterQueues."""
    queues = LocalQueue.visible_to(viewer).filter(cluster_queue__in=cluster_queues)
    # The namespaces are named as well, so that an index narrows the rows first.
    namespaces = sorted(set(queues.values_list("namespace_uid", flat=True)))
    return Q(Exists(queues.filter(_its_queue())), namespace_uid__in=namespaces)


def recent_starts(viewer: ClusterViewer, gpus: float) -> QuerySet[Job]:
    """The visible jobs of over half this size that lately started, latest first."""
    return (
        Job.visible_to(viewer, history=True)
        .filter(
            kind__in=[key for key, kind in KINDS.items() if kind.queued_whole],
            gpus__gt=past_waits.size_range(gpus)[0],
            started__gte=timezone.now() - timedelta(days=past_waits.DAYS),
        )
        .order_by("-started")
    )


def _past_waits(viewer: ClusterViewer, job: Job, sharing: Q) -> PastWaits | None:
    """Only for a first wait, since a job's record keeps no later one."""
    if job.started or job.gpus is None or not KINDS[job.kind].queued_whole:
        return None
    larger = past_waits.size_range(job.gpus)[1]
    alike = recent_starts(viewer, job.gpus).filter(sharing, priority=job.priority, gpus__lt=larger)
    latest = alike.values_list("created", "started")[: past_waits.MOST_JOBS]
    waits = [(started - created).total_seconds() for created, started in latest if started]
    return past_waits.summarize(waits)
