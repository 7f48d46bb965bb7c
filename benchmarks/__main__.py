"""Fills a real API server, runs Porthole in front of it, and prints figures against targets."""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from benchmarks import load, report, world
from benchmarks.isolation import isolate
from benchmarks.run import Figures, Run
from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import install_crds
from dashboard.demo.programs import program
from dashboard.demo.provider import Provider
from dashboard.processes import interrupt_on_signals
from tests.support.servers import postgres_program
from tests.support.stack import Stack

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
BEGAN = time.monotonic()


def say(progress: str) -> None:
    print(f"[{time.monotonic() - BEGAN:4.0f} s] {progress}", file=sys.stderr, flush=True)


def measure(run: Run, with_argo: bool) -> Figures:
    usual, people, seconds = run.size.name != "large", 200, 48
    if run.size.name == "tiny":
        people, seconds = 10, 8
    steps: dict[str, Callable[[], Figures | None]] = {
        "First sync": run.first_sync,
        "Waiting for the worker to rest": run.settle,
        "First page after sign-in": run.first_page,
        "Lists and pages": lambda: run.lists(with_argo and usual),
        "100 changes a second": lambda: load.change_to_row(run.stack, run.size, seconds / 3),
        "Export and memory": run.memory,
    }
    if usual:
        steps[f"{people} polling tabs"] = lambda: run.crowd(people, seconds)
    figures: Figures = {}
    for name, step in steps.items():
        say(f"  {name}")
        if found := step():
            say("    " + ", ".join(f"{key}: {value:.2f}" for key, value in found.items()))
            figures |= found
    return figures


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=world.SIZES, default=["usual", "large"])
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=list(DATABASES))
    options = parser.parse_args()
    # Nothing can be downloaded from inside the network namespace.
    for name in ("etcd", "kube-apiserver", "redis-server", "argo"):
        program(name)
    postgres_program()
    if not (with_argo := isolate()):
        say("This system gives no private network namespace, so Argo Server is left out.")
    interrupt_on_signals()
    results: dict[str, Figures] = defaultdict(dict)
    for size in (world.SIZES[name] for name in options.sizes):
        with (
            tempfile.TemporaryDirectory(prefix="porthole-benchmark-") as scratch,
            Provider(Path(scratch, "provider")) as provider,
            LocalCluster(
                Path(scratch, "cluster"), oidc=provider.trust(), controllers=False
            ) as cluster,
        ):
            say(f"Filling a cluster with {size.jobs:,} jobs in {size.namespaces:,} namespaces")
            install_crds(cluster.admin)
            world.fill(cluster, size)
            for database in options.databases:
                say(f"{DATABASES[database]}, {size.name} size")
                folder = Path(scratch, database)
                with Stack(
                    folder, cluster, provider, database=database, workers={}, web_processes=2
                ) as stack:
                    figures = measure(Run(stack, size), with_argo)
                prefix = report.LARGE if size.name == "large" else ""
                results[DATABASES[database]] |= {prefix + k: v for k, v in figures.items()}
    print(report.table(results))


if __name__ == "__main__":
    main()
