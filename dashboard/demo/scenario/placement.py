"""Chooses a node for each of a run's pods, as a scheduler that spreads them would."""

import zlib
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from dashboard.demo.scenario import teams
from dashboard.demo.scenario.manifests import GPU, Job, amounts
from dashboard.demo.scenario.manifests.kueue import Amounts
from dashboard.demo.scenario.manifests.training import RAY_HEAD
from dashboard.demo.scenario.queues import H100_NODES, WORKING_NODES, share
from dashboard.demo.scenario.runs import Run

# The H100 nodes are outside Kueue's quota, and serve these namespaces.
ON_H100 = (teams.LANGUAGE_PIPELINES, teams.LANGUAGE_PRODUCTION)
NODE_SIZE = share(8)


def pool(job: Job) -> tuple[str, ...]:
    return H100_NODES if job.namespace in ON_H100 else WORKING_NODES


def requests(run: Run) -> list[Amounts]:
    """The request of each pod that gets a node. A workflow's steps take turns in one place."""
    job = run.job
    if run.stages:
        gpus, cpus = (max(getattr(each, key) for each in run.stages) for key in ("gpus", "cpus"))
        return [amounts(gpus=gpus, cpus=cpus, memory_gib=cpus * 8)]
    pods = [amounts(gpus=job.gpus, cpus=job.cpus, memory_gib=job.memory_gib)] * job.pods
    if job.kind.startswith("ray"):
        pods.insert(0, amounts(cpus=RAY_HEAD.cpus, memory_gib=RAY_HEAD.memory_gib))
    return pods[:-1] if run.stuck == "Unschedulable" else pods


def place(run: Run, others: Iterable[Run], now: datetime) -> bool:
    """Gives the run its nodes, if all its pods fit beside those of the others."""
    free = {node: Counter(NODE_SIZE) for node in pool(run.job)}
    for other in others:
        if other.holds(now):
            for node, held in zip(other.nodes, requests(other), strict=False):
                free.get(node, Counter()).subtract(held)
    chosen = []
    for wanted in requests(run):
        fitting = [node for node in free if all(free[node][key] >= wanted[key] for key in wanted)]
        if not fitting:
            return False
        chosen.append(max(fitting, key=lambda node: (free[node][GPU], free[node]["cpu"])))
        free[chosen[-1]].subtract(wanted)
    run.nodes = tuple(chosen)
    return True


def place_all(runs: list[Run], now: datetime) -> None:
    """The largest pods choose first. Runs that are over get any nodes of their pool.

    A run that has its nodes keeps them.
    """
    holding = [run for run in runs if run.holds(now)]
    holding.sort(key=lambda run: -max((each[GPU] for each in requests(run)), default=0))
    for run in holding:
        if not (run.nodes or place(run, holding, now)):
            raise ValueError(f"The demo's nodes have no room for {run.job.name}")
    for run in runs:
        if not (run.nodes or run.holds(now)):
            nodes, first = pool(run.job), zlib.crc32(run.job.name.encode())
            run.nodes = tuple(nodes[(first + n) % len(nodes)] for n in range(len(requests(run))))
