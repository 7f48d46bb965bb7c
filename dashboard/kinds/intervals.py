"""Sets of moments, as sorted intervals that do not overlap. Times are seconds since 1970."""

from collections.abc import Iterable, Sequence
from math import inf

Interval = tuple[float, float]

OPEN = inf  # the end of an interval that still lasts
MOST_INTERVALS = 200


def union(intervals: Iterable[Sequence[float]]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted((each[0], each[1]) for each in intervals if each[1] > each[0]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def without(intervals: list[Interval], holes: list[Interval]) -> list[Interval]:
    left, first = [], 0
    for start, end in intervals:
        while first < len(holes) and holes[first][1] <= start:
            first += 1
        for index in range(first, len(holes)):
            low, high = holes[index]
            if low >= end:
                break
            left.append((start, low))
            start = high
        left.append((start, end))
    return [(start, end) for start, end in left if end > start]


def within(intervals: Iterable[Interval], start: float, end: float) -> list[Interval]:
    clipped = ((max(low, start), min(high, end)) for low, high in intervals)
    return [(low, high) for low, high in clipped if high > low]


def length(intervals: Iterable[Interval], until: float) -> float:
    return sum(end - start for start, end in within(intervals, -inf, until))


def lasts(intervals: list[Interval]) -> bool:
    return bool(intervals) and intervals[-1][1] == OPEN


def bounded(intervals: list[Interval]) -> list[Interval]:
    """At most MOST_INTERVALS: the oldest are joined into one with their start and total length."""
    if len(intervals) <= MOST_INTERVALS:
        return intervals
    old, kept = intervals[: 1 - MOST_INTERVALS], intervals[1 - MOST_INTERVALS :]
    return [(old[0][0], old[0][0] + length(old, OPEN)), *kept]
