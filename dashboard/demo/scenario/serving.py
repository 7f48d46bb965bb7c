"""Services that share the cards of one node through HAMi, and one job of each rarer kind."""

from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario import teams
from dashboard.demo.scenario.manifests.objects import resource
from dashboard.demo.scenario.manifests.others import pod_group
from dashboard.demo.scenario.people import BEN
from dashboard.demo.scenario.projects import project_labels
from dashboard.demo.scenario.queues import SHARED_NODE, T4_MIB
from dashboard.jobs.submitters.evidence import STAMP
from dashboard.kinds.shares import HAMI
from tenants.raw import Json

SHARING_SERVICE, HELD_BACK = "caption-images", "render-synthetic"
NO_ROOM = "4/4 tasks in gang unschedulable: pod group is not ready, 4 Pending, 4 minAvailable"


def serving_objects(seeded: datetime) -> list[Json]:
    def job(kind: str, name: str, hours: float, **facts: Any) -> build.Job:
        created = seeded - timedelta(hours=hours)
        facts |= {"submitter": BEN.email, "created": created, "cpus": 2, "memory_gib": 8}
        made = build.Job(kind, teams.VISION_DEVELOPMENT, name, **facts)
        made.labels, made.annotations = project_labels(made), {STAMP: BEN.email}
        return made

    failed = "Job has reached the specified backoff limit"
    podless = [
        job("mpijob", "allreduce-check", 30, state="failed", pods=3, message=failed),
        job("tfjob", "legacy-classifier", 52, state="succeeded", pods=2),
        job("jaxjob", "fit-optics", 77, state="succeeded", pods=2),
        job("xgboostjob", "rank-frames", 101, state="succeeded", pods=2),
        job("rayservice", "track-objects", 200, state="paused"),
    ]
    spark = job("spark", "join-annotations", 3)
    container = spark.container("driver")
    driver: Json = {"node": SHARED_NODE, "container": container, "started": spark.started}
    application = build.render(spark)
    held_back = build.render(job("volcano", HELD_BACK, 1, state="queued", pods=4, gpus=4))
    return [
        *map(build.render, podless),
        *(application, build.pod(application, f"{spark.name}-driver", **driver)),
        *(held_back, pod_group(held_back, NO_ROOM)),
        *_service(job("inferenceservice", SHARING_SERVICE, 70, pods=3, gpus=1), [0, 0, 1], 40),
        *_service(job("leaderworkerset", "describe-video", 40, pods=2, gpus=1), [2, 3], 100),
    ]


def _service(job: build.Job, cards: list[int], percent: int) -> list[Json]:
    """A service and its pods, which only a label ties to it."""
    manifest, container = build.render(job), job.container("main")
    sizes = {HAMI.memory_percent: str(percent), HAMI.cores_percent: str(percent)}
    container["resources"]["limits"] |= sizes
    if model := manifest["spec"].get("predictor", {}).get("model"):
        model["resources"]["limits"] |= sizes
    owner = resource("apps/v1", "StatefulSet", job.namespace, job.name)
    pods = (
        build.pod(
            manifest,
            f"{job.name}-{number}",
            node=SHARED_NODE,
            container=container,
            started=job.started,
            owner=owner,
            annotations={
                HAMI.allocated: f"GPU-{card},NVIDIA,{T4_MIB * percent // 100},{percent}:;"
            },
        )
        for number, card in enumerate(cards)
    )
    return [manifest, *pods]
