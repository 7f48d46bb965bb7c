"""The roles that serve no pages."""

import os
from contextlib import nullcontext
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from dashboard.config.postgresql import migrating
from dashboard.ops.commands import preflight
from dashboard.ops.processes import CommandError
from tenants.clusters import clusters
from tenants.database import use_pool

TASK_SLOTS = 8
SLOTS_FOR_A_FURTHER_CLUSTER = 4  # as many as can wait on one that is frozen
# For followers, which need one only while they write.
CONNECTIONS_FOR_A_CLUSTER, MOST_CONNECTIONS = 4, 16


def migrate(source: Path | None = None) -> None:
    django.setup()
    from dashboard.ops.commands import copying

    preflight.require_database()
    if source:
        copying.open_source(source)
    on_postgresql = connection.vendor == "postgresql"
    with migrating.lock() if on_postgresql else nullcontext():
        if on_postgresql:
            migrating.tune_planner()
        call_command("migrate", interactive=False, verbosity=0)
        if source:
            print(f"Copied {copying.copy_source():,} rows from {source}.")
    connection.close()
    print("The database is up to date.", flush=True)


def worker(only: str | None, names: list[str], bind: str, metrics_port: int | None) -> None:
    django.setup()
    preflight.require_kubeconfigs()
    _require_listed(names, only)
    preflight.require_free_ports(bind, metrics_port=metrics_port)
    preflight.require_migrated()
    preflight.require_redis()
    preflight.require_known_clusters()
    from prometheus_client import start_http_server

    from dashboard.celery import app
    from tenants.sync.registry import SOURCES
    from tenants.sync.tasks import queue_of

    if metrics_port:
        start_http_server(metrics_port, bind)

    followed = [queue_of(one) for one in clusters() if one.name in names or not names]
    followed *= only != "tasks"
    tasks = TASK_SLOTS + (len(clusters()) - 1) * SLOTS_FOR_A_FURTHER_CLUSTER
    tasks *= only != "followers"
    use_pool(connections(len(followed), with_tasks=bool(tasks)))
    queues = [*followed, *(("tasks", "periodic") if tasks else ())]
    app.start(
        [
            "--quiet",
            "worker",
            "--pool=threads",
            f"--queues={','.join(queues)}",
            # A follower holds its thread for as long as it watches, so each needs one.
            f"--concurrency={tasks + len(followed) * len(SOURCES)}",
            f"--hostname=worker-{os.getpid()}@%h",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )


def connections(followed: int, *, with_tasks: bool) -> int:
    """The most that a worker opens to PostgreSQL."""
    return with_tasks * TASK_SLOTS + min(followed * CONNECTIONS_FOR_A_CLUSTER, MOST_CONNECTIONS)


def _require_listed(names: list[str], only: str | None) -> None:
    listed = [config.name for config in settings.CLUSTERS.listed]
    if names and only == "tasks":
        raise CommandError("--cluster chooses whom to follow, so it cannot go with --only=tasks.")
    for name in set(names).difference(listed):
        known = f"Choose from {', '.join(listed)}." if listed else "That is not set."
        raise CommandError(f"--cluster {name} is not in PORTHOLE_CLUSTERS_FILE. {known}")


def beat() -> None:
    django.setup()
    preflight.require_redis()
    from dashboard.celery import app

    app.start(["--quiet", "beat"])
