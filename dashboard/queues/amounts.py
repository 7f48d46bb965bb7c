"""Amounts of resources in words."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from dashboard.kinds.devices import GpuResources, is_gpu, weight
from dashboard.ui import formats

BINARY_UNITS = ("Pi", "Ti", "Gi", "Mi", "Ki")


def exact(amount: float, resource: str) -> str:
    """As a Kubernetes quantity, with nothing rounded away: 2090Gi, 500m, 8."""
    if amount and formats.in_bytes(resource):
        for power, unit in zip(range(len(BINARY_UNITS), 0, -1), BINARY_UNITS, strict=True):
            if amount % 1024**power == 0:
                return f"{int(amount) // 1024**power}{unit}"
    millis = round(Decimal(str(amount)) * 1000)
    return f"{millis}m" if millis % 1000 else str(millis // 1000)


def named(amount: float, resource: str, gpus: GpuResources) -> str:
    """Such as "4 GPUs", "1 CPU" or "2Gi of memory". A part of a GPU keeps its resource's name."""
    if formats.in_bytes(resource):
        figure = formats.size(amount) if amount % 2**20 else exact(amount, resource)
        return f"{figure} of {resource}"
    figure = formats.number(amount)
    unit = "GPU" if weight(resource, gpus) == 1 else {"cpu": "CPU", "pods": "pod"}.get(resource)
    return f"{figure} {unit}{'s' * (amount != 1)}" if unit else f"{figure} of {resource}"


def gpus(count: float) -> str:
    return f"{formats.number(count)} GPU{'s' * (count != 1)}"


def listed(amounts: Mapping[str, float], gpus: GpuResources) -> str:
    """GPUs first."""
    names = sorted(amounts, key=lambda name: (not is_gpu(name, gpus), name))
    return joined(named(amounts[name], name, gpus) for name in names)


def joined(words: Iterable[str]) -> str:
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last
