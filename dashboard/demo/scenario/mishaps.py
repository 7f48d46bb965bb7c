"""A job for each way of ending, and for the troubles that nodes and quotas cause.

The times of those that nodes end come from `node_history`.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import failures, node_history, teams
from dashboard.demo.scenario.desk import Desk, preempted, started, uid_of, waiting
from dashboard.demo.scenario.manifests import Job, pod_changes
from dashboard.demo.scenario.manifests.objects import stamp
from dashboard.demo.scenario.node_history import Spell
from dashboard.demo.scenario.people import ADA, BEN, CHEN, DARA, EMIL, FARAH
from dashboard.demo.scenario.queues import LOST_FOR, LOST_NODE, MODEL_LABEL, WORKING_NODES
from dashboard.demo.scenario.runs import Run
from tenants.raw import Json

LOST_A_NODE, PREEMPTED_TWICE = "pretrain-30b", "distill-vision-tower"
HOUR = 60  # ages are in minutes


def _on_each_pod(change: Callable[..., None], *facts: Any) -> Callable[[Json, int], None]:
    return lambda pod, _place: change(pod, *facts)


def _failed(job: Job, minutes: int, change: Callable[..., None], *facts: Any, **plan: Any) -> Run:
    plan |= {"failure": failures.STOPPED, "change_pod": _on_each_pod(change, *facts)}
    return started(job, minutes, "failed", **plan)


def _ended_by(spell: Spell, now: datetime, run: Run) -> Run:
    """Moves the run, so that it ends as the spell begins, with its first failure on that node."""
    assert run.finished
    shift = now - spell.ago + timedelta(seconds=8) - run.finished
    others = iter(name for name in WORKING_NODES if name != spell.node)
    places = range(run.job.pods)
    nodes = tuple(spell.node if n == run.first_to_fail else next(others) for n in places)
    job = replace(run.job, created=run.created + shift)
    return replace(run, job=job, started=run.finished - run.duration + shift, nodes=nodes)


def past_runs(now: datetime) -> list[Run]:
    return [*_of_their_own(now), *_of_nodes(now), *_of_preemption(now)]


def _of_their_own(now: datetime) -> list[Run]:
    job = Desk(now, teams.LANGUAGE_PIPELINES).job
    full = "Pod ephemeral local storage usage exceeds the total limit of containers 50Gi."
    late = "Pod was active on the node longer than the specified deadline"
    missing = 'exec: "torchrunn": executable file not found in $PATH'
    return [
        _failed(
            job("job", "unpack-web-archive", ADA, 8 * HOUR), 47, pod_changes.fail, "Evicted", full
        ),
        _failed(
            job("job", "long-context-eval", CHEN, 14 * HOUR, gpus=2),
            6 * HOUR,
            *(pod_changes.fail, "DeadlineExceeded", late, 143),
        ),
        _failed(
            job("job", "try-new-launcher", DARA, 3 * HOUR, gpus=1),
            1,
            *(pod_changes.exit_with, "StartError", 128, missing),
            pods_gone=True,
        ),
        _failed(
            job("job", "merge-adapters", DARA, 30 * HOUR, gpus=1),
            12,
            *(pod_changes.exit_with, "ContainerStatusUnknown", 137),
            pods_gone=True,
        ),
    ]


def _of_nodes(now: datetime) -> list[Run]:
    language = Desk(now, teams.LANGUAGE_TRAINING).job
    vision = Desk(now, teams.VISION_DEVELOPMENT).job

    def crashed(name: str, minutes: int, place: int = 0, **facts: Any) -> Run:
        job = language("appwrapper", name, facts.pop("by", ADA), 0, **facts)
        return started(job, minutes, "failed", failure=failures.GPU_LOST, first_to_fail=place)

    shutdown = "Pod was terminated in response to imminent node shutdown."
    ended = {
        # With all eight nodes to itself, outside the team's quota.
        node_history.XID: crashed(LOST_A_NODE, 11 * HOUR, 5, pods=8, gpus=8, queue=""),
        node_history.XID_AGAIN: crashed("finetune-7b-legal", 95, 1, pods=2, gpus=4),
        node_history.NVLINK: crashed("reward-model-v4", 4 * HOUR, gpus=4, by=CHEN),
        node_history.OFF_THE_BUS: crashed("context-extension", 7 * HOUR, gpus=8, by=DARA),
        node_history.REBOOT: _failed(
            vision("job", "index-video-frames", EMIL, 0, gpus=2),
            3 * HOUR,
            *(pod_changes.exit_with, "Unknown", 255),
        ),
        node_history.RECLAIM: _failed(
            vision("job", "augment-on-spot", BEN, 0, gpus=1),
            140,
            *(pod_changes.fail, "Terminated", shutdown, 143),
        ),
        node_history.DRAIN: _failed(
            vision("job", "calibrate-cameras", FARAH, 0, gpus=1),
            80,
            *(pod_changes.stop, "EvictionByEvictionAPI", "Eviction API: evicting"),
        ),
    }
    return [replace(_ended_by(spell, now, run), pods_gone=True) for spell, run in ended.items()]


def _of_preemption(now: datetime) -> list[Run]:
    """Ada's job twice made room for the vision team's, which she may not see."""
    language = Desk(now, teams.LANGUAGE_TRAINING).job
    vision = Desk(now, teams.VISION_TRAINING).job
    first, second = (
        started(vision("appwrapper", name, EMIL, age, gpus=8, priority=1000), minutes)
        for name, age, minutes in (
            ("detector-hotfix", 17 * HOUR, 70),
            ("detector-recall", 13 * HOUR, 45),
        )
    )
    job = language("appwrapper", PREEMPTED_TWICE, ADA, 20 * HOUR, pods=2, gpus=4, priority=100)
    assert second.finished
    attempts = preempted(job, 25, first), preempted(job, 4 * HOUR + 15, second)
    last = Run(job, second.finished + timedelta(minutes=2), timedelta(minutes=200))
    last.earlier, last.preemptor = attempts, uid_of(second)
    for_good = _failed(
        Desk(now, teams.VISION_DEVELOPMENT).job("job", "spare-time-sweep", BEN, 9 * HOUR, gpus=1),
        52,
        *(
            pod_changes.stop,
            "PreemptionByScheduler",
            "default-scheduler: preempting to accommodate",
        ),
        pods_gone=True,
    )
    return [first, second, last, for_good]


def troubled_runs(now: datetime) -> list[Run]:
    job = Desk(now, teams.VISION_DEVELOPMENT).job

    def on_lost_node(pod: Json, _place: int) -> None:
        pod["spec"]["nodeSelector"] = {MODEL_LABEL: "t4"}

    def refused(manifest: Json) -> Json:
        """The controller has started the Job, and can make no pod."""
        status = {"ready": 0, "terminating": 0, "startTime": stamp(now - timedelta(minutes=37))}
        return manifest | {"spec": manifest["spec"] | {"suspend": False}, "status": status}

    done = now - timedelta(minutes=175)
    too_large = Desk(now, "ada-workspace").job("job", "eight-gpu-trial", ADA, 37, gpus=8)
    return [
        started(
            job("job", "track-pedestrians", BEN, 210, gpus=2),
            nodes=(LOST_NODE,),
            change_pod=on_lost_node,
            quiet_since=now - LOST_FOR,
        ),
        started(job("job", "label-night-scenes", FARAH, 44, gpus=1), stuck="ContainerCreating"),
        started(
            job("job", "copy-to-cold-storage", EMIL, 150),
            change_pod=_on_each_pod(pod_changes.delete, now - timedelta(minutes=32)),
        ),
        started(
            job("job", "fit-lens-model", BEN, 330, gpus=1),
            change_pod=_on_each_pod(pod_changes.outlive, done),
            quiet_since=done,
        ),
        waiting(too_large, restyle=refused),
    ]
