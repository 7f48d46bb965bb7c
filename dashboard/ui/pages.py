"""The one way to serve a page that keeps itself current. One address gives all its forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import patch_vary_headers

from dashboard.ui.export import csv_response, refusal
from dashboard.ui.listing import Listing
from tenants.freshness import Freshness
from tenants.kube.resources import Resource
from tenants.redis import digest
from tenants.refresh import Outcome, outcome
from tenants.viewer import Access, ViewerRequest

REDRAW_WAIT_SECONDS = 0.05
redrawing = Lock()  # one to a process, since its threads share one core anyway


@dataclass(frozen=True)
class Live:
    """What templates know as `live`."""

    fragment: bool
    version: str
    access: Access
    freshness: Freshness
    refresh: Outcome | None

    @property
    def state(self) -> str:
        if not self.freshness.installed:
            return "absent"
        if self.freshness.current:
            return "current"
        return "stale" if self.freshness.synced or self.freshness.problems else "syncing"


def live_page(
    request: ViewerRequest,
    template: str,
    resources: Sequence[Resource],
    context: Callable[[], dict[str, Any]],
    *,
    also: Sequence[Resource] = (),
    stamp: object = None,
) -> HttpResponseBase:
    """The page, its content alone for htmx, 204 for a poll that missed nothing, or a CSV.

    `resources` are what the page lists; `also` are others that it joins in. `context` is not
    called for an unchanged poll, so all queries belong in it. `stamp` is anything else whose
    change should update the page.
    """
    viewer = request.viewer
    if "format" in request.GET:
        return export(request, context())
    # Read before the rows: a change in between then costs one more render, and is never lost.
    freshness = viewer.freshness(resources)
    refresh = outcome(viewer.identity)
    seen = viewer.version([*resources, *also])
    standing = digest(seen.standing, refresh, request.get_full_path())
    version = standing + digest(seen.rows, stamp)
    fragment = request.htmx.target == "live"
    shown = request.headers.get("Porthole-Version", "") if fragment else ""

    def draw() -> HttpResponse:
        live = Live(fragment, version, viewer.access(resources), freshness, refresh)
        return render(request, template, {**context(), "live": live})

    if shown == version:
        response = HttpResponse(status=204)
        if freshness.as_of:
            response["Porthole-Confirmed"] = freshness.as_of.isoformat()
    elif shown.startswith(standing):
        response = _unless_busy(draw)
    else:
        response = draw()
    patch_vary_headers(response, ["HX-Request", "HX-Target", "Porthole-Version"])
    return response


def _unless_busy(draw: Callable[[], HttpResponse]) -> HttpResponse:
    """Under load, new rows wait for the next poll. A change of rights never does.

    The answer then confirms nothing, so the page goes on saying how old it is.
    """
    if not redrawing.acquire(timeout=REDRAW_WAIT_SECONDS):
        return HttpResponse(status=204)
    try:
        return draw()
    finally:
        redrawing.release()


def export(request: ViewerRequest, context: dict[str, Any]) -> HttpResponseBase:
    if request.GET["format"].strip().lower() != "csv":
        return refusal(["Format: the only export format is csv."])
    for value in context.values():
        if isinstance(value, Listing) and request.GET.get("table", value.slug) == value.slug:
            return csv_response(request, value)
    return refusal(["This page has no such table to export."])
