"""Joins a MultiKueue job to its copies in other clusters.

The hours are the copies', so that they count once and at the worker's prices. The original only
shows them, and has no spans. Neither side writes the other's rows: it leaves a `Recheck`.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

import orjson

from dashboard.accounting import trees
from dashboard.accounting.estimate import Estimate
from dashboard.accounting.kueue import Workloads
from dashboard.accounting.models import Recheck
from dashboard.jobs.attribution import recent_attributor
from dashboard.jobs.ledger.models import USED
from dashboard.jobs.models import Job, Span
from dashboard.jobs.spans import SpanValues
from dashboard.jobs.sql import among
from dashboard.jobs.submitters.attribution import Trust
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.intervals import OPEN, union, without
from dashboard.kinds.kind import BY_CALLER, BY_CLIENT
from dashboard.kinds.multikueue import Role
from dashboard.kinds.summary import ENDED
from tenants.clusters import Cluster, is_served, several_clusters
from tenants.signin.claims import username_prefix
from tenants.sync.registry import Change

# An original and a copy that are stored at the same moment each miss the other.
SECOND_LOOK = timedelta(seconds=30)
SYNC_SECONDS = 120  # a manager learns late that a copy has started or gone


class Counterparts:
    """What other clusters hold of the jobs that are being settled."""

    def __init__(self, cluster: Cluster, jobs: Iterable[Job], workloads: Workloads) -> None:
        self.cluster, names = cluster, set()
        for job in jobs:
            _read_workload(job, workloads)
            names.add(job.workload_name or "")
        self._found = defaultdict(list)
        others = Job.unscoped.exclude(cluster_id=cluster.id).order_by("created", "uid")
        for other in among(others, "workload_name", names - {""}):
            self._found[_key(other)].append(other)

    def join(self, job: Job) -> list[Job]:
        """Gives a copy its original. Returns an original's copies, oldest first."""
        others = self._found.get(_key(job), [])
        if job.multikueue == Role.COPY:
            originals = [one for one in others if _is_original_of(one, job)]
            if originals:
                job.original_uid = originals[-1].uid
                self._take_submitter(job, originals[-1])
        elif job.multikueue:
            copies = [one for one in others if one.original_uid == job.uid]
            job.multikueue = (Role.COPIED if copies else Role.ORIGINAL).value
            return copies
        return []

    def queue_rechecks(self, changes: Iterable[Change], now: datetime) -> None:
        """Has the changed jobs' originals and copies settled too."""
        due: dict[tuple[Cluster, datetime], set[str]] = defaultdict(set)
        for before, job in ((change.before, change.after) for change in changes):
            if not (job.workload_name and several_clusters()):
                continue
            is_new = not before.accounted_at or job.workload_name != before.workload_name
            others = self._found.get(_key(job), [])
            if is_new and not others:
                due[self.cluster, now + SECOND_LOOK].add(job.uid)
            for other in others:
                wanted = other.uid == job.original_uid or (is_new and job.multikueue != Role.COPY)
                if wanted and is_served(other.cluster_id):
                    due[other.cluster, now].add(other.uid)
        for (cluster, at), uids in due.items():
            Recheck.add(cluster, Recheck.What.JOB, uids, at)

    def _take_submitter(self, job: Job, original: Job) -> None:
        """A copy gets its original's submitter, unless admission saw a person create it."""
        if job.submitter_trust == Trust.ADMISSION or not is_served(original.cluster_id):
            return
        theirs, ours = (one.cluster.settings.OIDC for one in (original, job))
        there, here = username_prefix(theirs), username_prefix(ours)
        alike = theirs.username_claim == ours.username_claim
        proved, clues = original.submitter_trust == Trust.ADMISSION, []
        for source, value, encoding, voucher in orjson.loads(original.evidence):
            if alike and value == original.submitter_username and value.startswith(there):
                value = here + value.removeprefix(there)
            clues.append(
                [source, value, encoding, voucher if proved or voucher == BY_CLIENT else BY_CALLER]
            )
        job.evidence = orjson.dumps(clues).decode()
        named = recent_attributor(self.cluster).columns(job.evidence, job.namespace_uid)
        for column, value in named.items():
            setattr(job, column, value)


def spans_of(copies: list[Job]) -> list[SpanValues]:
    rows = Span.objects.filter(job__in=[one.uid for one in copies])
    found = map(SpanValues._make, rows.values_list(*SpanValues._fields))
    return [span._replace(end=span.end or OPEN) for span in found]


def show_copies(job: Job, copies: list[Job], by_engine: Estimate) -> None:
    """Shows the copies' figures on their original, whose totals are from the copies' spans."""
    latest = copies[-1]
    for name in USED:
        setattr(job, name, sum(getattr(one, name) for one in copies))
    job.estimated = any(one.estimated for one in copies)
    job.several_types = False  # an original has no spans that could tell the types
    job.gpu_type, job.trouble = latest.gpu_type, latest.trouble
    job.idle_gpus, job.idle_since = latest.idle_gpus, latest.idle_since
    if latest.gpus_held is None:
        job.gpus_held = None
    if latest.last_state in ENDED:  # else Kueue removed the copy, and the original knows why
        job.ended_by = latest.ended_by
    lives = union(
        (one.created.timestamp(), one.deleted.timestamp() if one.deleted else OPEN)
        for one in copies
    )
    # Runs that no copy explains were in a worker that this install does not serve.
    elsewhere = [
        run for run in without(union(by_engine.runs), lives) if run[1] - run[0] > SYNC_SECONDS
    ]
    job.usage_incomplete = bool(elsewhere) or any(one.usage_incomplete for one in copies)
    last_known = not elsewhere or elsewhere[-1][0] < latest.created.timestamp()
    if last_known and is_served(latest.cluster_id) and (job.worker or not _waits(job)):
        job.worker = latest.cluster.name


def _read_workload(job: Job, workloads: Workloads) -> None:
    workload = workloads.of(job)
    if workload and workload.worker and not job.multikueue:  # not every kind has `managedBy`
        job.multikueue = Role.ORIGINAL.value
    if workload and job.multikueue not in (Role.NONE, Role.COPY):
        job.workload_name, job.worker = workload.name, workload.worker


def _waits(job: Job) -> bool:
    return EngineHistory.from_json(job.engine_history).suspended


def _key(job: Job) -> tuple[object, ...]:
    """Kueue requires a namespace to have one name in all its clusters. UIDs differ."""
    return job.namespace, job.resource, job.name, job.workload_name


def _is_original_of(original: Job, copy: Job) -> bool:
    lead = (original.created - copy.created).total_seconds()
    in_time = lead < SYNC_SECONDS and not trees.had_long_ended(original, copy.created)
    return original.multikueue != Role.COPY and in_time
