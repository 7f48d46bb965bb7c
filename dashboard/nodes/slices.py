"""The GPUs that nodes offer through DRA, from their ResourceSlices."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from dashboard.kinds import common, devices
from dashboard.kinds.hardware import as_label
from dashboard.nodes.models import ResourceSlice
from tenants import raw
from tenants.raw import Json


class Offered(NamedTuple):
    gpu_type: str
    gpus: int | None  # None if some device is neither a card nor a known part of one


def read_slice(obj: Json) -> dict[str, Any] | None:
    """None unless the slice holds the GPUs of one node."""
    spec = raw.mapping(obj, "spec")
    node = common.name(spec, "nodeName")
    if not (node and devices.GPU_DRIVER.search(raw.text(spec, "driver"))):
        return None
    found = list(map(_attributes, raw.records(spec, "devices")))
    # A card is also listed as its possible MIG slices, and as a device to pass through.
    found = [one for one in found if one.get("type") != "vfio"] or found
    cards = {_card(one) for one in found}
    return {
        "node": node,
        "pool": f"{common.name(spec, 'driver')}/{common.name(spec, 'pool', 'name')}",
        "generation": raw.integer(spec, "pool", "generation") or 0,
        "gpu_type": as_label(next(filter(None, (one.get("productName") for one in found)), "")),
        "cards": None if "" in cards else sorted(cards),
    }


def _attributes(device: Json) -> dict[str, str]:
    """A device's attributes, without the driver's domain. v1beta1 keeps them under `basic`."""
    listed = raw.mapping(device.get("basic", device), "attributes")
    named = {key.rpartition("/")[2]: common.word(one, "string") for key, one in listed.items()}
    return named | {"name": common.word(device, "name")}


def _card(device: dict[str, str]) -> str:
    if device.get("type") == "mig" or "partition" in device.get("type", ""):
        return device.get("parentUUID", "")
    return device.get("uuid") or device["name"]


def by_node(slices: Iterable[ResourceSlice]) -> dict[str, Offered]:
    """What each node offers. Only the latest generation of each pool counts."""
    slices = sorted(slices, key=lambda one: one.generation)
    latest, current = {one.pool: one.generation for one in slices}, defaultdict(list)
    for one in slices:
        if one.generation == latest[one.pool]:
            current[one.node].append(one)
    found = {}
    for node, its in current.items():
        cards = {card for one in its for card in one.cards or ()}
        gpu_type = next(filter(None, (one.gpu_type for one in its)), "")
        found[node] = Offered(gpu_type, None if any(o.cards is None for o in its) else len(cards))
    return found
