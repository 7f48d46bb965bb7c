"""Nodes, and pods of a realistic 6 KB: those of jobs, and those of services."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.objects import now, resource
from tenants.raw import Json

GPUS_PER_NODE = 8
GPU_TYPES = ("NVIDIA-H100-80GB-HBM3", "NVIDIA-A100-SXM4-80GB")
ENV = [{"name": f"SETTING_{n}", "value": f"https://service-{n}.example.org/v1"} for n in range(24)]
MOUNTS = [{"name": f"volume-{n}", "mountPath": f"/mnt/volume-{n}"} for n in range(6)]
VOLUMES = [{"name": mount["name"], "configMap": {"name": mount["name"]}} for mount in MOUNTS]
# As on a real pod, these take about two fifths of its size.
MANAGED_FIELDS = [
    {
        "manager": manager,
        "operation": "Update",
        "apiVersion": "v1",
        "fieldsType": "FieldsV1",
        "fieldsV1": {
            f"f:{part}": {f'k:{{"name":"{each["name"]}"}}': {".": {}, "f:name": {}} for each in ENV}
        },
    }
    for manager, part in (("controller", "spec"), ("kubelet", "status"))
]


def gpu_node(number: int) -> Json:
    labels = {"nvidia.com/gpu.product": GPU_TYPES[number % len(GPU_TYPES)]}
    return build.node(f"gpu-{number:04}", gpus=GPUS_PER_NODE, labels=labels)


def of_jobs(jobs: Sequence[Json], numbers: range, per_node: int = GPUS_PER_NODE) -> Iterator[Json]:
    """Each holds one GPU. A node comes before its first pod."""
    for number in numbers:
        if number % per_node == 0:
            yield gpu_node(number // per_node)
        job = jobs[number % len(jobs)]
        name = f"{job['metadata']['name']}-{number}"
        yield _running(job, name, f"gpu-{number // per_node:04}", {build.GPU: "1"})


def of_services(namespaces: Sequence[str], count: int, gpu_nodes: int) -> Iterator[Json]:
    """They hold no GPU, but one in four runs on a GPU node, as a DaemonSet's pods do."""
    for number in range(count):
        replicas, namespace = number // 10, namespaces[number // 10 % len(namespaces)]
        node = f"cpu-{number % 500:04}" if number % 4 else f"gpu-{number // 4 % gpu_nodes:04}"
        # The builder wants a job, so the pod loses that job's label afterwards.
        stand_in = resource("argoproj.io/v1alpha1", "Workflow", namespace, f"service-{replicas}")
        pod = _running(stand_in, f"service-{replicas}-{number}", node, {})
        pod["metadata"]["labels"] = {"app": f"service-{replicas}"}
        pod["metadata"]["ownerReferences"][0] |= {"apiVersion": "apps/v1", "kind": "ReplicaSet"}
        yield pod


def _running(owner: Json, name: str, node: str, devices: dict[str, str]) -> Json:
    needs = {"cpu": "2", "memory": "8Gi", **devices}
    container = {
        "name": "main",
        "image": "registry.example.org/ml/trainer:2.4",
        "env": ENV,
        "volumeMounts": MOUNTS,
        "resources": {"requests": needs, "limits": needs},
    }
    started = now() - timedelta(hours=3)
    pod = build.pod(owner, name, node=node, container=container, started=started, owner=owner)
    pod["spec"]["volumes"] = VOLUMES
    pod["metadata"]["managedFields"] = MANAGED_FIELDS
    return pod
