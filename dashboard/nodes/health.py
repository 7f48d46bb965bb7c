"""Whether a Node can do work, by the signals that clouds and health checkers leave on it."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from dashboard.kinds import common, devices
from dashboard.kinds.demand import amount
from dashboard.kinds.devices import GpuResources
from dashboard.kinds.units import to_seconds
from dashboard.nodes.taints import is_for_upkeep, read_taints
from tenants import raw
from tenants.raw import Json


class NodeState(StrEnum):
    READY = "ready"
    CORDONED = "cordoned"  # also while the node starts, shuts down or is tainted for upkeep
    FAULTY = "faulty"
    GONE = "gone"


GPU_HEALTH = "autopilot.ibm.com/gpuhealth"
NOT_RESPONDING, SHUTTING_DOWN, STARTING = "NotResponding", "ShuttingDown", "Starting"
UNHEALTHY_GPU = "UnhealthyGPU"
# Conditions that mean a fault when True: node-problem-detector's, GKE's, AKS's and NVSentinel's.
FAULT_IF_TRUE = re.compile(
    "NetworkUnavailable|KernelDeadlock|ReadonlyFilesystem|XfsShutdown|CperHardwareErrorFatal"
    "|KubeletUnhealthy|ContainerRuntimeUnhealthy|XidCriticalError|GPUMissing|NVLinkStatusInactive"
    "|XIDErrors|IBLinkFlapping|UnhealthyNvidiaDevicePlugin|KubeletProblem"
    r"|Gpu\w*Watch|SysLogs(S?XIDError|GPUFallenOff)"
)
# The conditions of EKS's node monitoring agent, which mean a fault when False.
FAULT_IF_FALSE = re.compile("(AcceleratedHardware|Kernel|Networking|Storage|ContainerRuntime)Ready")
FAULT_TAINTS = {
    "node.kubernetes.io/unreachable": NOT_RESPONDING,
    "node.kubernetes.io/not-ready": "NotReady",
    "node.kubernetes.io/out-of-service": "OutOfService",
}
REMOVAL_TAINTS = (
    "karpenter.sh/disrupted",
    "aws-node-termination-handler/spot-itn",
    "aws-node-termination-handler/asg-lifecycle-termination",
    "aws-node-termination-handler/scheduled-maintenance",
    "ToBeDeletedByClusterAutoscaler",
    "cloud.google.com/impending-node-termination",
    "node.cloudprovider.kubernetes.io/shutdown",
)
SPOT_LABELS = {
    "eks.amazonaws.com/capacityType": "SPOT",
    "karpenter.sh/capacity-type": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
}
_WORDS = {
    NOT_RESPONDING: "stopped answering",
    SHUTTING_DOWN: "began to shut down",
    STARTING: "began to join the cluster",
    "NotReady": "reported that it is not ready",
    "OutOfService": "was marked out of service",
    UNHEALTHY_GPU: "had a GPU marked unhealthy by its device plugin",
}
JOINING_SECONDS = 60  # a condition that has been bad since the Node was made is no outage


class Health(NamedTuple):
    state: str
    reason: str = ""
    silent: bool = False  # the node does not answer, so nothing is known of its pods
    changed: float | None = None  # when the node came into this state, if its status tells


class _Fault(NamedTuple):
    reason: str
    since: float | None = None


def is_spot(labels: Json) -> bool:
    return any(labels.get(key) == value for key, value in SPOT_LABELS.items())


def read_health(node: Json, gpu_resources: GpuResources) -> Health:
    conditions = common.conditions_of(raw.mapping(node, "status"))
    taints = {raw.text(one, "key"): one for one in raw.records(node, "spec", "taints")}
    faults = sorted(_faults(node, conditions, taints, gpu_resources), key=lambda f: f.since is None)
    silence = next((fault for fault in faults if fault.reason == NOT_RESPONDING), None)
    unready = conditions.get("Ready", "False")
    if taints.keys() & REMOVAL_TAINTS or (unready and "shutting down" in unready.message):
        return Health(
            NodeState.CORDONED.value, SHUTTING_DOWN, bool(silence), silence and silence.since
        )
    if silence:
        return Health(NodeState.FAULTY.value, NOT_RESPONDING, True, silence.since)
    created = to_seconds(raw.moment(node, "metadata", "creationTimestamp")) or 0
    if faults and all(_is_joining(fault, created) for fault in faults):
        return Health(NodeState.CORDONED.value, STARTING)
    if faults:
        return Health(NodeState.FAULTY.value, faults[0].reason, changed=faults[0].since)
    signals = (
        to_seconds(one.changed)
        for name, one in conditions.by_type.items()
        if name == "Ready" or FAULT_IF_TRUE.fullmatch(name) or FAULT_IF_FALSE.fullmatch(name)
    )
    mended = max(filter(None, signals), default=None)
    upkeep = any(map(is_for_upkeep, read_taints(raw.records(node, "spec", "taints"))))
    cordoned = upkeep or raw.dig(node, "spec", "unschedulable") is True
    return Health((NodeState.CORDONED if cordoned else NodeState.READY).value, changed=mended)


def _is_joining(fault: _Fault, created: float) -> bool:
    expected = fault.reason in ("NotReady", "NetworkUnavailable")
    return expected and fault.since is not None and abs(fault.since - created) < JOINING_SECONDS


def _faults(
    node: Json, conditions: common.Conditions, taints: dict[str, Json], gpu_resources: GpuResources
) -> Iterator[_Fault]:
    for name, condition in conditions.by_type.items():
        since = to_seconds(condition.changed)
        if name == "Ready" and condition.status != "True":
            yield _Fault(NOT_RESPONDING if condition.status == "Unknown" else "NotReady", since)
        elif condition.status == "True" and FAULT_IF_TRUE.fullmatch(name):
            yield _Fault(name, since)
        elif condition.status == "False" and FAULT_IF_FALSE.fullmatch(name):
            yield _Fault(condition.reason or name, since)
    for key, reason in FAULT_TAINTS.items():
        # Two of these follow the Ready condition, and linger for seconds after it has mended.
        if key in taints and (reason == "OutOfService" or "Ready" not in conditions.by_type):
            yield _Fault(reason, to_seconds(raw.moment(taints[key], "timeAdded")))
    if (verdict := raw.text(node, "metadata", "labels", GPU_HEALTH)) in ("WARN", "EVICT"):
        yield _Fault(f"Autopilot {verdict}")
    # A device plugin takes an unhealthy GPU out of what is allocatable.
    allocatable = raw.mapping(node, "status", "allocatable")
    for name, total in raw.mapping(node, "status", "capacity").items():
        usable = amount(allocatable.get(name))
        if (
            devices.is_gpu(name, gpu_resources)
            and usable is not None
            and usable < (amount(total) or 0)
        ):
            yield _Fault(UNHEALTHY_GPU)


def in_words(reason: str) -> str:
    """A reason as words that follow a node's name. Any but Porthole's own is a condition's type."""
    if reason.startswith("Autopilot "):
        return f"was given the GPU health {reason.removeprefix('Autopilot ')} by Autopilot"
    return _WORDS.get(reason, f"reported {reason}")
