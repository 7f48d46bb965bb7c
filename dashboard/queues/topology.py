"""Whether a flavor's nodes could hold a pod set in its layout, were they all empty."""

from collections import Counter
from collections.abc import Sequence
from math import floor

from dashboard.kinds.devices import GpuResources
from dashboard.nodes.models import Node
from dashboard.queues import amounts, sentences
from dashboard.queues.fitting import ROUNDING
from dashboard.queues.pod_sets import Amounts, PodSet
from dashboard.queues.sentences import Reason

HOSTNAME = "kubernetes.io/hostname"


def misfit(pod_set: PodSet, nodes: Sequence[Node], gpus: GpuResources) -> Reason | None:
    """Why the nodes could never hold the pod set. Unavailable nodes count: they may come back."""
    nodes = [node for node in nodes if pod_set.node_selector.items() <= node.labels.items()]
    if not nodes:
        return sentences.NO_NODE_SUITS
    # Quota may count resources that no node has, such as credits.
    each = {
        name: amount / pod_set.pods
        for name, amount in pod_set.requests.items()
        if pod_set.pods and any(name in node.allocatable for node in nodes)
    }
    level, domains = pod_set.required_topology, Counter[str]()
    for node in nodes:
        domain = node.name if level == HOSTNAME else node.labels.get(level, "")
        domains[domain] += _pods_on(node, each, pod_set.pods)
    most = max(domains.values())
    if most >= pod_set.least_pods:
        return None
    if not most:
        return sentences.NO_LAYOUT.saying(_larger_than_any(nodes, each, gpus))
    pods = f"{pod_set.least_pods:,} pods of {amounts.listed(each, gpus)}"
    if not level:
        return sentences.NO_LAYOUT.saying(
            f"It asks for {pods}, but its nodes hold at most {most:,}."
        )
    where = "node" if level == HOSTNAME else level
    return sentences.NO_LAYOUT.saying(
        f"It asks for {pods} on one {where}, but the largest holds {most:,}."
    )


def _pods_on(node: Node, each: Amounts, wanted: int) -> int:
    fitting = (node.allocatable.get(name, 0) / amount for name, amount in each.items())
    return floor(min(fitting, default=wanted) + ROUNDING)


def _larger_than_any(nodes: Sequence[Node], each: Amounts, gpus: GpuResources) -> str:
    largest = {name: max(node.allocatable.get(name, 0) for node in nodes) for name in each}
    over = {name: amount for name, amount in each.items() if amount > largest[name]}
    if not over:
        return f"One pod asks for {amounts.listed(each, gpus)}, and no node has all of that."
    has = amounts.listed({name: largest[name] for name in over}, gpus)
    return f"One pod asks for {amounts.listed(over, gpus)}, but the largest node has {has}."
