"""Which pod each sample belongs to, and how many GPU-seconds it stands for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dashboard.accounting.holdings import Holding
from dashboard.measured.samples import Device, Window

IDLE_BELOW = 0.01


class Step(NamedTuple):
    """One pod's GPUs in one step. `measured` is 0 without a sample."""

    at: int
    start: float  # the part of the step in which the pod held them
    end: float
    measured: float = 0  # in GPU-seconds
    busy: float = 0
    idle: float = 0
    worked: bool = False
    complete: bool = False  # each of them has a sample
    # Of the fullest one.
    memory_used: float | None = None
    memory_total: float | None = None


class PodUse(NamedTuple):
    pod: Holding
    steps: list[Step]
    devices: list[Device]


def attribute(pods: Iterable[Holding], devices: Iterable[Device], window: Window) -> list[PodUse]:
    """Names are reused, so a sample is a pod's only within that pod's lifetime."""
    sampled, namesakes = defaultdict(list), defaultdict(list)
    for device in devices:
        sampled[device.namespace, device.pod].append(device)
    for pod in pods:
        if pod.start < pod.end:
            namesakes[pod.namespace, pod.name].append(pod)
    uses = []
    for name, named in namesakes.items():
        # Nothing tells whose samples they are in a step in which the name passed to another pod.
        holders = Counter(at for pod in named for at in window.steps(pod.start, pod.end))
        for pod in named:
            steps = list(_steps(pod, sampled[name], holders, window))
            uses.append(PodUse(pod, steps, sampled[name]))
    return uses


def _steps(
    pod: Holding, devices: Sequence[Device], holders: Counter[int], window: Window
) -> Iterator[Step]:
    for at in window.steps(pod.start, pod.end):
        start, end = max(at - window.step, pod.start), min(at, pod.end)
        seen = [device for device in devices if at in device.utilization]
        if not (seen and pod.gpus and holders[at] == 1):
            yield Step(at, start, end)
            continue
        size = busy = idle = 0.0
        used = total = None
        for device in seen:
            utilization = device.utilization[at]
            size += device.size
            busy += device.size * utilization
            idle += device.size if utilization < IDLE_BELOW else 0
            memory = device.memory_used.get(at)
            if memory is not None and (used is None or memory > used):
                used, total = memory, device.memory_total
        # By what the pod is charged for, so that a share of a GPU counts as that share.
        measured = (end - start) * pod.gpus * min(1, len(seen) / pod.devices)
        sums = measured, measured * busy / size, measured * idle / size
        yield Step(at, start, end, *sums, idle < size, len(seen) >= pod.devices, used, total)
