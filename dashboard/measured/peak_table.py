"""The part of a job's page that sets its pods' peaks against their requests."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dashboard.jobs.failures.models import FailedPod
from dashboard.jobs.models import Job, JobAncestor
from dashboard.kinds.endings import EndedBy
from dashboard.kinds.multikueue import ORIGINALS
from dashboard.kinds.pod_status import OUT_OF_MEMORY
from dashboard.kinds.summary import Component, State
from dashboard.measured.models import JobPeaks
from dashboard.measured.peaks import Size
from dashboard.measured.suggestions import CPU, MEMORY, JobFacts, Resource, amounts, suggest
from dashboard.ui.formats import number, percent

SIGKILL = 137


class Row(NamedTuple):
    label: str
    request: str
    peak: str  # empty without samples
    average: str
    share: float | None  # the peak's share of the request
    percent: str
    suggested: str
    instead: str


def peak_table(job: Job) -> dict[str, Any] | None:
    """For measured/peaks.html. The caller has checked that the viewer may see this job."""
    if not (job.cluster.settings.MEASURED.url and job.run_seconds) or job.multikueue in ORIGINALS:
        return None
    stored = JobPeaks.objects.filter(job=job.uid).first()
    if not (stored and stored.seconds):
        return {"unknown": True}
    facts = _facts(job, stored)
    sizes = sorted(
        map(Size.from_json, stored.sizes), key=lambda size: [-(one or 0) for one in size.request]
    )
    groups = [
        (_label(job, size, sizes), [_row(resource, size, facts) for resource in (CPU, MEMORY)])
        for size in sizes
    ]
    return {
        "groups": groups,
        "suggests": any(row.suggested for _, rows in groups for row in rows),
        "sampled": percent(facts.sampled_share),
    }


def _facts(job: Job, stored: JobPeaks) -> JobFacts:
    tree = [job.uid, *JobAncestor.objects.filter(owner=job.uid).values_list("job", flat=True)]
    # Failures are read whatever the viewer's rights, since they only hold advice back.
    failures = (
        one for pod in FailedPod.unscoped.filter(job_uid__in=tree) for one in pod.failures()
    )
    ran_out = job.attempts.filter(ended_by=EndedBy.OUT_OF_MEMORY.value).exists()
    return JobFacts(
        sampled_share=min(1, stored.seconds / (job.run_seconds or 1)),
        succeeded=job.state == State.SUCCEEDED,
        unwell=job.state == State.FAILED or (bool(job.trouble) and job.state != State.SUCCEEDED),
        ran_out_of_memory=ran_out and len(stored.sizes) == 1,
        was_killed=ran_out
        or any(
            one.reason in (OUT_OF_MEMORY, "Evicted") or (one.reason, one.code) == ("Error", SIGKILL)
            for one in failures
        ),
    )


def _label(job: Job, size: Size, sizes: Sequence[Size]) -> str:
    """Uses the manifest's names, since those of pods and containers take another right."""
    request = size.request
    components = (Component(*one) for one in job.components)
    names = [one.name for one in components if (one.gpus, one.cpus, one.memory) == request]
    if len(sizes) == 1:
        return "Each pod"
    gpus = f" with {number(request.gpus)} GPU{'s' * (request.gpus != 1)}" if request.gpus else ""
    return ", ".join(dict.fromkeys(names)) or f"Pods{gpus}"


def _row(resource: Resource, size: Size, facts: JobFacts) -> Row:
    (used, request), (amount, instead) = amounts(resource, size), suggest(resource, size, facts)
    share = used.peak / request if used.steps and request else None
    return Row(
        resource.label,
        "none" if request == 0 else resource.spell(request),
        resource.spell(used.peak) if used.steps else "",
        resource.spell(used.total / used.steps) if used.steps else "",
        share,
        "" if share is None else percent(share),
        resource.spell(amount) if amount else "",
        instead,
    )
