"""The list of jobs, as a page and as JSON, joined with why the queued ones wait."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.urls import path
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from ninja import Field, Router, Schema

from dashboard.jobs import models
from dashboard.jobs.api import JobFacts
from dashboard.jobs.filters import JobFilter
from dashboard.jobs.sources import JOB_RESOURCES
from dashboard.jobs.tables import JobTable
from dashboard.jobs.views import jobs_context
from dashboard.queues import waiting
from dashboard.queues.notes import waiting_note
from dashboard.queues.reasons import Code
from dashboard.ui.api import as_json, list_response, list_route
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column
from tenants.viewer import ViewerRequest

router = Router(tags=["jobs"])


class WaitingJobTable(JobTable):
    waiting = Column("Waiting reason", visible=False, orderable=False)
    waiting_message = Column("Waiting message", visible=False, orderable=False)

    class Meta(JobTable.Meta):
        pass

    def prepare(self, records: list[models.Job]) -> None:
        super().prepare(records)
        self.waits = waiting.for_jobs(self.request.viewer, records)

    def why(self, job: models.Job) -> SafeString | str:
        return waiting_note(wait) if (wait := self.waits.get(job.uid)) else super().why(job)

    def value_waiting(self, record: models.Job) -> str:
        return wait.code if (wait := self.waits.get(record.uid)) else ""

    def value_waiting_message(self, record: models.Job) -> str:
        return wait.message if (wait := self.waits.get(record.uid)) else ""


class WaitingFacts(Schema):
    code: Code
    message: str
    advice: str
    original: str | None = Field(description="What Kueue or MCAD wrote.")
    since: datetime | None = Field(description="The start of the present wait.")
    priority: int | None = Field(description="Of its Workload.")
    evictions: int | None


class Job(JobFacts):
    waiting: WaitingFacts | None
    waiting_note: str | None = Field(
        description="Why a queued job has no `waiting`, such as the right that you lack."
    )


def waiting_facts(wait: waiting.Waiting | None) -> dict[str, Any]:
    if not (wait and wait.code):
        return {"waiting": None, "waiting_note": wait and wait.message}
    workload = wait.workload
    facts = {
        "code": wait.code,
        "message": wait.message,
        "advice": wait.advice,
        "original": wait.original or None,
        "since": wait.since,
        "priority": workload and workload.priority,
        "evictions": workload and workload.eviction_count,
    }
    return {"waiting": facts, "waiting_note": None}


@require_safe
def jobs(request: ViewerRequest) -> HttpResponseBase:
    def context() -> dict[str, Any]:
        return jobs_context(request, WaitingJobTable)

    return live_page(request, "jobs/list.html", JOB_RESOURCES, context, also=waiting.RESOURCES)


@router.get("/jobs", **list_route(Job, JobFilter))
def list_jobs(request: ViewerRequest) -> HttpResponse:
    """Newest first. A time range holds the jobs that waited or ran during any part of it."""

    def items(page: models.JobQuerySet) -> list[dict[str, Any]]:
        jobs: Any = page.values_list(*models.LISTED, named=True)
        waits = waiting.for_jobs(request.viewer, jobs)
        fields = list(JobFacts.model_fields)
        return [as_json(job, fields) | waiting_facts(waits.get(job.uid)) for job in jobs]

    request.viewer.scopes([*JOB_RESOURCES, *waiting.RESOURCES])  # together, in two round trips
    filters = JobFilter.of(request)
    filters.queryset = filters.queryset.order_by("-created", "-pk")
    return list_response(request, JOB_RESOURCES, filters, items)


urlpatterns = [path("", jobs, name="jobs")]
