"""A job's unfinished pods, added up by the database, so that their number costs an event little.

Pods that are alike share a `likeness`. Those that were resized or lost have none, and are read one
by one.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.db.models import Count, Max, Min, Sum

from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from dashboard.kinds.hardware import Hardware
from dashboard.kinds.units import HOUR


class Likeness(NamedTuple):
    """The facts in which pods must agree to be added up as one group."""

    hour: int | None  # in which it got its node
    gpus: float | None
    cpus: float | None
    memory: float | None
    asked_gpus: float  # as its engine counts them, which knows nothing of the node
    gpu_type: str
    spot: bool
    exit_handler: bool
    trouble: str
    trouble_lasts: bool
    ending: list[Any] | None


class Alike(NamedTuple):
    """A group of pods with one likeness. Times are seconds since 1970."""

    like: Likeness
    pods: int
    born: float
    trouble_since: float | None
    trouble_until: float | None
    # The earliest, the latest and the sum of the times at which they got their nodes.
    first: float | None
    last: float | None
    total: float | None


class Unfinished(NamedTuple):
    groups: list[Alike]
    singles: list[Pod]


def born(pod: Pod) -> float:
    """The earliest time at which the pod is known to have existed."""
    return min(filter(None, (pod.created, pod.scheduled, pod.waiting_since))).timestamp()


def likeness_of(pod: Pod) -> Likeness:
    return Likeness(
        int(pod.placed // HOUR) if pod.node else None,
        *(pod.gpus, pod.cpus, pod.memory),
        Hardware().held(pod.devices, pod.parts, settings.JOBS.gpu_resources) or 0.0,
        *(pod.gpu_type, pod.spot, pod.exit_handler),
        *(pod.trouble, not pod.trouble_until, pod.ending),
    )


def index(pod: Pod) -> None:
    """Set the columns that `load` reads."""
    if pod.ended or pod.resizes or pod.absences or not pod.name:
        pod.likeness, pod.born, pod.since = "", None, None
    else:
        pod.likeness, pod.born = orjson.dumps(tuple(likeness_of(pod))).decode(), born(pod)
        pod.since = pod.placed if pod.node else None


def load(job_uids: Iterable[str]) -> dict[str, Unfinished]:
    found: dict[str, Unfinished] = defaultdict(lambda: Unfinished([], []))
    rows = Pod.unscoped.filter(ended=None)
    sums = rows.values_list("job_uid", "likeness").annotate(
        Count("likeness"),
        *(Min("born"), Min("trouble_since"), Max("trouble_until")),
        *(Min("since"), Max("since"), Sum("since")),
    )
    with_singles = []
    for uid, likeness, *figures in among(sums, "job_uid", job_uids):
        if likeness:
            found[uid].groups.append(Alike(Likeness(*orjson.loads(likeness)), *figures))
        else:
            with_singles.append(uid)
    for pod in among(rows.filter(likeness=""), "job_uid", with_singles):
        found[pod.job_uid].singles.append(pod)
    return found
