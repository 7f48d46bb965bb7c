"""Reads Prometheus in rounds of five queries, from where the last round ended."""

import logging
import time
from collections.abc import Callable, Iterable
from datetime import datetime

from django.core.cache import cache
from django.utils import timezone

from dashboard.jobs.lock import writing_jobs
from dashboard.measured.config import MeasuredConfig
from dashboard.measured.models import PeakProgress, Progress
from dashboard.measured.peaks import PeakRecording, lives
from dashboard.measured.prometheus import PrometheusError, read_devices, read_pods
from dashboard.measured.recording import Recording
from dashboard.measured.samples import STEP, Window
from tenants.clusters import Cluster
from tenants.kube.resources import PODS
from tenants.periodic import task_for_each_cluster
from tenants.sync.registry import job_sources
from tenants.sync.state import Status, SyncState

logger = logging.getLogger(__name__)

CATCH_UP_SECONDS = 24 * 3600
LONGEST_ROUND = 30 * STEP
ROUND_AFTER_FAILURE = 5 * STEP  # in case the answer was too large or too slow
SCRAPE_LAG = 15  # a scrape is dated by its start, and stored at its end
# Remote write can be minutes behind, so a minute without any sample is asked for again.
WAIT_FOR_SAMPLES = 5 * STEP
TURN_SECONDS = 20
_RUNNING, _RUNNING_SECONDS = "measuring", 120


@task_for_each_cluster
def measure(cluster: Cluster) -> None:
    config, running = cluster.settings.MEASURED, cluster.key(_RUNNING)
    # This only keeps a slow Prometheus from taking many threads. `read_round` guards the sums.
    if config.url and cache.add(running, True, _RUNNING_SECONDS):
        try:
            end = time.monotonic() + TURN_SECONDS
            while read_round(cluster, config, timezone.now()) and time.monotonic() < end:
                pass
        finally:
            cache.delete(running)


def read_round(cluster: Cluster, config: MeasuredConfig, now: datetime) -> bool:
    """Says whether more is left to read at once."""

    def gpus(window: Window) -> Recording:
        devices = read_devices(config, window)
        times = (max(device.utilization) for device in devices)
        return Recording(cluster, devices, _sampled_part(window, times, now))

    def pods(window: Window) -> PeakRecording:
        found = read_pods(config, window)
        times = (max(pod.memory or pod.cpu) for pod in found)
        window = _sampled_part(window, times, now)
        return PeakRecording(lives(cluster, window) if found else (), found, window)

    return _advance(cluster, Progress, gpus, now) | _advance(cluster, PeakProgress, pods, now)


def _advance(
    cluster: Cluster,
    model: type[Progress | PeakProgress],
    read: Callable[[Window], Recording | PeakRecording],
    now: datetime,
) -> bool:
    oldest = _minute(now.timestamp() - CATCH_UP_SECONDS)
    progress, _ = model.unscoped.get_or_create(
        cluster_id=cluster.id, defaults={"read_until": oldest}
    )
    start = max(progress.read_until, oldest)
    latest = _minute(min(now.timestamp() - SCRAPE_LAG, _cache_complete_until(cluster)))
    end = min(latest, start + (ROUND_AFTER_FAILURE if progress.problem else LONGEST_ROUND))
    if end <= start:
        return False
    unmoved = model.in_cluster(cluster).filter(read_until=progress.read_until)
    try:
        recording = read(Window(start, end))
    except PrometheusError as error:
        if str(error) != progress.problem:
            logger.warning(
                "%s is not being measured. %s %s", cluster.named(model.subject), error, error.fix
            )
        unmoved.update(problem=str(error).replace("\0", ""))
        return False
    with writing_jobs(cluster):
        # Of two workers that read the same minutes, only the first gets past this.
        if not unmoved.update(read_until=recording.window.end, problem=""):
            return False
        recording.save(now)
    return start < recording.window.end and end < latest


def _sampled_part(window: Window, times: Iterable[int], now: datetime) -> Window:
    """The window without its last minutes, if their samples may be yet to come."""
    sampled = _minute(max([now.timestamp() - WAIT_FOR_SAMPLES, *times]))
    return window._replace(end=max(window.start, min(window.end, sampled)))


def _cache_complete_until(cluster: Cluster) -> float:
    """Samples after this time may be of pods, or of their jobs, that are not known yet."""
    names = [PODS.key, *(source.name for source in job_sources())]
    states = {one.source: one for one in SyncState.in_cluster(cluster).filter(source__in=names)}
    pods = states.get(PODS.key)
    if not pods or any(state.status == Status.PENDING for state in states.values()):
        return 0
    followed = [pods, *(one for one in states.values() if one.status == Status.FOLLOWING)]
    return min(state.confirmed.timestamp() if state.confirmed else 0 for state in followed)


def _minute(seconds: float) -> int:
    return int(seconds // STEP * STEP)
