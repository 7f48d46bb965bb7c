"""Pods of no job: a Deployment's, a forgotten one, and one that takes a GPU node's CPUs."""

from datetime import datetime, timedelta

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario import teams
from dashboard.demo.scenario.manifests.objects import resource
from dashboard.demo.scenario.queues import CPU_BOUND_NODE, MIG_NODE, MIG_SLICE, UNHEALTHY_NODE
from dashboard.demo.scenario.serving import serving_objects
from tenants.raw import Json

DEPLOYMENT, BARE_POD = "embedding-server", "debug-shell"


def standalone_objects(seeded: datetime) -> list[Json]:
    shell = build.Job(
        "pod", teams.VISION_DEVELOPMENT, BARE_POD, gpus=1, cpus=4, command=("sleep", "infinity")
    )
    forgotten = build.bare_pod(
        shell.namespace,
        shell.name,
        node=UNHEALTHY_NODE,
        container=shell.container("shell"),
        started=seeded - timedelta(days=3, hours=5),
    )
    encoder = build.Job("pod", teams.VISION_DEVELOPMENT, "transcode-videos", cpus=47, memory_gib=64)
    in_the_way = build.bare_pod(
        encoder.namespace,
        encoder.name,
        node=CPU_BOUND_NODE,
        container=encoder.container("main"),
        started=seeded - timedelta(hours=7),
    )
    deployment = _deployment(seeded - timedelta(days=12))
    return [*deployment, forgotten, in_the_way, *serving_objects(seeded)]


def _deployment(started: datetime) -> list[Json]:
    server = build.Job(
        "pod",
        teams.LANGUAGE_PRODUCTION,
        DEPLOYMENT,
        gpus=1,
        gpu_resource=MIG_SLICE,
        cpus=4,
        memory_gib=32,
        image="registry.example.org/ml/embedder:1.8",
        command=("python", "serve.py"),
    )
    container, revision = server.container("server"), "6f7d9c8b5"

    def controller(kind: str, name: str, labels: dict[str, str], owner: Json | None) -> Json:
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
        return resource(
            "apps/v1",
            kind,
            server.namespace,
            name,
            created=started,
            labels=labels,
            owner=owner,
            spec={"replicas": 2, "selector": {"matchLabels": labels}, "template": template},
            status={"replicas": 2, "readyReplicas": 2, "availableReplicas": 2},
        )

    deployment = controller("Deployment", DEPLOYMENT, {"app": DEPLOYMENT}, None)
    labels = {"app": DEPLOYMENT, "pod-template-hash": revision}
    replica_set = controller("ReplicaSet", f"{DEPLOYMENT}-{revision}", labels, deployment)
    pods = [
        build.bare_pod(
            server.namespace,
            f"{DEPLOYMENT}-{revision}-{suffix}",
            node=MIG_NODE,
            container=container,
            started=started,
            labels=labels,
            owner=replica_set,
        )
        for suffix in ("k2x9p", "w7qzt")
    ]
    return [deployment, replica_set, *pods]
