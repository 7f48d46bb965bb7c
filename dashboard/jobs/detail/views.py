"""Each live part has one address: a tab of its own, or its brief form when htmx asks."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from dashboard.jobs.detail.overview import Context, access_job, frame
from dashboard.jobs.detail.problems import attempt
from dashboard.jobs.detail.reads import LiveJob
from dashboard.jobs.detail.tables import FailureTable, listing
from dashboard.ui.pages import export
from tenants.viewer import ViewerRequest


def part_view(tab: str, read: Callable[..., Context]) -> Callable[..., HttpResponseBase]:
    @require_safe
    @vary_on_headers("HX-Request")
    def view(
        request: ViewerRequest, namespace: str, kind: str, name: str, uid: str, **more: Any
    ) -> HttpResponseBase:
        family = access_job(request.viewer, namespace, kind, name, uid)
        if tab == "steps" and not family.is_workflow:
            raise Http404
        brief = bool(request.htmx)
        found, problem = attempt(lambda: read(request, LiveJob(family), brief, **more))
        context = frame(family, tab) | (found or {})
        if tab == "pods" and not brief:
            kept = listing(request, family.job, FailureTable, family.failures, "container failures")
            context["failures"] = kept
        if "format" in request.GET:
            if problem and request.GET.get("table") != "container-failures":
                return HttpResponse(problem.message, "text/plain; charset=utf-8", problem.status)
            return export(request, context)
        context |= {
            "brief": brief,
            "layout": "job/brief.html" if brief else "job/tab.html",
            "problem": problem,
            "read_at": timezone.now(),
        }
        status = 200  # a part that is refused or gone is an answer, within a page that works
        if problem and problem.kind == "gone" and "pod" in more:
            status = 404
        elif problem and problem.kind == "unavailable" and not brief:
            status = 503
        return render(request, f"job/{tab}.html", context, status=status)

    return view
