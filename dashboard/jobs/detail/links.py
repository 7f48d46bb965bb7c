"""Links from a job to its other pages and to other consoles, and its kubectl commands."""

from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from dashboard.jobs.kinds import KINDS
from dashboard.jobs.models import Job
from dashboard.ui.formats import shell
from tenants.kube.resources import PODS

# Added to both ends of a log search, since clocks differ and lines reach the store late.
MARGIN = timedelta(minutes=5)


def part_url(job: Job, part: str, *more: str) -> str:
    return reverse(f"job-{part}", args=[job.namespace, job.kind, job.name, job.uid, *more])


def log_url(job: Job, pod: str, container: str, *, previous: bool = False) -> str:
    return part_url(job, "previous-log" if previous else "log", pod, container)


def console_url(job: Job) -> str:
    if not (template := KINDS[job.kind].console_url):
        return ""
    return template(settings.JOBS).fill(**_names(job), project=job.project, domain=job.domain)


def log_store_url(job: Job, pod: str = "", container: str = "") -> str:
    end = job.finished or job.deleted or timezone.now()
    period = _moment("from", job.created - MARGIN) | _moment("to", end + MARGIN)
    return settings.JOBS.log_store_url.fill(
        **_names(job), **period, kind=job.kind, pod=pod, container=container
    )


def kubectl(job: Job, *words: str) -> str:
    return shell("kubectl", "-n", job.namespace, *words)


def kubectl_resource(job: Job) -> str:
    """A row of kind `pod` may stand for its pods' controller, whose kind is its title."""
    return job.title.lower() if job.resource == PODS.key and job.title.isalnum() else job.resource


def _names(job: Job) -> dict[str, str]:
    return {"namespace": job.namespace, "name": job.name, "uid": job.uid}


def _moment(field: str, moment: datetime) -> dict[str, object]:
    return {
        field: f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        f"{field}_ms": int(moment.timestamp() * 1000),
    }
