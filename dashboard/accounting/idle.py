"""How many of a job's GPUs are idle now, and whether a notebook has been left alone."""

from collections.abc import Sequence
from typing import NamedTuple

from dashboard.accounting.models import Idleness
from dashboard.accounting.troubles import PATIENCE_SECONDS, Sign
from dashboard.jobs.models import Job
from dashboard.jobs.spans import SpanValues
from dashboard.kinds.intervals import OPEN, union
from dashboard.kinds.summary import ENDED, Trouble

# A missed scrape does not end an idle period. After this long without samples, it is unknown.
LONGEST_GAP = 600
# Samples can show work this long after it has stopped.
_SAMPLE_LAG = 300
_YEAR = 365 * 86400


class IdleGpus(NamedTuple):
    """GPUs that did no work from `since` to `until`."""

    since: float
    until: float
    amount: float  # as GPU-hours count them

    def lasted(self, seconds: float) -> bool:
        return self.until - self.since >= seconds


class Idle(NamedTuple):
    gpus: float | None = None
    since: float | None = None
    signs: Sequence[Sign] = ()
    again: float | None = None  # when to decide again


def decide(
    job: Job, spans: Sequence[SpanValues], sampled: Idleness | None, patience: float, now: float
) -> Idle:
    if not (job.gpus_held and (sampled or job.last_activity or job.state in ENDED)):
        return Idle()
    spans = [span for span in spans if span.gpus]
    held_since = union([(span.start, span.end) for span in spans])[-1][0]
    sampled = sampled or Idleness()
    worked, signs = sampled.worked or 0, []

    # Jupyter's activity says nothing of the GPU, since a script in the background leaves none.
    active = job.last_activity.timestamp() if job.last_activity else OPEN
    if worked < active + _SAMPLE_LAG and active < now + _YEAR:
        due = max(active, worked, held_since) + patience
        signs.append(Sign(Trouble.NO_ACTIVITY.value, due - PATIENCE_SECONDS))

    whole = IdleGpus(max(sampled.since or OPEN, held_since), sampled.until or 0, job.gpus_held)
    all_seen = not any(span.estimated and span.end == OPEN for span in spans)
    if all_seen and whole.lasted(patience) and now < (expiry := whole.until + LONGEST_GAP):
        signs.append(Sign(Trouble.IDLE.value, whole.since))
        return Idle(whole.amount, whole.since, signs, expiry)

    ended = job.end_time
    if job.state in ENDED and worked < ended + _SAMPLE_LAG:
        due = ended + PATIENCE_SECONDS
        return Idle(job.gpus_held, ended) if now >= due else Idle(again=due)

    part = IdleGpus(*sampled.part) if sampled.part else None
    if part and now < (expiry := part.until + LONGEST_GAP):
        return Idle(min(part.amount, job.gpus_held), part.since, signs, expiry)
    return Idle(signs=signs)
