"""Many open tabs, of people who own jobs, differ in scope and look at different pages."""

import os
import random
import re
import socket
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count, takewhile
from statistics import median

import psutil

from benchmarks import load, world
from benchmarks.run import Figures, Run, someone
from benchmarks.timing import Connection, milliseconds, p95, race
from dashboard.demo.scenario import manifests as build
from dashboard.ops.processes import LOOPBACK
from tenants.raw import Json

POLL_SECONDS, SLOW_SECONDS = 4, 1  # as in static/porthole.js
# Tabs open over the time between two renewals of a decision, which then come at a steady rate.
OPENING_SECONDS = 255
SETTLE_SECONDS = 8  # each first page makes reviews, which an open tab does not
TIMED_SECONDS = 32
TABS_EACH = 2
ADDRESSES = {
    "/": 40,
    load.PAGE: 25,
    f"{load.PAGE}&state=running": 10,
    f"{load.PAGE}&state=failed&kind=argo": 5,
    f"{load.PAGE}&sort=-gpu_hours": 5,
    f"{load.PAGE}&q=resnet": 5,
    "/queues/": 5,
    "/usage/": 5,
}
VERSION, STAMP = re.compile(rb'data-version="(\w+)"'), re.compile(rb'data-(?:stamp|held)="(\w+)"')
RUNNING = "SELECT namespace, name FROM jobs_job WHERE kind = 'argo' AND state = 'running'"
STALLED = ("", "GET /healthz HTTP/1.1\r\nHo", "GET /healthz HTTP/1.0\r\n\r\n")


class Tab:
    """Polls a page as the browser's script does."""

    def __init__(self, connection: Connection, page: str = load.PAGE) -> None:
        self.connection, self.page, self.version, self.held = connection, page, "", ""
        self.errors, self.most_behind, self.rests_until = 0, 0.0, 0.0
        self.current_at = time.monotonic()  # when it last asked, and was brought up to date

    def poll(self) -> int:
        asked = time.monotonic()
        version = self.version.partition("_")[0] if asked < self.rests_until else self.version
        headers = {"HX-Request": "true", "HX-Target": "live", "Porthole-Version": version}
        try:
            status, body, answered = self.connection.request(
                self.page, headers | {"Porthole-Held": self.held}
            )
        except OSError:
            status, body = 0, b""
        now = time.monotonic()
        self.most_behind = max(self.most_behind, now - self.current_at)
        if found := VERSION.search(body):
            slow = self.version and now - asked > SLOW_SECONDS
            self.rests_until = now + 2 * (now - asked) if slow else 0
            self.version, self.held = found[1].decode(), b" ".join(STAMP.findall(body)).decode()
            self.current_at = asked
        elif status != 204:
            self.errors += 1
        elif "Porthole-Confirmed" in answered:
            self.current_at = asked
        return status

    def stay_open(self, opening: float, timed_from: float, closing: float) -> list[float]:
        """As in the browser, polls that fall due during a slow one are not made up for."""
        times = []
        self.current_at = opening
        for due in takewhile(lambda at: at < closing, count(opening, POLL_SECONDS)):
            if time.monotonic() > due + POLL_SECONDS:
                continue
            time.sleep(max(0, due - time.monotonic()))
            self.poll()
            if due >= timed_from:
                times.append((time.monotonic() - due) * 1000)
        return times


def people(run: Run, how_many: int, dice: random.Random) -> list[Json]:
    """One in 100 is an admin. Up to two in five own jobs, and the rest are guests."""
    size = run.size
    admins = [someone(world.ADMINS) for _ in range(max(1, how_many // 100))]
    members = [(team, one) for one in range(world.PEOPLE_PER_TEAM) for team in range(size.teams)]
    owners = []
    for number, (team, member) in enumerate(members[: how_many * 2 // 5]):
        email = world.email(team, member)
        owners.append({"sub": email, "email": email, "groups": [world.group(team)] * (number % 2)})
    guests = [someone("guests") for _ in range(how_many - len(admins) - len(owners))]
    for guest in guests:
        for number in dice.sample(range(size.namespaces), dice.randint(1, 3)):
            place = world.namespace(number), guest["sub"]
            run.cluster.admin.create(build.binding(*place, "member", users=[guest["email"]]))
    return [*admins, *owners, *guests]


def crowd(run: Run, how_many: int, *, one_core: bool = False) -> Figures:
    """While five running jobs change each second. Tabs are timed once all have been opened."""
    dice, admin, tabs = random.Random(2), run.cluster.admin, []
    for person in people(run, how_many // TABS_EACH, dice):
        headers = run.browser(person).headers
        pages = dice.choices(list(ADDRESSES), list(ADDRESSES.values()), k=TABS_EACH)
        tabs += [Tab(Connection(run.stack.url, headers), page) for page in pages]
    change = load.progress_of(admin, run.stack.query(RUNNING))
    with load.changing(change, per_second=5), _on_one_core() if one_core else ExitStack():
        now, opening = time.monotonic(), run.size.scaled(OPENING_SECONDS)
        start = now + opening + SETTLE_SECONDS
        with ThreadPoolExecutor(len(tabs)) as pool:
            timed = start, start + TIMED_SECONDS
            polling = [
                pool.submit(tab.stay_open, now + dice.uniform(0, opening), *timed) for tab in tabs
            ]
            time.sleep(start - now - 1)  # reading the count keeps the API server busy
            before, counted_from = load.reviews(admin), time.monotonic()
            psutil.cpu_percent()
            for tab in tabs:
                tab.most_behind = 0
        busy = psutil.cpu_percent() / 100 * (psutil.cpu_count() or 1)
    return {
        "p95": p95([taken for each in polling for taken in each.result()]),
        "errors": sum(tab.errors for tab in tabs),
        "reviews/s": (load.reviews(admin) - before) / (time.monotonic() - counted_from),
        "behind": max(tab.most_behind for tab in tabs) * 1000,
        "late": sum(tab.most_behind > 10 for tab in tabs),
        "cores": busy,
    }


@contextmanager
def _on_one_core() -> Iterator[None]:
    """Porthole, its servers, the cluster and the tabs."""

    def allow(cores: Sequence[int]) -> None:
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                for thread in process.threads():
                    os.sched_setaffinity(thread.id, cores)

    every = sorted(os.sched_getaffinity(0))
    allow(every[:1])
    try:
        yield
    finally:
        allow(every)


def beside_stalled_sockets(run: Run) -> Figures:
    page = partial(run.browser(run.people["tenant"]).get, load.PAGE)
    figures = race({"page alone": page})
    with ExitStack() as sockets:
        for number in range(200):
            one = sockets.enter_context(socket.create_connection((LOOPBACK, run.stack.port)))
            one.sendall(STALLED[number % len(STALLED)].encode())
        return figures | race({"page beside stalled": page})


def first_page(run: Run) -> Figures:
    times, asked, admin = [], [], run.cluster.admin
    for _ in range(5):
        browser = run.browser(someone(world.group(1)))
        before = load.reviews(admin)
        times.append(milliseconds(partial(browser.get, "/")))
        asked.append(load.reviews(admin) - before)
    tab = Tab(browser)
    tab.poll()
    before = load.reviews(admin)
    assert tab.poll() == 204

    def redraw() -> None:
        tab.version = f"{tab.version.partition('_')[0]}_earlier"
        assert tab.poll() == 200

    warm = race({"unchanged poll": tab.poll, "redraw": redraw})
    return warm | {
        "first page": median(times),
        "first reviews": min(asked),  # the workers renew other people's decisions meanwhile
        "warm reviews": load.reviews(admin) - before,
    }
