"""The failures that nodes caused, against the work that they did. Times are seconds since 1970."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf

from django.db.models import Count, F, Q, Sum
from django.db.models.functions import Coalesce, Greatest

from dashboard.jobs.models import Attempt
from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import Listed, Seconds
from dashboard.kinds.intervals import OPEN, length, within
from dashboard.nodes.health import NodeState
from dashboard.nodes.intervals import outages
from dashboard.nodes.models import NodeInterval
from dashboard.ui.clusters import address
from tenants.access.cluster_viewer import ClusterViewer

RANKED_DAYS = 30


@dataclass(frozen=True)
class TrackRecord:
    """One node's faults, failed jobs and work in a period."""

    name: str
    intervals: Sequence[NodeInterval]  # those that reach into the period, in order
    since: float
    until: float
    failed_jobs: int
    gpu_hours: float | None  # None if it has no GPUs, or the viewer may not list all pods

    @property
    def latest(self) -> NodeInterval | None:
        return self.intervals[-1] if self.intervals else None

    @property
    def hours_per_failure(self) -> float | None:
        if self.gpu_hours is None or not self.failed_jobs:
            return None
        return self.gpu_hours / self.failed_jobs

    @property
    def outage_count(self) -> int | None:
        return len(list(outages(self.intervals))) if self.intervals else None

    @property
    def down_seconds(self) -> float | None:
        return self._seconds(NodeState.FAULTY) if self.intervals else None

    @property
    def healthy_share(self) -> float | None:
        """The share without a fault, of the time in which the node existed."""
        whole = self._seconds(NodeState.READY, NodeState.CORDONED, NodeState.FAULTY)
        return 1 - self._seconds(NodeState.FAULTY) / whole if whole else None

    def _seconds(self, *states: str) -> float:
        times = ((one.start, one.end or OPEN) for one in self.intervals if one.state in states)
        return length(within(times, self.since, self.until), OPEN)


def bad_nodes(viewer: ClusterViewer, since: datetime, now: datetime) -> list[TrackRecord]:
    """The nodes that failed a job, even if deleted. The least work per failure comes first."""
    failures = failed_jobs(viewer, since)
    intervals = defaultdict(list)
    rows = NodeInterval.visible_to(viewer).filter(name__in=Listed(list(failures)))
    for one in rows.filter(Q(end=None) | Q(end__gt=since.timestamp())).order_by("start", "pk"):
        intervals[one.name].append(one)
    hours = gpu_hours(viewer, failures, since, now)
    period = since.timestamp(), now.timestamp()
    records = [
        TrackRecord(
            name, intervals[name], *period, count, hours_worked(name, intervals[name], hours)
        )
        for name, count in failures.items()
    ]

    def rank(one: TrackRecord) -> tuple[float, int, str]:
        between = inf if one.hours_per_failure is None else one.hours_per_failure
        return between, -one.failed_jobs, one.name

    return sorted(records, key=rank)


def hours_worked(
    name: str, intervals: Sequence[NodeInterval], hours: dict[str, float]
) -> float | None:
    return hours.get(name, 0.0 if any(one.gpus or one.gpu_type for one in intervals) else None)


def failed_jobs(viewer: ClusterViewer, since: datetime | None, name: str = "") -> Counter[str]:
    """By node, the jobs that `failed_jobs_address` lists. A peer's exit is not its node's doing."""
    failures = Attempt.node_failures(viewer, since)
    failures = failures.filter(node=name) if name else failures.exclude(node="")
    return Counter(dict(failures.values_list("node").annotate(jobs=Count("job", distinct=True))))


def failed_jobs_address(viewer: ClusterViewer, name: str, since: str) -> str:
    query = {"mine": "false", "include_deleted": "true", "failed_by": name, "since": since}
    return address(viewer, "jobs", **query)


def gpu_hours(
    viewer: ClusterViewer, names: Collection[str], since: datetime, now: datetime
) -> dict[str, float]:
    """By node, what its pods held while it answered."""
    pods = Pod.visible_to(viewer, history=True).filter(
        Q(ended=None) | Q(ended__gt=since), node__in=Listed(list(names)), gpus__gt=0
    )
    first, last = since.timestamp(), now.timestamp()
    timed = pods.annotate(
        start=Greatest(Seconds(Coalesce("scheduled", "created")), first),
        end=Coalesce(Seconds("ended"), last),
    )
    held = timed.values_list("node").annotate(held=Sum(F("gpus") * (F("end") - F("start"))))
    seconds: dict[str, float] = dict(held)
    absent = timed.exclude(absences=[]).values_list("node", "gpus", "start", "end", "absences")
    for node, gpus, start, end, absences in absent:
        times = ((one[0], one[1] or OPEN) for one in absences)
        seconds[node] = seconds.get(node, 0) - (gpus or 0) * length(within(times, start, end), OPEN)
    return {node: max(0, total) / 3600 for node, total in seconds.items()}
