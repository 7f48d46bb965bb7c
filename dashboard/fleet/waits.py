"""Waits as counts in narrow ranges, which add up over any period. Percentiles do not."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from math import log
from typing import NamedTuple

Waits = Counter[str]  # jobs, by `key`

SIZES = {
    1: "Up to 1 GPU",
    4: "2 to 4 GPUs",
    8: "5 to 8 GPUs",
    32: "9 to 32 GPUs",
    0: "Over 32 GPUs",
}
RATIO = 1.1  # of each range to the one before, so its middle is within 5% of its waits


class Percentiles(NamedTuple):
    jobs: int = 0
    p50: float | None = None  # in seconds
    p90: float | None = None


def key(gpus: float, seconds: float) -> str:
    size = next((most for most in SIZES if gpus <= most), 0)
    return f"{size}:{round(log(seconds, RATIO)) if seconds >= 1 else -1}"


def percentiles(waits: Mapping[str, int], size: int | None = None) -> Percentiles:
    """The median and the 90th percentile, of all jobs or of those of one size."""
    ranges: Counter[int] = Counter()
    for name, jobs in waits.items():
        its_size, number = map(int, name.split(":"))
        if size in (None, its_size):
            ranges[number] += jobs
    if not ranges:
        return Percentiles()
    numbers = sorted(ranges)
    counts = list(accumulate(ranges[number] for number in numbers))
    found = (numbers[bisect_left(counts, counts[-1] * share / 100)] for share in (50, 90))
    p50, p90 = (round(RATIO**number) if number >= 0 else 0 for number in found)
    return Percentiles(counts[-1], p50, p90)
