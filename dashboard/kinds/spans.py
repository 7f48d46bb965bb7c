"""Stretches of time at a fixed request, and how to keep any number of them small."""

from collections import defaultdict
from collections.abc import Iterable
from operator import add, sub

from dashboard.kinds.intervals import OPEN
from dashboard.kinds.units import DAY, HOUR

# Start and end in seconds since 1970, then amounts: GPUs, CPUs and, for pods, GiB of memory.
RawSpan = tuple[float, ...]

MOST_CLOSED, MOST_OPEN = 168, 32


def compact_with_open(spans: Iterable[RawSpan]) -> list[RawSpan]:
    """`compact`, where some spans may still last. Those come last, and end at OPEN."""
    closed: list[RawSpan] = []
    running: list[RawSpan] = []
    for span in spans:
        if any(span[2:]):
            (running if span[1] == OPEN else closed).append(tuple(span))
    if len(running) > MOST_OPEN:
        # From the latest start on they all run together, and so make one span.
        latest = max(span[0] for span in running)
        closed += [(start, latest, *amounts) for start, _, *amounts in running]
        running = [(latest, OPEN, *map(sum, zip(*(span[2:] for span in running), strict=True)))]
    return compact(closed) + sorted(running)


def compact(spans: Iterable[RawSpan]) -> list[RawSpan]:
    """Few spans with the same totals.

    Past MOST_CLOSED, spans are averaged within each UTC hour, and then each day, so every day's
    total stays exact. A period that ends inside such a stretch gets its share by time.
    """
    rates: dict[tuple[float, float], Iterable[float]] = {}
    for start, end, *amounts in spans:
        if end > start and any(amounts):
            before = rates.get((start, end))
            rates[start, end] = list(map(add, before, amounts)) if before else amounts
    exact = sorted((*period, *rate) for period, rate in rates.items())
    if len(exact) <= MOST_CLOSED:
        return exact
    levels = flatten(exact)
    return _average(levels, HOUR if _count_buckets(levels, HOUR) <= MOST_CLOSED else DAY)


def flatten(spans: list[RawSpan]) -> list[RawSpan]:
    """The same use as spans that do not overlap, in order."""
    # The number of spans that last, and then the amounts.
    nothing = [0.0] * (len(spans[0]) - 1) if spans else []
    changes: dict[float, list[float]] = defaultdict(lambda: nothing)
    for start, end, *amounts in spans:
        changes[start] = list(map(add, changes[start], (1, *amounts)))
        changes[end] = list(map(sub, changes[end], (1, *amounts)))
    levels: list[RawSpan] = []
    since, level = 0.0, nothing
    for time, change in sorted(changes.items()):
        if level[0]:
            levels.append((since, time, *(max(amount, 0.0) for amount in level[1:])))
        else:
            level = nothing  # drop what rounding left over
        since, level = time, list(map(add, level, change))
    return levels


def _buckets(start: float, end: float, width: int) -> range:
    return range(int(start // width), int(-(-end // width)))


def _count_buckets(levels: list[RawSpan], width: int) -> int:
    count = after = 0
    for start, end, *_ in levels:
        touched = _buckets(start, end, width)
        count += touched.stop - max(touched.start, after)
        after = touched.stop
    return count


def _average(levels: list[RawSpan], width: int) -> list[RawSpan]:
    sums: dict[int, RawSpan] = {}
    for start, end, *amounts in levels:
        for bucket in _buckets(start, end, width):
            low, high = max(start, bucket * width), min(end, (bucket + 1) * width)
            first, _, *totals = sums.get(bucket) or (low, high, *[0.0] * len(amounts))
            added = (amount * (high - low) for amount in amounts)
            sums[bucket] = (first, high, *map(add, totals, added))
    return [
        (start, end, *(total / (end - start) for total in totals))
        for start, end, *totals in sums.values()
    ]
