"""Which of a viewer's jobs wait until someone acts, for the list of jobs and for mail alike."""

from typing import Any

from django.db.models import DateTimeField, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.jobs.models import LISTED, Job
from dashboard.jobs.sql import Listed
from dashboard.kinds.summary import ENDED, State
from dashboard.queues import waiting
from dashboard.queues.models import Workload
from dashboard.queues.owners import LINKED, jobs_of
from dashboard.queues.resources import WORKLOADS
from dashboard.queues.verdicts import OVERDUE, stuck_among
from dashboard.queues.workloads import WAITING
from dashboard.ui.filters import Flag, Rows
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.prepared import prepared
from tenants.compiled import Given


class Blocked(Flag):
    def __init__(self, *, proved: bool, **options: Any) -> None:
        super().__init__(**options)
        self.proved = proved

    def filter(self, rows: Rows, value: bool) -> Rows:
        if not value:
            return rows
        uids = blocked_uids(self.parent.request, proved=self.proved)
        return rows.filter(uid__in=Listed(uids) if uids else [])


def blocked_uids(request: Any, *, proved: bool) -> list[str]:
    if not hasattr(request, "blocked"):  # the line above the jobs counts both kinds
        request.blocked = request.viewer.each(blocked_jobs)
    return sorted(uid for one in request.blocked for uid in one if one[uid] == proved)


def blocked_jobs(viewer: ClusterViewer) -> dict[str, bool]:
    """By UID: true if that is proved, false if it is quoted. A pod or child blocks its owners."""
    if not (viewer.installed(WORKLOADS.key) and viewer.scope(WORKLOADS)):
        return {}
    return _blocked_by_workload(viewer) | _blocked_without_workload(viewer)


def _blocked_by_workload(viewer: ClusterViewer) -> dict[str, bool]:
    if not waiting.namespaces_with_waiting(viewer):
        return {}
    visible, found = Workload.visible_to(viewer), dict[str, bool]()
    if stuck := stuck_among(viewer, visible.filter(stage__in=WAITING)):
        rows = visible.filter(uid__in=Listed([*stuck])).values_list(*LINKED, named=True)
        for uid, jobs in jobs_of(viewer, rows).items():
            live = (job.uid for job in jobs if job.state not in ENDED)
            found |= {job: stuck[uid] or found.get(job, False) for job in live}
    return found


def _blocked_without_workload(viewer: ClusterViewer) -> dict[str, bool]:
    """Of the jobs that name a queue and have long had no Workload waiting in it."""

    def build() -> QuerySet[Any]:
        own = Workload.in_cluster(viewer.cluster).filter(
            owner_uid=OuterRef("uid"), namespace_uid=OuterRef("namespace_uid"), stage__in=WAITING
        )
        rows = Job.visible_to(viewer, owned=True).filter(
            ~Exists(own),
            ~Q(owner_uid__gt=""),  # with `=`, SQLite would read all history through that index
            # With `<`, it would read all live jobs by age, and not the index of queued ones.
            ~Q(created__gte=Given("before", DateTimeField())),
            state=State.QUEUED.value,
            queue__gt="",
        )
        return rows.values_list(*LISTED)

    jobs = prepared(viewer, _blocked_without_workload, build).rows(before=timezone.now() - OVERDUE)
    waits = waiting.for_jobs(viewer, jobs)
    return {uid: wait.cannot_start for uid, wait in waits.items() if wait.stuck}
