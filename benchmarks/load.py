"""Measurements under load: a changing cluster, and many open tabs."""

import random
import re
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count, takewhile
from typing import Any, NamedTuple

from benchmarks import world
from benchmarks.timing import Connection, p95
from dashboard.demo.admin import Admin
from dashboard.processes import wait_until
from tests.support.stack import Stack

POLL_SECONDS = 4  # as in static/porthole.js
SETTLE_SECONDS = 12  # each first page makes reviews, which an open tab does not
PAGE = "/?mine=false"
VERSION = re.compile(rb'data-version="(\w+)"')
CURSOR = "SELECT cursor FROM tenants_syncstate WHERE source = 'workflows.argoproj.io'"
steps_done = count(1)


class Change(NamedTuple):
    sent: float
    version: int


@contextmanager
def changing(admin: Admin, size: world.Size, per_second: float) -> Iterator[list[Change]]:
    """Moves the progress of random workflows on, at a steady rate."""
    changes: list[Change] = []
    done, dice = threading.Event(), random.Random(1)

    def change(number: int) -> None:
        namespace, name = world.job_place(size, number)
        place = {"namespace": namespace, "name": name}
        job = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": place}
        sent = time.monotonic()
        stored = admin.patch(job, {"status": {"progress": f"{next(steps_done)}/999999"}})
        changes.append(Change(sent, int(stored["metadata"]["resourceVersion"])))

    def pace() -> None:
        began = time.monotonic()
        sending: list[Future[Any]] = []
        with ThreadPoolExecutor(8) as senders:
            while not done.wait(max(0, began + len(sending) / per_second - time.monotonic())):
                sending.append(senders.submit(change, dice.randrange(size.jobs)))
        for each in sending:
            each.result()

    with ThreadPoolExecutor(1) as background:
        pacing = background.submit(pace)
        try:
            yield changes
        finally:
            done.set()
        pacing.result()


def change_to_row(stack: Stack, size: world.Size, seconds: float) -> dict[str, float]:
    """A follower stores its cursor in the transaction that stores the rows."""
    readings: list[tuple[int, float]] = []
    with closing(stack.connect()) as database:

        def read_cursor() -> int:
            readings.append((database.execute(CURSOR).fetchone()[0], time.monotonic()))
            return readings[-1][0]

        with changing(stack.cluster.admin, size, per_second=100) as changes:
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                read_cursor()
                time.sleep(0.02)
        last = max(change.version for change in changes)
        wait_until(lambda: read_cursor() >= last, "the last change", 300)
    delays = [readings[bisect_left(readings, (c.version, 0))][1] - c.sent for c in changes]
    sent = sorted(change.sent for change in changes)
    return {"change p95": p95(delays) * 1000, "changes/s": len(sent) / (sent[-1] - sent[0])}


class Tab:
    """Polls the jobs page as the browser's script does."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.version = connection, ""
        self.errors = self.drawn = self.put_off = 0

    def poll(self) -> int:
        headers = {"HX-Request": "true", "HX-Target": "live", "Porthole-Version": self.version}
        try:
            status, body, answered = self.connection.request(PAGE, headers)
        except OSError:
            status, body = 0, b""
        if found := VERSION.search(body):
            self.version = found[1].decode()
            self.drawn += 1
        elif status != 204:
            self.errors += 1
        elif "Porthole-Confirmed" not in answered:
            self.put_off += 1
        return status

    def stay_open(self, opening: float, timed_from: float, closing: float) -> list[float]:
        """Keeps its pace however slow the answers are."""
        times = []
        for due in takewhile(lambda at: at < closing, count(opening, POLL_SECONDS)):
            time.sleep(max(0, due - time.monotonic()))
            self.poll()
            if due >= timed_from:
                times.append((time.monotonic() - due) * 1000)
        return times


def crowd(stack: Stack, size: world.Size, tabs: list[Tab], seconds: float) -> dict[str, float]:
    """While five jobs change each second. Tabs are timed once all of them have been opened."""
    admin, dice = stack.cluster.admin, random.Random(2)

    def p95_of(delays: Mapping[Tab, float], timed_for: float) -> tuple[float, float]:
        now = time.monotonic()
        start = now + max(delays.values()) + SETTLE_SECONDS
        with ThreadPoolExecutor(len(delays)) as pool:
            polling = [
                pool.submit(tab.stay_open, now + delay, start, start + timed_for)
                for tab, delay in delays.items()
            ]
            time.sleep(start - now - 1)  # reading the count keeps the API server busy
            before = reviews(admin)
            for tab in tabs:
                tab.drawn = tab.put_off = 0
        times = [taken for each in polling for taken in each.result()]
        return p95(times), (reviews(admin) - before) / (timed_for + 1)

    with changing(admin, size, per_second=5):
        # Five people who take turns give enough samples of one person alone.
        alone, _ = p95_of(
            {tab: POLL_SECONDS * n / 5 for n, tab in enumerate(tabs[:5])}, seconds / 2
        )
        together, rate = p95_of({tab: dice.uniform(0, seconds) for tab in tabs}, seconds)
    return {
        "alone p95": alone,
        "crowd p95": together,
        "crowd errors": sum(tab.errors for tab in tabs),
        "crowd reviews/s": rate,
        "crowd put off": sum(t.put_off for t in tabs) / sum(t.put_off + t.drawn for t in tabs),
    }


def reviews(admin: Admin) -> int:
    """How many access reviews the API server has answered, by its own count."""
    lines = admin.request("GET", "/metrics").data.decode().splitlines()
    return sum(
        int(float(line.rpartition(" ")[2]))
        for line in lines
        if line.startswith("apiserver_request_total") and '"subjectaccessreviews"' in line
    )
