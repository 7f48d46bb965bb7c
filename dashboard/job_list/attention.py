"""What needs the viewer: the line above the jobs.

Each part is counted by the filters, or from the tallies, of the list that it links to.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db.models import Q
from django.http import QueryDict
from django.utils import timezone

from dashboard.capacity.survey import nodes_amiss
from dashboard.job_list.filters import JobFilter
from dashboard.job_list.kept import kept
from dashboard.job_list.list_filter import JobListFilter, idle_uids
from dashboard.job_list.tallies import Tallies, grouped
from dashboard.jobs.ledger.budgets import nearly_spent
from dashboard.jobs.models import Job, submitted_by
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.jobs.sql import Listed
from dashboard.kinds.summary import Trouble
from dashboard.measured.caveats import of_prometheus
from dashboard.ownership.audit.coverage import Coverage
from dashboard.queues.blocked import blocked_uids
from dashboard.ui.clusters import address
from dashboard.ui.filters import Rows
from tenants.access.cluster_viewer import ClusterViewer, once_for_a_viewer
from tenants.access.prepared import prepared
from tenants.access.viewer import Viewer, ViewerRequest
from tenants.clusters import several_clusters
from tenants.compiled import Given
from tenants.kube.resources import ROLE_BINDINGS

_JOBS = re.compile("jobs? (is |are )?")
_IDLE = (Trouble.IDLE, Trouble.STILL_HOLDING, Trouble.NO_ACTIVITY)
_STUCK = tuple(trouble for trouble in Trouble if trouble not in (*_IDLE, Trouble.NOT_STOPPING))


class Need(NamedTuple):
    total: int
    text: str
    address: str
    tone: str
    icon: str

    @property
    def words(self) -> tuple[str, str]:
        """What the page leaves to screen readers, to keep to one line, and the rest."""
        implied = match[0] if (match := _JOBS.match(self.text)) else ""
        return implied, self.text.removeprefix(implied)


class _JobPart(NamedTuple):
    query: dict[str, Any]
    one: str
    several: str
    tone: str
    icon: str


_JOB_PARTS = (
    _JobPart({"trouble": _STUCK}, "job is stuck", "jobs are stuck", "error", "alert"),
    _JobPart(
        {"trouble": [Trouble.NOT_STOPPING], "include_deleted": "true"},
        "job will not stop",
        "jobs will not stop",
        "error",
        "alert",
    ),
    _JobPart({"cannot_start": "true"}, "job cannot start", "jobs cannot start", "error", "ban"),
    _JobPart(
        {"may_never_start": "true"}, "job may never start", "jobs may never start", "warning", "ban"
    ),
    _JobPart(
        {"state": "failed", "since": "yesterday", "ended": "true"},
        "job failed since yesterday",
        "jobs failed since yesterday",
        "error",
        "cross",
    ),
    _JobPart({"idle": "true"}, "job holds idle GPUs", "jobs hold idle GPUs", "warning", "pause"),
    _JobPart(
        {"trouble": [Trouble.NO_ACTIVITY]},
        "notebook has no Jupyter activity",
        "notebooks have no Jupyter activity",
        "warning",
        "pause",
    ),
)


def needs(request: ViewerRequest, filters: JobFilter) -> list[Need]:
    """The parts of the line. They follow the cluster and Mine or Everyone, and no other filter."""
    viewer = request.viewer
    found = [*_of_jobs(request, filters), *_of_budgets(viewer), *_of_the_clusters(viewer)]
    return sorted((need for need in found if need.total), key=lambda need: need.tone != "error")


def stamp(viewer: Viewer) -> object:
    """For `live_page`: what changes the line although no job, queue or node has changed."""
    return viewer.now.date(), viewer.each(_high_findings)


def _of_jobs(request: ViewerRequest, filters: JobFilter) -> Iterator[Need]:
    viewer, mine = request.viewer, "true" if filters.values.get("mine") else "false"

    def tally(**query: Any) -> Tallies:
        def build() -> Rows:
            return grouped(
                JobListFilter.of(request, QueryDict(urlencode({"mine": mine, **query}))).qs
            )

        key = ("needs", mine, filters.now.date(), *query.items())
        return kept(prepared(viewer, key, build), filters.stamps, Tallies.read, Tallies.updated)

    def among(uids: list[str], *, history: bool = False) -> int:
        def build() -> Rows:
            own = submitted_by(viewer) if mine == "true" else Q()
            rows = Job.visible_to(viewer, history=history)
            return rows.filter(own, uid__in=Listed(Given("uids"))).values_list("uid")

        key = ("needs among", mine, history)
        return prepared(viewer, key, build).count(uids=uids) if uids else 0

    troubles = tally().by("trouble")
    for part in _JOB_PARTS:
        match part.query:
            case {"trouble": codes}:
                total = sum(troubles.get(code, 0) for code in codes)
                if "include_deleted" in part.query:
                    total += among(_deleted_and_not_stopping(viewer), history=True)
            case {"idle": _}:
                total = among(idle_uids(viewer))
            case {"cannot_start": _} | {"may_never_start": _}:
                total = among(blocked_uids(request, proved="cannot_start" in part.query))
            case _:
                total = sum(tally(**part.query).by("state").values())
        text = part.one if total == 1 else part.several
        if total and "idle" in part.query and of_prometheus(viewer, filters.now):
            text += ", and others are unknown"
        if total:
            yield Need(total, text, address(viewer, mine=mine, **part.query), part.tone, part.icon)


def _deleted_and_not_stopping(viewer: Viewer) -> list[str]:
    """Of every tenant. Alone, this reads a small index; beside a scope, it might read all jobs."""

    def build() -> Rows:
        holding = Job.unscoped.filter(active_until=None, deleted__isnull=False)
        return holding.filter(trouble=Trouble.NOT_STOPPING.value).values_list("uid")

    return [uid for (uid,) in prepared(viewer, _deleted_and_not_stopping, build).plain()]


def _of_budgets(viewer: Viewer) -> Iterator[Need]:
    if len(teams := nearly_spent(viewer, timezone.now())) == 1:
        yield Need(1, "budget is running out", address(viewer, "team", *teams), "warning", "alert")
    elif teams:
        largest_first = address(viewer, "teams", sort="-share")
        yield Need(len(teams), "budgets are running out", largest_first, "warning", "alert")


def _of_the_clusters(viewer: Viewer) -> Iterator[Need]:
    for needs in viewer.each(_of_nodes):
        yield from needs
    findings = sum(viewer.each(_high_findings))
    text = "high-severity finding" if findings == 1 else "high-severity findings"
    yield Need(findings, text, address(viewer, "findings", severity="high"), "error", "shield")


def _of_nodes(viewer: ClusterViewer) -> list[Need]:
    """Apart for each cluster, since Capacity shows one."""
    unavailable, faulty = nodes_amiss(viewer)
    where = f" in {viewer.cluster.name}" if several_clusters() else ""
    return [
        Need(
            total,
            f"{'node is' if total == 1 else 'nodes are'} {word}{where}",
            address(viewer, "capacity", **{word: "true"}) + "#nodes",
            tone,
            "alert",
        )
        for total, word, tone in (
            (faulty, "faulty", "error"),
            (unavailable, "unavailable", "warning"),
        )
    ]


@once_for_a_viewer
def _high_findings(viewer: ClusterViewer) -> int:
    """Open high findings, for admins only: anyone else would need a review for each namespace."""
    everywhere, _ = viewer.grants.proposals(ROLE_BINDINGS)
    # Avoid this review for tenants: workers do not renew it, so their polls would wait for it.
    if not everywhere.binding_versions and not (
        viewer.access(JOB_RESOURCES) == "all" and viewer.decide(everywhere.right).allowed
    ):
        return 0
    return Coverage(viewer).count_open(severity="high")
