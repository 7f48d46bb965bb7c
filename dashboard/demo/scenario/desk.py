"""Short ways to submit a job, and to plan its run."""

from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import failures
from dashboard.demo.scenario.manifests import Job
from dashboard.demo.scenario.manifests.pod_changes import stop
from dashboard.demo.scenario.people import DemoPerson
from dashboard.demo.scenario.queues import DEFAULT_QUEUE, LOCAL_QUEUES
from dashboard.demo.scenario.runs import Run

LONG = timedelta(days=30)


def submit(kind: str, namespace: str, name: str, person: DemoPerson, **facts: Any) -> Job:
    """A job with the usual queue and requests, unless `facts` give others."""
    gpus = facts.get("gpus", 0)
    usual: dict[str, Any] = {
        "state": "queued",
        "cpus": max(4, gpus * 8),
        "memory_gib": max(16, gpus * 64),
        "queue": DEFAULT_QUEUE if (namespace, DEFAULT_QUEUE) in LOCAL_QUEUES else "",
    }
    return Job(kind, namespace, name, submitter=person.email, subject=person.sub, **usual | facts)


class Desk:
    """Submits jobs to one namespace, `age` minutes before `now`."""

    def __init__(self, now: datetime, namespace: str) -> None:
        self.now, self.namespace = now, namespace

    def job(self, kind: str, name: str, person: DemoPerson, age: int, **facts: Any) -> Job:
        created = self.now - timedelta(minutes=age)
        return submit(kind, self.namespace, name, person, created=created, **facts)


def waiting(job: Job, because: str = "", state: str = "pending", **plan: Any) -> Run:
    return Run(job, None, LONG, waits_as=state, waits_because=because, **plan)


def started(job: Job, minutes: int = 0, outcome: str = "succeeded", **plan: Any) -> Run:
    """Runs for `minutes`, or else for as long as anyone will watch."""
    assert job.created
    start = job.created + timedelta(seconds=20 + 7 * len(job.name))
    return Run(job, start, timedelta(minutes=minutes) or LONG, outcome, **plan)


def preempted(job: Job, after: int, by: Run) -> Run:
    """An attempt that began `after` minutes from its job's submission, and ended as `by` began."""
    assert job.created and by.started
    start = job.created + timedelta(minutes=after)
    lasted = by.started - start
    return Run(job, start, lasted, "failed", failures.STOPPED, change_pod=lambda pod, _: stop(pod))


def uid_of(run: Run) -> str:
    return str(run.manifest(run.job)["metadata"]["uid"])
