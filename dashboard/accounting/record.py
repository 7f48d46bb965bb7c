"""What pods held and when. Times are seconds since 1970, and OPEN ends what still lasts."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dashboard.accounting.allocations import lost_in
from dashboard.accounting.unfinished import Alike, Likeness, born, likeness_of
from dashboard.jobs.pods import Pod
from dashboard.kinds.endings import VANISHED, EndedBy, Ending
from dashboard.kinds.intervals import (
    MOST_INTERVALS,
    OPEN,
    Interval,
    bounded,
    lasts,
    union,
    within,
    without,
)
from dashboard.kinds.spans import RawSpan, compact
from dashboard.kinds.summary import State
from dashboard.kinds.units import GIB
from tenants.raw import Json

SPOT = " spot"  # after a GPU type, which holds no space


class Stretch(NamedTuple):
    """Pods that worked without a break."""

    start: float
    stop: float  # when the last of them ended, or was told to
    end: float  # when the last of them let go of its node
    last_start: float  # 0 if they only cleaned up after the job


class Failure(NamedTuple):
    """A pod's ending, other than success."""

    ending: Ending
    pod: str = ""
    node: str = ""
    exit_handler: bool = False


def joined(stretches: Iterable[Sequence[float]]) -> list[Stretch]:
    """Merges stretches. A pod that starts while the last one is stopping begins a new one."""
    found: list[Stretch] = []
    for one in sorted(Stretch(*each) for each in stretches):
        if found and (one.start < found[-1].stop or one.start == found[-1].start):
            found[-1] = Stretch(found[-1].start, *map(max, found[-1][1:], one[1:]))
        else:
            found.append(one)
    return found


@dataclass
class Record:
    """The sums of any number of pods. Adding is cheap: nothing is merged until it is stored."""

    pods: int = 0
    # By GPU type.
    spans: dict[str, list[RawSpan]] = field(default_factory=lambda: defaultdict(list))
    runs: list[Interval] = field(default_factory=list)  # while a pod had a node
    lives: list[Interval] = field(default_factory=list)  # from a pod's creation to its end
    stretches: list[Stretch] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    # The pods' requests during gaps in the watch, which the estimate leaves out.
    explained: list[RawSpan] = field(default_factory=list)
    # The GPUs and CPUs of all pods whose end is known, and of those that vanished in a gap.
    known: Sequence[float] = (0.0, 0.0)
    vanished: Sequence[float] = (0.0, 0.0)
    incomplete: bool = False  # some pod held what could not be counted
    holds_unknown: bool = False  # such a pod still does
    memory_unknown: bool = False  # some pod's memory is unknown
    gaps: str = ""  # a digest of the gaps that `explained` was worked out with

    @classmethod
    def from_json(cls, stored: Json | None) -> "Record":
        record = cls(**stored or {})
        record.spans = defaultdict(list, {key: list(spans) for key, spans in record.spans.items()})
        record.runs, record.lives = list(record.runs), list(record.lives)
        record.explained = list(record.explained)
        record.stretches = [Stretch(*one) for one in record.stretches]
        failures = (stored or {}).get("failures", ())
        record.failures = [Failure(Ending(*ending), *rest) for ending, *rest in failures]
        return record

    def to_json(self) -> Json:
        """The same totals in a bounded size. Only for pods that have ended."""
        stretches = _few(joined(self.stretches))
        fields: dict[str, Any] = vars(self) | {
            "spans": {key: _lists(compact(spans)) for key, spans in self.spans.items()},
            "runs": _lists(bounded(union(self.runs))),
            "lives": _lists(bounded(union(self.lives))),
            "stretches": _lists(stretches),
            "failures": [[list(one.ending), *one[1:]] for one in _firsts(self.failures, stretches)],
            "explained": _lists(compact(self.explained)),
            "known": any(self.known) and list(self.known),
            "vanished": any(self.vanished) and list(self.vanished),
        }
        return {name: value for name, value in fields.items() if value}

    def add(self, other: "Record") -> None:
        self.pods += other.pods
        for key, spans in other.spans.items():
            self.spans[key] += spans
        self.runs += other.runs
        self.lives += other.lives
        self.stretches += other.stretches
        self.failures += other.failures
        self.explained += other.explained
        self.known = _plus(self.known, other.known)
        self.vanished = _plus(self.vanished, other.vanished)
        self.incomplete |= other.incomplete
        self.holds_unknown |= other.holds_unknown
        self.memory_unknown |= other.memory_unknown

    def add_pod(self, pod: Pod, gaps: list[Interval]) -> None:
        like, ending = likeness_of(pod), _ending_of(pod)
        end = pod.ended.timestamp() if pod.ended else _last_known(gaps)
        absences = union((start, until or OPEN) for start, until, _ in pod.absences)
        vanished = ending.reason == VANISHED if ending and pod.ended else end != OPEN
        self._add_lives(like, 1, without([(born(pod), end)], absences), gaps, vanished=vanished)
        if not pod.node:
            return
        start = pod.placed
        held = without([(start, end)], absences) or [(start, start)]
        since = start
        for until, cpus, memory in [*pod.resizes, (OPEN, pod.cpus, pod.memory)]:
            for low, high in within(held, since, until):
                self._add_span(like._replace(cpus=cpus, memory=memory), 1, low, high)
            since = until
        lost = {absence[0]: lost_in(absence[2], absence[0]) for absence in pod.absences}
        for low, high in held:
            is_last = (low, high) == held[-1]
            how = (
                ending if ending and is_last and (pod.ended or high not in lost) else lost.get(high)
            )
            self._add_run(like, low, high, low, how and Failure(how, pod.name, pod.node))

    def add_group(self, group: Alike, gaps: list[Interval]) -> None:
        like, end = group.like, _last_known(gaps)
        self._add_lives(like, group.pods, [(group.born, end)], gaps, vanished=end != OPEN)
        if group.first is None or group.last is None or group.total is None:
            return
        if group.first < (last := min(group.last, end)):
            # These pods got their nodes within one hour, over which their use is spread evenly.
            mean = (group.pods * group.last - group.total) / (group.last - group.first)
            self._add_span(like, mean, group.first, last)
        self._add_span(like, group.pods, group.last, end)
        failure = Failure(Ending(*like.ending)) if like.ending else None
        self._add_run(like, group.first, end, group.last, failure)

    def _add_lives(
        self,
        like: Likeness,
        pods: int,
        lives: list[Interval],
        gaps: list[Interval],
        *,
        vanished: bool,
    ) -> None:
        asked = pods * like.asked_gpus, pods * (like.cpus or 0.0)
        self.pods += pods
        self.lives += lives
        self.explained += [(*part, *asked) for life in lives for part in within(gaps, *life)]
        if vanished:
            self.vanished = _plus(self.vanished, asked)
        else:
            self.known = _plus(self.known, asked)

    def _add_span(self, like: Likeness, pods: float, start: float, end: float) -> None:
        amounts = like.gpus or 0.0, like.cpus or 0.0, (like.memory or 0.0) / GIB
        key = like.gpu_type + SPOT * like.spot
        self.spans[key].append((start, end, *(pods * amount for amount in amounts)))
        self.memory_unknown |= like.memory is None
        self.incomplete |= like.gpus is None or like.cpus is None
        self.holds_unknown |= like.gpus is None and end == OPEN

    def _add_run(
        self, like: Likeness, start: float, end: float, last_start: float, failure: Failure | None
    ) -> None:
        self.runs.append((start, end))
        stop = end
        if failure and failure.ending.by != EndedBy.SUCCESS:
            stop = max(start, min(failure.ending.at, end))
            ending = failure.ending._replace(at=stop)
            self.failures.append(failure._replace(ending=ending, exit_handler=like.exit_handler))
        self.stretches.append(Stretch(start, stop, end, 0 if like.exit_handler else last_start))


def _ending_of(pod: Pod) -> Ending | None:
    if pod.ended and not pod.ending:  # as release 0.2.0 left it
        by = EndedBy.SUCCESS if pod.outcome == State.SUCCEEDED else EndedBy.UNKNOWN
        return Ending(by.value, pod.ended.timestamp())
    return pod.how_it_ended


def _last_known(gaps: list[Interval]) -> float:
    """While the watch is down, a pod is known to have lasted only until the watch ended."""
    return gaps[-1][0] if lasts(gaps) else OPEN


def _few(stretches: list[Stretch]) -> list[Stretch]:
    if len(stretches) <= MOST_INTERVALS:
        return stretches
    old, kept = stretches[: 1 - MOST_INTERVALS], stretches[1 - MOST_INTERVALS :]
    return [old[-1]._replace(start=old[0].start), *kept]


def _firsts(failures: list[Failure], stretches: list[Stretch]) -> list[Failure]:
    """The first failure of each kind in each minute of each stretch, up to a limit."""
    firsts: dict[object, Failure] = {}
    starts = [stretch.start for stretch in stretches]
    for one in sorted(failures, key=lambda one: (one.ending.at, one.pod)):
        by, at = one.ending[:2]
        firsts.setdefault((by, at // 60, bisect_left(starts, at), one.exit_handler), one)
    return list(firsts.values())[-MOST_INTERVALS:]


def _lists(rows: Iterable[Sequence[float]]) -> list[list[float]]:
    return [list(row) for row in rows]


def _plus(first: Sequence[float], second: Sequence[float]) -> Sequence[float]:
    return first[0] + second[0], first[1] + second[1]
