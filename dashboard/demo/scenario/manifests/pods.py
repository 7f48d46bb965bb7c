"""Pods, their events, and the nodes that they run on."""

from datetime import datetime
from typing import Any

from dashboard.demo.scenario.manifests.facts import GPU
from dashboard.demo.scenario.manifests.objects import (
    condition,
    digest,
    now,
    present,
    resource,
    stamp,
)
from dashboard.demo.scenario.manifests.training import KUBEFLOW
from tenants.raw import Json

POD_LABELS = {
    "workload.codeflare.dev/v1beta2 AppWrapper": "workload.codeflare.dev/appwrapper",
    "workload.codeflare.dev/v1beta1 AppWrapper": "appwrapper.mcad.ibm.com",
    "mcad.ibm.com/v1beta1 AppWrapper": "appwrapper.mcad.ibm.com",
    "flyte.lyft.com/v1alpha1 FlyteWorkflow": "execution-id",
    "argoproj.io/v1alpha1 Workflow": "workflows.argoproj.io/workflow",
    **{
        f"kubeflow.org/{version} {kind}": "training.kubeflow.org/job-name"
        for version, kind, *_ in KUBEFLOW.values()
    },
    "kubeflow.org/v1 Notebook": "notebook-name",
    "ray.io/v1 RayJob": "ray.io/cluster",
    "ray.io/v1 RayCluster": "ray.io/cluster",
    "batch/v1 Job": "batch.kubernetes.io/job-name",
    "jobset.x-k8s.io/v1alpha2 JobSet": "jobset.sigs.k8s.io/jobset-name",
    "trainer.kubeflow.org/v1alpha1 TrainJob": "jobset.sigs.k8s.io/jobset-name",
    "batch.volcano.sh/v1alpha1 Job": "volcano.sh/job-name",
    "sparkoperator.k8s.io/v1beta2 SparkApplication": "sparkoperator.k8s.io/app-name",
    "ray.io/v1 RayService": "ray.io/cluster",
    "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet": "leaderworkerset.sigs.k8s.io/name",
    "serving.kserve.io/v1beta1 InferenceService": "serving.kserve.io/inferenceservice",
}
# The pod's phase, and its container's exit code, for each state that `pod` takes.
POD_STATES = {
    "Running": ("Running", None),
    "Completed": ("Succeeded", 0),
    "Error": ("Failed", 1),
    "OOMKilled": ("Failed", 137),
    "CrashLoopBackOff": ("Running", None),
    "ImagePullBackOff": ("Pending", None),
    "CreateContainerConfigError": ("Pending", None),
    "ContainerCreating": ("Pending", None),
    "Unschedulable": ("Pending", None),
}
NO_SECRET = 'secret "tracking-token" not found'
NO_ROOM = "0/12 nodes are available: 1 node(s) were unschedulable, 11 Insufficient nvidia.com/gpu."


def pod(job: Json, name: str = "", *, labels: dict[str, str] | None = None, **facts: Any) -> Json:
    """A pod of the job with this manifest, by its labels. `facts` are those of `bare_pod`."""
    meta = job["metadata"]
    status = job.get("status", {})
    selector = status.get("activeServiceStatus", status).get("rayClusterName", meta["name"])
    marks = {POD_LABELS[f"{job['apiVersion']} {job['kind']}"]: selector}
    if job["apiVersion"] == "batch/v1":
        marks["batch.kubernetes.io/controller-uid"] = meta["uid"]
        facts.setdefault("owner", job)
    name = name or f"{meta['name']}-0"
    return bare_pod(meta["namespace"], name, labels=marks | (labels or {}), **facts)


def bare_pod(
    namespace: str,
    name: str,
    *,
    state: str = "Running",
    node: str = "gpu-01",
    container: Json | None = None,
    restarts: int = 0,
    last_exit: str = "Error",
    started: datetime | None = None,
    finished: datetime | None = None,
    created: datetime | None = None,
    node_selector: dict[str, str] | None = None,
    no_room: str = NO_ROOM,
    **metadata: Any,
) -> Json:
    """A pod that got its node at `started`. `last_exit` ended the run before a restart."""
    container = container or {"name": "main", "image": "registry.example.org/ml/trainer:2.4"}
    started = started or now()
    status: Json = {"phase": POD_STATES[state][0]}
    if state == "Unschedulable":
        node = ""
        status["conditions"] = [condition("PodScheduled", False, state, started, no_room)]
    else:
        report = {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": state == "Running",
            "restartCount": restarts,
            "state": _container_state(state, container, started, finished),
            "lastState": _container_state(last_exit, container, started, started)
            if restarts
            else {},
        }
        status |= {
            "startTime": stamp(started),
            "conditions": [
                condition("PodScheduled", True, "", started),
                condition("Ready", state == "Running", "", finished or started),
                condition("ContainersReady", state == "Running", "", finished or started),
            ],
            "containerStatuses": [report],
        }
    return resource(
        "v1",
        "Pod",
        namespace,
        name,
        created=created or started,
        spec=present(
            containers=[container],
            nodeName=node,
            nodeSelector=node_selector,
            restartPolicy="OnFailure" if restarts else "Never",
        ),
        status=status,
        **metadata,
    )


def _container_state(
    state: str, container: Json, started: datetime, finished: datetime | None
) -> Json:
    if state == "Running":
        return {"running": {"startedAt": stamp(started)}}
    if state == "ImagePullBackOff":
        message = f'Back-off pulling image "{container["image"]}"'
        return {"waiting": {"reason": state, "message": message}}
    if state == "CreateContainerConfigError":
        return {"waiting": {"reason": state, "message": NO_SECRET}}
    if state == "ContainerCreating":
        return {"waiting": {"reason": state}}
    if state == "CrashLoopBackOff":
        message = f"back-off 5m0s restarting failed container={container['name']}"
        return {"waiting": {"reason": state, "message": message}}
    return {
        "terminated": {
            "reason": state,
            "exitCode": POD_STATES[state][1],
            "startedAt": stamp(started),
            "finishedAt": stamp(finished or now()),
            "containerID": f"containerd://{digest(container['name'], str(started))}",
        }
    }


def event(
    about: Json,
    reason: str,
    message: str,
    *,
    warning: bool = False,
    at: datetime | None = None,
    count: int = 1,
    source: str = "kubelet",
) -> Json:
    meta = about["metadata"]
    at = at or now()
    return resource(
        "v1",
        "Event",
        meta["namespace"],
        f"{meta['name']}.{digest(about['kind'], reason, message)[:16]}",
        created=at,
        involvedObject={
            "apiVersion": about["apiVersion"],
            "kind": about["kind"],
            **{key: meta[key] for key in ("namespace", "name", "uid")},
        },
        reason=reason,
        message=message,
        type="Warning" if warning else "Normal",
        count=count,
        firstTimestamp=stamp(at),
        lastTimestamp=stamp(at),
        source={"component": source},
    )


def node(
    name: str,
    *,
    gpus: int = 8,
    cpus: int = 96,
    memory_gib: int = 1024,
    cordoned: bool = False,
    gpu_health: str = "PASS",
    kubelet_port: int = 0,
    labels: dict[str, str] | None = None,
    devices: dict[str, int] | None = None,
    **metadata: Any,
) -> Json:
    """With `kubelet_port`, the API server fetches this node's logs from that port on loopback."""
    capacity = {"cpu": str(cpus), "memory": f"{memory_gib}Gi", "pods": "110", GPU: str(gpus)}
    capacity |= {resource_name: str(count) for resource_name, count in (devices or {}).items()}
    status: Json = {
        "capacity": capacity,
        "allocatable": capacity,
        "conditions": [condition("Ready", True, "KubeletReady", metadata.get("created"))],
    }
    if kubelet_port:
        status["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": kubelet_port}}
    taint = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
    return resource(
        "v1",
        "Node",
        "",
        name,
        labels={"autopilot.ibm.com/gpuhealth": gpu_health, **(labels or {})},
        spec={"unschedulable": True, "taints": [taint]} if cordoned else {},
        status=status,
        **metadata,
    )
