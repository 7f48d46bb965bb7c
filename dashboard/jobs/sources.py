"""Has the workers follow every job kind."""

from functools import partial
from typing import Any

import orjson
from django.conf import settings
from django.dispatch import receiver

from dashboard.jobs.attribution import recent_attributor
from dashboard.jobs.kinds import KINDS
from dashboard.jobs.kinds.kind import Kind
from dashboard.jobs.kinds.ledger import Ledger
from dashboard.jobs.models import Job, Reading, Span
from dashboard.jobs.submitters import evidence
from tenants.raw import Json
from tenants.sync.bulk import insert
from tenants.sync.registry import Source, register
from tenants.sync.store import Change, stored

JOB_RESOURCES = [resource for kind in KINDS.values() for resource in kind.resources]


def read_job(kind: Kind, obj: Json) -> Reading:
    found = orjson.dumps(evidence(obj, settings.JOBS)).decode()
    summary = kind.read(obj, settings.JOBS)
    return Reading(summary, found, recent_attributor().columns(found))


@receiver(stored, sender=Job)
def replace_spans(changes: list[Change], **_: Any) -> None:
    moved = [c for c in changes if c.before is None or c.before.ledger != c.after.ledger]
    if earlier := [change.after.uid for change in moved if change.before]:
        Span.objects.filter(job__in=earlier).delete()
    spans = (
        (change.after.uid, start.timestamp(), end and end.timestamp(), gpus, cpus)
        for change in moved
        for start, end, gpus, cpus in Ledger.from_json(change.after.ledger).spans()
    )
    insert(Span, ("job", "start", "end", "gpus", "cpus"), spans)


for job_kind in KINDS.values():
    for job_resource in job_kind.resources:
        register(
            Source(
                job_resource,
                Job,
                partial(read_job, job_kind),
                read_with=repr(settings.JOBS),
                constants={"kind": job_kind.key},
            )
        )
