"""The parts of the benchmark, and the cluster and installs that each needs."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

from benchmarks import history, ledger, load, report, routes, searches, strain, tabs, upgrade, world
from benchmarks.run import Figures, Run
from dashboard.demo.crds import install_crds
from tenants.timers import ACTIVE_SECONDS
from tests.support.cluster import LocalCluster
from tests.support.etcd import removing_new_objects
from tests.support.provider import Provider
from tests.support.stack import Stack

PARTS = ("lists", "routes", "history", "tabs", "ledger", "scattered", "relist", "pods", "capacity")
DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
BEGAN = time.monotonic()
NewStack = Callable[..., Stack]


def say(progress: str) -> None:
    print(f"[{time.monotonic() - BEGAN:4.0f} s] {progress}", file=sys.stderr, flush=True)


@contextmanager
def empty_cluster() -> Iterator[tuple[LocalCluster, NewStack]]:
    """With what makes an install in front of it, whose worker is yet to be started."""
    with (
        tempfile.TemporaryDirectory(prefix="porthole-benchmark-") as scratch,
        Provider(Path(scratch, "provider")) as provider,
        LocalCluster(Path(scratch, "cluster"), oidc=provider.trust(), controllers=False) as cluster,
    ):
        install_crds(cluster.admin)

        def new_stack(**options: Any) -> Stack:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            return Stack(folder, cluster, provider, workers={}, web_processes=2, **options)

        yield cluster, new_stack


@dataclass
class Benchmark:
    databases: Sequence[str]
    with_argo: bool
    results: dict[str, Figures] = field(default_factory=lambda: defaultdict(dict))

    def measure(self, size: world.Size, parts: set[str], all_jobs: int) -> None:
        """`all_jobs` counts the live jobs and the history."""
        if parts - {"capacity"}:
            with empty_cluster() as (cluster, new_stack):
                say(f"Filling a cluster with {size.jobs:,} jobs in {size.namespaces:,} namespaces")
                running = world.fill(cluster, size)
                for database in self.databases:
                    self._pages(partial(new_stack, database=database), size, parts, all_jobs)
                    self._ledger(partial(new_stack, database=database), size, parts, all_jobs)
                if "relist" in parts:
                    say("Adding huge workflows")
                    with strain.huge_workflows(cluster, size):
                        self._on_each(new_stack, size, "Relist", strain.relist)
                if "pods" in parts:
                    say("Adding pods")
                    change = strain.add_pods(cluster, size, running)
                    follow = partial(strain.follow_pods, change=change)
                    self._on_each(new_stack, size, "Pod changes", follow)
        if "capacity" in parts:
            self._capacity(size)

    def _pages(self, new_stack: NewStack, size: world.Size, parts: set[str], all_jobs: int) -> None:
        with ExitStack() as with_history, ExitStack() as without_history:
            if parts & {"lists", "routes", "history", "tabs"}:
                plain = Run(without_history.enter_context(new_stack()), size)
                if "lists" in parts:
                    self._lists(plain)
                else:
                    plain.sync()
                if "tabs" in parts:
                    self._tabs(plain)
                if "routes" in parts:
                    with_history.enter_context(removing_new_objects(plain.cluster))
                    self._step(plain, "Every route", routes.measure)
            if "history" not in parts:
                return
            say(f"Loading {all_jobs - size.jobs:,} deleted jobs")
            source = history.sqlite_file(size, all_jobs - size.jobs)
            with searches.installed(new_stack, size, source, history.RELEASE) as old:
                self._step(old, "Searches, released", partial(searches.measure, name="released"))
            new = searches.installed(new_stack, size, source, searches.TODAY)
            aged = with_history.enter_context(new)
            self._step(aged, "Searches", partial(searches.measure, name="history"))
            self._step(aged, "History", partial(searches.against_no_history, without_history=plain))

    def _ledger(
        self, new_stack: NewStack, size: world.Size, parts: set[str], all_jobs: int
    ) -> None:
        for part in sorted(parts & {"ledger", "scattered"}):
            scattered = part == "scattered"
            source = history.sqlite_file(size, all_jobs - size.jobs, scattered=scattered)
            with upgrade.released(new_stack, size, source) as run:
                self._step(run, part.capitalize(), partial(ledger.measure, scattered=scattered))

    def _tabs(self, run: Run) -> None:
        self._step(run, "Stalled sockets", tabs.beside_stalled_sockets)
        for how_many, one_core in report.TABS.items():
            name = f"{run.size.scaled(how_many)} polling tabs"
            self._step(run, name, partial(_crowd, how_many=how_many, one_core=one_core))

    def _lists(self, run: Run) -> None:
        with_argo = self.with_argo and run.size.name != "large"
        self._step(run, "First sync", Run.first_sync)
        self._step(run, "First page after sign-in", tabs.first_page)
        self._step(run, "Lists and pages", partial(Run.lists, with_argo=with_argo))
        self._step(run, "100 changes a second", _job_changes)
        self._step(run, "Export and memory", Run.memory)

    def _capacity(self, size: world.Size) -> None:
        """In a cluster of its own, which both databases follow at once."""
        say("Capacity")
        few = world.SIZES["tiny"]
        with empty_cluster() as (cluster, new_stack), ExitStack() as stacks:
            running = world.fill(cluster, few, pods_per_job=0)
            runs = [Run(stacks.enter_context(new_stack(database=d)), few) for d in self.databases]
            for run in runs:
                run.sync()
            found = strain.capacity(runs, running, size.scaled(strain.NODES))
            for run, figures in zip(runs, found, strict=True):
                self._record(run, figures)

    def _on_each(
        self, new_stack: NewStack, size: world.Size, name: str, step: Callable[[Run], Figures]
    ) -> None:
        for database in self.databases:
            with new_stack(database=database) as stack:
                self._step(Run(stack, size), name, step)

    def _step(self, run: Run, name: str, step: Callable[[Run], Figures]) -> None:
        say(f"{DATABASES[run.stack.database]}: {name}")
        self._record(run, step(run))

    def _record(self, run: Run, figures: Figures) -> None:
        """Prints the rows that these figures complete."""
        say("  " + ", ".join(f"{key}: {value:.2f}" for key, value in figures.items()))
        known = self.results[DATABASES[run.stack.database]]
        before = report.cells(known)
        prefix = report.LARGE if run.size.name == "large" else ""
        known |= {prefix + key: value for key, value in figures.items()}
        for (what, target), text in report.cells(known).items():
            if (what, target) not in before:
                say(f"  {what} ({target}): {text}")


def _crowd(run: Run, how_many: int, one_core: bool) -> Figures:
    figures = tabs.crowd(run, run.size.scaled(how_many), one_core=one_core)
    time.sleep(run.size.scaled(ceil(ACTIVE_SECONDS)))  # until these visitors need no renewals
    return {f"{how_many} tabs {name}": value for name, value in figures.items()}


def _job_changes(run: Run) -> Figures:
    change = load.progress_of_workflows(run.cluster.admin, run.size)
    delay, rate = load.change_to_row(run.stack, load.WORKFLOWS, change, 100, seconds=10)
    return {"change p95": delay, "changes/s": rate}
