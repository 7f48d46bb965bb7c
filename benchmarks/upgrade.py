"""One database full of history: first under a release, then under today's code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shutil import copyfile

from benchmarks import history, load, world
from benchmarks.run import Figures, Run
from benchmarks.timing import milliseconds
from dashboard.ops.commands.up import PORTHOLE
from dashboard.ops.processes import wait_until
from tests.support.stack import Stack

FILLED = "SELECT id FROM ledger_book WHERE filled IS NOT NULL"
USAGE = "/usage/?since=90d&by="
# Longer than the history, so that none of it expires during the run.
SETTINGS = {"PORTHOLE_HISTORY_DAYS": str(history.DAYS + 2)}


@contextmanager
def released(new_stack: Callable[..., Stack], size: world.Size, source: Path) -> Iterator[Run]:
    """The first release, with the history of `source`, once it has listed the cluster.

    Its worker is then stopped, which favours it: that reads every row three times a minute.
    """
    release = history.release_environment(history.FIRST_RELEASE)
    stack = new_stack(env=SETTINGS | release, fresh=False)
    if not stack.postgres:
        copyfile(source, stack.sqlite_file)
    with stack:
        if stack.postgres:
            history.copy_to_postgresql(source, stack.postgres.url)
        worker = stack.start("worker", "worker")
        stack.wait_synced(timeout=900)
        worker.kill()
        yield Run(stack, size)


def migrate(run: Run, release: str = "") -> Figures:
    """To that release, or to today's code, whose worker then fills the ledger."""
    stack = run.stack
    stop(stack)
    stack.env |= history.release_environment(release) if release else history.TODAY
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


def vacuum(stack: Stack) -> None:
    """As autovacuum would have by the time anyone looks."""
    if stack.postgres:
        stack.query("VACUUM ANALYZE")


def pages_of(run: Run, pages: dict[str, tuple[str, str]]) -> dict[str, Callable[[], bytes]]:
    browsers = {who: run.browser(person) for who, person in run.people.items()}
    for browser in browsers.values():
        browser.get(load.PAGE)  # the first page waits for access reviews
    return {name: partial(browsers[who].get, path) for name, (who, path) in pages.items()}
