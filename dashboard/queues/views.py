from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from dashboard.queues.models import Workload
from dashboard.queues.visibility import place_of
from tenants.viewer import ViewerRequest


@require_safe
@vary_on_headers("HX-Request")
def place(request: ViewerRequest, uid: UUID) -> HttpResponse:
    rows = Workload.objects.visible_to(request.viewer)
    workload = get_object_or_404(rows, uid=str(uid))
    template = "queues/place.html" if "HX-Request" in request.headers else "queues/place_page.html"
    context = {"workload": workload, "place": place_of(request.viewer, workload)}
    return render(request, template, context)
