"""Keeps each job's `record` equal to the sum of its ended pods. A pod is added once, as it ends."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter

from dashboard.accounting.record import Record
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from dashboard.kinds.intervals import OPEN, Interval
from tenants.clusters import Cluster
from tenants.redis import digest
from tenants.sync.registry import Change

_counted = attrgetter(
    "job_uid", "scheduled", "ended", "ending", "absences", "gpus", "gpu_type", "spot"
)


class EndedPods:
    """A record is added up anew after a gap in the watch, or when an ended pod of it changes."""

    def __init__(
        self,
        cluster: Cluster,
        jobs: Mapping[str, Job],
        changes: Iterable[Change],
        gaps: list[Interval],
    ) -> None:
        self._gaps = gaps
        self._digest = digest([(start, end == OPEN or end) for start, end in gaps if start])
        self._anew = {
            uid for uid, job in jobs.items() if (job.record or {}).get("gaps") != self._digest
        }
        self._added: dict[str, list[Pod]] = defaultdict(list)
        for before, after in ((change.before, change.after) for change in changes):
            if before and before.ended:
                if _counted(before) == _counted(after):
                    continue
                self._anew.add(before.job_uid)
            if after.ended:
                self._added[after.job_uid].append(after)
        self._anew &= jobs.keys()
        self._added |= {uid: [] for uid in self._anew}
        for pod in among(Pod.in_cluster(cluster).exclude(ended=None), "job_uid", self._anew):
            self._added[pod.job_uid].append(pod)

    def update(self, job: Job) -> None:
        if job.uid in self._added:
            anew = job.uid in self._anew
            record = Record(gaps=self._digest) if anew else Record.from_json(job.record)
            for pod in self._added[job.uid]:
                record.add_pod(pod, self._gaps)
            job.record = record.to_json()
