"""Reads a Node."""

from typing import Any

from dashboard.kinds import common
from dashboard.kinds.demand import amount
from dashboard.kinds.devices import GpuResources
from dashboard.kinds.hardware import node_type, read_hardware
from dashboard.kinds.options import GPU_RESOURCES
from dashboard.nodes.health import GPU_HEALTH, is_spot, read_health
from dashboard.nodes.taints import read_taints
from tenants import raw
from tenants.raw import Json

NOT_READY = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")


def read_node(obj: Json, gpu_resources: GpuResources = GPU_RESOURCES) -> dict[str, Any]:
    """Keeps nothing that a heartbeat changes, so that a heartbeat writes nothing."""
    capacity = _amounts(raw.mapping(obj, "status", "capacity"))
    labels, annotations = (raw.mapping(obj, "metadata", key) for key in ("labels", "annotations"))
    gpu_type = node_type(labels, annotations, capacity)
    hardware = read_hardware(labels, annotations, capacity, gpu_resources)
    return {
        "leaving": bool(raw.dig(obj, "metadata", "deletionTimestamp")),
        "cordoned": raw.dig(obj, "spec", "unschedulable") is True,
        "not_ready": any(t.get("key") in NOT_READY for t in raw.records(obj, "spec", "taints")),
        "gpu_health": common.word(obj, "metadata", "labels", GPU_HEALTH),
        "capacity": capacity,
        "allocatable": _amounts(raw.mapping(obj, "status", "allocatable")) or capacity,
        "labels": raw.text_map(labels),
        "taints": read_taints(raw.records(obj, "spec", "taints")),
        "conditions": _bad_conditions(obj),
        "gpu_type": gpu_type,
        "hardware": hardware.to_json(),
        "has_gpus": bool(gpu_type or hardware.weights),
        "gpus": None
        if gpu_type and not hardware.weights
        else hardware.total(capacity, gpu_resources),
        "spot": is_spot(labels),
        "boot_id": common.word(obj, "status", "nodeInfo", "bootID"),
        "health": list(read_health(obj, gpu_resources)),
    }


def _amounts(quantities: Json) -> dict[str, float]:
    return {common.name(name): amount(value) or 0 for name, value in quantities.items()}


def _bad_conditions(node: Json) -> list[str]:
    status = {
        common.word(one, "type"): one.get("status")
        for one in raw.records(node, "status", "conditions")
    }
    unready = ["NotReady"] if status.get("Ready") in ("False", "Unknown") else []
    return unready + [name for name in PRESSURES if status.get(name) == "True"]
