"""A job's lines in closed months stay as they were booked. More hours are added as late."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from dashboard.jobs.ledger.lines import BEGUN, CARRIED, FAILED, SUCCEEDED, Line, exact, joined
from dashboard.jobs.ledger.models import AMOUNTS, LASTING

ROUNDING = 0.01  # in seconds
# What a job can change about itself afterwards.
CHOSEN = ("queue", "labels", "evidence", "submitter", "submitter_username")


class Booked(NamedTuple):
    """What a job has added to the ledger, as its Booking stores it."""

    lines: Sequence[Sequence[Any]] = ()  # each a MonthSum's id, a day, `away`, a wait and AMOUNTS
    label_keys: Sequence[str] = ()
    owners: Sequence[str] = ()
    sealed: int = 0  # the days before this one count under an owner that is forgotten

    @classmethod
    def from_json(cls, text: str) -> "Booked":
        return cls(*orjson.loads(text or "[]"))

    def fixed_before(self, closed_before: int) -> int:
        """The first day that may still change. The last booked day was counted until midnight."""
        unfinished = (day - 1 for _, day, away, *_ in self.lines if away == LASTING)
        return min([max(closed_before, self.sealed), *unfinished])


def with_closed_kept(
    booked: list[Line], wanted: list[Line], fixed_before: int, closed_before: int
) -> list[Line]:
    """`booked` are the job's lines on closed or sealed days, and any that is LASTING."""
    kept = [line for line in booked if line.day < fixed_before]
    if booked:
        last = max(booked, key=lambda line: line.day).facts
        chosen = {name: getattr(last, name) for name in CHOSEN}
        wanted = [_with(line, **chosen) if line.day < closed_before else line for line in wanted]
    months: dict[int, tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((kept, wanted)):
        for line in lines:
            if line.day < fixed_before:
                months[line.facts.month][side].append(line)
    extra = [line for was, now in months.values() for line in _more_hours(was, now)]
    extra += _more_counts(kept, [line for _, now in months.values() for line in now])
    late = (_with(line, late=line.day < closed_before) for line in extra)
    return [*kept, *late, *(line for line in wanted if line.day >= fixed_before)]


def with_new_facts(line: Line, owners: set[str], new_labels: dict[str, str]) -> Line:
    """Even a closed line gains a new billing label, and an owner that now counts its hours."""
    facts = line.facts
    labels = tuple(sorted((new_labels | dict(facts.labels)).items()))
    return _with(line, labels=labels, owners=joined(owners | set(facts.owners.split("|")[1:-1])))


def cancelled(kept: list[Line]) -> list[Line]:
    """Offsets the lines of a row of kind `pod`, whose hours turn up again under its job."""
    undone = (
        Line(line.facts._replace(late=True), line.day, line.away, [-one for one in line.amounts])
        for line in kept
    )
    return [*(line._replace(wait=None) for line in kept), *undone]


def _with(line: Line, **facts: Any) -> Line:
    return line._replace(facts=line.facts._replace(**facts))


def _place(line: Line) -> tuple[int, str, bool]:
    return line.day, line.facts.gpu_type, line.facts.spot


def _more_hours(kept: list[Line], wanted: list[Line]) -> Iterator[Line]:
    """What a month's total has grown by, spread over the days and types that have grown."""
    found = [[0.0] * len(AMOUNTS) for _ in wanted]
    for index in range(BEGUN):
        more = sum(line.amounts[index] for line in wanted) - sum(k.amounts[index] for k in kept)
        if more < ROUNDING:
            continue
        left: dict[tuple[int, str, bool], float] = defaultdict(float)
        for line in kept:
            left[_place(line)] += line.amounts[index]
        grown = []
        for line in wanted:
            covered = min(line.amounts[index], left[_place(line)])
            left[_place(line)] -= covered
            grown.append(line.amounts[index] - covered)
        share = more / (sum(grown) or 1)
        for amounts, growth in zip(found, grown, strict=True):
            amounts[index] = exact(growth * share)
    for line, amounts in zip(wanted, found, strict=True):
        if any(amounts):
            yield Line(line.facts, line.day, line.away, amounts)


def _more_counts(kept: list[Line], wanted: list[Line]) -> Iterator[Line]:
    """A job begins, starts and ends once, and is counted once a day."""
    counted = {line.day for line in kept if line.amounts[BEGUN] or line.amounts[CARRIED]}
    ended = any(line.amounts[SUCCEEDED] or line.amounts[FAILED] for line in kept)
    started = any(line.wait is not None for line in kept)
    last = max(counted, default=-1)
    for line in wanted:
        amounts: list[float] = [0] * len(AMOUNTS)
        for index in (BEGUN, CARRIED) * (line.day > last) + (SUCCEEDED, FAILED) * (not ended):
            amounts[index] = line.amounts[index]
        wait = None if started else line.wait
        if any(amounts) or wait is not None:
            yield Line(line.facts, line.day, line.away, amounts, wait)
