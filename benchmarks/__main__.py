"""Fills a real API server, runs Porthole in front of it, and prints figures against targets."""

import argparse

from benchmarks import report, world
from benchmarks.isolation import isolate
from benchmarks.parts import DATABASES, PARTS, Benchmark, say
from dashboard.ops.processes import interrupt_on_signals
from tests.support.programs import program
from tests.support.servers import postgres_program

ALL_JOBS = 1_000_000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=world.SIZES, default=["usual", "large"])
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=list(DATABASES))
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        default=PARTS,
        help="the large size runs only the first two",
    )
    parser.add_argument(
        "--history",
        type=int,
        metavar="JOBS",
        help="live and deleted jobs together, where there is history (default: 100 per live job)",
    )
    options = parser.parse_args()
    plan = []
    for size in (world.SIZES[name] for name in options.sizes):
        parts = set(options.parts) & ({"lists", "routes"} if size.name == "large" else set(PARTS))
        all_jobs = size.scaled(ALL_JOBS) if options.history is None else options.history
        if all_jobs < size.jobs and parts & {"history", "ledger", "scattered"}:
            parser.error(f"--history counts the {size.jobs:,} live jobs too, so it cannot be less")
        plan.append((size, parts, all_jobs))
    # Nothing can be downloaded from inside the network namespace.
    for name in ("etcd", "kube-apiserver", "redis-server", "argo"):
        program(name)
    postgres_program()
    if not (with_argo := isolate()):
        say("This system gives no private network namespace, so Argo Server is left out.")
    interrupt_on_signals()
    benchmark = Benchmark(options.databases, with_argo)
    try:
        for size, parts, all_jobs in plan:
            benchmark.measure(size, parts, all_jobs)
    finally:
        print(report.table(benchmark.results), report.slowest_routes(benchmark.results), sep="\n\n")


if __name__ == "__main__":
    main()
