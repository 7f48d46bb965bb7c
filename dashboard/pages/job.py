"""The page of one job, joined with why it waits."""

from django.http import HttpResponseBase
from django.urls import include, path
from django.views.decorators.http import require_safe

from dashboard.jobs.detail.overview import access_job, overview
from dashboard.queues import waiting
from dashboard.ui.pages import live_page
from tenants.kube.resources import PODS
from tenants.viewer import ViewerRequest

ADDRESS = "jobs/<namespace>/<kind>/<name>/<uid>/"


@require_safe
def job(request: ViewerRequest, **address: str) -> HttpResponseBase:
    """From the cache alone. Its live parts are fetched afterwards, each on its own."""
    viewer = request.viewer
    family = access_job(viewer, **address)
    return live_page(
        request,
        "job/page.html",
        [family.resource],
        lambda: overview(request, family) | {"waiting": waiting.for_job(viewer, family.job)},
        also=[PODS, *waiting.RESOURCES],
        # The row was read before the page's version, so a change in between must not be lost.
        stamp=(family.job.stamp, waiting.stamp(viewer, family.job)),
    )


urlpatterns = [
    path(ADDRESS, job, name="job"),
    path(ADDRESS, include("dashboard.jobs.detail.urls")),
]
