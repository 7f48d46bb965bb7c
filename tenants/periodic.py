"""Periodic tasks that work on every cluster, so that no cluster holds up another."""

import time
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from celery import shared_task
from django.utils import timezone

from tenants.clusters import Cluster, cluster_with, clusters, is_served

TURN_SECONDS = 1.5  # so that runs do not pile up behind a backlog


def take_turns(busy: Iterable[Cluster], batch: Callable[[Cluster, datetime], bool]) -> None:
    """Runs a batch for each cluster in turn, for as long as `batch` says that more may be left."""
    end = time.monotonic() + TURN_SECONDS
    while busy and time.monotonic() < end:
        busy = [cluster for cluster in busy if batch(cluster, timezone.now())]


def task_for_each_cluster(work: Callable[[Cluster], None]) -> Any:
    """Makes a task that runs apart for each cluster, since an API server may be frozen."""

    @shared_task(name=f"{work.__module__}.{work.__name__}")
    def task(cluster_id: int | None = None) -> None:
        if cluster_id is None:
            first, *others = clusters()
            for other in others:
                task.delay(other.id)
            work(first)
        elif is_served(cluster_id):
            work(cluster_with(cluster_id))

    return task
