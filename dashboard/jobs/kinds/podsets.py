"""Finds the pod templates in a job or a wrapped object, and how often each runs."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from dashboard.jobs.kinds import demand
from dashboard.jobs.kinds.common import word
from dashboard.jobs.kinds.demand import MOST_POD_SETS, GpuNames, replica_count
from dashboard.jobs.kinds.summary import Summary
from tenants import raw
from tenants.raw import Json

# Often wrapped beside a job. Any other unfamiliar kind may start pods that we cannot see.
PODLESS = frozenset(
    {
        *("ConfigMap", "Secret", "Service", "Ingress", "Route", "NetworkPolicy", "PodGroup"),
        *("PersistentVolumeClaim", "ServiceAccount", "Role", "RoleBinding", "Namespace"),
        *("PodDisruptionBudget", "ResourceClaimTemplate"),
    }
)


class PodSet(NamedTuple):
    name: str
    replicas: int | None
    spec: Json
    # MCAD lets a job declare its amounts, in place of those in `spec`.
    declared: Json | None = None


def pod_spec(holder: Any) -> Json:
    return raw.mapping(holder, "template", "spec")


def product(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else raw.integer(a * b)


def job_parallelism(spec: Json) -> int | None:
    parallelism = replica_count(spec, "parallelism")
    completions = replica_count(spec, "completions", parallelism)
    return None if parallelism is None or completions is None else min(parallelism, completions)


def pytorch_pod_sets(spec: Json) -> Iterator[PodSet]:
    for role, replica in raw.mapping(spec, "pytorchReplicaSpecs").items():
        yield PodSet(role, replica_count(raw.mapping(replica)), pod_spec(replica))


def ray_pod_sets(spec: Json) -> Iterator[PodSet]:
    yield PodSet("head", 1, pod_spec(spec.get("headGroupSpec")))
    for group in raw.records(spec, "workerGroupSpecs"):
        yield PodSet(word(group, "groupName") or "workers", ray_workers(group), pod_spec(group))


def ray_workers(group: Json) -> int | None:
    if group.get("suspend") is True:
        return 0
    least = replica_count(group, "minReplicas", 0)
    most = replica_count(group, "maxReplicas", raw.LARGEST_INTEGER)
    wanted = replica_count(group, default=least)
    if least is None or most is None or wanted is None:
        return None
    return product(max(least, min(wanted, most)), replica_count(group, "numOfHosts"))


def infer(wrapped: Json) -> Iterator[PodSet]:
    kind, spec = word(wrapped, "kind"), raw.mapping(wrapped, "spec")
    if kind == "Pod":
        yield PodSet(kind, 1, spec)
    elif kind == "Job":
        yield PodSet(kind, job_parallelism(spec), pod_spec(spec))
    elif kind in ("Deployment", "StatefulSet", "ReplicaSet"):
        yield PodSet(kind, replica_count(spec), pod_spec(spec))
    elif kind == "JobSet":
        for replicated in raw.records(spec, "replicatedJobs"):
            job = pod_spec(replicated)
            replicas = product(replica_count(replicated), job_parallelism(job))
            yield PodSet(word(replicated, "name") or kind, replicas, pod_spec(job))
    elif kind == "PyTorchJob":
        yield from pytorch_pod_sets(spec)
    elif kind == "RayCluster":
        yield from ray_pod_sets(spec)
    elif kind == "RayJob":
        yield from ray_pod_sets(raw.mapping(spec, "rayClusterSpec"))
    elif kind not in PODLESS:
        yield PodSet(kind or "unknown", None, {})


def set_pod_sets(summary: Summary, pod_sets: Iterable[PodSet], gpu_names: GpuNames) -> None:
    components = []
    for name, replicas, spec, declared in islice(pod_sets, MOST_POD_SETS + 1):
        if declared is None:
            each = demand.pod_demand(spec, gpu_names)
        else:
            each = demand.demand_of(declared, gpu_names)
        components.append(demand.component(name, replicas, each))
        summary.priority = summary.priority or word(spec.get("priorityClassName"))
    demand.set_gang_demand(summary, components)
