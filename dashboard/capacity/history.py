"""One node's past, for its page and its JSON. Times are seconds since 1970."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.safestring import SafeString

from dashboard.jobs.models import Attempt
from dashboard.kinds.intervals import union, within
from dashboard.nodes.health import NodeState
from dashboard.nodes.models import NodeInterval
from dashboard.ui.caveats import Caveat, of_gaps
from dashboard.ui.components import badge
from tenants.access.cluster_viewer import ClusterViewer
from tenants.kube.resources import NODES, PODS
from tenants.sync.state import Gap

# Each state's label and tone.
STATES = {
    NodeState.READY.value: ("Ready", "good"),
    NodeState.CORDONED.value: ("Cordoned", "warning"),
    NodeState.FAULTY.value: ("Faulty", "error"),
    NodeState.GONE.value: ("Deleted", "neutral"),
}
_OF_JOB = ("job__kind", "job__namespace", "job__name", "job__deleted")


class StatePeriod(NamedTuple):
    """A time in one state, for one reason."""

    start: float
    end: float | None
    state: str
    reason: str


def intervals_of(viewer: ClusterViewer, name: str) -> list[NodeInterval]:
    """In order. A hidden node and a missing one both have none."""
    rows = NodeInterval.visible_to(viewer).order_by("start", "pk")
    return list(rows.filter(name=name)) if name.isprintable() else []


def attempts_on(viewer: ClusterViewer, name: str) -> QuerySet[Attempt]:
    """Those whose end began with a pod on this node, latest first."""
    rows = Attempt.visible_to(viewer).filter(node=name).select_related("job")
    return rows.only("started", "ended", *Attempt.OF_CAUSE, *_OF_JOB).order_by("-at", "-pk")


def gaps_since(viewer: ClusterViewer, start: float, now: datetime) -> list[Caveat]:
    gaps = within(union(Gap.of(viewer.cluster, [NODES.key, PODS.key])), start, now.timestamp())
    return of_gaps(gaps, "Outages and attempts in that time may be missing.")


def state_periods(intervals: Sequence[NodeInterval]) -> list[StatePeriod]:
    """Joins the intervals that differ only in other facts, such as the node's GPUs."""
    found: list[StatePeriod] = []
    for one in intervals:
        if found and (found[-1].state, found[-1].reason) == (one.state, one.reason):
            found[-1] = found[-1]._replace(end=one.end)
        else:
            found.append(StatePeriod(one.start, one.end, one.state, one.reason))
    return found


def state_badge(state: str) -> SafeString:
    label, tone = STATES[state]
    return badge(tone, label)
