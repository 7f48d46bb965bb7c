"""Has the workers follow every job kind."""

from functools import partial
from typing import Any

import orjson
from django.conf import settings
from django.dispatch import receiver

from dashboard.jobs.attribution import recent_attributor
from dashboard.jobs.kinds import pod
from dashboard.jobs.kinds.kind import Kind
from dashboard.jobs.kinds.ledger import Ledger
from dashboard.jobs.models import Job, Reading, Span
from dashboard.jobs.submitters import evidence
from tenants.kube.resources import PODS
from tenants.raw import Json
from tenants.sync.bulk import insert
from tenants.sync.registry import Source, register
from tenants.sync.store import Change, stored

JOB_RESOURCES = [resource for kind in settings.JOBS.kinds.values() for resource in kind.resources]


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


for job_kind in settings.JOBS.kinds.values():
    # Rows of kind `pod` come from the pod watch.
    for job_resource in job_kind.resources if job_kind is not pod.KIND else ():
        register(
            Source(
                job_resource,
                Job,
                partial(read_job, job_kind),
                read_with=repr(settings.JOBS),
                constants={"kind": job_kind.key},
                optional=job_kind.optional,
                shared_lock=PODS.key,  # pod accounting writes these rows too
            )
        )
