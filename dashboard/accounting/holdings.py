"""Which pod held GPUs when, for matching samples to jobs."""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import ceil
from typing import NamedTuple

from dashboard.jobs.pods import Pod
from dashboard.kinds.devices import SHARED
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.shares import Share
from dashboard.kinds.units import to_time
from tenants.clusters import Cluster

_READ = (
    *("uid", "namespace", "name", "job_uid", "node", "created", "scheduled", "ended"),
    *("gpus", "gpu_type", "devices", "claimed", "replicas", "shares"),
)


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
    claims_a_part: bool = False  # its claims are for a MIG slice, or are shared with other pods


def between(cluster: Cluster, start: float, end: float) -> list[Holding]:
    pods = Pod.in_cluster(cluster)
    with_gpus = pods.filter(controller__isnull=False).values_list(*_READ, named=True)
    # Apart, so that each reads an index. A pod that ends between the two is found twice.
    unended, ended = with_gpus.filter(ended=None), with_gpus.filter(ended__gt=to_time(start))
    found = {one.uid: one for one in _of_pods(chain(unended, ended))}
    return [one for one in found.values() if one.start < end]


def _of_pods(pods: Iterable[Pod]) -> Iterator[Holding]:
    for pod in pods:
        if not pod.node or pod.gpus == 0:
            continue
        sliced = _is_time_sliced(pod)
        # Several time-sliced shares may be of one GPU, and a claim tells only their sum.
        whole = round(pod.gpus or 1, 6) if sliced else sum(filter(None, pod.devices.values()))
        claimed = 0 if sliced else round(pod.claimed or 0, 6)
        yield Holding(
            *(pod.uid, pod.namespace, pod.name, pod.job_uid),
            start=(pod.scheduled or pod.created).timestamp(),
            end=pod.ended.timestamp() if pod.ended else OPEN,
            gpus=pod.gpus,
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
    # Its shares may add up to whole GPUs, as two halves do, but not to all the cards that it is on.
    in_shares = sum(Share(*stored).cards or 0 for stored in pod.shares)
    cards = sum(filter(None, pod.devices.values())) or in_shares
    return pod.gpus is None or round(pod.gpus, 6) < cards
