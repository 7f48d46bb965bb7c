"""Gives Porthole's own recording the samples that Prometheus would have had before the start."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from dashboard.demo.scenario.gpu_use import gpus_of, load_of, use_at
from dashboard.demo.scenario.pod_use import container_at, has_run
from dashboard.jobs.lock import writing_jobs
from dashboard.kinds.units import MIB
from dashboard.measured import samples
from dashboard.measured.peaks import PeakRecording, lives
from dashboard.measured.queries import EACH_GPU
from dashboard.measured.recording import record
from dashboard.measured.samples import Device, PodSamples, Series, Window
from tenants import raw
from tenants.clusters import Cluster
from tenants.raw import Json

# Coarser than the workers' minute, or two months of samples would hold up the demo's start.
STEP = 300


def record_use(
    cluster: Cluster, pods: Iterable[Json], until: datetime, step: int = STEP, since: int = 0
) -> int:
    """`pods` must be stored, and be all of their jobs'. Returns the end of the last step."""
    used, starts = [], []
    devices: list[Device] = []
    window = Window(since, int(until.timestamp()) // step * step, step)
    for pod in pods:
        if not (started := raw.moment(pod, "status", "startTime")):
            continue
        container = pod["status"]["containerStatuses"][0]
        ended = raw.moment(container, "state", "terminated", "finishedAt") or until
        start = started.timestamp()
        if times := window.steps(start, ended.timestamp()):
            starts.append(times[0] - step)
            devices += _devices(pod, start, times)
            used += [_cpu_and_memory(pod, start, times)] if has_run(pod) else []
    if starts:
        sampled, names = window._replace(start=min(starts)), {one.name for one in used}
        record(cluster, devices, sampled, until)
        with writing_jobs(cluster):
            own = [life for life in lives(cluster, sampled) if life.name in names]
            PeakRecording(own, used, sampled).save(until)
    return window.end


def _devices(pod: Json, start: float, times: range) -> Iterator[Device]:
    load = load_of(pod)
    for gpu in gpus_of(pod):
        labels = {name: value for name, value in gpu.labels().items() if name in EACH_GPU}
        total, use = gpu.total_mib * MIB, {at: use_at(load, gpu.index, at - start) for at in times}
        yield from samples.devices(
            [Series(labels, {at: busy for at, (busy, _) in use.items()})],
            [Series(labels, {at: filled * total for at, (_, filled) in use.items()})],
            [Series(labels, {times[0]: total})],
        )


def _cpu_and_memory(pod: Json, start: float, times: range) -> PodSamples:
    found = PodSamples((pod["metadata"]["namespace"], pod["metadata"]["name"]), {}, {})
    cpu_seconds = container_at(pod, max(0, times[0] - times.step - start)).cpu_seconds
    for at in times:
        now = container_at(pod, at - start)
        found.cpu[at] = (now.cpu_seconds - cpu_seconds) / times.step
        found.memory[at], cpu_seconds = now.working_set, now.cpu_seconds
    return found
