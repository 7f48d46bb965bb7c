"""How hard each pod works its GPUs, as a function of the pod and the time."""

import logging
import math
import zlib
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

import urllib3

from dashboard.demo.admin import Admin, ApiError
from dashboard.demo.exporter import Gpu
from dashboard.demo.scenario import featured, series
from dashboard.demo.scenario.manifests import GPU
from dashboard.demo.scenario.manifests.objects import now, uid_for
from dashboard.demo.scenario.queues import MIG_SLICE, node_objects
from dashboard.demo.scenario.standalone import BARE_POD, DEPLOYMENT
from dashboard.kinds.units import HOUR
from tenants import raw
from tenants.raw import Json

logger = logging.getLogger(__name__)

L4_MIB, SLICE_MIB = 23_034, 40_192


class Load(NamedTuple):
    utilization: float
    memory: float  # the share of a GPU's memory that the pod fills
    gpus: int = 8  # how many of a pod's GPUs do any work
    seconds: float = math.inf  # how long after the pod's start the work stops


# By the start of a pod's name. The first match counts.
LOADS = {
    featured.BUSY: Load(0.95, 0.91),
    featured.HALF_IDLE: Load(0.82, 0.55, gpus=1),
    featured.FORGOTTEN: Load(0.35, 0.11, seconds=48 * HOUR),
    featured.FAILED_WITH_LOG: Load(0.9, 0.98),
    series.STALLED: Load(0.85, 0.7, seconds=2 * HOUR),
    BARE_POD: Load(0, 0),
    DEPLOYMENT: Load(0.22, 0.3),
    "fit-lens-model": Load(0.8, 0.4, seconds=153 * 60),
    "lab-": Load(0.15, 0.1),
    "probe-attention": Load(0.3, 0.11),
    "segment-tiles": Load(0.6, 0.4, gpus=1),
    "shared-ray": Load(0.12, 0.2),
    "tune-anchors": Load(0.7, 0.35, seconds=55 * 60),
}
# By namespace, for the one notebook named `lab` that its owner has left.
LEFT_OPEN = {"ada-workspace": Load(0.15, 0.1, seconds=HOUR)}
STUCK = Load(0, 0)


def load_of(pod: Json) -> Load:
    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    if any("waiting" in each["state"] for each in pod["status"].get("containerStatuses", [])):
        return STUCK
    if name.startswith("lab-") and namespace in LEFT_OPEN:
        return LEFT_OPEN[namespace]
    luck = zlib.crc32(name.encode())
    usual = Load(0.5 + luck % 40 / 100, 0.35 + luck % 53 / 100)
    return next((load for start, load in LOADS.items() if name.startswith(start)), usual)


def use_at(load: Load, gpu: int, age: float) -> tuple[float, float]:
    """The utilization of a pod's nth GPU and the share of its memory, `age` seconds in."""
    if gpu >= load.gpus:
        return 0, 0
    if age >= load.seconds or not load.utilization:
        return 0, load.memory
    swing = 0.03 * math.sin(age / 1900 + gpu) + 0.015 * math.sin(age / 170)
    return round(load.utilization + swing, 2), load.memory


def placed_pods(admin: Admin) -> list[Json]:
    """What an exporter would find now."""
    selector = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
    try:
        return admin.list("v1", "Pod", fieldSelector=selector)
    except (ApiError, urllib3.exceptions.HTTPError) as error:
        logger.info("The demo's exporter misses a scrape: %s", error)
        return []


def gpus_at(pods: Iterable[Json], moment: datetime) -> list[Gpu]:
    readings = []
    for pod in pods:
        if started := raw.moment(pod, "status", "startTime"):
            load, age = load_of(pod), (moment - started).total_seconds()
            for gpu in gpus_of(pod):
                busy, filled = use_at(load, gpu.index, age)
                readings.append(replace(gpu, utilization=busy, used_mib=filled * gpu.total_mib))
    return readings


def gpus_of(pod: Json) -> list[Gpu]:
    """A pod's GPUs depend on the pod alone, so that its past samples and its scrapes agree."""
    meta, spec = pod["metadata"], pod["spec"]
    node, container = spec["nodeName"], spec["containers"][0]
    if not (model := _models().get(node)) or meta["name"].startswith(featured.UNSAMPLED):
        return []
    limits = raw.mapping(container, "resources", "limits")
    sliced = MIG_SLICE in limits
    return [
        Gpu(
            f"GPU-{uid_for(meta['namespace'], meta['name'], str(index))}",
            total_mib=SLICE_MIB if sliced else L4_MIB if model.endswith("L4") else Gpu.total_mib,
            namespace=meta["namespace"],
            pod=meta["name"],
            container=container["name"],
            model=model.replace("-", " ", 1),
            node=node,
            index=index,
            instance="2" if sliced else "",
            profile=MIG_SLICE.partition("mig-")[2] if sliced else "",
        )
        for index in range(int(limits.get(MIG_SLICE if sliced else GPU, 0)))
    ]


@cache
def _models() -> dict[str, str]:
    nodes = (node["metadata"] for node in node_objects(now()))
    return {node["name"]: node["labels"]["nvidia.com/gpu.product"] for node in nodes}
