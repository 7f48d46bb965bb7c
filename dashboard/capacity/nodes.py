"""What one node offers, what pods hold of it, and what is left."""

from collections.abc import Collection
from dataclasses import dataclass
from math import floor
from typing import NamedTuple

from dashboard.capacity.load import Load
from dashboard.kinds import devices
from dashboard.kinds.devices import GpuResources
from dashboard.kinds.hardware import Counts, Hardware
from dashboard.nodes.gpu_names import model_of
from dashboard.nodes.health import REMOVAL_TAINTS, UNHEALTHY_GPU, Health, NodeState
from dashboard.nodes.models import Node
from dashboard.nodes.readers import NOT_READY
from dashboard.nodes.slices import Offered
from dashboard.nodes.taints import is_for_upkeep, taint_key
from dashboard.queues.slack import UNHEALTHY

# A free GPU is stranded with less than this part of its even share of the node's CPU or memory.
LEAST_SHARE = 0.25
CLAIMED = "claimed GPUs"  # in place of a resource's name, under DRA
CORDON = "node.kubernetes.io/unschedulable"
# Kubernetes and autoscalers set these on a node that is out of service.
OUT_OF_SERVICE = ("node.kubernetes.io/", "karpenter.sh/disrupt", *REMOVAL_TAINTS)


class Offer(NamedTuple):
    """The largest pod that fits on a node now."""

    gpus: float
    devices: float
    resource: str
    cpus: float | None
    memory: float | None


@dataclass(slots=True)
class NodeRow:
    """One node's figures. None means unknown, or hidden from the viewer."""

    name: str
    gpu_type: str
    has_gpus: bool
    problems: list[str]  # why it takes no new pods
    taints: list[str]  # those on every node of this type, which pods must tolerate
    reserved_by: list[str]  # the taints that keep it for some pods, unlike others of its type
    gpus: float | None
    gpus_held: float | None = None
    gpus_free: float | None = None
    gpus_reserved: float | None = None  # spare, but only for pods that tolerate `reserved_by`
    gpus_stranded: float | None = None  # free, but without the CPU, memory or pod slots to be used
    cpus_free: float | None = None
    memory_free: float | None = None
    offer: Offer | None = None
    failed_jobs: int | None = None  # lately, because this node failed
    fault: str = ""  # the reason, while it is faulty. It may take new pods all the same

    @property
    def gpu_model(self) -> str:
        return model_of(self.gpu_type)

    @property
    def schedulable(self) -> bool:
        return not self.problems

    @property
    def unavailable(self) -> bool:
        return bool(self.problems)

    @property
    def state(self) -> str:
        fault = [f"Faulty: {self.fault}"] if self.fault else []
        usual = f"Reserved: {', '.join(self.reserved_by)}" if self.reserved_by else "Ready"
        return ", ".join([*fault, *self.problems]) or usual

    @property
    def faulty(self) -> bool:
        return bool(self.fault)

    @property
    def suspect(self) -> bool:
        return self.faulty or bool(self.failed_jobs)

    @property
    def gpus_unavailable(self) -> float | None:
        if self.gpus is None or self.gpus_held is None or self.gpus_free is None:
            return None
        spare = self.gpus_free + (self.gpus_reserved or 0)
        return max(0.0, round(self.gpus - self.gpus_held - spare, 6))

    @property
    def gpus_fragmented(self) -> float | None:
        """Usable free GPUs on a partly held node, where a whole-node pod cannot fit."""
        if self.gpus_free is None or self.gpus_stranded is None:
            return None
        return self.gpus_free - self.gpus_stranded if self.gpus_held else 0.0


def repelling_taints(node: Node, gpu_resources: GpuResources) -> list[str]:
    """A taint named for a GPU resource is left out: pods that ask for it tolerate it."""
    return [
        taint
        for taint in node.taints
        if not taint.endswith(":PreferNoSchedule")
        and not devices.is_gpu(taint_key(taint), gpu_resources)
    ]


class Stock(NamedTuple):
    """What a node can give out."""

    gpus: float | None  # in all
    weights: Counts
    allocatable: Counts


def stock_of(
    node: Node, hardware: Hardware, by_dra: Offered | None, gpu_resources: GpuResources
) -> Stock:
    weights = hardware.offered(gpu_resources)
    if hardware.shares_cards(gpu_resources):
        resource = max(weights, key=node.capacity.__getitem__)
        healthy = sum(card.healthy for card in hardware.cards.values())
        usable = healthy if node.allocatable.get(resource) else 0
        return Stock(len(hardware.cards), {resource: 1}, {resource: usable})
    if by_dra and not any(node.capacity.get(name) for name in weights):
        return Stock(by_dra.gpus, {CLAIMED: 1}, {CLAIMED: by_dra.gpus})
    # A type with no resource is a node whose GPUs come through DRA, or whose plugin is down.
    gpus = None if node.has_gpus and not weights else hardware.total(node.capacity, gpu_resources)
    return Stock(gpus, weights, node.allocatable)


def node_row(
    node: Node,
    stock: Stock,
    load: Load | None,
    pool_taints: Collection[str],
    gpu_resources: GpuResources,
) -> NodeRow:
    """`load` is None if the pods are not known. `pool_taints` are on every node of its type."""
    taints = [one for one in repelling_taints(node, gpu_resources) if not _is_trouble(one)]
    row = NodeRow(
        name=node.name,
        gpu_type=node.gpu_type,
        has_gpus=node.has_gpus,
        problems=problems(node, gpu_resources),
        taints=[one for one in taints if one in pool_taints],
        reserved_by=[one for one in taints if one not in pool_taints],
        gpus=stock.gpus,
        fault=fault_of(node),
    )
    # A device plugin withholds just its unhealthy GPUs. Any other fault puts them all in doubt.
    usable = row.schedulable and node.has_gpus and row.fault in ("", UNHEALTHY_GPU)
    if not usable:
        row.gpus_free = row.gpus_stranded = 0.0
    if not (usable and row.reserved_by):
        row.gpus_reserved = 0.0
    if load is not None:
        row.gpus_held = None if load.gpus is None else round(load.gpus, 6)
        if load.shared and row.gpus_held and row.gpus:
            row.gpus_held = min(row.gpus_held, row.gpus)
        if node.has_gpus:
            row.cpus_free = _left(node, "cpu", load.cpus)
            row.memory_free = _left(node, "memory", load.memory)
        if usable and row.gpus is not None:
            _add_what_is_free(row, node, load, stock)
    if row.gpus_reserved is None and row.gpus_free is not None:
        row.gpus_reserved, row.offer = row.gpus_free, None
        row.gpus_free = row.gpus_stranded = 0.0
    return row


def fault_of(node: Node) -> str:
    health = Health(*node.health or [""])
    return health.reason if health.state == NodeState.FAULTY else ""


def _is_trouble(taint: str) -> bool:
    return taint.startswith(OUT_OF_SERVICE) or is_for_upkeep(taint)


def problems(node: Node, gpu_resources: GpuResources) -> list[str]:
    """Why the node takes no new pods. Most faults are no such reason: see `fault_of`."""
    taints = list(filter(_is_trouble, repelling_taints(node, gpu_resources)))
    unready = node.not_ready or "NotReady" in node.conditions
    named = {
        "Being deleted": node.leaving,
        "Cordoned": node.cordoned,
        "Not ready": unready,
        f"GPU health is {node.gpu_health}": node.gpu_health in UNHEALTHY,
    }
    found = [problem for problem, applies in named.items() if applies]
    found += [condition for condition in node.conditions if condition != "NotReady"]
    covered = (*NOT_READY, CORDON) if node.cordoned else NOT_READY
    return found + [f"Tainted {taint}" for taint in taints if taint_key(taint) not in covered]


def _add_what_is_free(row: NodeRow, node: Node, load: Load, stock: Stock) -> None:
    weights = stock.weights
    left = {
        name: max(0.0, (stock.allocatable.get(name) or 0) - load.devices[name]) for name in weights
    }
    counted = devices.weighed(load.devices, weights)
    if counted is None or load.gpus is None:
        return
    # Beyond their devices, pods hold GPUs through DRA claims, and shares that break into cards.
    others = max(0.0, load.gpus - counted - sum(load.shared.values())) + len(load.shared)
    untouched = round((devices.weighed(left, weights) or 0) - others, 4)
    # With fewer working cards than shared ones, nothing tells whose remainder can be used.
    remainders = [round(1 - held, 4) for held in load.shared.values()] if untouched >= 0 else []
    row.gpus_free = free = round(max(0.0, untouched) + sum(remainders), 4)
    if not (free and row.gpus):
        row.gpus_stranded = 0.0
        return
    if row.cpus_free is None or row.memory_free is None:
        return
    room = free if load.pods < node.allocatable.get("pods", load.pods + 1) else 0.0
    for resource, spare in (("cpu", row.cpus_free), ("memory", row.memory_free)):
        if share := LEAST_SHARE * node.allocatable.get(resource, 0) / row.gpus:
            room = min(room, spare / share)
    row.gpus_stranded = 0.0 if room >= free else free - floor(room)
    if row.gpus_stranded < free:
        name = max(left, key=lambda name: left[name] * (weights[name] or 0))
        most = min(untouched, round(left[name] * (weights[name] or 0), 4))
        count: float = round(most / (weights[name] or 1))
        if name == CLAIMED or (most <= 0 and remainders):
            most = count = most if most > 0 else max(remainders)
        row.offer = Offer(most, count, name, row.cpus_free, row.memory_free)


def _left(node: Node, resource: str, held: float | None) -> float | None:
    return None if held is None else max(0.0, round(node.allocatable.get(resource, 0) - held, 6))
