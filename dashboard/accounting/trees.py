"""Which job owns which. Whoever makes an object can name any owner in it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings

from dashboard.jobs.models import Job
from dashboard.jobs.sql import among
from dashboard.jobs.submitters.attribution import Trust
from dashboard.kinds import KINDS
from tenants.clusters import Cluster

# A controller may still be making objects as its job ends.
_STRAGGLES = timedelta(minutes=1)
_PEOPLE = (Trust.ADMISSION, Trust.SELF_DECLARED)


def load(cluster: Cluster, jobs: dict[str, Job], wanted: Iterable[str]) -> None:
    """Add the `wanted` to `jobs`, with all their owners and children."""
    asked = {"", *jobs}
    while missing := {*wanted, *(job.owner_uid for job in jobs.values())} - asked:
        asked |= missing
        jobs |= {job.uid: job for job in among(Job.in_cluster(cluster), "uid", missing)}
    added = list(jobs.values())
    while owners := [job.uid for job in added if job.kind in KINDS and KINDS[job.kind].rank]:
        children = among(Job.in_cluster(cluster), "owner_uid", owners)
        added = [job for job in children if job.uid not in jobs]
        jobs |= {job.uid: job for job in added}


def is_valid_owner(job: Job, owner: Job) -> bool:
    """ownerReferences can be forged: match UID, kind and namespace."""
    if (owner.kind, owner.namespace_uid) != (job.owner_kind, job.namespace_uid):
        return False
    return owner.kind in settings.JOBS.kinds and KINDS[owner.kind].rank > KINDS[job.kind].rank


def stands_alone(job: Job, owner: Job) -> bool:
    """Whether the job is charged to its own submitter, whatever owner it names."""
    if job.submitter_trust in _PEOPLE and job.submitter != owner.submitter:
        # Two engines can spell one person differently, until that person is known.
        comparable = job.submitter_source == owner.submitter_source or (
            job.submitter_username and owner.submitter_username
        )
        by_person = job.submitter_trust == Trust.ADMISSION and job.submitter_username
        if (comparable and owner.submitter_trust in _PEOPLE) or (
            by_person and (owner.submitter_username or owner.submitter_trust not in _PEOPLE)
        ):
            return True
    return not job.owner_resource and had_long_ended(owner, job.created)


def had_long_ended(job: Any, created: datetime) -> bool:
    """Whether the job ended well before `created`, so that what was made then is no part of it."""
    ended = job.finished or job.deleted
    return bool(ended) and created > max(ended, job.created) + _STRAGGLES
