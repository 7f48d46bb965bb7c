"""The Jobs list, and one job, as JSON."""

from collections.abc import Container
from typing import Any

from django.http import HttpResponse
from ninja import Field, Router, Schema

from dashboard.job_list.list_filter import JobListFilter
from dashboard.job_list.order import After, Sort
from dashboard.job_list.schema import Job, job_facts
from dashboard.jobs import models
from dashboard.jobs.failures.causes import stories
from dashboard.jobs.ledger.models import Membership
from dashboard.jobs.queryset import TOTALS
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.jobs.sql import Listed
from dashboard.queues import waiting
from dashboard.ui.api import check_query, list_route, page_response, window
from dashboard.ui.filters import Rows
from tenants.access.viewer import Viewer, ViewerRequest
from tenants.compiled import Given, prepare_once

router = Router(tags=["jobs"])


FIELDS = (*models.LISTED, *TOTALS)


class JobList(Schema):
    next: str | None = Field(
        description="Give this as `after` for the rows that follow. Null after the last of them, "
        "and with `sort`."
    )


def job_items(
    viewer: Viewer, jobs: list[Any], survivors: Container[str] = ()
) -> list[dict[str, Any]]:
    waits, told = waiting.for_jobs(viewer, jobs), stories(viewer, jobs)
    teams = dict(prepare_once(_teams).plain(namespaces=[*{job.namespace_uid for job in jobs}]))
    return [
        job_facts(job, told[job.uid], waits.get(job.uid))
        | {"team": teams.get(job.namespace_uid), "counted_in_owner": job.uid in survivors}
        for job in jobs
    ]


def _teams() -> Rows:
    members = Membership.unscoped.filter(pk__in=Listed(Given("namespaces")))
    return members.exclude(team="").values_list("pk", "team")


@router.get("/jobs", **list_route(Job, JobListFilter, JobList))
def list_jobs(request: ViewerRequest) -> HttpResponse:
    """Newest first. A time range holds the jobs that waited or ran during any part of it."""
    request.viewer.prepare([*JOB_RESOURCES, *waiting.RESOURCES])
    filters = JobListFilter.of(request)
    check_query(request, filters)
    start, stop = window(request)

    def page() -> Rows:
        rows = filters.qs.with_totals(filters.now, filters.window)
        if after := filters.values.get("after"):
            rows = rows.filter(After.following(after))
        return Sort.ordered(rows, filters.values.get("sort")).values_list(*FIELDS)[start : stop + 1]

    found = filters.query(("items", start, stop), page).rows(now=filters.now.timestamp())
    jobs, goes_on = found[: stop - start], len(found) > stop - start
    count = filters.total()
    place = After.of(jobs[-1]) if jobs and goes_on and "sort" not in filters.values else None
    items = job_items(request.viewer, jobs, filters.survivors)
    return page_response(request, JOB_RESOURCES, filters, count, items, ACCOUNTED, next=place)
