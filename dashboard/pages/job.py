"""The page of one job."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.views.decorators.http import require_safe

from dashboard.jobs.models import Job
from tenants.viewer import ViewerRequest


@require_safe
def job(request: ViewerRequest, **address: str) -> HttpResponse:
    visible = Job.objects.visible_to(request.viewer, history=True, owned=True)
    return render(request, "job/page.html", {"job": get_object_or_404(visible, **address)})


urlpatterns = [path("jobs/<namespace>/<kind>/<name>/<uid>/", job, name="job")]
