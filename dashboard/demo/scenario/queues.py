"""The cluster's GPUs and Kueue's division of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests import GPU
from dashboard.demo.scenario.manifests.kueue import Amounts
from dashboard.demo.scenario.manifests.objects import stamp
from dashboard.demo.scenario.teams import FOUNDED, LANGUAGE_TRAINING, VISION_TRAINING
from dashboard.kinds.shares import HAMI
from tenants.raw import Json

COHORT = "default-cohort"
DEFAULT_QUEUE = "default-queue"
OPERATOR = "appwrapper-system/appwrapper-controller"
NODES = tuple(f"gpu-{number:02}" for number in range(1, 13))
CORDONED_NODE, UNHEALTHY_NODE = "gpu-07", "gpu-11"
WORKING_NODES = tuple(name for name in NODES if name not in (CORDONED_NODE, UNHEALTHY_NODE))
H100_NODES = ("gpu-13", "gpu-14", "gpu-15")
EMPTY_NODE, CPU_BOUND_NODE = "l4-01", "l4-02"
LOST_NODE, LOST_FOR = "t4-01", timedelta(minutes=23)
MIG_NODE, MIG_SLICE = "mig-01", "nvidia.com/mig-3g.40gb"
SHARED_NODE, T4_MIB = "t4-02", 15_360
MODEL_LABEL = "example.org/gpu-model"  # the one that Kueue's flavor selects
A100, H100, T4 = "NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3", "Tesla-T4"
L4 = "NVIDIA-L4"
LANGUAGE_GPUS = 56


def share(gpus: int) -> Amounts:
    """These GPUs, with their part of a node's processors and memory."""
    return build.amounts(gpus=gpus, cpus=gpus * 12, memory_gib=gpus * 128)


CLUSTER_QUEUES: dict[str, dict[str, Any]] = {
    "language-queue": {"quota": share(LANGUAGE_GPUS), "borrowing_limit": {GPU: 0}},
    "vision-queue": {"quota": share(8), "borrowing_limit": {GPU: 8}},
    "burst-queue": {"quota": share(8), "lending_limit": share(0)},
    # The limit accounts for the unhealthy node. The operator lost its rights before the cordon.
    "slack-cluster-queue": {"quota": share(24), "lending_limit": {GPU: 16}},
}
LOCAL_QUEUES = {
    (LANGUAGE_TRAINING, DEFAULT_QUEUE): "language-queue",
    (LANGUAGE_TRAINING, "burst"): "burst-queue",
    (LANGUAGE_TRAINING, "weekend"): "language-queue",
    (VISION_TRAINING, DEFAULT_QUEUE): "vision-queue",
}
STOPPED_QUEUE = "weekend"


@dataclass(frozen=True)
class QueueEntry:
    """What one Workload asks of its queue. `state` is that of `manifests.workload`."""

    namespace: str
    queue: str
    state: str
    amounts: Amounts


@dataclass
class _Tally:
    used: Counter[str] = field(default_factory=lambda: Counter(share(0)))
    reserved: Counter[str] = field(default_factory=lambda: Counter(share(0)))
    pending: int = 0
    admitted: int = 0
    awaiting_checks: int = 0

    def add(self, entry: QueueEntry) -> None:
        self.pending += entry.state in ("pending", "inadmissible", "preempted")
        self.admitted += entry.state == "admitted"
        self.awaiting_checks += entry.state == "checking"
        if entry.state in ("admitted", "checking"):
            self.reserved.update(entry.amounts)
        if entry.state == "admitted":
            self.used.update(entry.amounts)


def queue_objects(entries: Iterable[QueueEntry], seeded: datetime) -> list[Json]:
    """Every queue, with the status that these Workloads give it."""
    local = {key: _Tally() for key in LOCAL_QUEUES}
    shared = {name: _Tally() for name in CLUSTER_QUEUES}
    for entry in entries:
        if (key := (entry.namespace, entry.queue)) in local:
            local[key].add(entry)
            if entry.queue != STOPPED_QUEUE:
                shared[LOCAL_QUEUES[key]].add(entry)
    created = seeded - FOUNDED
    objects = [
        build.cluster_queue(name, cohort=COHORT, created=created, **spec, **vars(shared[name]))
        for name, spec in CLUSTER_QUEUES.items()
    ]
    for (namespace, name), parent in LOCAL_QUEUES.items():
        status = {"stopped": name == STOPPED_QUEUE, **vars(local[namespace, name])}
        objects.append(
            build.local_queue(namespace, name, cluster_queue=parent, created=created, **status)
        )
    return objects


def node_objects(seeded: datetime, kubelet_port: int = 0) -> list[Json]:
    def node(name: str, model: str, product: str, **facts: Any) -> Json:
        return build.node(
            name,
            cordoned=name == CORDONED_NODE,
            gpu_health="EVICT" if name == UNHEALTHY_NODE else "PASS",
            kubelet_port=kubelet_port,
            labels={MODEL_LABEL: model, "nvidia.com/gpu.product": product},
            created=seeded - FOUNDED,
            **facts,
        )

    lost = node(LOST_NODE, "t4", T4, gpus=2, cpus=32, memory_gib=192)
    silence = {"status": "Unknown", "reason": "NodeStatusUnknown"}
    lost["status"]["conditions"][0] |= silence | {"lastTransitionTime": stamp(seeded - LOST_FOR)}
    lost["spec"]["taints"] = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]
    # Four GPUs, each cut into seven compute slices as 3 + 2 + 1 + 1.
    slices = {MIG_SLICE: 4, "nvidia.com/mig-2g.20gb": 4, "nvidia.com/mig-1g.10gb": 8}
    # HAMi offers each of four cards ten times.
    shared = node(SHARED_NODE, "t4", T4, gpus=40, cpus=48, memory_gib=192)
    register = "".join(f"GPU-{card},10,{T4_MIB},100,NVIDIA-Tesla T4,0,true:" for card in range(4))
    shared["metadata"]["annotations"] = {HAMI.register: register}
    return [
        *(node(name, "a100", A100) for name in NODES),
        *(node(name, "h100", H100) for name in H100_NODES),
        *(
            node(name, "l4", L4, gpus=4, cpus=48, memory_gib=192)
            for name in (EMPTY_NODE, CPU_BOUND_NODE)
        ),
        node(MIG_NODE, "a100-mig", A100, gpus=0, cpus=48, memory_gib=512, devices=slices),
        lost,
        shared,
    ]


def platform_objects(seeded: datetime) -> list[Json]:
    """The operator may read Nodes, but its role has no rule for ClusterQueues."""
    old: dict[str, Any] = {"created": seeded - FOUNDED}
    namespace, account = OPERATOR.split("/")
    return [
        build.resource_flavor(**old),
        build.cohort(COHORT, **old),
        build.namespace(namespace, annotations={"owner": "omar@example.org"}, **old),
        build.service_account(namespace, account, **old),
        build.role("", account, [build.rule("", "nodes")], **old),
        build.binding("", account, account, accounts=[OPERATOR], **old),
        *node_objects(seeded),
    ]
