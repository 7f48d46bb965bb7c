"""A job's attempts and waits, on one timeline and as rows. Times are seconds since 1970."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.utils import timezone

from dashboard.job_page.family import Family
from dashboard.jobs.attempts import Counted
from dashboard.jobs.endings import ENDINGS, Wording
from dashboard.jobs.failures.causes import cause_of
from dashboard.jobs.failures.words import Explanation, explain
from dashboard.jobs.models import Job
from dashboard.jobs.queryset import Clock
from dashboard.kinds.endings import INTERRUPTIONS
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.intervals import OPEN, Interval, length, union, within, without
from dashboard.kinds.summary import State
from dashboard.nodes.pages import node_pages
from dashboard.ui.formats import duration
from dashboard.ui.timeline import Stretch, Timeline

SHOWN_AT_FIRST = 6
UNDER_WAY, PAUSED = Wording("Under way", "info", ""), Wording("Paused", "info", "")


class Row(NamedTuple):
    number: int
    attempt: Counted
    wording: Wording
    waited: float | None  # since the attempt before
    seconds: float
    cause: Explanation | None
    node_url: str
    preemptor: Job | None


def attempts(family: Family) -> dict[str, Any] | None:
    """For job/attempts.html."""
    job, found = family.job, family.attempts
    if not found:
        return None
    now = timezone.now().timestamp()
    held = [(one.row.started, one.row.ended or now) for one in found]
    start, end = min(job.created.timestamp(), held[0][0]), max(end for _, end in held)
    if job.active_until is None:
        end = now
    elif job.last_state == State.QUEUED:  # it was deleted while it waited again
        end = max(end, job.active_until.timestamp())
    history = EngineHistory.from_json(job.engine_history)
    between = without([(start, end)], union(held))
    paused = union([*history.pauses, *([(history.paused, OPEN)] if history.paused else [])])
    # A row of kind `pod` waits only while a pod does, and no interval of that is kept.
    waits = [] if family.is_pod_row or job.wait_seconds is None else without(between, paused)
    if job.active_until is None and job.clock != Clock.WAIT:  # as while its node does not answer
        waits = within(waits, start, held[-1][1])
    pauses = [] if family.is_pod_row else without(between, without(between, paused))
    rows = list(_rows(family, held, waits))
    stretches = [
        *(Stretch(*one, "wait", f"Waited {duration(one[1] - one[0])}") for one in waits),
        *(Stretch(*one, "rest", f"Paused for {duration(one[1] - one[0])}") for one in pauses),
        *(
            Stretch(*times, row.wording.tone, _title(row), str(row.number))
            for row, times in zip(rows, held, strict=True)
        ),
    ]
    interrupted = (one.gpu_hours or 0 for one in found if one.row.ended_by in INTERRUPTIONS)
    return {
        "timeline": Timeline(start, end, stretches),
        "lasts": job.active_until is None,
        "waited": bool(waits),
        "paused": bool(pauses),
        "earlier": rows[:-SHOWN_AT_FIRST],
        "rows": rows[-SHOWN_AT_FIRST:],
        "interrupted_hours": sum(interrupted),
    }


def _rows(family: Family, held: list[Interval], waits: list[Interval]) -> Iterator[Row]:
    # With one attempt, the verdict above has already named the pod.
    named = family.may_list_pods and len(held) > 1
    causes = [cause_of(one.row) if named else None for one in family.attempts]
    nodes = node_pages(family.viewer, (cause.node for cause in causes if cause))
    known = family.job.wait_seconds is not None and not family.is_pod_row
    since, paused = 0.0, family.job.state == State.PAUSED
    for index, (attempt, cause) in enumerate(zip(family.attempts, causes, strict=True)):
        start, end = held[index]
        yield Row(
            index + 1,
            attempt,
            ENDINGS.get(attempt.row.ended_by, PAUSED if paused else UNDER_WAY),
            length(within(waits, since, start), OPEN) if known else None,
            end - start,
            explain(cause) if cause else None,
            nodes.get(cause.node, "") if cause else "",
            family.preemptors.get(attempt.row.preemptor),
        )
        since = start


def _title(row: Row) -> str:
    return f"Attempt {row.number}, {duration(row.seconds)}: {row.wording.label.lower()}"
