"""One job's state, times and totals, from its pods' record and its engine's estimate."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from dashboard.accounting.attempts import AttemptValues
from dashboard.accounting.estimate import ENGINE_LAG, Estimate
from dashboard.accounting.record import SPOT, Record
from dashboard.jobs.models import Job
from dashboard.jobs.queryset import Clock
from dashboard.jobs.spans import SpanValues
from dashboard.kinds import KINDS
from dashboard.kinds.endings import EndedBy
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.intervals import OPEN, Interval, lasts, length, union, within, without
from dashboard.kinds.pod import KIND as POD_KIND
from dashboard.kinds.spans import RawSpan, compact_with_open
from dashboard.kinds.summary import ENDED, State
from dashboard.kinds.units import GIB, to_time

ACTIVE = (State.QUEUED, State.RUNNING)


def set_state(job: Job, history: EngineHistory, record: Record, unseen: Estimate) -> None:
    runs = union(record.runs + unseen.runs)
    job.started = to_time(runs[0][0]) if runs else None if record.pods else history.started
    state = job.engine_state or job.last_state
    held_back = history.suspended or job.waiting_reason
    if record.pods and state == State.RUNNING and not runs:
        state = State.QUEUED.value
    elif state == State.QUEUED and lasts(union(record.runs)) and not history.suspended:
        state = State.RUNNING.value
    elif state == State.QUEUED and job.last_state == State.RUNNING and record.runs:
        # An engine counts no ready pod between its last pod's exit and its own verdict.
        state = state if held_back else State.RUNNING.value
    gone = bool(job.deleted or history.leaving)
    # Deleting a job takes its pods away, which must not change how it was last seen.
    if not (gone and job.accounted_at and job.last_state in ACTIVE and state in ACTIVE):
        job.last_state = state
    job.state = job.last_state
    if gone and job.last_state not in ENDED | {State.UNKNOWN}:
        job.state = (State.UNKNOWN if history.vanished else State.CANCELLED).value


def set_totals(
    job: Job,
    history: EngineHistory,
    record: Record,
    unseen: Estimate,
    attempts: list[AttemptValues],
    of_copies: list[SpanValues] | None = None,
) -> list[SpanValues]:
    """Fill in the job's row, and return its spans. `of_copies` take their place."""
    runs = union(record.runs + unseen.runs)
    spans = list(_by_attempt(_spans(job, record, unseen), attempts))
    spans = spans if of_copies is None else of_copies
    waits = _waits(job, history, record, runs)
    if (end := _end(job, history, record)) is not None:
        # Pods that were being stopped by then run on through their grace period.
        stopping = (one.end for one in record.stretches if one.stop <= end + ENGINE_LAG)
        runs = within(runs, 0, max(end, max(stopping, default=end)))
    job.ended_by = attempts[-1].ended_by if attempts else ""

    # Totals are as of the latest change, so that working them out again writes nothing.
    periods = [*((span.start, span.end) for span in spans), *runs, *waits]
    moments = [time for period in periods for time in period if time != OPEN]
    job.accounted_at = at = max(moments, default=job.created.timestamp())
    _add_up(job, spans, at)
    job.estimated = bool(unseen.runs) or any(span.estimated for span in spans)
    # No engine stands in for the pods of a row of kind `pod`.
    unseen_end = history.vanished or (job.kind == POD_KIND.key and any(record.vanished))
    job.usage_incomplete = record.incomplete or unseen.incomplete or unseen_end

    held = [span for span in spans if span.end == OPEN]
    job.gpus_held = round(sum(span.gpus for span in held), 9)
    unknown_request = job.gpus is None and unseen.runs and max(e for _, e in unseen.runs) == OPEN
    if record.holds_unknown or (unknown_request and not job.gpus_held):
        job.gpus_held = None

    job.run_total = length(runs, at) if job.started else None
    job.wait_total = length(waits, at) if _wait_is_known(job, waits) else None
    job.clock = Clock.RUN if lasts(runs) else Clock.WAIT if lasts(waits) else Clock.STOPPED
    job.resumed = to_time(history.resumed) if history.resumed else None
    job.active_until = None
    if not (held or (end is None and job.state != State.PAUSED)):
        # A job that vanished may have been active until it was found gone.
        found_gone = job.deleted.timestamp() if history.vanished and job.deleted else None
        job.active_until = to_time(max(filter(None, (end, history.paused, found_gone, *moments))))
    return spans


def _add_up(job: Job, spans: list[SpanValues], until: float) -> None:
    timed = [(min(span.end, until) - span.start, span) for span in spans]
    job.gpu_seconds = sum(seconds * span.gpus for seconds, span in timed)
    job.cpu_seconds = sum(seconds * span.cpus for seconds, span in timed)
    job.estimated_gpu_seconds = sum(seconds * s.gpus for seconds, s in timed if s.estimated)
    memory = [seconds * span.memory for seconds, span in timed if span.memory is not None]
    job.memory_seconds = sum(memory) if len(memory) == len(spans) else None
    job.several_types = any(span.gpus and span.gpu_type != job.gpu_type for span in spans)


def _spans(job: Job, record: Record, unseen: Estimate) -> Iterator[SpanValues]:
    """Also sets the job's GPU type to the one that it has used most."""
    by_type: dict[tuple[str, bool], list[RawSpan]] = defaultdict(list)
    for key, spans in record.spans.items():
        gpu_type, spot = key.removesuffix(SPOT) or job.flavor, key.endswith(SPOT)
        for span in spans:
            by_type[gpu_type if span[2] else "", spot].append(span)
    used: dict[str, float] = defaultdict(float)
    for (gpu_type, _), spans in by_type.items():
        if gpu_type:
            latest = max(time for span in spans for time in span[:2] if time != OPEN) + 1
            used[gpu_type] += sum(
                (min(end, latest) - start) * gpus for start, end, gpus, *_ in spans
            )
    job.gpu_type = max(sorted(used), key=used.__getitem__, default=job.flavor)
    for (gpu_type, spot), spans in sorted(by_type.items()):
        for start, end, gpus, cpus, memory in compact_with_open(spans):
            known = None if record.memory_unknown else memory
            yield SpanValues(start, end, gpus, cpus, gpu_type, False, known, spot)
    for start, end, gpus, cpus in compact_with_open(unseen.spans):
        likely = _estimated_memory(job, gpus, cpus)
        yield SpanValues(start, end, gpus, cpus, job.gpu_type if gpus else "", True, likely)


def _by_attempt(spans: Iterable[SpanValues], attempts: list[AttemptValues]) -> Iterator[SpanValues]:
    """Cuts spans where an attempt begins. A pod's grace period can reach into the next one."""
    starts = [attempt.started for attempt in attempts[1:]]
    endings = [attempt.ended_by for attempt in attempts] or [EndedBy.UNKNOWN.value]
    for span in spans:
        first, last = bisect_right(starts, span.start), bisect_left(starts, span.end)
        cuts = [span.start, *starts[first:last], span.end]
        for index, (start, end) in enumerate(pairwise(cuts), first):
            yield span._replace(start=start, end=end, ended_by=endings[index])


def _estimated_memory(job: Job, gpus: float, cpus: float) -> float | None:
    """The span's share of the job's request. A workflow's steps differ too much for that."""
    if job.memory is None or KINDS[job.kind].workflow or not (job.cpus or job.gpus):
        return None
    return job.memory / GIB * (cpus / job.cpus if job.cpus else gpus / (job.gpus or 1))


def _end(job: Job, history: EngineHistory, record: Record) -> float | None:
    if history.vanished:
        return history.floor  # when it was last seen
    if ended := job.finished or (job.deleted if job.last_state not in ENDED else None):
        return ended.timestamp()
    if job.state in ENDED:
        # The engine does not tell when, so the last pod's end stands in.
        return max([job.created.timestamp(), *(end for _, end in record.runs if end != OPEN)])
    return None


def _waits(
    job: Job, history: EngineHistory, record: Record, runs: list[Interval]
) -> list[Interval]:
    """The times when the job neither ran nor was paused, or had only pods without a node."""
    end = _end(job, history, record)
    submitted = min(job.created, job.started or job.created).timestamp()
    pauses = union([*history.pauses, (history.paused or OPEN, OPEN)])
    unpaused = without([(submitted, OPEN)], pauses) if job.last_state != State.UNKNOWN else []
    if record.runs and not (history.suspended or job.last_state == State.QUEUED):
        # After its last pod, a job waits only for its engine to notice.
        unpaused = within(unpaused, 0, runs[-1][1] if runs else OPEN)
    if runs and KINDS[job.kind].service and not job.queue:  # a service may have scaled to zero
        unpaused = within(unpaused, 0, runs[0][0])
    waits = within(without(union(unpaused + record.lives), runs), 0, OPEN if end is None else end)
    if waits and runs and waits[-1][1] == end and end - waits[-1][0] < ENGINE_LAG:
        waits.pop()
    return waits


def _wait_is_known(job: Job, waits: list[Interval]) -> bool:
    if not job.started:
        # A job that ran before it was watched may have had its start erased.
        return not (job.usage_incomplete and job.state in (State.SUCCEEDED, State.FAILED))
    # A restored job is younger than its own start, and a notebook may be far older.
    return bool(waits) or job.started == job.created
