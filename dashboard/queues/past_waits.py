"""The range of past waits that a queued job is shown. docs/queues.md says how often it holds."""

from collections.abc import Sequence
from math import ceil, floor
from typing import NamedTuple

DAYS = 14
MOST_JOBS = 100
FEWEST_JOBS = 10
AT_ONCE_SECONDS = 60


class PastWaits(NamedTuple):
    shortest: float  # in seconds, rounded outwards to minutes
    longest: float
    waited: int  # how many jobs the range rests on
    at_once: int  # how many others did not have to wait


def size_range(gpus: float) -> tuple[float, float]:
    """Jobs strictly between these are of the same size. For a job with no GPUs, those with none."""
    return (gpus / 2, gpus * 2) if gpus else (-1, 1e-9)


def summarize(waits: Sequence[float]) -> PastWaits | None:
    """From the latest waits, in seconds. None if too few jobs had to wait.

    A job that is seen waiting has not started at once, so the jobs that did are only counted.
    """
    waited = sorted(wait for wait in waits if wait >= AT_ONCE_SECONDS)
    if len(waited) < FEWEST_JOBS:
        return None
    # With a tenth cut from each end, a further wait from the same queue falls inside 8 times in 10.
    cut = (len(waited) + 1) // 10 - 1
    shortest, longest = floor(waited[cut] / 60) * 60, ceil(waited[-1 - cut] / 60) * 60
    return PastWaits(shortest, longest, len(waited), len(waits) - len(waited))
