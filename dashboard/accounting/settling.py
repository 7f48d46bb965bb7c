"""Working out jobs' accounts from their pods' allocations. The caller is `writing_jobs`.

An owner's figures include its children's, so a job is always settled with its whole tree.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from dashboard.accounting import (
    attempts,
    ended,
    estimate,
    gaps,
    idle,
    multikueue,
    pod_rows,
    trees,
    troubles,
    unfinished,
)
from dashboard.accounting.attempts import Evictions
from dashboard.accounting.kueue import Workloads
from dashboard.accounting.models import Idleness
from dashboard.accounting.quotas import Quotas
from dashboard.accounting.record import Record
from dashboard.accounting.saving import Results
from dashboard.accounting.totals import set_state, set_totals
from dashboard.jobs.models import Job, Span
from dashboard.jobs.queryset import Clock
from dashboard.jobs.sql import among
from dashboard.kinds import KINDS
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.intervals import OPEN, lasts
from dashboard.kinds.multikueue import Role
from dashboard.kinds.pod import KIND as POD_KIND
from dashboard.kinds.summary import ENDED, Trouble
from dashboard.kinds.units import to_time
from tenants.clusters import Cluster
from tenants.sync.registry import Change

logger = logging.getLogger(__name__)

RETRY_SECONDS = 60


@dataclass
class _Subtotal:
    """What a job passes up to its owner."""

    record: Record
    estimate: estimate.Estimate
    signs: list[troubles.Sign]


def settle(
    cluster: Cluster,
    uids: Iterable[str],
    now: datetime,
    *,
    known: Sequence[Job] = (),
    pods: Sequence[Change] = (),
) -> None:
    """`known` are rows just written, which need not be read back. `pods` were just attached."""
    jobs = {job.uid: copy(job) for job in known}
    rows = (row for change in pods for row in (change.before, change.after) if row)
    trees.load(cluster, jobs, {*uids, *(pod.job_uid for pod in rows)})
    if jobs:
        _Settlement(cluster, jobs, pods, now).run()


class _Settlement:
    def __init__(
        self, cluster: Cluster, jobs: dict[str, Job], pods: Sequence[Change], now: datetime
    ) -> None:
        self.cluster = cluster
        self.jobs, self.now, self.gaps = jobs, now, gaps.load(cluster, now)
        self.before = {uid: copy(job) for uid, job in jobs.items()}
        self.ended_pods = ended.EndedPods(cluster, jobs, pods, self.gaps)
        self.unfinished = unfinished.load(jobs)
        self.newest = pod_rows.newest_pods(
            uid for uid, job in jobs.items() if job.kind == POD_KIND.key
        )
        self.workloads = Workloads(cluster, jobs, (change.after for change in pods))
        self.counterparts = multikueue.Counterparts(cluster, jobs.values(), self.workloads)
        measured = (uid for uid, job in jobs.items() if job.measured_gpu_seconds)
        self.idleness = {one.pk: one for one in among(Idleness.objects.all(), "pk", measured)}
        self.quotas = Quotas(cluster)
        self.children: dict[str, list[Job]] = defaultdict(list)
        self.results = Results()

    def run(self) -> None:
        roots: list[Job] = []
        for job in self.jobs.values():
            owner = self.jobs.get(job.owner_uid)
            owned = owner is not None and trees.is_valid_owner(job, owner)
            if owner and owned and trees.stands_alone(job, owner):
                job.owner_uid = job.owner_kind = ""
            (self.children[job.owner_uid] if owned and job.owner_uid else roots).append(job)
        for job in roots:
            try:
                self._settle(job, ())
            except Exception:  # one tenant's odd object must not stall the watch
                logger.exception("Cannot account for %s/%s", job.namespace, job.name)
                self._set_aside(job.uid)
        # A row of kind `pod` stood in for a job that has now turned up.
        unused = [
            self.jobs.pop(uid)
            for uid, job in list(self.jobs.items())
            if job.kind == POD_KIND.key and not (uid in self.newest or job.held)
        ]
        for job in unused:
            self.results.drop(job.uid)
        changes = [Change(self.before[uid], job) for uid, job in self.jobs.items()]
        self.results.save(self.cluster, changes, unused, self.now)
        self.counterparts.queue_rechecks(changes, self.now)

    def _set_aside(self, uid: str) -> None:
        """Stops a job's figures, which read as incomplete until a later try succeeds."""
        job = self.jobs[uid] = copy(self.before[uid])
        at = job.accounted_at or job.created.timestamp()
        job.record, job.gpus_held, job.clock, job.usage_incomplete = None, None, Clock.STOPPED, True
        Span.objects.filter(job=uid, end=None).update(end=at)
        self.results.drop(uid)
        self.results.rechecks[uid] = self.now.timestamp() + RETRY_SECONDS
        for child in self.children[uid]:
            self._set_aside(child.uid)

    def _settle(self, job: Job, owners: tuple[Job, ...]) -> _Subtotal:
        kind, pods = KINDS[job.kind], self.unfinished[job.uid]
        self.ended_pods.update(job)
        record = Record.from_json(job.record)
        record.add(Record.from_json(job.held))
        if job.uid in self.newest:
            pod_rows.describe(job, self.newest[job.uid], pods, record, self.now)
        if job.owner_uid or self.before[job.uid].owner_uid:
            self.results.ancestors[job.uid] = [owner.uid for owner in owners]
        job.owner_resource = owners[0].resource if owners else ""
        self.workloads.copy_to(job, owners)
        copies = self.counterparts.join(job)

        children = [(one, self._settle(one, (job, *owners))) for one in self.children[job.uid]]
        history = EngineHistory.from_json(job.engine_history)
        for group in pods.groups:
            record.add_group(group, self.gaps)
        for pod in pods.singles:
            record.add_pod(pod, self.gaps)
        workload, watching = self.workloads.of(job), not lasts(self.gaps)
        signs = list(troubles.of_engine(job, history, workload))
        signs += troubles.of_pods(pods) if watching else ()
        for child, subtotal in children:
            record.add(subtotal.record)
            lasting = child.state not in ENDED
            signs += [
                one for one in subtotal.signs if lasting or one.trouble == Trouble.NOT_STOPPING
            ]
        _take_request(job, [child for child, _ in children if child.kind == kind.delegates_to])

        by_engine = estimate.of_job(
            kind, history, [(KINDS[c.kind], of.estimate) for c, of in children]
        )
        life = job.created.timestamp(), job.finished.timestamp() if job.finished else OPEN
        unseen = estimate.unseen(by_engine, record, self.gaps, life, gang=not kind.workflow)
        if job.deleted and job.active_until and not (job.engine_state or record.pods):
            return _Subtotal(record, by_engine, [])  # stored by 0.1.0, and kept as it is
        set_state(job, history, record, unseen)
        evictions = Evictions(*job.evictions or ())
        tries = self.results.attempts[job.uid] = attempts.of_job(
            job, record, unseen.runs, evictions
        )
        if copies:
            set_totals(job, history, record, unseen, tries, multikueue.spans_of(copies))
            multikueue.show_copies(job, copies, by_engine)
            self.results.spans[job.uid], self.results.attempts[job.uid] = [], []
            return _Subtotal(record, estimate.Estimate(), [])
        self.results.spans[job.uid] = set_totals(job, history, record, unseen, tries)
        wanted = (group.like.gpu_type for group in pods.groups)
        job.gpu_type = job.gpu_type or next(filter(None, wanted), "")
        if watching and not children and job.multikueue != Role.ORIGINAL:
            present = sum(group.pods for group in pods.groups) + len(pods.singles)
            signs += self.quotas.signs(job, history, workload, record.pods, present)
        self._set_trouble(job, signs)
        return _Subtotal(record, by_engine, signs)

    def _set_trouble(self, job: Job, signs: list[troubles.Sign]) -> None:
        now, patience = self.now.timestamp(), settings.MEASURED.idle_seconds
        sampled = self.idleness.get(job.uid)
        found = idle.decide(job, self.results.spans[job.uid], sampled, patience, now)
        job.idle_gpus, job.idle_since = found.gpus, to_time(found.since) if found.since else None
        # These signs are not passed up, since an owner's other children may be busy.
        job.trouble, again = troubles.decide(job, [*signs, *found.signs], now)
        if times := [at for at in (again, found.again) if at]:
            self.results.rechecks[job.uid] = min(times)


def _take_request(job: Job, delegates: list[Job]) -> None:
    """A job such as a RayJob takes its request from the latest child that runs it."""
    if delegates and KINDS[job.kind].request_in_child:
        latest = max(delegates, key=lambda child: (child.created, child.uid))
        if latest.gpus is not None or job.gpus is None:
            job.gpus, job.cpus, job.memory = latest.gpus, latest.cpus, latest.memory
            job.components = latest.components
