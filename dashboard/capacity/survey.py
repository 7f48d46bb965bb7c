"""Reads the nodes, pods and failures that a viewer may see. In a few queries, however many."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Sum
from django.utils import timezone

from dashboard.capacity.load import Load
from dashboard.capacity.nodes import (
    NodeRow,
    fault_of,
    node_row,
    problems,
    repelling_taints,
    stock_of,
)
from dashboard.capacity.reliability import failed_jobs
from dashboard.jobs.pods import Pod
from dashboard.kinds.hardware import Counts
from dashboard.kinds.shares import Share
from dashboard.nodes import slices
from dashboard.nodes.models import Node, ResourceSlice
from dashboard.queues.surroundings import sees_all, sees_capacity
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.prepared import prepared
from tenants.kube.resources import PODS

FAILURE_HOURS = 24
_HEALTH = ("taints", "conditions", "leaving", "cordoned", "not_ready", "gpu_health", "health")


def survey(viewer: ClusterViewer) -> list[NodeRow]:
    """The nodes by name. Figures from pods are None unless the viewer may list all pods."""
    gpu_names = settings.JOBS.gpu_resources
    nodes = list(Node.visible_to(viewer).defer("labels").order_by("name"))
    by_dra = slices.by_node(ResourceSlice.visible_to(viewer)) if nodes else {}
    for node in nodes:
        if offered := by_dra.get(node.name):
            node.has_gpus, node.gpu_type = True, node.gpu_type or offered.gpu_type
    pools = _pool_taints(nodes)
    known = bool(nodes) and sees_all(viewer, PODS)
    since = timezone.now() - timedelta(hours=FAILURE_HOURS)
    loads, failures = (_loads(viewer), failed_jobs(viewer, since)) if known else ({}, Counter())
    rows, held = [], _devices(viewer) if known else {}
    for node in nodes:
        hardware = node.read_hardware(gpu_names)
        if load := loads.get(node.name, Load()) if known else None:
            load.add_devices(held.get(node.name, ()) if load.pods else (), hardware, gpu_names)
        stock = stock_of(node, hardware, by_dra.get(node.name), gpu_names)
        row = node_row(node, stock, load, pools[node.has_gpus, node.gpu_type], gpu_names)
        rows.append(row)
        row.failed_jobs = failures[node.name] if known else None
    return rows


def nodes_amiss(viewer: ClusterViewer) -> tuple[int, int]:
    """How many the Capacity page would list as taking no new pods, and as faulty. Reads no pods."""
    if not sees_capacity(viewer):
        return 0, 0

    def build() -> Any:
        return Node.visible_to(viewer).values_list(*_HEALTH).annotate(nodes=Count("*"))

    alike = prepared(viewer, nodes_amiss, build).rows()
    unavailable = sum(one.nodes for one in alike if problems(one, settings.JOBS.gpu_resources))
    return unavailable, sum(one.nodes for one in alike if fault_of(one))


def _pool_taints(nodes: Iterable[Node]) -> dict[tuple[bool, str], set[str]]:
    """The taints that every node of a type has."""
    pools: dict[tuple[bool, str], set[str]] = {}
    for node in nodes:
        taints = set(repelling_taints(node, settings.JOBS.gpu_resources))
        pools.setdefault((node.has_gpus, node.gpu_type), taints).intersection_update(taints)
    return pools


def _loads(viewer: ClusterViewer) -> dict[str, Load]:
    holding, loads = Pod.visible_to(viewer).filter(Pod.HOLDING), dict[str, Load]()
    amounts = ("cpus", "memory", "gpus")
    sums = (
        holding.order_by()
        .values("node")
        .annotate(
            pods=Count("*"),
            **{f"{name}_sum": Sum(name) for name in amounts},
            **{f"{name}_known": Count(name) for name in amounts},
        )
    )
    for row in sums:
        known = (row[f"{n}_sum"] if row[f"{n}_known"] == row["pods"] else None for n in amounts)
        cpus, memory, gpus = known
        loads[row["node"]] = Load(row["pods"], cpus, memory, gpus)
    return loads


def _devices(viewer: ClusterViewer) -> dict[str, list[tuple[Counts, list[Share]]]]:
    """By node, each GPU pod's devices and shares."""
    found = defaultdict(list)
    pods = Pod.visible_to(viewer).filter(Pod.HOLDING).exclude(gpus=0)
    for node, devices, shares in pods.values_list("node", "devices", "shares"):
        found[node].append((devices, [Share(*one) for one in shares or ()]))
    return found
