"""Reads Kueue's queues, cohorts and flavors, in v1beta1 or v1beta2."""

from collections.abc import Iterable, Iterator
from typing import Any

from dashboard.kinds import common, devices
from dashboard.kinds.demand import amount
from dashboard.kinds.devices import GpuResources
from dashboard.nodes.taints import read_taints
from dashboard.queues.namespace_selector import read_selector
from tenants import raw
from tenants.raw import Json

Key = tuple[str, str]  # a flavor and a resource


def read_local_queue(obj: Json, gpu_resources: GpuResources) -> dict[str, Any]:
    status = raw.mapping(obj, "status")
    used = _by_key(status, "flavorsUsage") or _by_key(status, "flavorUsage")
    reserved = _by_key(status, "flavorsReservation")
    usage = [
        {
            "flavor": key[0],
            "resource": key[1],
            "used": _amount(used.get(key), "total"),
            "reserved": _amount(reserved.get(key), "total"),
        }
        for key in used | reserved
    ]
    return {
        **_health(obj),
        "cluster_queue": common.name(obj, "spec", "clusterQueue"),
        "usage": usage,
        "gpus": _gpus(usage, "used", gpu_resources),
        "cpus": _total(usage, "used", "cpu"),
        "memory": _total(usage, "used", "memory"),
    }


def read_cluster_queue(obj: Json, gpu_resources: GpuResources) -> dict[str, Any]:
    quotas = _quotas(obj)
    first = next(_flavors(obj), {})
    return {
        **_health(obj),
        "cohort": common.name(obj, "spec", "cohortName") or common.name(obj, "spec", "cohort"),
        "quotas": quotas,
        "strict_fifo": raw.dig(obj, "spec", "queueingStrategy") == "StrictFIFO",
        "namespace_selector": read_selector(obj),
        "first_flavor": common.name(first, "name"),
        "gpus": _gpus(quotas, "used", gpu_resources),
        "gpu_quota": _gpus(quotas, "nominal", gpu_resources) or 0,
    }


def read_cohort(obj: Json, gpu_resources: GpuResources) -> dict[str, Any]:
    quotas = _quotas(obj)
    return {
        "parent": common.name(obj, "spec", "parentName") or common.name(obj, "spec", "parent"),
        "quotas": quotas,
        "gpu_quota": _gpus(quotas, "nominal", gpu_resources) or 0,
    }


def read_flavor(obj: Json) -> dict[str, Any]:
    spec = raw.mapping(obj, "spec")
    return {
        "node_labels": [f"{k}={v}" for k, v in raw.text_map(spec, "nodeLabels").items()],
        "taints": read_taints(raw.records(spec, "nodeTaints")),
        "topology": common.name(spec, "topologyName"),
    }


def is_current(obj: Json, condition_type: str) -> bool:
    """False if Kueue wrote the condition for an earlier spec. Older releases do not tell."""
    generation = raw.integer(obj, "metadata", "generation") or 0
    return all(
        (raw.integer(one, "observedGeneration") or generation) >= generation
        for one in raw.records(obj, "status", "conditions")
        if one.get("type") == condition_type
    )


def _health(obj: Json) -> dict[str, Any]:
    status = raw.mapping(obj, "status")
    current = is_current(obj, "Active")
    conditions = common.Conditions(common.read_conditions(status) if current else [])
    inactive = conditions.get("Active", "False")
    if raw.dig(obj, "spec", "stopPolicy") in ("Hold", "HoldAndDrain"):
        state = "stopped"
    else:
        state = "inactive" if inactive else "active" if conditions.get("Active") else "unknown"

    def count(key: str) -> int | None:
        """Kueue leaves out a zero, but a queue that it has not seen has no status at all."""
        return common.count(status, key) if status else None

    return {
        "state": state,
        "problem": inactive.message if inactive else "",
        "cause": inactive.reason if inactive else "",
        "pending": count("pendingWorkloads"),
        "reserving": count("reservingWorkloads"),
        "admitted": count("admittedWorkloads"),
    }


def _flavors(obj: Json) -> Iterator[Json]:
    for group in raw.records(obj, "spec", "resourceGroups"):
        yield from raw.records(group, "flavors")


def _entries(flavors: Iterable[Json]) -> dict[Key, Json]:
    return {
        (common.name(flavor, "name"), common.name(entry, "name")): entry
        for flavor in flavors
        for entry in raw.records(flavor, "resources")
    }


def _by_key(status: Json, field: str) -> dict[Key, Json]:
    return _entries(raw.records(status, field))


def _quotas(obj: Json) -> list[Json]:
    status = raw.mapping(obj, "status")
    used, reserved = _by_key(status, "flavorsUsage"), _by_key(status, "flavorsReservation")
    return [
        {
            "flavor": key[0],
            "resource": key[1],
            "nominal": _amount(quota, "nominalQuota"),
            "borrowing_limit": amount(quota.get("borrowingLimit")),
            "lending_limit": amount(quota.get("lendingLimit")),
            "used": _amount(used.get(key), "total"),
            "reserved": _amount(reserved.get(key), "total"),
            "borrowed": _amount(used.get(key), "borrowed"),
        }
        for key, quota in _entries(_flavors(obj)).items()
    ]


def _amount(entry: Json | None, key: str) -> float | None:
    return None if entry is None else amount(entry.get(key, "0"))


def _total(entries: list[Json], key: str, resource: str) -> float | None:
    amounts = [entry[key] for entry in entries if entry["resource"] == resource]
    return round(sum(amounts), 6) if entries and None not in amounts else None


def _gpus(entries: list[Json], key: str, gpu_resources: GpuResources) -> float | None:
    amounts = [devices.gpus_in({entry["resource"]: entry[key]}, gpu_resources) for entry in entries]
    return round(sum(filter(None, amounts)), 6) if entries and None not in amounts else None
