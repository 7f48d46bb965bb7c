"""The page "Where should I submit?", which spans the clusters."""

import re
from fractions import Fraction
from math import inf
from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from dashboard.capacity.submitting import Fit, Prospect, prospects
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ownership.resources import QUOTAS
from dashboard.queues import amounts, past_waits
from dashboard.queues.resources import CLUSTER_QUEUES, COHORTS, LOCAL_QUEUES
from dashboard.ui import formats
from dashboard.ui.clusters import address
from dashboard.ui.components import NOTHING, badge, link
from dashboard.ui.filters import Filter, FilterSet, normalized, url_with
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, NumberColumn, Table
from tenants.access.viewer import ViewerRequest
from tenants.clusters import several_clusters

SIZES, MOST_GPUS = (1, 2, 4, 8, 16, 32, 64), 100_000
# "1,5" and "1.000" are left out, since each has two meanings.
NUMBER = r"\d{1,6}|\d{0,6}\.\d{1,2}|0[.,]\d{1,4}|\d/[1-9]\d?"
SIZE = re.compile(rf"(?:(\d{{1,6}}) ?[x×*] ?)?({NUMBER})(?: ?gpus?)?", re.ASCII)
LOOKS = {
    Fit.FREE: ("good", "Quota is free"),
    Fit.FITS: ("info", "Fits the queue"),
    Fit.HAS_FITTED: ("info", "Has fitted"),
    Fit.UNKNOWN: ("unknown", "Unknown"),
    Fit.NO_ROOM: ("warning", "No room now"),
    Fit.TOO_LARGE: ("error", "Too large"),
    Fit.CLOSED: ("error", "Closed"),
}


class Size(Filter):
    def read(self, typed: str) -> float:
        found = SIZE.fullmatch(normalized(typed))
        gpus = float(int(found[1] or 1) * Fraction(found[2].replace(",", "."))) if found else 0
        if not 0 < gpus <= MOST_GPUS:
            raise forms.ValidationError(
                f"“{typed}” is not a number above 0 and up to {MOST_GPUS}, such as 8, 0.5 or 2x8."
            )
        return gpus


class SizeFilter(FilterSet):
    arranging = ("sort", "gpus")

    gpus = Size(label="GPUs")

    @property
    def size(self) -> float:
        return self.values.get("gpus", 1)

    def without(self, *names: str) -> list[Prospect]:
        found = self.request.viewer.each(lambda one: prospects(one, self.size))
        return sorted((one for own in found for one in own), key=_rank)


def _rank(one: Prospect) -> tuple[Any, ...]:
    queue, wait = one.queue, inf if one.median is None else one.median
    return one.fit, wait, queue.cluster_id, queue.namespace, queue.name


class ProspectTable(Table):
    keyed_by = ("queue.uid",)
    name = Column("Queue", accessor="queue__name", css="name")
    cluster = Column(accessor="queue__cluster__name", labelled=False)
    namespace = Column(accessor="queue__namespace", labelled=False)
    fit = Column("Can it fit?", labelled=False)
    why = Column(visible=False, orderable=False)
    pending = NumberColumn("Jobs waiting", accessor="queue__pending")
    jobs = NumberColumn("Similar jobs")
    median = NumberColumn(
        "Median wait", spell=formats.duration, default=NOTHING, exclude_from_export=True
    )
    p90 = NumberColumn(
        "90th percentile", spell=formats.duration, default=NOTHING, exclude_from_export=True
    )
    median_seconds = NumberColumn("Median wait (seconds)", accessor="median", visible=False)
    p90_seconds = NumberColumn("90th percentile (seconds)", accessor="p90", visible=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, exclude=() if several_clusters() else ("cluster",), **options)

    def unreadable(self, records: list[Prospect]) -> list[str]:
        return [] if any(one.jobs for one in records) else ["jobs", "median", "p90"]

    def render_name(self, record: Prospect) -> SafeString:
        queue = record.queue
        return link(address(queue.cluster, "queues", namespace=queue.namespace), queue.name)

    def render_fit(self, record: Prospect) -> SafeString:
        return format_html('{}<span class="sub">{}</span>', badge(*LOOKS[record.fit]), record.why)

    def value_fit(self, record: Prospect) -> str:
        return LOOKS[record.fit][1]


@require_safe
def where(request: ViewerRequest) -> HttpResponseBase:
    viewer = request.viewer

    def context() -> dict[str, Any]:
        filters = SizeFilter(request.GET, [], request=request)
        size = None if filters.problems else filters.size
        best = next((one for one in filters.qs if size and one.fit < Fit.UNKNOWN), None)
        return {
            "best": best,
            "tone": best and LOOKS[best.fit][0],
            "queues": Listing(request, ProspectTable, filters, what="queues"),
            "heading": size and f"For a job of {amounts.gpus(size)}",
            "typed": request.GET.get("gpus", "")[:40],
            "sizes": [(n, url_with(request.GET, gpus=n), n == size) for n in SIZES],
            "sees_cluster": any(one.scope(CLUSTER_QUEUES) for one in viewer.clusters),
            "days": past_waits.DAYS,
        }

    also = [CLUSTER_QUEUES, COHORTS, QUOTAS, *JOB_RESOURCES]
    return live_page(request, "queues/where.html", [LOCAL_QUEUES], context, also=also)
