from collections.abc import Callable
from urllib.parse import quote

from dashboard.jobs.models import Job


def job_addresses() -> Callable[[Job], str]:
    """`Job.get_absolute_url` for many jobs, resolving the route only once."""
    route = Job(namespace="{0}", kind="{1}", name="{2}", uid="{3}").get_absolute_url()
    route = route.replace("%7B", "{").replace("%7D", "}")
    return lambda job: route.format(*map(quote, (job.namespace, job.kind, job.name, job.uid)))


def known_as(job: Job) -> tuple[str, str]:
    """The name to lead with, and the other. A Flyte execution's own is a hash."""
    return (job.title, job.name) if job.kind == "flyte" and job.title else (job.name, job.title)
