"""Which pod each sample of a GPU belongs to, and how many GPU-seconds it stands for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dashboard.accounting.holdings import Holding
from dashboard.measured.samples import STEP, Device, Name, Window

IDLE_BELOW = 0.01


class PodStep(NamedTuple):
    """One pod's GPUs in one step. `measured` is 0 without a sample."""

    at: int
    start: float  # the part of the step in which the pod held them
    end: float
    measured: float = 0  # in GPU-seconds
    busy: float = 0
    idle: float = 0
    worked: bool = False
    complete: bool = False  # every GPU has a sample
    # The memory of the fullest GPU.
    memory_used: float | None = None
    memory_total: float | None = None


class PodUse(NamedTuple):
    pod: Holding
    steps: list[PodStep]
    devices: list[Device]  # with only the samples that tell of this pod's own work
    shared: bool = False  # some GPUs were left out, since other pods use them too


def attribute(pods: Iterable[Holding], devices: Iterable[Device], window: Window) -> list[PodUse]:
    """Names are reused, so a sample is a pod's only within that pod's lifetime."""
    sampled, of_gpu, namesakes = defaultdict(list), defaultdict(list), defaultdict(list)
    for device in devices:
        sampled[device.name].append(device)
        of_gpu[device.id].append(device)
    for pod in pods:
        if pod.start < pod.end:
            namesakes[pod.namespace, pod.name].append(pod)
    uses = []
    for name, named in namesakes.items():
        # Nothing tells whose samples they are in a step in which the name passed to another pod.
        claimants = Counter(at for pod in named for at in window.steps(pod.start, pod.end))
        for pod in named:
            own, shared = [], pod.time_sliced
            for device in sampled[name]:
                others = [other for other in of_gpu[device.id] if other is not device]
                if _is_shared(pod, device, others, namesakes):
                    shared = True
                else:
                    own.append(_cross_checked(pod, device, others, namesakes, window.step))
            uses.append(PodUse(pod, list(_steps(pod, own, claimants, window)), own, shared))
    return uses


def _is_shared(
    pod: Holding, device: Device, others: Sequence[Device], pods: Mapping[Name, list[Holding]]
) -> bool:
    if pod.time_sliced or (pod.claims_a_part and device.size == 1):
        return True
    # Pods that share a claim are named together. So are, for a minute, a GPU's last and next pod.
    for other in others:
        together = other.utilization.keys() & device.utilization.keys()
        for beside in pods.get(other.name, ()):
            start, end = max(pod.start, beside.start), min(pod.end, beside.end)
            if end - start > STEP and any(start < at < end + STEP for at in together):
                return True
    return False


def _cross_checked(
    pod: Holding,
    device: Device,
    others: Sequence[Device],
    pods: Mapping[Name, list[Holding]],
    step: int,
) -> Device:
    """The pod's series of a GPU, unless another series shows work where that shows none.

    dcgm-exporter can report a pod's own processes beside the whole GPU, and writes 0 for the pod
    where it cannot see them. The whole GPU's figure is the pod's in a step that was all the pod's.
    """
    if not others:
        return device
    utilization, memory = dict(device.utilization), dict(device.memory_used)
    total = device.memory_total
    for other in others:
        for at in other.utilization.keys() & utilization.keys():
            if other.name not in pods and pod.start <= at - step and at <= pod.end:
                utilization[at] = max(utilization[at], other.utilization[at])
                if other.memory_used.get(at, 0) > memory.get(at, 0):
                    memory[at], total = other.memory_used[at], other.memory_total
            elif utilization[at] < IDLE_BELOW <= other.utilization[at]:
                del utilization[at]
    return replace(device, utilization=utilization, memory_used=memory, memory_total=total)


def _steps(
    pod: Holding, devices: Sequence[Device], claimants: Counter[int], window: Window
) -> Iterator[PodStep]:
    for at in window.steps(pod.start, pod.end):
        start, end = max(at - window.step, pod.start), min(at, pod.end)
        seen = [device for device in devices if at in device.utilization]
        # More GPUs than it has must include those of a namesake in another cluster.
        too_many = pod.devices_known and len(seen) > pod.devices
        if too_many or not (seen and pod.gpus and claimants[at] == 1):
            yield PodStep(at, start, end)
            continue
        size = busy = idle = 0.0
        used = total = None
        for device in seen:
            utilization = device.utilization[at]
            size += device.size
            busy += device.size * utilization
            idle += device.size if utilization < IDLE_BELOW else 0
            memory = device.memory_used.get(at)
            told = memory or utilization < IDLE_BELOW  # no GPU works without memory
            if memory is not None and told and (used is None or memory > used):
                used, total = memory, device.memory_total
        # Samples are weighted as the pod is charged, so a MIG slice counts as its share of a GPU.
        measured = (end - start) * pod.gpus * min(1, len(seen) / pod.devices)
        sums = measured, measured * busy / size, measured * idle / size
        yield PodStep(at, start, end, *sums, idle < size, len(seen) >= pod.devices, used, total)
