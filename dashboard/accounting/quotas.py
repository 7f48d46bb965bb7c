"""Whether a ResourceQuota refuses a job's pods, which no status of the job or its pods tells."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.conf import settings

from dashboard.accounting.totals import ACTIVE
from dashboard.accounting.troubles import Sign
from dashboard.jobs.models import Job
from dashboard.kinds import KINDS, devices
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.pod import KIND as POD_KIND
from dashboard.kinds.summary import Component, State, Trouble
from dashboard.ownership.models import Quota
from tenants import raw
from tenants.clusters import Cluster


class Quotas:
    """Reads a namespace's quotas only once one of its jobs lacks pods."""

    def __init__(self, cluster: Cluster) -> None:
        rows = Quota.in_cluster(cluster)
        self._of_namespace = cache(lambda uid: list(rows.filter(namespace_uid=uid)))

    def signs(
        self, job: Job, history: EngineHistory, workload: Any, pods_ever: int, pods_now: int
    ) -> Iterator[Sign]:
        # Kueue suspends a job whose pods do not come in time, and then tries again.
        timed_out = workload and "PodsReadyTimeout" in workload.evictions and not pods_ever
        held_back = (history.suspended or job.waiting_reason) and not timed_out
        kind = KINDS[job.kind]
        if job.state not in ACTIVE or held_back or kind.workflow or kind is POD_KIND:
            return
        if job.state == State.RUNNING and not pods_ever:
            return  # the engine knows of pods that Porthole does not
        had = pods_now if job.state == State.QUEUED else pods_ever
        if _lacks_pods(job, had) and any(
            _refuses(one, job, had) for one in self._of_namespace(job.namespace_uid)
        ):
            admitted = workload.since if workload and not timed_out else None
            since = max(filter(None, (job.created, job.resumed, admitted)))
            yield Sign(Trouble.PODS_REFUSED.value, since.timestamp())


def _components(job: Job) -> list[Component]:
    return [one for stored in job.components if (one := Component(*stored)).replicas]


def _lacks_pods(job: Job, pods: int) -> bool:
    return pods < sum(one.replicas or 0 for one in _components(job))


def _refuses(quota: Quota, job: Job, pods: int) -> bool:
    """Whether the quota has no room for a pod that the job, having only `pods`, must lack."""
    fitting = sum(one.replicas or 0 for one in _components(job) if _fits(quota, one))
    return not quota.scoped and (fitting <= pods if pods else _lacks_pods(job, fitting))


def _fits(quota: Quota, pod: Component) -> bool:
    asked = {"cpu": pod.cpus, "memory": pod.memory, "pods": 1, "count/pods": 1}
    resources = {name: name.removeprefix("requests.") for name in quota.hard}
    # A summary does not name devices, so a pod's GPUs count only if the quota has one kind.
    whole = {
        one for one in resources.values() if devices.weight(one, settings.JOBS.gpu_resources) == 1
    }
    if len(whole) == 1 and (pod.gpus or 0) % 1 == 0:
        asked[whole.pop()] = pod.gpus
    for name, resource in resources.items():
        limit, used = raw.quantity(quota.hard[name]), raw.quantity(quota.used.get(name)) or 0
        if limit is not None and (amount := asked.get(resource)) and used + amount > limit:
            return False
    return True
