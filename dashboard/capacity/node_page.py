"""A node's page: is it healthy, and whose work has it ended? It outlasts the Node."""

from datetime import datetime, timedelta
from typing import Any

from django.http import Http404, HttpResponseBase, QueryDict
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard.capacity import reliability
from dashboard.capacity.filters import HistoryFilter
from dashboard.capacity.history import (
    STATES,
    StatePeriod,
    attempts_on,
    gaps_since,
    intervals_of,
    state_periods,
)
from dashboard.capacity.node_tables import AttemptTable, OutageTable, StateTable
from dashboard.capacity.reliability import RANKED_DAYS, TrackRecord
from dashboard.jobs.endings import ENDINGS
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.kinds.endings import EndedBy
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.units import to_time
from dashboard.nodes.health import NodeState, in_words
from dashboard.nodes.intervals import outages
from dashboard.nodes.models import NodeInterval
from dashboard.queues.surroundings import sees_all, sees_capacity
from dashboard.ui import formats
from dashboard.ui.clusters import address
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.timeline import Stretch, Timeline
from tenants.access.cluster_viewer import ClusterRequest, one_cluster
from tenants.kube.resources import NODES, PODS

USUAL_PERIOD = f"{RANKED_DAYS}d"
PERIODS = {"24 hours": "24h", "7 days": "7d", f"{RANKED_DAYS} days": USUAL_PERIOD, "All": ""}
MOST_MARKS = 200
# These states are drawn pale, so that faults stand out.
PALE_STATES = {NodeState.READY.value: "well", NodeState.GONE.value: "rest"}


@require_safe
@one_cluster
def node(request: ClusterRequest, name: str) -> HttpResponseBase:
    if not (intervals := intervals_of(request.viewer, name)):
        raise Http404
    return live_page(
        request,
        "capacity/node.html",
        [NODES],
        lambda: _context(request, intervals),
        also=[PODS, *JOB_RESOURCES],
        counted=ACCOUNTED,
        stamp=intervals[-1].pk,  # read before the page's version
    )


def _context(request: ClusterRequest, intervals: list[NodeInterval]) -> dict[str, Any]:
    viewer, latest, now = request.viewer, intervals[-1], timezone.now()
    filters = HistoryFilter(
        _query(request, latest), attempts_on(viewer, latest.name), request=request
    )
    typed = "" if filters.problems else str(filters.data["since"]).strip()
    since = min(filters.values.get("since") or to_time(0), now)
    start = max(since.timestamp(), intervals[0].start)
    periods = state_periods(intervals)
    states = [one for one in periods if (one.end or OPEN) > start]
    found = [one for one in outages(intervals) if (one.end or OPEN) > start]
    record = _record(request, intervals, since, now)
    return {
        "node": latest,
        "caveats": gaps_since(request.viewer, start, now),
        "since_first_seen": periods[-1].start <= intervals[0].start,
        "state_began": to_time(periods[-1].start),
        "look": STATES[latest.state],
        "what": latest.reason and in_words(latest.reason),
        "sees_capacity": sees_capacity(viewer),
        "sees_pods": bool(viewer.scope(PODS)),
        "sees_all_jobs": viewer.access([PODS, *JOB_RESOURCES]) == "all",
        "was_gone": any(one.state == NodeState.GONE for one in states),
        "periods": [
            (label, address(request.viewer, since=one), one == typed)
            for label, one in PERIODS.items()
        ],
        "recorded_since": to_time(start) if start > since.timestamp() else None,
        "record": record,
        "healthy": None if record.healthy_share is None else formats.percent(record.healthy_share),
        "failed_jobs_url": reliability.failed_jobs_address(request.viewer, latest.name, typed),
        "timeline": _timeline(start, now.timestamp(), states, filters),
        "attempts": Listing(request, AttemptTable, filters, what="attempts"),
        "outages": Listing(request, OutageTable, found[::-1], what="outages", prefix="outage-"),
        "states": Listing(request, StateTable, states[::-1], what="states", prefix="state-"),
    }


def _query(request: ClusterRequest, latest: NodeInterval) -> QueryDict:
    """A node that went before the usual period opens on all its history."""
    query, usual = request.GET.copy(), timezone.now() - timedelta(days=RANKED_DAYS)
    long_gone = latest.state == NodeState.GONE and latest.start < usual.timestamp()
    query.setdefault("since", "" if long_gone else USUAL_PERIOD)
    return query


def _record(
    request: ClusterRequest, intervals: list[NodeInterval], since: datetime, now: datetime
) -> TrackRecord:
    viewer, name, work = request.viewer, intervals[-1].name, None
    if sees_all(viewer, PODS):
        work = reliability.hours_worked(
            name, intervals, reliability.gpu_hours(viewer, [name], since, now)
        )
    reaching = [one for one in intervals if (one.end or OPEN) > since.timestamp()]
    failed = reliability.failed_jobs(viewer, since, name)[name]
    return TrackRecord(name, reaching, since.timestamp(), now.timestamp(), failed, work)


def _timeline(
    start: float, end: float, states: list[StatePeriod], filters: HistoryFilter
) -> Timeline:
    def stretch(period: StatePeriod) -> Stretch:
        label, tone = STATES[period.state]
        lasted = formats.duration((period.end or end) - period.start)
        title = f"{label} for {lasted}{period.reason and ': '}{period.reason}"
        css = PALE_STATES.get(period.state, tone)
        return Stretch(period.start, period.end or end, css, title)

    # What is rare and brief is drawn last, and so stays in sight.
    order = [NodeState.GONE, NodeState.READY, NodeState.CORDONED, NodeState.FAULTY]
    stretches = map(
        stretch, sorted(states, key=lambda period: order.index(NodeState(period.state)))
    )
    marks = [
        Stretch(
            one.at,
            one.at,
            "error" if one.ended_by == EndedBy.NODE_FAILURE else "neutral",
            f"{one.job.namespace}/{one.job.name}: {ENDINGS[one.ended_by].label.lower()}",
        )
        for one in filters.qs[:MOST_MARKS]
    ]
    marks.sort(key=lambda mark: mark.css == "error")
    return Timeline(start, end, stretches, marks, ago=True)
