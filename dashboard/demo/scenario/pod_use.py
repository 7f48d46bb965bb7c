"""How much CPU and memory each pod uses, as a function of the pod and the time."""

import math
import zlib
from collections.abc import Iterable
from datetime import datetime

from dashboard.demo.exporter import Container
from dashboard.demo.scenario import featured
from dashboard.demo.scenario.gpu_use import load_of
from dashboard.kinds.demand import container_demand
from tenants import raw
from tenants.raw import Json

SWING, PERIOD = 0.15, 700
# The shares of its requests for CPU and memory that a pod uses, by the start of its name.
SHARES = {
    featured.HALF_IDLE: (0.17, 0.14),
    featured.FORGOTTEN: (0.01, 0.08),
    "sft-chat-8b": (0.7, 0.9),
    "lab-": (0.05, 0.2),
}


def container_at(pod: Json, age: float) -> Container:
    """The pod's container as cAdvisor would find it, `age` seconds after its start."""
    meta, container = pod["metadata"], pod["spec"]["containers"][0]
    asked, luck = container_demand(container, ()), zlib.crc32(meta["name"].encode())
    usual = 0.4 + luck % 35 / 100, 0.45 + luck % 37 / 100
    cpu, memory = next((v for k, v in SHARES.items() if meta["name"].startswith(k)), usual)
    ended = raw.mapping(pod["status"]["containerStatuses"][0], "state", "terminated")
    start, end = (raw.moment(ended, key) for key in ("startedAt", "finishedAt"))
    if ended.get("reason") == "OOMKilled" and start and end:
        memory = 0.2 + 0.74 * min(1, age / max(1, (end - start).total_seconds()))
    working = min(age, load_of(pod).seconds)
    cpu_seconds = working + SWING * PERIOD * (1 - math.cos(working / PERIOD))
    return Container(
        *(meta["namespace"], meta["name"], container["name"], container["image"]),
        cpu_seconds=cpu * (asked.cpus or 0) * cpu_seconds,
        working_set=memory * (asked.memory or 0) * (1 + 0.03 * math.sin(age / PERIOD)),
    )


def containers(pods: Iterable[Json], moment: datetime) -> list[Container]:
    return [
        container_at(pod, max(0, (moment - started).total_seconds()))
        for pod in pods
        if has_run(pod) and (started := raw.moment(pod, "status", "startTime"))
    ]


def has_run(pod: Json) -> bool:
    reports = raw.records(pod, "status", "containerStatuses")
    return bool(reports) and "waiting" not in reports[0]["state"]
