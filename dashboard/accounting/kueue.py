"""What Kueue's Workloads tell of jobs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from dashboard.accounting.attempts import Evictions
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from dashboard.queues.models import Workload
from tenants.clusters import Cluster

_READ = (
    *("namespace_uid", "owner_uid", "name", "worker", "flavor"),
    *("stage", "since", "code", "evictions", "past_evictions"),
)


class Workloads:
    """The latest Workload of each of these jobs and pods."""

    def __init__(self, cluster: Cluster, job_uids: Iterable[str], pods: Iterable[Pod]) -> None:
        # Kueue makes a Workload for each pod of a workflow. Its flavor stands in for a GPU type.
        self._untyped = defaultdict(list)
        for pod in pods:
            if pod.controller and not pod.gpu_type:
                self._untyped[pod.job_uid].append(pod.uid)
        rows = Workload.in_cluster(cluster).values_list(*_READ, named=True).order_by("created")
        found = among(rows, "owner_uid", chain(job_uids, *self._untyped.values()))
        self._by_owner = {(one.namespace_uid, one.owner_uid): one for one in found}

    def of(self, job: Job) -> Any:
        return self._by_owner.get((job.namespace_uid, job.uid))

    def copy_to(self, job: Job, owners: Sequence[Job]) -> None:
        """A Workload goes with its job, so the job keeps its flavor and evictions."""
        own = self.of(job)
        of_pods = (self._by_owner.get((job.namespace_uid, uid)) for uid in self._untyped[job.uid])
        flavors = (one.flavor for one in (own, *of_pods, job, *owners) if one)
        job.flavor = next(filter(None, flavors), "")
        evictions = Evictions(*job.evictions or ())
        if own:
            preemptions = own.evictions.get("Preempted", 0)
            evictions = evictions.plus(Evictions(preemptions, own.past_evictions))
        if owners:
            evictions = evictions.plus(Evictions(*owners[0].evictions or ()))
        job.evictions = list(evictions) if any(evictions) else None
