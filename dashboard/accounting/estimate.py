"""What engines say that a job held, for the time and the pods that were not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dashboard.accounting.record import Record
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.intervals import OPEN, Interval, union, within, without
from dashboard.kinds.kind import Kind
from dashboard.kinds.spans import RawSpan, flatten

# Engines notice a pod's start and end some seconds late, so a shorter difference is ignored.
ENGINE_LAG = 30


@dataclass
class Estimate:
    spans: list[RawSpan] = field(default_factory=list)
    runs: list[Interval] = field(default_factory=list)
    incomplete: bool = False
    ready_pods: int = 0

    def add(self, other: "Estimate") -> None:
        self.spans += other.spans
        self.runs += other.runs
        self.incomplete |= other.incomplete
        self.ready_pods += other.ready_pods


def of_job(
    kind: Kind, engine_history: EngineHistory, children: Sequence[tuple[Kind, Estimate]]
) -> Estimate:
    """A wrapper's request already includes its children's. A workflow's does not."""
    estimate = Estimate()
    delegated = any(child.key == kind.delegates_to for child, _ in children)
    if not delegated:
        estimate = Estimate(
            engine_history.held(),
            engine_history.runs(),
            engine_history.incomplete,
            engine_history.ready_pods,
        )
    if delegated or kind.workflow:
        for _, of_child in children:
            estimate.add(of_child)
    return estimate


def unseen(
    estimate: Estimate, record: Record, gaps: list[Interval], life: Interval, *, gang: bool
) -> Estimate:
    """The part of an estimate that no pod shows.

    Once one of a job's pods has been seen, the others can be missing only if they came and went
    during a gap in the watch before the job ended, or if the engine counts more ready pods
    than we know. Of a `gang`, only pods that were never seen or that vanished can be missing.
    """
    if not record.pods:
        return estimate
    if estimate.ready_pods > record.pods:
        share = 1 - record.pods / estimate.ready_pods
        return Estimate([(s, e, gpus * share, cpus * share) for s, e, gpus, cpus in estimate.spans])
    if not (blind := within(gaps, *life)):
        return Estimate()
    most_gpus = most_cpus = OPEN
    if gang:
        peaks = (max((span[column] for span in estimate.spans), default=0) for column in (2, 3))
        most_gpus, most_cpus = (
            round(max(peak - known, vanished), 9)
            for peak, known, vanished in zip(peaks, record.known, record.vanished, strict=True)
        )
        if estimate.spans and not (most_gpus or most_cpus):
            return Estimate()
    engine_spans: list[RawSpan] = [
        (low, high, gpus, cpus)
        for start, end, gpus, cpus in estimate.spans
        for low, high in within(blind, start, end)
    ]
    pod_spans: list[RawSpan] = [
        (start, end, -gpus, -cpus) for start, end, gpus, cpus in record.explained
    ]
    spans: list[RawSpan] = [
        (start, end, min(round(gpus, 9), most_gpus), min(round(cpus, 9), most_cpus))
        for start, end, gpus, cpus in flatten(engine_spans + pod_spans)
        if end - start >= ENGINE_LAG and round(gpus + cpus, 9)
    ]
    ran = [run for start, end in blind for run in within(estimate.runs, start, end)]
    podless = without(union(ran), union(record.lives))
    runs = [(start, end) for start, end in podless if end - start >= ENGINE_LAG]
    return Estimate(spans, runs, estimate.incomplete and bool(runs))
