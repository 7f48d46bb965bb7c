"""Prometheus's series as GPUs and as pods' use. Times are whole seconds since 1970."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from django.utils.functional import cached_property

from dashboard.kinds.devices import mig_slice
from dashboard.measured.queries import EACH_POD, MIG_PROFILE, NAMESPACE_LABELS, POD_LABELS

STEP = 60
_MOST_BYTES = 2**44  # DCGM reports a missing value as a number near 2**63
_MOST_CORES = 10_000
_NOT_OF_THE_GPU = frozenset({"__name__", *EACH_POD})
_INDEX_LABELS, _INDEX = ("gpu", "gpu_id"), re.compile("[0-9]{1,4}")

Name = tuple[str, str]  # a pod's namespace and name


class Window(NamedTuple):
    """`start` and `end` are multiples of `step`, which divides an hour."""

    start: int
    end: int
    step: int = STEP

    def steps(self, start: float = 0, end: float = float("inf")) -> range:
        """The end of each step that overlaps this period."""
        first = int(max(start, self.start) // self.step + 1) * self.step
        return range(first, int(-(-min(end, self.end) // self.step)) * self.step + 1, self.step)


class Series(NamedTuple):
    labels: Mapping[str, str]
    values: dict[int, float]  # by the end of the step


@dataclass
class Device:
    """A GPU or a MIG slice, for as long as its series named this pod."""

    namespace: str
    pod: str
    id: str
    utilization: dict[int, float] = field(default_factory=dict)
    memory_used: dict[int, float] = field(default_factory=dict)
    memory_total: float | None = None
    size: float = 1  # as a share of a whole GPU
    index: str = ""  # its number on its node

    @property
    def name(self) -> Name:
        return self.namespace, self.pod

    @cached_property
    def digest(self) -> str:
        return blake2b(self.id.encode(), digest_size=6).hexdigest()


class PodSamples(NamedTuple):
    """The use of all of a pod's containers together."""

    name: Name
    cpu: dict[int, float]
    memory: dict[int, float]


def devices(
    utilization: Iterable[Series], memory_used: Iterable[Series], memory_total: Iterable[Series]
) -> list[Device]:
    """The GPUs in these series. Impossible values, such as NaN or 50 of 1, are left out."""
    found: dict[tuple[str, str, str], Device] = {}

    def each(results: Iterable[Series], most: float) -> Iterator[tuple[Device, dict[int, float]]]:
        for labels, values in results:
            key = *_name(labels), _id(labels)
            if key not in found:
                profile, model = labels.get(MIG_PROFILE, ""), labels.get("modelName", "unknown")
                size = mig_slice(f"mig-{profile}", model) or 1
                index = _INDEX.fullmatch(_first(labels, _INDEX_LABELS))
                found[key] = Device(*key, size=size, index=index[0] if index else "")
            yield found[key], _possible(values, most)

    for device, values in each(utilization, 1):
        device.utilization = _highest(device.utilization, values)
    for device, values in each(memory_used, _MOST_BYTES):
        device.memory_used = _highest(device.memory_used, values)
    for device, values in each(memory_total, _MOST_BYTES):
        device.memory_total = max([device.memory_total or 0, *values.values()]) or None
    return [device for device in found.values() if device.utilization]


def pods(cpu: Iterable[Series], memory: Iterable[Series]) -> list[PodSamples]:
    def by_name(results: Iterable[Series], most: float) -> dict[Name, dict[int, float]]:
        found: dict[Name, dict[int, float]] = {}
        for labels, values in results:
            name = _name(labels)
            found[name] = _highest(found.get(name, {}), _possible(values, most))
        return found

    cores, used = by_name(cpu, _MOST_CORES), by_name(memory, _MOST_BYTES)
    each = (PodSamples(name, cores.get(name, {}), used.get(name, {})) for name in cores | used)
    return [pod for pod in each if pod.cpu or pod.memory]


def _possible(values: dict[int, float], most: float) -> dict[int, float]:
    return {at: value for at, value in values.items() if 0 <= value <= most}


def _name(labels: Mapping[str, str]) -> Name:
    return _first(labels, NAMESPACE_LABELS), _first(labels, POD_LABELS)


def _first(labels: Mapping[str, str], names: tuple[str, ...]) -> str:
    return next(filter(None, map(labels.get, names)), "")


def _id(labels: Mapping[str, str]) -> str:
    return repr(sorted(pair for pair in labels.items() if pair[0] not in _NOT_OF_THE_GPU))


def _highest(known: dict[int, float], values: dict[int, float]) -> dict[int, float]:
    """Two scrapers that name the holder differently still give two series of one GPU."""
    return values | {at: max(value, values.get(at, 0)) for at, value in known.items()}
