"""Stretches of time at a fixed request, and how to keep any number of them small."""

from collections import defaultdict
from collections.abc import Iterable

from dashboard.jobs.kinds.intervals import OPEN

# Start and end in seconds since the epoch, GPUs, CPUs.
Closed = tuple[float, float, float, float]

MOST_CLOSED, MOST_OPEN = 168, 32
HOUR, DAY = 3600, 86400


def few(spans: Iterable[Closed]) -> list[Closed]:
    """`compact` for spans of which some still last. Those come last, and end at OPEN."""
    closed: list[Closed] = []
    running: list[Closed] = []
    for start, end, gpus, cpus in spans:
        if gpus or cpus:
            (running if end == OPEN else closed).append((start, end, gpus, cpus))
    if len(running) > MOST_OPEN:
        # From the latest start on they all run together, and so make one span.
        latest = max(span[0] for span in running)
        closed += [(start, latest, gpus, cpus) for start, _, gpus, cpus in running]
        running = [(latest, OPEN, sum(s[2] for s in running), sum(s[3] for s in running))]
    return compact(closed) + sorted(running)


def compact(spans: Iterable[Closed]) -> list[Closed]:
    """At most MOST_CLOSED spans with the same GPU- and CPU-seconds.

    Past that number, spans are averaged within each UTC hour, then each day, then ever longer
    stretches. A period that ends inside such a stretch gets its share by time.
    """
    rates: dict[tuple[float, float], tuple[float, float]] = {}
    for start, end, gpus, cpus in spans:
        if end > start and (gpus or cpus):
            before = rates.get((start, end), (0.0, 0.0))
            rates[start, end] = (before[0] + gpus, before[1] + cpus)
    exact = sorted((*period, *rate) for period, rate in rates.items())
    if len(exact) <= MOST_CLOSED:
        return exact
    levels = flatten(exact)
    width = HOUR
    while count_buckets(levels, width) > MOST_CLOSED:
        width = DAY if width == HOUR else width * 2
    return average(levels, width)


def flatten(spans: list[Closed]) -> list[Closed]:
    """The same use as spans that do not overlap, in order."""
    changes: dict[float, list[float]] = defaultdict(lambda: [0, 0.0, 0.0])
    for start, end, gpus, cpus in spans:
        for time, sign in ((start, 1), (end, -1)):
            change = changes[time]
            change[:] = change[0] + sign, change[1] + sign * gpus, change[2] + sign * cpus
    levels = []
    since = active = gpus = cpus = 0.0
    for time, change in sorted(changes.items()):
        if active:
            levels.append((since, time, max(gpus, 0.0), max(cpus, 0.0)))
        else:
            gpus = cpus = 0.0  # drop what rounding left over
        since, active, gpus, cpus = time, active + change[0], gpus + change[1], cpus + change[2]
    return levels


def buckets(start: float, end: float, width: int) -> range:
    return range(int(start // width), int(-(-end // width)))


def count_buckets(levels: list[Closed], width: int) -> int:
    count = after = 0
    for start, end, _, _ in levels:
        touched = buckets(start, end, width)
        count += touched.stop - max(touched.start, after)
        after = touched.stop
    return count


def average(levels: list[Closed], width: int) -> list[Closed]:
    sums: dict[int, Closed] = {}
    for start, end, gpus, cpus in levels:
        for bucket in buckets(start, end, width):
            low, high = max(start, bucket * width), min(end, (bucket + 1) * width)
            first, _, gpu_seconds, cpu_seconds = sums.get(bucket, (low, high, 0.0, 0.0))
            seconds = high - low
            sums[bucket] = (first, high, gpu_seconds + gpus * seconds, cpu_seconds + cpus * seconds)
    return [
        (start, end, gpu_seconds / (end - start), cpu_seconds / (end - start))
        for start, end, gpu_seconds, cpu_seconds in sums.values()
    ]
