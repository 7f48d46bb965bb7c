"""Finds the pod templates in a job or a wrapped object, and how often each runs."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from dashboard.kinds import demand
from dashboard.kinds.common import word
from dashboard.kinds.demand import MOST_POD_SETS, replica_count
from dashboard.kinds.devices import GpuResources
from dashboard.kinds.kind import PodSet, kind_of
from dashboard.kinds.summary import Summary
from tenants import raw
from tenants.raw import Json

# Kinds that start no pods. Any other unfamiliar kind might, so its request is unknown.
PODLESS = frozenset(
    {
        *("ConfigMap", "Secret", "Service", "Ingress", "Route", "NetworkPolicy", "PodGroup"),
        *("PersistentVolumeClaim", "ServiceAccount", "Role", "RoleBinding", "Namespace"),
        *("PodDisruptionBudget", "ResourceClaimTemplate"),
    }
)


def template(parent: Any) -> Json:
    return raw.mapping(parent, "template")


def product(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else raw.integer(a * b)


def infer(wrapped: Json) -> Iterator[PodSet]:
    name, spec = word(wrapped, "kind"), raw.mapping(wrapped, "spec")
    if kind := kind_of(wrapped):
        yield from kind.pod_sets(wrapped)
    elif name in ("Deployment", "StatefulSet", "ReplicaSet"):
        yield PodSet(name, replica_count(spec), template(spec))
    elif name not in PODLESS:
        yield PodSet(name or "unknown", None, {})


def set_pod_sets(summary: Summary, pod_sets: Iterable[PodSet], gpu_resources: GpuResources) -> None:
    components = []
    for name, replicas, pod, declared, amounts in islice(pod_sets, MOST_POD_SETS + 1):
        spec = raw.mapping(pod, "spec")
        if declared is None:
            each = demand.pod_demand(spec, gpu_resources, pod.get("metadata"))
        else:
            each = demand.demand_of(declared, gpu_resources)
        components.append(demand.component(name, replicas, each._replace(**amounts)))
        summary.priority = summary.priority or word(spec.get("priorityClassName"))
    demand.set_gang_demand(summary, components)
