"""One database full of history: first under the last release, then under today's code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from shutil import copyfile

import orjson

from benchmarks import history, load, world
from benchmarks.run import Figures, Run
from benchmarks.timing import median_within, milliseconds, race
from dashboard.ops.commands.up import PORTHOLE
from dashboard.ops.processes import wait_until
from tests.support.stack import Stack

FILLED = "SELECT id FROM ledger_book WHERE filled IS NOT NULL"
USAGE = "/usage/?since=90d&by="
DELETED = f"{load.PAGE}&include_deleted=true"
# Who loads which page, under both versions. The tenant goes first, while their reviews are fresh.
COMPARED = {
    "tenant usage": ("tenant", f"{USAGE}submitter"),
    "admin deleted": ("admin", DELETED),
    "admin search word": ("admin", f"{DELETED}&q=resnet"),
    "admin search name": ("admin", f"{DELETED}&q={world.job_name(1234)}"),
    "admin usage": ("admin", f"{USAGE}submitter"),
}
# Longer than the history, so that none of it expires during the run.
SETTINGS = {"PORTHOLE_HISTORY_DAYS": str(history.DAYS + 2)}


@contextmanager
def released(new_stack: Callable[..., Stack], size: world.Size, source: Path) -> Iterator[Run]:
    """The release, with the history of `source`, once it has listed the cluster.

    Its worker is then stopped, which favours it: that reads every row three times a minute.
    """
    stack = new_stack(env=SETTINGS | history.release_environment(), fresh=False)
    if not stack.postgres:
        copyfile(source, stack.sqlite_file)
    with stack:
        if stack.postgres:
            history.copy_to_postgresql(source, stack.postgres.url)
        worker = stack.start("worker", "worker")
        stack.wait_synced(timeout=900)
        worker.kill()
        yield Run(stack, size)


def time_release(run: Run) -> Figures:
    vacuum(run.stack)
    pages = pages_of(run, COMPARED)
    figures = {f"released {name}": median_within(5, page) for name, page in pages.items()}
    return figures | {"released hours": _old_hours(run)}


def migrate(run: Run, release: str = "") -> Figures:
    """To that release, or to today's code, whose worker then fills the ledger."""
    stack = run.stack
    stop(stack)
    today = {"PYTHONPATH": str(Path(__file__).parents[1])}
    stack.env |= history.release_environment(release) if release else today
    taken = milliseconds(
        partial(stack.processes.run, "migrate", [*PORTHOLE, "migrate"], env=stack.env)
    )
    start_again(run)
    if not release:
        wait_until(lambda: stack.query(FILLED), "the ledger to be filled", 3600)
        vacuum(stack)
    return {"migration": taken}


def stop(stack: Stack) -> None:
    for child in stack.processes.children.values():
        child.kill()


def start_again(run: Run) -> None:
    vacuum(run.stack)
    for name in ("beat", "web"):
        run.stack.processes[name].start()  # with `stack.env` as it is now
    run.stack.wait_serving()
    run.sync()


def time_today(run: Run, without_history: Run) -> Figures:
    pages = pages_of(run, COMPARED)
    figures = {f"history {name}": median_within(4, page) for name, page in pages.items()}
    runs = {"history": run, "no history": without_history}
    jobs = {
        f"{name} {who} jobs": partial(each.browser(person).get, load.PAGE)
        for name, each in runs.items()
        for who, person in each.people.items()
    }
    return figures | race(jobs, rounds=11) | {"history hours": _old_hours(run)}


def vacuum(stack: Stack) -> None:
    """As autovacuum would have by the time anyone looks."""
    if stack.postgres:
        stack.query("VACUUM ANALYZE")


def pages_of(run: Run, pages: dict[str, tuple[str, str]]) -> dict[str, Callable[[], bytes]]:
    browsers = {who: run.browser(person) for who, person in run.people.items()}
    for browser in browsers.values():
        browser.get(load.PAGE)  # the first page waits for access reviews
    return {name: partial(browsers[who].get, path) for name, (who, path) in pages.items()}


def _old_hours(run: Run) -> float:
    """The tenant's GPU-hours from before the oldest live job, on which both versions must agree."""
    today = datetime.now(UTC).date()
    since, until = (today - timedelta(days=days) for days in (90, world.DAYS + 2))
    tenant = run.with_token(run.stack.url, "tenant")
    answer = orjson.loads(tenant.get(f"/api/v1/usage?since={since}&until={until}"))
    return float(answer["total"]["gpu_hours"])
