"""The most CPU and memory that one pod of a job used, for each request that its pods made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple, Self

from dashboard.accounting.holdings import on_nodes
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.summary import Demand, State
from dashboard.measured.models import JobPeaks
from dashboard.measured.owners import by_job
from dashboard.measured.queries import CPU_SECONDS
from dashboard.measured.samples import STEP, Name, PodSamples, Window
from tenants.clusters import Cluster
from tenants.sync.bulk import upsert

MOST_SIZES = 16


class Life(NamedTuple):
    """A job's pod while it had a node."""

    name: Name
    job_uid: str
    start: float
    end: float
    request: Demand
    succeeded: bool


class Amounts(NamedTuple):
    """The use of one resource, in cores or bytes. `steps` add up over pods, `seconds` do not."""

    peak: float = 0
    total: float = 0
    steps: int = 0
    seconds: int = 0

    def plus(self, series: Sequence[Mapping[int, float]], step: int) -> "Amounts":
        values = [value for one in series for value in one.values()]
        return Amounts(
            max([self.peak, *values]),
            self.total + sum(values),
            self.steps + len(values),
            self.seconds + len(set().union(*series)) * step,
        )


@dataclass
class Size:
    """The pods that made one request."""

    request: Demand
    cpu: Amounts = field(default_factory=Amounts)
    memory: Amounts = field(default_factory=Amounts)
    steps: int = 0  # how many should have had a sample
    too_brief: bool = False  # some pod finished before it could be sampled

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Self:
        request, cpu, memory, *rest = stored
        return cls(Demand(*request), Amounts(*cpu), Amounts(*memory), *rest)


class _Sampled(NamedTuple):
    life: Life
    cpu: dict[int, float]
    memory: dict[int, float]


class PeakRecording:
    """A window's peaks, worked out without the lock on pods, which only `save` needs."""

    def __init__(self, pods: Iterable[Life], samples: Iterable[PodSamples], window: Window) -> None:
        self.window = window
        named = {one.name: one for one in samples}
        sampled = _attribute(pods, named, window)
        of_jobs = by_job((one.life.job_uid, one) for one in sampled)
        stored = {row.pk: row for row in among(JobPeaks.objects.all(), "pk", of_jobs)}
        self.rows = [
            _added(stored.get(uid) or JobPeaks(uid), its, window) for uid, its in of_jobs.items()
        ]

    def save(self, _now: datetime) -> None:
        uids = Job.unscoped.values_list("uid", flat=True)
        left = set(among(uids, "uid", (row.pk for row in self.rows)))
        upsert(JobPeaks, [row for row in self.rows if row.pk in left])


def lives(cluster: Cluster, window: Window) -> list[Life]:
    placed = Pod.in_cluster(cluster).exclude(job_uid="").exclude(node="")
    found = on_nodes(placed, ("outcome", *Demand._fields), window.start, window.end)
    return [
        Life(
            *((pod.namespace, pod.name), pod.job_uid, start, end),
            Demand(pod.gpus, pod.cpus, pod.memory),
            pod.outcome == State.SUCCEEDED,
        )
        for pod, start, end in found
    ]


def _attribute(
    pods: Iterable[Life], samples: Mapping[Name, PodSamples], window: Window
) -> Iterator[_Sampled]:
    """Names are reused, so a value counts only if it looks back on no other pod of the name."""
    namesakes = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: pod.start):
        namesakes[pod.name].append(pod)
    for name, named in namesakes.items():
        found = samples.get(name) or PodSamples(name, {}, {})
        for pod, next_start in zip(named, [*(one.start for one in named[1:]), OPEN], strict=True):
            last = min(pod.end + window.step - 1, next_start, window.end)
            cpu, memory = (
                {at: value for at, value in values.items() if first <= at <= last}
                for values, first in (
                    (found.cpu, max(pod.start + CPU_SECONDS, window.start + 1)),
                    (found.memory, max(pod.start + STEP, window.start + 1)),
                )
            )
            yield _Sampled(pod, cpu, memory)


def _added(row: JobPeaks, pods: Sequence[_Sampled], window: Window) -> JobPeaks:
    if row.until > window.start:  # the job has counted some of these steps
        window = window._replace(start=row.until)
        pods = [_Sampled(life, *(_after(row.until, one) for one in both)) for life, *both in pods]
    sizes = {size.request: size for size in map(Size.from_json, row.sizes)}
    alike = defaultdict(list)
    for pod in pods:
        alike[pod.life.request].append(pod)
    for request, its in alike.items():
        size = sizes.setdefault(request, Size(request))
        size.cpu = size.cpu.plus([pod.cpu for pod in its], window.step)
        size.memory = size.memory.plus([pod.memory for pod in its], window.step)
        for life in (pod.life for pod in its):
            size.steps += len(window.steps(life.start + CPU_SECONDS, life.end))
            size.too_brief |= life.succeeded and life.end - life.start < CPU_SECONDS + STEP
    row.seconds += len({at for pod in pods for at in chain(pod.cpu, pod.memory)}) * window.step
    row.until = max(row.until, window.end)
    # A new request could never catch up with the others, so the first ones are kept.
    row.sizes = [list(vars(size).values()) for size in sizes.values()][:MOST_SIZES]
    return row


def _after(time: int, values: dict[int, float]) -> dict[int, float]:
    return {at: value for at, value in values.items() if at > time}
