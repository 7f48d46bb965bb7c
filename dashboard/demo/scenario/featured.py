"""Jobs that each show one thing. They keep their names and their states while the demo runs."""

from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import catalog, failures, teams
from dashboard.demo.scenario.catalog import NOBODY
from dashboard.demo.scenario.desk import Desk, preempted, started, uid_of, waiting
from dashboard.demo.scenario.manifests import GPU, Job, compress_nodes, offload_nodes
from dashboard.demo.scenario.manifests.appwrappers import KEEP_FAILED_PODS, never_resumed
from dashboard.demo.scenario.manifests.argo import behind_lock
from dashboard.demo.scenario.manifests.objects import stamp
from dashboard.demo.scenario.people import ADA, BEN, CHEN, DARA, EMIL, FARAH, GUS, DemoPerson
from dashboard.demo.scenario.queues import MODEL_LABEL, STOPPED_QUEUE
from dashboard.demo.scenario.runs import Run, Stage

FAILED_WITH_LOG = "finetune-13b-long-context"
FAILED_WITHOUT_PODS = "tokenize-web-corpus"
BUSY, HALF_IDLE, FORGOTTEN = "pretrain-3b", "instruct-tune-7b", "tokenizer-experiments"
UNSAMPLED = "label-review"  # a notebook whose GPU the exporter does not report
LAST_ACTIVITY = "notebooks.kubeflow.org/last-activity"
UNASSIGNED = "couldn't assign flavors to pod set main: "


def short_of_gpus(count: int) -> str:
    return f"{UNASSIGNED}insufficient unused quota for {GPU} in flavor a100, {count} more needed"


def featured_runs(now: datetime) -> list[Run]:
    groups = (_language, _language_waiting, _vision, _workflows, _unqueued, _legacy, _notebooks)
    return [run for group in groups for run in group(now)]


def _language(now: datetime) -> list[Run]:
    job = Desk(now, teams.LANGUAGE_TRAINING).job
    kept = {KEEP_FAILED_PODS: "24h"}
    token = {"HF_TOKEN": "hf_thisIsOnlyADemoValue", "BATCH_SIZE": "64"}
    lookalike = DemoPerson("", "", teams.LOOKALIKES[0])
    mistyped = {
        "image": "registry.example.org/ml/trainer:2.5-typo",
        "message": "Timeout expired: 2 pods pending; 0 pods running; 0 pods succeeded",
    }
    return [
        started(
            job("appwrapper", FAILED_WITH_LOG, ADA, 19, gpus=4, annotations=kept, env=token),
            12,
            "failed",
            failure=failures.CUDA_MEMORY,
        ),
        started(
            job("appwrapper", FAILED_WITHOUT_PODS, ADA, 26, cpus=16, memory_gib=64, retries=3),
            22,
            "failed",
            failure=failures.HOST_MEMORY,
        ),
        started(job("appwrapper", BUSY, CHEN, 2900, pods=2, gpus=8, retries=1)),
        started(job("appwrapper", HALF_IDLE, ADA, 190, pods=2, gpus=2)),
        started(job("appwrapper", "probe-attention", lookalike, 75, gpus=1)),
        started(
            job("appwrapper", "eval-new-image", DARA, 9, pods=2, gpus=1, **mistyped),
            stuck="ImagePullBackOff",
        ),
        started(
            job("pytorchjob", "wide-context-test", NOBODY, 34, gpus=8),
            stuck="Unschedulable",
        ),
        started(
            job("pytorchjob", "resume-from-checkpoint", NOBODY, 48, gpus=1),
            stuck="CrashLoopBackOff",
        ),
        started(job("trainjob", "sft-chat-8b", ADA, 110, pods=2, gpus=1)),
        started(job("rayjob", "rlhf-rollouts", NOBODY, 130, pods=2, gpus=1)),
        started(job("raycluster", "shared-ray", NOBODY, 8600, pods=2, gpus=1)),
    ]


def _language_waiting(now: datetime) -> list[Run]:
    job = Desk(now, teams.LANGUAGE_TRAINING).job
    return [
        waiting(
            job("appwrapper", "needs-h100", ADA, 140, gpus=8, node_selector={MODEL_LABEL: "h100"}),
            f"{UNASSIGNED}flavor a100 doesn't match node affinity",
        ),
        waiting(
            job("appwrapper", "misspelt-queue", DARA, 310, gpus=2, queue="defualt-queue"),
            "LocalQueue defualt-queue doesn't exist",
            "inadmissible",
        ),
        waiting(
            job("rayjob", "weekend-sweep", NOBODY, 420, gpus=2, queue=STOPPED_QUEUE),
            f"LocalQueue {STOPPED_QUEUE} is stopped",
            "inadmissible",
        ),
        waiting(
            job("appwrapper", "burst-finetune", CHEN, 22, gpus=8, queue="burst"),
            "Waiting for 1 node to be provisioned",
            "checking",
        ),
        waiting(job("appwrapper", "held-ablation", DARA, 1500, gpus=4), state="deactivated"),
        waiting(
            job("appwrapper", "admitted-not-started", CHEN, 45, gpus=1),
            state="admitted",
            restyle=never_resumed,
        ),
        waiting(job("pytorchjob", "not-yet-considered", NOBODY, 6, gpus=1)),
    ]


def _vision(now: datetime) -> list[Run]:
    """The team has 8 GPUs and may borrow 8 more. It holds 12."""
    job = Desk(now, teams.VISION_TRAINING).job
    release = started(job("appwrapper", "detector-release", EMIL, 95, gpus=8, priority=1000))
    victim = job("appwrapper", "augment-ablation", FARAH, 380, gpus=8, priority=100)
    return [
        release,
        started(job("appwrapper", "segment-satellite", BEN, 260, gpus=4, priority=500)),
        waiting(job("appwrapper", "depth-finetune", BEN, 55, gpus=8), short_of_gpus(4)),
        waiting(
            job("appwrapper", "video-pretrain-xl", BEN, 1300, pods=4, gpus=8),
            f"{UNASSIGNED}insufficient quota for {GPU} in flavor a100, "
            "request > maximum capacity (32 > 16)",
        ),
        waiting(
            victim,
            short_of_gpus(4),
            "preempted",
            waits_since=release.started,
            earlier=(preempted(victim, 41, release),),
            preemptor=uid_of(release),
        ),
        waiting(job("raycluster", "ray-labelling", NOBODY, 70, pods=3, gpus=2), short_of_gpus(2)),
    ]


def _workflows(now: datetime) -> list[Run]:
    argo = Desk(now, teams.LANGUAGE_PIPELINES).job
    flyte = Desk(now, teams.LANGUAGE_PRODUCTION).job
    shards = tuple(Stage(f"shard-{number:02}", 1) for number in range(24))
    endless = (Stage("export", 1), Stage("embed", 2000, gpus=2), Stage("build-index", 1))
    index = "search.workflows.refresh_index"
    return [
        started(argo("argo", "filter-shards", ADA, 300), 96, stages=shards, restyle=compress_nodes),
        started(
            argo("argo", "crawl-archive", CHEN, 900), 400, stages=shards, restyle=offload_nodes
        ),
        started(
            argo("argo", "benchmark-release", ADA, 170, retries=2),
            38,
            "failed",
            failure=failures.MISSING_DATA,
            stages=catalog.SCORES,
            last_stage=1,
        ),
        started(
            argo("argo", "corpus-needs-approval", DARA, 240),
            70,
            "paused",
            stages=catalog.CORPUS,
            last_stage=1,
        ),
        started(argo("argo", "embed-archive", CHEN, 85), stages=endless),
        started(argo("argo", "embed-forums", DARA, 65), stages=endless[1:], restyle=behind_lock),
        waiting(argo("argo", "benchmark-held", CHEN, 15), stages=catalog.SCORES),
        waiting(
            argo("argo", "wrong-instance-id", DARA, 600, state="unknown"), stages=catalog.SCORES
        ),
        started(flyte("flyte", "full-reindex", ADA, 64, title=index), stages=endless),
        waiting(flyte("flyte", "reindex-backfill", CHEN, 4, title=index), stages=catalog.INDEX),
        started(
            flyte("flyte", "reindex-aborted", DARA, 50, title=index),
            20,
            "cancelled",
            stages=catalog.INDEX,
            last_stage=1,
        ),
    ]


def _unqueued(now: datetime) -> list[Run]:
    """Without Kueue, only the scheduler stands between a job and the nodes."""
    language = Desk(now, teams.LANGUAGE_PIPELINES).job
    vision = Desk(now, teams.VISION_DEVELOPMENT).job
    h100 = {MODEL_LABEL: "h100"}
    return [
        started(language("job", "score-checkpoints", ADA, 52, pods=2, gpus=1)),
        started(
            language("jobset", "evaluate-70b", CHEN, 41, pods=2, gpus=8, node_selector=h100),
            stuck="Unschedulable",
        ),
        started(
            vision("job", "convert-dataset", BEN, 75, gpus=1),
            31,
            "failed",
            failure=failures.HOST_MEMORY,
        ),
        started(
            vision("job", "export-onnx", FARAH, 28, gpus=1), stuck="CreateContainerConfigError"
        ),
        started(
            vision("rayjob", "tune-anchors", NOBODY, 600, pods=2, gpus=1, keeps_cluster=True),
            55,
        ),
    ]


def _legacy(now: datetime) -> list[Run]:
    mcad = Desk(now, teams.SPEECH_LEGACY).job
    return [
        started(mcad("mcad", "transcribe-archive", GUS, 700, pods=2, gpus=1)),
        waiting(mcad("mcad", "vocoder-large", GUS, 200, pods=4, gpus=4, priority=5)),
    ]


def _notebooks(now: datetime) -> list[Run]:
    def notebook(namespace: str, name: str, owner: DemoPerson, age: int, **facts: Any) -> Job:
        facts |= {"cpus": 4, "memory_gib": 32, "image": "registry.example.org/ml/jupyter:4.3"}
        return Desk(now, namespace).job("notebook", name, owner, age, **facts)

    def with_gpu(namespace: str, name: str, owner: DemoPerson, age: int, idle: int) -> Run:
        used = {LAST_ACTIVITY: stamp(now - timedelta(minutes=idle))}
        return started(notebook(namespace, name, owner, age, gpus=1, annotations=used))

    day = 24 * 60
    runs = [with_gpu(teams.LANGUAGE_PIPELINES, FORGOTTEN, DARA, 9 * day + 5, 7 * day + 4)]
    runs.append(with_gpu(teams.VISION_DEVELOPMENT, UNSAMPLED, FARAH, 320, 290))
    for index, (namespace, (owner, _)) in enumerate(teams.WORKSPACES.items()):
        age = 700 + 1900 * index
        runs += [
            with_gpu(namespace, "lab", owner, age, age - 60 if owner is ADA else index),
            started(notebook(namespace, "plots", owner, 9000 + 700 * index), 400, "paused"),
        ]
    return runs
