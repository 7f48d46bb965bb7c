"""How many GPUs of which type each pod holds."""

from collections.abc import Sequence

from django.conf import settings

from dashboard.accounting.models import Claim
from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from dashboard.kinds import devices
from dashboard.kinds.hardware import Hardware
from dashboard.nodes import slices
from dashboard.nodes.models import Node, ResourceSlice
from tenants.clusters import Cluster


def count_gpus(cluster: Cluster, pods: Sequence[Pod]) -> None:
    """A pod keeps what its node and claims showed, since those can change or go before it.

    An ended pod is counted again only to fill in what was unknown.
    """
    for pod in pods:
        if not (pod.controller or pod.ended):  # the rules or the settings may have changed
            pod.gpus, pod.job_uid = 0, pod.job_uid if pod.name else ""
    pods = [pod for pod in pods if pod.name and not _is_final(pod)]
    _copy_from_nodes(cluster, [pod for pod in pods if pod.node and not _knows_its_node(pod)])
    pods = [pod for pod in pods if pod.controller]
    _copy_from_claims(cluster, pods)
    for pod in pods:
        hardware = Hardware.from_json(pod.hardware) if pod.hardware else _guessed_hardware(pod)
        gpus = hardware.held(pod.devices, pod.parts, settings.JOBS.gpu_resources)
        pod.gpus = None if gpus is None or pod.claimed is None else gpus + pod.claimed


def _guessed_hardware(pod: Pod) -> Hardware:
    """Without a Node, a selector may name a MIG slice, and release 0.2.0 kept the replicas."""
    if (pod.replicas or 1) == 1 and not devices.MIG_PROFILE.search(pod.gpu_type):
        return Hardware()
    labels = {devices.TYPE_LABELS[0]: pod.gpu_type, devices.REPLICA_LABELS[0]: str(pod.replicas)}
    return Hardware({name: devices.weight_on_node(name, labels) for name in pod.devices})


def _is_final(pod: Pod) -> bool:
    """Release 0.2.0 kept no hardware, and what it counted for an ended pod stays."""
    counted = pod.gpus is not None and (pod.replicas is not None or not pod.node)
    as_released = pod.replicas is not None and pod.hardware is None
    return bool(pod.ended) and counted and (as_released or not pod.just_ended)


def _knows_its_node(pod: Pod) -> bool:
    if not pod.controller:
        return pod.replicas is not None
    return bool(pod.hardware and pod.gpu_type) and pod.gpus is not None


def _copy_from_nodes(cluster: Cluster, pods: Sequence[Pod]) -> None:
    rows = Node.in_cluster(cluster).only("name", "gpu_type", "spot", "hardware")
    nodes = {node.name: node for node in among(rows, "name", {pod.node for pod in pods})}
    hardware = {
        name: node.read_hardware(settings.JOBS.gpu_resources) for name, node in nodes.items()
    }
    for pod in pods:
        if node := nodes.get(pod.node):
            pod.spot, pod.replicas = node.spot, hardware[pod.node].replicas
            if pod.controller:
                pod.gpu_type = node.gpu_type or pod.gpu_type
                pod.hardware = hardware[pod.node].for_pod(pod.parts).to_json()


def _copy_from_claims(cluster: Cluster, pods: Sequence[Pod]) -> None:
    claiming = [pod for pod in pods if pod.claims]
    allocated = Claim.in_cluster(cluster).filter(
        allocated=True,
        namespace_uid__in={pod.namespace_uid for pod in claiming},
        name__in={name for pod in claiming for name in pod.claims},
    )
    claims = {(claim.namespace_uid, claim.name): claim.devices for claim in allocated}
    nodes = {pod.node for pod in claiming}
    offered = slices.by_node(among(ResourceSlice.in_cluster(cluster), "node", nodes))
    for pod in pods:
        claimed_devices = [claims.get((pod.namespace_uid, name)) for name in pod.claims]
        gpu_type, cards = offered.get(pod.node, ("", 0)) if any(claimed_devices) else ("", 0)
        pod.gpu_type = pod.gpu_type or gpu_type
        parts = [
            None if one is None or (one and cards is None) else _weighed(one, pod.gpu_type)
            for one in claimed_devices
        ]
        if None not in parts:
            # Each pod's share of a claim only shrinks, so that no GPU is counted twice.
            share = sum(filter(None, parts))
            pod.claimed = share if pod.claimed is None else min(share, pod.claimed)


def _weighed(claimed: dict[str, float], gpu_type: str) -> float | None:
    weights = {name: devices.claimed_device(name, gpu_type) for name in claimed}
    return devices.weighed(claimed, weights)
