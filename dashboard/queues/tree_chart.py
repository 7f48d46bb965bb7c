"""The cohort tree as one chart, with a row for each cohort and ClusterQueue that has GPUs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from dashboard.queues import growth
from dashboard.queues.lending import Member, members
from dashboard.queues.models import ClusterQueue, Cohort, LocalQueue, Workload
from dashboard.queues.resources import LOCAL_QUEUES, WORKLOADS
from dashboard.queues.surroundings import sees_all, sees_cohort_tree
from dashboard.queues.verdicts import stuck_among
from dashboard.queues.workloads import Stage
from dashboard.ui.charts import Chart, Series, Shape
from dashboard.ui.clusters import address
from dashboard.ui.formats import number
from tenants.access.cluster_viewer import ClusterViewer

MOST_ROWS = 60


@dataclass(frozen=True)
class TreeChart(Chart):
    left_out: int = 0  # rows past MOST_ROWS
    knows_waiting: bool = True


def tree_chart(
    viewer: ClusterViewer,
    queues: Sequence[ClusterQueue],
    cohorts: Sequence[Cohort],
    chosen: Collection[str],
) -> TreeChart | None:
    """Shows the `chosen` queues and the cohorts above them. Their figures rest on all `queues`."""
    tops = members(queues, cohorts, settings.JOBS.gpu_resources)
    # Who lends and what a cohort has in all take the whole tree, and every queue's use.
    complete = sees_cohort_tree(viewer)
    lends = {id(one): complete and top.known for top in tops for one, _ in top.walk()}
    rows = [
        (one, depth if complete else 0)
        for top in tops
        for one, depth in top.walk()
        if (one.owned or one.used)
        and (complete or not one.below)
        and any(name in chosen for name in _queue_names(one))
    ]
    if not rows:
        return None
    shown, depths = zip(*rows[:MOST_ROWS], strict=True)
    by_queue = _waiting(viewer)
    waiting = [
        None if by_queue is None else sum(by_queue[name] for name in _queue_names(one))
        for one in shown
    ]
    own = [one.used - one.borrowed if one.known else None for one in shown]
    borrowed = [one.borrowed if one.known else None for one in shown]
    lent = [round(one.lent, 2) if lends[id(one)] else None for one in shown]
    rest = [
        None if used is None else max(0, round(one.owned - used - (given or 0), 2))
        for one, used, given in zip(shown, own, lent, strict=True)
    ]
    return TreeChart(
        "GPUs by cohort and queue",
        "Cohort or queue",
        [f"{one.source.name}{' (cohort)' * isinstance(one.source, Cohort)}" for one in shown],
        [
            Series("Owned", [one.owned for one in shown], Shape.TICK, "text"),
            Series("Used of its own", own, colour=1),
            Series("Lent", lent, colour=3),
            Series("Unused or lent" if None in lent else "Unused", rest, colour="faint"),
            Series("Borrowed", borrowed, colour=6),
            Series("Waiting", waiting, colour=2),
        ],
        ["" if one.below else address(viewer, "queues", q=one.source.name) for one in shown],
        sideways=True,
        notes=list(map(_note, shown, waiting)),
        depths=depths,
        left_out=len(rows) - len(shown),
        knows_waiting=by_queue is not None,
    )


def _queue_names(member: Member) -> list[str]:
    return [one.source.name for one, _ in member.walk() if isinstance(one.source, ClusterQueue)]


def _note(member: Member, waiting: float | None) -> str:
    """Reserved quota includes that of Workloads which still await an admission check."""
    held = f"{number(member.used if member.known else None)} of {number(member.owned)} reserved"
    return f"{held}, {number(waiting)} waiting" if waiting else held


def _waiting(viewer: ClusterViewer) -> dict[str, float] | None:
    """By ClusterQueue, the GPUs of the Workloads that wait and could start."""
    if not (sees_all(viewer, WORKLOADS) and sees_all(viewer, LOCAL_QUEUES)):
        return None
    local = LocalQueue.visible_to(viewer).values_list("namespace_uid", "name", "cluster_queue")
    feeds = {(namespace_uid, name): target for namespace_uid, name, target in local}
    rows = Workload.visible_to(viewer).filter(stage=Stage.PENDING, gpus__gt=0)
    stuck, found = stuck_among(viewer, rows), defaultdict[str, float](float)
    pending: Any = rows.values_list(*growth.FIELDS, "queue", named=True)
    gpus = growth.gpus_awaited(viewer, pending)
    for one in pending:
        if one.uid not in stuck:
            found[feeds.get((one.namespace_uid, one.queue), "")] += gpus[one.uid]
    return found
