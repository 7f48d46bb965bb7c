"""Gives Porthole's own recording the samples that Prometheus would have had before the start."""

from collections.abc import Iterable
from datetime import datetime

from dashboard.demo.scenario.gpu_use import Machines, load_of, use_at
from dashboard.measured.recording import record
from dashboard.measured.samples import Device, Window
from tenants import raw
from tenants.raw import Json

# Coarser than the workers' minute, or two months of samples would hold up the demo's start.
STEP = 300
MIB = 2**20


def record_use(pods: Iterable[Json], until: datetime, step: int = STEP, since: int = 0) -> int:
    """`pods` must be stored, and be all of their jobs'. Returns the end of the last step."""
    machines, devices = Machines(), []
    window = Window(since, int(until.timestamp()) // step * step, step)
    for pod in pods:
        if not (started := raw.moment(pod, "status", "startTime")):
            continue
        [container] = pod["status"]["containerStatuses"]
        ended = raw.moment(container, "state", "terminated", "finishedAt") or until
        load, start = load_of(pod), started.timestamp()
        for number, gpu in enumerate(machines.give(pod, set())):
            total = gpu.total_mib * MIB
            device = Device(gpu.namespace, gpu.pod, gpu.uuid, memory_total=total)
            for at in window.steps(start, ended.timestamp()):
                busy, filled = use_at(load, number, at - start)
                device.utilization[at], device.memory_used[at] = busy, filled * total
            if device.utilization:
                devices.append(device)
    if devices:
        first = min(min(device.utilization) for device in devices)
        record(devices, window._replace(start=first - step), until)
    return window.end
