"""What one job adds to the ledger: a line for each day and each thing that it held."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from math import inf
from typing import Any, NamedTuple

import orjson

from dashboard.jobs.ledger.calendar import DAY, DAYS, month_of
from dashboard.jobs.ledger.models import AMOUNTS, HELD, LASTING, USED
from dashboard.kinds.multikueue import Role
from dashboard.kinds.summary import State

OF_JOB = (
    *("uid", "cluster_id", "namespace", "namespace_uid", "resource", "kind", "owner_uid", "queue"),
    *("labels", "evidence", "submitter", "submitter_username", "gpu_type", "several_types"),
    *("ended_by", "usage_incomplete", "state", "wait_total", "measured_gpu_seconds"),
    *("created", "started", "finished", "active_until", "resumed", "multikueue"),
)
OF_SPAN = ("start", "end", "gpus", "cpus", "memory", "gpu_type", "estimated", "spot", "ended_by")
# Multiples of a power of two add up exactly in floats, so taking a line back leaves no trace.
STEPS_IN_A_SECOND = 4096
MOST_EXACT = 2**53 / STEPS_IN_A_SECOND
BEGUN, CARRIED, SUCCEEDED, FAILED = range(len(HELD) + len(USED), len(AMOUNTS))
OUTCOMES = {State.SUCCEEDED.value: SUCCEEDED, State.FAILED.value: FAILED}


class Facts(NamedTuple):
    """The columns of a MonthSum that its jobs decide."""

    month: int
    cluster_id: int
    namespace: str
    namespace_uid: str
    resource: str
    kind: str
    owners: str
    queue: str
    labels: tuple[tuple[str, str], ...]
    evidence: str
    gpu_type: str
    spot: bool
    ended_by: str
    others: str
    incomplete: bool
    late: bool
    outsized: bool
    # These follow from the evidence, and are no part of the id.
    submitter: str
    submitter_username: str


class Line(NamedTuple):
    facts: Facts
    day: int
    away: int
    amounts: list[float]  # of AMOUNTS
    wait: int | None = None


@lru_cache(maxsize=20_000)
def id_of(facts: Facts) -> int:
    return int.from_bytes(blake2b(orjson.dumps(facts[:-2]), digest_size=8).digest()) >> 1


def joined(owners: set[str]) -> str:
    return f"|{'|'.join(sorted(owners))}|" if owners else ""


def exact(amount: float) -> float:
    """Rounds to a step that adds up exactly. A whole number is an int, which is shorter in JSON."""
    if abs(amount) > MOST_EXACT:
        return amount
    steps = round(amount * STEPS_IN_A_SECOND)
    return steps / STEPS_IN_A_SECOND if steps % STEPS_IN_A_SECOND else steps // STEPS_IN_A_SECOND


def life_of(job: Any) -> tuple[float, float]:
    """When the job was active. One restored from a backup is younger than its start and end."""
    began = min(filter(None, (job.created, job.started, job.finished))).timestamp()
    return began, max(job.created, job.active_until).timestamp() if job.active_until else inf


def lines_of(
    job: Any,
    owners: set[str],
    spans: Sequence[tuple[Any, ...]],
    uses: Sequence[tuple[Any, ...]],
    label_keys: Sequence[str],
    days: range,
) -> list[Line]:
    """`days` end with today. What is still held counts until midnight, and then as LASTING.

    `spans` have OF_SPAN, and `uses` a day, a GPU type and USED.
    """
    if job.multikueue == Role.COPIED:
        return []  # the copies are booked in the original's place
    own = job.gpu_type, any(span[7] for span in spans[:1]), job.ended_by
    found: dict[tuple[Any, ...], list[float]] = defaultdict(lambda: [0] * len(AMOUNTS))
    held_on, pairs = set[int](), set[tuple[str, str]]()
    for start, end, gpus, cpus, memory, gpu_type, estimated, spot, ended_by in spans:
        part = gpu_type if gpus else job.gpu_type, spot, ended_by
        pairs.add(part[::2])
        rates = gpus, cpus, memory or 0, gpus * estimated, (gpus + cpus) * (memory is None)
        for day, away, seconds in _by_day(start, end, days):
            held_on.add(day)
            amounts = found[part, day, away]
            for index, rate in enumerate(rates):
                amounts[index] += rate * seconds
    for day, gpu_type, *used in uses:
        part = (gpu_type, *own[1:]) if job.several_types else own
        amounts = found[part, int(day), 1]
        for index, amount in enumerate(used, len(HELD)):
            amounts[index] += amount
    for day, away, counted in _active_days(job, held_on, days):
        found[own, day, away][counted] = 1
    if outcome := OUTCOMES.get(job.state):
        found[own, int((job.finished or job.created).timestamp() // DAY), 1][outcome] = 1
    waited = None
    if job.started and job.wait_total is not None:
        waited = own, int(job.started.timestamp() // DAY), 1
        found[waited][BEGUN] += 0  # the wait needs a line to be on

    labels = job.labels or {}
    of_job = (
        *(job.cluster_id, job.namespace, job.namespace_uid, job.resource, job.kind),
        *(joined(owners), job.queue),
        tuple((key, labels[key]) for key in label_keys if key in labels),
        job.evidence,
    )
    pairs.discard(own[::2])
    others = orjson.dumps(sorted(pairs)).decode() if pairs else ""
    lines = []
    for place, amounts in found.items():
        part, day, away = place
        if day in days or away == LASTING:
            facts = Facts(
                month_of(min(day, days[-1])),
                *of_job,
                *part,
                others if part == own else "",  # type: ignore[call-arg]
                job.usage_incomplete,
                False,
                max(amounts) > MOST_EXACT,
                job.submitter,
                job.submitter_username,
            )
            wait = int(job.wait_total) if place == waited else None
            lines.append(Line(facts, day, away, [one and exact(one) for one in amounts], wait))
    return lines


def _by_day(start: float, end: float | None, days: range) -> Iterator[tuple[int, int, float]]:
    """Each day of a span, with its `away` and its seconds."""
    start, until = max(start, days.start * DAY), min(inf if end is None else end, days.stop * DAY)
    if start < until:
        for day in DAYS.numbers(start, until):
            yield day, 1, min(until, (day + 1) * DAY) - max(start, day * DAY)
        if end is None:
            yield days.stop, LASTING, DAY


def _active_days(job: Any, held_on: set[int], days: range) -> Iterator[tuple[int, int, int]]:
    """Each day on which the job was active, with its `away`, and BEGUN or CARRIED."""
    began, ended = life_of(job)
    first, last = max(int(began // DAY), days.start), int(min(ended, days[-1] * DAY) // DAY)
    paused = range(0)
    if job.resumed:  # until then, it was active only while it held something
        paused = range(int(job.created.timestamp() // DAY) + 1, int(job.resumed.timestamp() // DAY))
    before = None
    for day in range(first, last + 1):
        if day in held_on or day not in paused:
            yield (day, 1, BEGUN) if before is None else (day, day - before, CARRIED)
            before = day
    if ended == inf and before is not None:
        yield days.stop, LASTING, CARRIED
