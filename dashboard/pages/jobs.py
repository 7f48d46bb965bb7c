"""The list of jobs, as a page and as JSON, joined with why the queued ones wait."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.urls import path
from django.views.decorators.http import require_safe
from ninja import Router

from dashboard.jobs.api import JobFacts, job_facts
from dashboard.jobs.filters import JobFilter
from dashboard.jobs.models import JobQuerySet
from dashboard.jobs.sources import JOB_RESOURCES
from dashboard.jobs.tables import UNLISTED, JobTable
from dashboard.jobs.views import jobs_context
from dashboard.ui.api import list_response, list_route
from dashboard.ui.pages import live_page
from tenants.viewer import ViewerRequest

router = Router(tags=["jobs"])


@require_safe
def jobs(request: ViewerRequest) -> HttpResponseBase:
    return live_page(
        request, "jobs/list.html", JOB_RESOURCES, lambda: jobs_context(request, JobTable)
    )


@router.get("/jobs", **list_route(JobFacts, JobFilter))
def list_jobs(request: ViewerRequest) -> HttpResponse:
    """Newest first. A time range holds the jobs that waited or ran during any part of it."""

    def items(page: JobQuerySet) -> list[dict[str, Any]]:
        newest = page
        return [job_facts(job) for job in newest]

    filters = JobFilter.of(request)
    filters.queryset = filters.queryset.defer(*UNLISTED).order_by("-created", "-pk")
    return list_response(request, JOB_RESOURCES, filters, items)


urlpatterns = [path("", jobs, name="jobs")]
