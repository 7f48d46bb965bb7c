"""When a job held what by its engine's account, which the engine later erases.

This is the estimate that stands in where no pod was seen.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dashboard.kinds.intervals import OPEN, Interval, bounded, union, within
from dashboard.kinds.spans import RawSpan, compact
from dashboard.kinds.summary import ENDED, Demand, State, Step, Summary
from dashboard.kinds.units import to_time
from tenants.raw import Json

WHOLE_JOB = ""


@dataclass
class EngineHistory:
    """Times are seconds since 1970. Recording the same summary again changes nothing."""

    start: float | None = None
    finish: float | None = None
    closed: list[RawSpan] = field(default_factory=list)
    # Start, GPUs and CPUs of the whole job or of each running step. Empty for a waiting step.
    open: dict[str, Sequence[float]] = field(default_factory=dict)
    # Nothing new may start before this: that time is already accounted for.
    floor: float = 0
    # Finished steps stay in the object, and must not be counted again. All that ended before
    # `mark` have been counted, and so have the steps in `marked`, which ended exactly then.
    mark: float = 0
    marked: list[str] = field(default_factory=list)
    seen_unfinished: bool = False
    demand_unknown: bool = False
    missed: bool = False  # some run's times or request are unknown
    copied: bool = False  # the job began as a copy of another, status and all
    vanished: bool = False  # the job went unfinished, while nothing watched it
    # When the job ran, with or without requests, and when it was paused.
    ran: list[Interval] = field(default_factory=list)
    pauses: list[Interval] = field(default_factory=list)
    paused: float | None = None  # the start of the present pause
    resumed: float | None = None  # the end of the latest one
    # The rest of the latest summary that pod accounting needs.
    suspended: bool = False
    leaving: bool = False
    ready_pods: int = 0
    trouble: str = ""
    trouble_since: float = 0

    @classmethod
    def from_json(cls, stored: Json) -> "EngineHistory":
        history = cls(**stored)
        history.closed = [(start, end, gpus, cpus) for start, end, gpus, cpus in history.closed]
        history.open = dict(history.open)
        history.ran, history.pauses = union(history.ran or history.closed), union(history.pauses)
        return history

    def to_json(self) -> Json:
        fields = vars(self) | {
            "closed": [list(span) for span in self.closed],
            "ran": [list(interval) for interval in self.ran],
            "pauses": [list(interval) for interval in self.pauses],
            "open": {key: list(held) for key, held in self.open.items()},
        }
        return {name: value for name, value in fields.items() if value}

    @property
    def started(self) -> datetime | None:
        """The first start, which ends the job's wait."""
        return None if self.start is None else to_time(self.start)

    @property
    def finished(self) -> datetime | None:
        return None if self.finish is None else to_time(self.finish)

    @property
    def incomplete(self) -> bool:
        """Whether a request or a duration is unknown, so that the spans tell only part."""
        return self.demand_unknown or self.missed

    def record(self, summary: Summary, now: datetime) -> None:
        clock = now.timestamp()
        self.vanished = False
        if summary.state not in ENDED:
            if self.finish and summary.held_since and summary.held_since.timestamp() < self.finish:
                self.floor = clock  # a restore of etcd has brought back a run that had ended
            self.finish, self.seen_unfinished = None, True
        elif summary.finished:
            self._record_finish(summary.finished.timestamp(), summary.started)
        elif self.finish is None and self.seen_unfinished:
            self.finish = clock
        self.demand_unknown = summary.gpus is None or summary.cpus is None
        if summary.steps is None:
            self._record_gang(summary, clock)
        else:
            self._record_steps(summary, clock)
        self._record_start(summary)
        self._record_pause(summary, clock)
        self._record_signs(summary, clock)
        self._compact()

    def _record_start(self, summary: Summary) -> None:
        """A workflow's own start counts only if its steps tell none."""
        starts = [held[0] for held in (*self.ran, *self.open.values()) if held]
        with_pods = any(step.requests for step in summary.steps or ())
        if with_pods and not self.missed:
            self.start = min(starts, default=self.start)
        elif summary.started and self.start is None and (self.missed or not with_pods):
            self.start = min([summary.started.timestamp(), *starts])

    def _record_pause(self, summary: Summary, now: float) -> None:
        paused = summary.state == State.PAUSED
        stated = summary.held_until if paused else summary.held_since
        at = min(stated.timestamp(), now) if stated else now
        if summary.restartable and not self.pauses:
            self.pauses = [(0, at)]  # a wait before the first sight cannot be told from a pause
        if paused and self.paused is None:
            self.paused = at
        elif not paused and self.paused is not None:
            self.resumed = at if at > self.paused else now
            self.pauses.append((self.paused, self.resumed))
            self.paused = None

    def _record_signs(self, summary: Summary, now: float) -> None:
        trouble = summary.trouble.value if summary.trouble else ""
        seen = self.trouble_since if trouble == self.trouble else now
        since = summary.trouble_since.timestamp() if summary.trouble_since else seen
        self.trouble, self.trouble_since = trouble, since if trouble else 0
        self.suspended, self.leaving = summary.suspended, summary.leaving
        self.ready_pods = summary.ready_pods

    def _compact(self) -> None:
        self.closed = compact(self.closed)
        self.ran, self.pauses = bounded(union(self.ran)), bounded(union(self.pauses))

    def runs(self) -> list[Interval]:
        """When the job ran. If its steps' times are erased, all time since its start counts."""
        known = union([*self.ran, *((held[0], OPEN) for held in self.open.values() if held)])
        if self.start is not None and not (self.paused or self.copied):
            if not known:
                return union([(self.start, self.finish or OPEN)])
            if self.missed and self.start < known[0][0]:
                return union([(self.start, known[0][0]), *known])
        return known

    def _record_finish(self, finish: float, started: datetime | None) -> None:
        """Keep the first end time: a controller's clean-up can rewrite it. A new run moves it."""
        if self.finish is None or (started and started.timestamp() > self.finish):
            self.finish = finish
        self.finish = min(finish, self.finish)

    def close(self, at: datetime) -> None:
        """The object is gone, so whatever it still held ends here."""
        for key in list(self.open):
            self._release(key, at.timestamp())
        if self.finish is None and self.start is not None and self.seen_unfinished:
            self.finish = max(self.start, at.timestamp())
        self.floor = max(self.floor, at.timestamp())
        self._compact()

    def begin_after(self, time: float) -> None:
        """Drops what came before `time`, for a copy of a job whose run is already counted."""
        self.closed = [(max(s, time), e, *amounts) for s, e, *amounts in self.closed if e > time]
        self.open = {
            key: held and (max(held[0], time), *held[1:]) for key, held in self.open.items()
        }
        self.ran, self.floor = within(self.ran, time, OPEN), max(self.floor, time)
        self.copied = True

    def held(self) -> list[RawSpan]:
        running = [(held[0], OPEN, held[1], held[2]) for held in self.open.values() if held]
        return self.closed + running

    def _hold(self, key: str, start: float, demand: Demand) -> None:
        self.missed |= demand.gpus is None or demand.cpus is None
        self.open[key] = (max(start, self.floor), demand.gpus or 0.0, demand.cpus or 0.0)

    def _release(self, key: str, end: float) -> None:
        if held := self.open.pop(key, None):
            self.closed.append((held[0], end, held[1], held[2]))
            self.ran.append((held[0], end))

    def _release_job(self, end: float) -> None:
        self._release(WHOLE_JOB, end)
        self.floor = max(self.floor, end)

    def _record_gang(self, summary: Summary, now: float) -> None:
        since = summary.held_since.timestamp() if summary.held_since else None
        until = summary.held_until.timestamp() if summary.held_until else None
        demand = Demand(summary.gpus, summary.cpus)
        held = self.open.get(WHOLE_JOB)
        if self.start is None and since and summary.started:
            self.missed |= summary.started.timestamp() < since  # an earlier attempt
        if held and since and since > held[0] and not summary.start_drifts:
            # The last attempt's end was missed, and is only known to precede this start.
            self._release_job(since)
            self.missed, held = True, None
        # Kept pods may have been deleted since, so they count only if the job was seen to end.
        kept = summary.keeps_pods and since and self.seen_unfinished and (held or not self.floor)
        if summary.holding or kept:
            if not held:
                self._hold(WHOLE_JOB, since or now, demand)
            elif tuple(held[1:]) != (demand.gpus or 0.0, demand.cpus or 0.0):
                self._release_job(now)  # the job was scaled
                self._hold(WHOLE_JOB, now, demand)
        elif held:
            self._release_job(until if until and until >= held[0] else self.finish or now)
        elif since and until and until > max(since, self.floor) and since >= self.floor:
            self._hold(WHOLE_JOB, since, demand)
            self._release_job(until)
        elif summary.state in (State.SUCCEEDED, State.FAILED) and not self.floor:
            self.missed = True  # the job ran before it was watched, and its start is erased

    def _record_steps(self, summary: Summary, now: float) -> None:
        steps = summary.steps or ()
        ended = summary.state in ENDED
        # An aborted workflow can leave its steps marked as running.
        last = self.finish if ended else None
        ends: dict[str, float] = {}
        current = set()
        for step in steps:
            end = step.finished.timestamp() if step.finished and step.state in ENDED else last
            if end is not None:
                ends[step.id] = end
            if step.requests is None:
                continue
            if step.state in ENDED or ended:
                self._record_finished(step, step.requests, end, now)
            else:
                current.add(step.id)
                self._record_unfinished(step, step.requests, now)
        for key in self.open.keys() - current:
            self._release(key, _end_of_parent(key, ends) or last or now)
            if summary.steps_note:
                self.floor = now  # hidden steps may reappear, and must not count twice
        self.missed |= bool(summary.steps_note)
        if ends and (latest := max(ends.values())) >= self.mark:
            self.mark, self.marked = latest, sorted(k for k, end in ends.items() if end == latest)

    def _record_unfinished(self, step: Step, requests: Demand, now: float) -> None:
        held = self.open.get(step.id)
        started = step.started.timestamp() if step.started else None
        if held and started and started > held[0]:
            self._release(step.id, started)  # the step was run again under the same id
            held = None
        if not held:
            if step.state == State.RUNNING:
                # A step's own start includes its wait for a node, if one was seen.
                waited = step.id in self.open
                self._hold(step.id, now if waited else started or now, requests)
            elif step.phase != "NotYetStarted":
                self.open[step.id] = ()

    def _record_finished(self, step: Step, requests: Demand, end: float | None, now: float) -> None:
        if step.id not in self.open and end is not None and self._is_accounted(step.id, end):
            return
        held = self.open.get(step.id)
        if step.ran_since and (not held or step.ran_since.timestamp() > held[0]):
            self._hold(step.id, step.ran_since.timestamp(), requests)
        elif not held:
            waited = self.open.pop(step.id, None) is not None
            if step.state == State.QUEUED or step.had_node is False:
                return
            if waited and not (step.had_node or step.state == State.SUCCEEDED):
                return
            if waited or step.started is None or end is None:
                self.missed = True
                return
            self._hold(step.id, step.started.timestamp(), requests)
        self._release(step.id, end or now)

    def _is_accounted(self, key: str, end: float) -> bool:
        if end != self.mark:
            return end < self.mark
        index = bisect_left(self.marked, key)
        return self.marked[index : index + 1] == [key]


def _end_of_parent(key: str, ends: dict[str, float]) -> float | None:
    while key and key not in ends:
        key = key.rpartition("/")[0]
    return ends.get(key)
