"""One job's attempts, with the hours that each held."""

from bisect import bisect_right
from datetime import datetime
from typing import NamedTuple

from dashboard.jobs.models import Attempt, Span
from dashboard.kinds.units import to_time


class Counted(NamedTuple):
    row: Attempt
    gpu_hours: float | None  # None if the job's are unknown

    @property
    def started(self) -> datetime:
        return to_time(self.row.started)

    @property
    def ended(self) -> datetime | None:
        """Between two steps of a workflow, an attempt has no pods and has not ended."""
        return to_time(self.row.ended) if self.row.ended and self.row.ended_by else None


def attempts_of(uid: str, now: datetime, *, known: bool) -> list[Counted]:
    """The attempts of a job that the viewer may see, oldest first. Hours need to be `known`."""
    rows = list(Attempt.objects.filter(job=uid).order_by("started", "pk"))
    if not (rows and known):
        return [Counted(row, None) for row in rows]
    # Each span lies within one attempt, since settling cuts them there.
    starts, hours = [row.started for row in rows[1:]], [0.0] * len(rows)
    for start, end, gpus in Span.objects.filter(job=uid).values_list("start", "end", "gpus"):
        hours[bisect_right(starts, start)] += max(0, (end or now.timestamp()) - start) * gpus / 3600
    return list(map(Counted, rows, hours))
