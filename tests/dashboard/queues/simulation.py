"""How often the range of past waits holds, on simulated queues.

python -m tests.dashboard.queues.simulation
"""

import heapq
import math
import random
from bisect import bisect
from collections import Counter
from typing import NamedTuple

from dashboard.queues import past_waits

DAY = 86_400
QUOTA = 64
SIZES, SHARES = (1, 2, 4, 8, 16, 32), (35, 20, 18, 17, 7, 3)
MEAN_SIZE = sum(size * share for size, share in zip(SIZES, SHARES, strict=True)) / sum(SHARES)
MEAN_RUN, RUN_SPREAD = 2 * 3600, 1.0
# The share of the quota that arriving work asks for, by day; and whether the queue is StrictFIFO.
QUEUES = {
    "Steady, 70% load": (lambda day: 0.7, False),
    "Steady, 85% load": (lambda day: 0.85, False),
    "StrictFIFO, 65% load": (lambda day: 0.65, True),
    "Busy days and quiet nights": (lambda day: 0.7 + 0.5 * math.sin(2 * math.pi * day), False),
    "A five-day rush each month": (lambda day: 1.15 if day % 30 > 25 else 0.6, False),
}


class Run(NamedTuple):
    created: float
    started: float
    gpus: int


def simulate(load, strict, days, seed):
    """The jobs that started, in the order in which they did."""
    chance, peak = random.Random(seed), 1.25
    events, time = [], 0.0
    while (time := time + chance.expovariate(peak * QUOTA / MEAN_SIZE / MEAN_RUN)) < days * DAY:
        if chance.random() < load(time / DAY) / peak:
            events.append((time, "arrives", chance.choices(SIZES, SHARES)[0]))
    free, line, runs = QUOTA, [], []
    while events:
        now, what, gpus = heapq.heappop(events)
        if what == "arrives":
            line.append((now, gpus))
        else:
            free += gpus
        for created, size in list(line):
            if size <= free:
                free -= size
                line.remove((created, size))
                runs.append(Run(created, now, size))
                length = chance.lognormvariate(math.log(MEAN_RUN) - RUN_SPREAD**2 / 2, RUN_SPREAD)
                heapq.heappush(events, (now + length, "ends", size))
            elif strict:
                break
    return runs


def outcomes(runs):
    """For each job that had to wait: where its wait fell in the range shown when it arrived."""
    alike = {
        size: [run for run in runs if smaller < run.gpus < larger]
        for size in SIZES
        for smaller, larger in [past_waits.size_range(size)]
    }
    for job in runs:
        if (wait := job.started - job.created) < past_waits.AT_ONCE_SECONDS:
            continue
        earlier = alike[job.gpus]
        end = bisect(earlier, job.created, key=lambda run: run.started)
        lately = earlier[max(0, end - past_waits.MOST_JOBS) : end]
        since = job.created - past_waits.DAYS * DAY
        past = past_waits.summarize([r.started - r.created for r in lately if r.started >= since])
        if not past:
            yield "no range"
        else:
            yield (
                "longer" if wait > past.longest else "shorter" if wait < past.shortest else "inside"
            )


def measure(name, days=90, seeds=range(5)):
    return Counter(one for seed in seeds for one in outcomes(simulate(*QUEUES[name], days, seed)))


if __name__ == "__main__":
    for name in QUEUES:
        found = measure(name)
        shown = found.total() - found["no range"]
        shares = [f"{found[where] / shown:.0%}" for where in ("inside", "shorter", "longer")]
        print(name, f"{found.total():,}", f"{shown / found.total():.0%}", *shares, sep=" | ")
