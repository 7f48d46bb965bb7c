"""Adding a window of samples to the sums, charts and idle periods of jobs and their owners."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import connection

from dashboard.accounting import holdings
from dashboard.accounting.models import Idleness
from dashboard.accounting.settling import settle
from dashboard.jobs.ledger.models import Booking
from dashboard.jobs.lock import writing_jobs
from dashboard.jobs.models import Job, Use
from dashboard.jobs.sql import among
from dashboard.kinds.summary import ENDED, Trouble
from dashboard.kinds.units import HOUR
from dashboard.measured import owners
from dashboard.measured.attribution import PodUse, attribute
from dashboard.measured.idling import Resting, follow
from dashboard.measured.models import JobTimeline
from dashboard.measured.samples import Device, Window
from dashboard.measured.timeline import Timeline
from tenants.clusters import Cluster
from tenants.sync.bulk import insert, upsert
from tenants.sync.state import touch_each

_SUMS = ("measured", "busy", "idle")
_USE_FIELDS = ("job_id", "gpu_type", "start", "end", *_SUMS)


def record(cluster: Cluster, devices: Iterable[Device], window: Window, now: datetime) -> None:
    """Records a window in one call, for a sole writer such as the demo's replay."""
    with writing_jobs(cluster):
        Recording(cluster, devices, window).save(now)


class Recording:
    """A window's sums, worked out without the lock on pods, which only `save` needs."""

    def __init__(self, cluster: Cluster, devices: Iterable[Device], window: Window) -> None:
        self.cluster, self.window = cluster, window
        of_pods = attribute(holdings.between(cluster, window.start, window.end), devices, window)
        by_job = owners.by_job((use.pod.job_uid, use) for use in of_pods)
        rows = JobTimeline.objects.values_list("pk", "timeline", "resting")
        stored = {uid: both for uid, *both in among(rows, "pk", by_job)}
        flavors = dict(among(Job.unscoped.values_list("uid", "flavor"), "uid", by_job))
        known = {one.pk: one for one in among(Idleness.objects.all(), "pk", by_job)}
        recent = Use.objects.filter(start__gte=window.start // HOUR * HOUR)
        self.hours = {
            (row.job_id, row.gpu_type, row.start // HOUR): row
            for row in among(recent, "job", stored)
        }
        self.changed: dict[tuple[str, str, float], Use] = {}
        self.sums: dict[str, list[float]] = {}
        self.timelines: list[JobTimeline] = []
        self.idleness: dict[str, Idleness] = {}
        self.idle_changed: set[str] = set()
        self.worked: set[str] = set()
        for uid, flavor in flavors.items():
            fields, resting = stored.get(uid, ({}, {}))
            timeline = Timeline(**fields)
            uses = _after(timeline.end, by_job[uid], window)
            now_shared = not timeline.shared and any(use.shared for use in by_job[uid])
            if not (uses or now_shared):
                continue
            timeline.shared |= now_shared
            self.idleness[uid] = known.get(uid) or Idleness(uid)
            if uses:
                timeline.add(uses, window.step)
                resting = self._follow(self.idleness[uid], resting, uses)
            self._add_hours(uid, flavor, uses)
            self.timelines.append(JobTimeline(job_id=uid, timeline=vars(timeline), resting=resting))

    def _add_hours(self, uid: str, flavor: str, uses: Sequence[PodUse]) -> None:
        sums = self.sums[uid] = [0.0, 0.0, 0.0]
        for pod, steps, *_ in uses:
            hours = defaultdict(list)
            for step in steps:
                if step.measured:
                    hours[step.start // HOUR].append(step)
            for hour, some in hours.items():
                key = uid, pod.gpu_type or flavor, hour
                if not (row := self.hours.get(key)):
                    values = (uid, key[1], some[0].start, some[-1].end, 0, 0, 0)
                    row = self.hours[key] = Use(**dict(zip(_USE_FIELDS, values, strict=True)))
                self.changed[key] = row
                row.start, row.end = min(row.start, some[0].start), max(row.end, some[-1].end)
                for index, name in enumerate(_SUMS):
                    amount = sum(getattr(step, name) for step in some)
                    setattr(row, name, getattr(row, name) + amount)
                    sums[index] += amount

    def save(self, now: datetime) -> None:
        """The caller holds the lock on pods."""
        rows = Job.unscoped.values_list(
            *("uid", "resource", "namespace_uid", "state", "trouble", "idle_since", "original_uid"),
            named=True,
        )
        jobs = {job.uid: job for job in among(rows, "uid", self.sums)}  # some may be gone by now
        uses = [row for row in self.changed.values() if row.job_id in jobs]
        upsert(Use, [row for row in uses if row.pk])
        new = ([getattr(row, name) for name in _USE_FIELDS] for row in uses if not row.pk)
        insert(Use, _USE_FIELDS, new)
        upsert(JobTimeline, [row for row in self.timelines if row.pk in jobs])
        upsert(Idleness, [self.idleness[uid] for uid in jobs])
        additions = ", ".join(f"{name}_gpu_seconds = {name}_gpu_seconds + %s" for name in _SUMS)
        with connection.cursor() as cursor:
            statement = f"UPDATE {Job._meta.db_table} SET {additions} WHERE uid = %s"
            cursor.executemany(statement, [(*self.sums[uid], uid) for uid in jobs])
        # Settling a MultiKueue copy passes its sums on to its original.
        due = [
            uid for uid, job in jobs.items() if job.original_uid or self._may_change_trouble(job)
        ]
        settle(self.cluster, due, now)
        Booking.note(self.cluster, jobs.values(), now)
        touch_each(self.cluster, ((job.resource, job.namespace_uid) for job in jobs.values()))

    def _follow(self, idleness: Idleness, resting: Resting, uses: Sequence[PodUse]) -> Resting:
        before, worked = _lasting(idleness), idleness.worked
        resting = follow(idleness, resting, uses, settings.MEASURED.idle_seconds)
        if _lasting(idleness) != before:
            self.idle_changed.add(idleness.pk)
        if idleness.worked != worked:
            self.worked.add(idleness.pk)
        return resting

    def _may_change_trouble(self, job: Any) -> bool:
        if job.uid in self.worked and (job.trouble == Trouble.NO_ACTIVITY or job.state in ENDED):
            return True
        # A job's idle GPUs are withdrawn while samples are late, and come back with them.
        withdrawn = not job.idle_since and any(_lasting(self.idleness[job.uid]))
        return withdrawn or job.uid in self.idle_changed


def _lasting(idleness: Idleness) -> tuple[float | None, ...]:
    """Idleness that has lasted: since when all GPUs are idle, since when a part is, its size."""
    since, until = idleness.since, idleness.until
    lasted = since and until and until - since >= settings.MEASURED.idle_seconds
    part_since, _, amount = idleness.part or (None, None, None)
    return since if lasted else None, part_since, amount


def _after(end: int, uses: list[PodUse], window: Window) -> list[PodUse]:
    """The uses without the steps that the job has already counted. Empty if no sample is left."""
    if end > window.start:
        uses = [
            use._replace(steps=[step for step in use.steps if step.at - window.step >= end])
            for use in uses
        ]
    return uses if any(step.measured for use in uses for step in use.steps) else []
