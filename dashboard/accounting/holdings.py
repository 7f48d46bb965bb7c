"""Which pod held GPUs when, for matching samples to jobs."""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import ceil
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.jobs.pods import Pod
from dashboard.kinds.devices import SHARED
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.shares import Share
from dashboard.kinds.units import to_time
from tenants.clusters import Cluster

_READ = ("gpus", "gpu_type", "devices", "claimed", "replicas", "shares")
_OF_EVERY_POD = ("uid", "namespace", "name", "job_uid", "node", "created", "scheduled", "ended")


class Holding(NamedTuple):
    uid: str
    namespace: str
    name: str
    job_uid: str
    start: float
    end: float  # OPEN while it lasts
    gpus: float | None
    devices: int  # how many GPUs or MIG slices a full set of samples has, at least
    time_sliced: bool  # other pods may use its cards too, as under HAMi and KAI
    gpu_type: str
    node: str = ""
    devices_known: bool = False  # a full set has no more than `devices` either
    claims_a_part: bool = False  # of a GPU: a MIG slice, or a claim shared with other pods


def on_nodes(
    pods: QuerySet[Pod], fields: Iterable[str], start: float, end: float
) -> Iterator[tuple[Any, float, float]]:
    """Each pod that had a node between these times, as a named tuple, with its start and end."""
    rows = pods.values_list(*_OF_EVERY_POD, *fields, named=True)
    # Two queries, so that each reads an index. A pod that ends between the two is found twice.
    found: Any = chain(rows.filter(ended=None), rows.filter(ended__gt=to_time(start)))
    for pod in {pod.uid: pod for pod in found}.values():
        if pod.node and (placed := (pod.scheduled or pod.created).timestamp()) < end:
            yield pod, placed, pod.ended.timestamp() if pod.ended else OPEN


def between(cluster: Cluster, start: float, end: float) -> list[Holding]:
    with_gpus = Pod.in_cluster(cluster).filter(controller__isnull=False)
    found = on_nodes(with_gpus, _READ, start, end)
    return [_holding(pod, *period) for pod, *period in found if pod.gpus != 0]


def _holding(pod: Pod, start: float, end: float) -> Holding:
    sliced = _is_time_sliced(pod)
    # Several time-sliced shares may be of one GPU, and a claim tells only their sum.
    whole = round(pod.gpus or 1, 6) if sliced else sum(filter(None, pod.devices.values()))
    claimed = 0 if sliced else round(pod.claimed or 0, 6)
    return Holding(
        *(pod.uid, pod.namespace, pod.name, pod.job_uid, start, end, pod.gpus),
        devices=max(1, ceil(whole) + ceil(claimed)),
        time_sliced=sliced,
        gpu_type=pod.gpu_type,
        node=pod.node,
        # Other vendors' exporters may give a series for each core or tile.
        devices_known=not claimed and all(key.startswith("nvidia.com/") for key in pod.devices),
        claims_a_part=claimed % 1 != 0,
    )


def _is_time_sliced(pod: Pod) -> bool:
    if (pod.replicas or 1) > 1 or any(name.endswith(SHARED) for name in pod.devices):
        return True
    if not pod.shares:
        return False
    # Two halves add up to one GPU, but a pod that has them is on two cards.
    in_shares = sum(Share(*stored).cards or 0 for stored in pod.shares)
    cards = sum(filter(None, pod.devices.values())) or in_shares
    return pod.gpus is None or round(pod.gpus, 6) < cards
