"""Which of a viewer's jobs cannot start until someone acts: those whose row says so in red."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from dashboard.jobs.kinds.summary import ENDED, State
from dashboard.jobs.models import LISTED, Job
from dashboard.jobs.sql import Listed, plain_rows
from dashboard.queues import waiting
from dashboard.queues.models import Workload
from dashboard.queues.owners import LINKED, outermost_jobs
from dashboard.queues.sentences import STUCK, Code
from dashboard.queues.sources import WORKLOADS
from dashboard.queues.verdicts import reasons_for
from dashboard.queues.workloads import Stage
from dashboard.ui.filters import Flag, Rows
from tenants.viewer import Viewer

# A job that was not resumed has been admitted, and counts as stuck through its trouble.
BLOCKING = tuple(code.value for code in STUCK if code != Code.NOT_RESUMED)
# Workloads that agree in these are all blocked, or none is.
_ALIKE = (
    *("namespace_uid", "queue", "shape", "code", "basis", "advice"),
    *(Cast(name, TextField()) for name in ("findings", "pod_sets")),
)


class CannotStart(Flag):
    """Jobs that cannot start until someone changes them, their queue or its quota."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"help_text": CannotStart.__doc__, **options})

    @cached_property
    def _uids(self) -> list[str]:
        return sorted(blocked_jobs(self.parent.request.viewer))

    def filter(self, rows: Rows, value: bool) -> Rows:
        if not value:
            return rows
        if not self._uids:
            return rows.filter(pk__in=[])
        return rows.filter(uid__in=Listed(self._uids)).exclude(state__in=sorted(ENDED))


def blocked_jobs(viewer: Viewer) -> set[str]:
    """Their UIDs. A blocked pod or child counts as the job under which it is listed."""
    if not (viewer.installed(WORKLOADS.key) and viewer.scope(WORKLOADS)):
        return set()
    jobs = outermost_jobs(viewer, rows) if (rows := _blocked_workloads(viewer)) else {}
    return {job.uid for job in jobs.values()} | _ignored_by_kueue(viewer)


def _blocked_workloads(viewer: Viewer) -> list[Any]:
    """Weighs one of each set of like Workloads, since a sweep makes hundreds."""
    visible = Workload.objects.visible_to(viewer)
    pending = visible.filter(stage__in=(Stage.PENDING, Stage.RESERVED)).exclude(code="")
    alike = defaultdict(list)
    for row in plain_rows(pending.values_list("uid", *_ALIKE)):
        alike[row[1:]].append(row[0])
    if not (sets := {uids[0]: uids for uids in alike.values()}):
        return []
    reasons = reasons_for(viewer, visible.filter(uid__in=Listed([*sets])))
    blocked = [uid for one, why in reasons.items() if why.code in BLOCKING for uid in sets[one]]
    if not blocked:
        return []
    return list(visible.filter(uid__in=Listed(blocked)).values_list(*LINKED, named=True))


def _ignored_by_kueue(viewer: Viewer) -> set[str]:
    """Jobs that name a queue, and have long had no Workload."""
    own = Workload.objects.filter(
        owner_uid=OuterRef("uid"), namespace_uid=OuterRef("namespace_uid")
    )
    rows = Job.objects.visible_to(viewer, owned=True).filter(
        ~Exists(own),
        state=State.QUEUED.value,
        kind__in=waiting.QUEUED_WHOLE,
        owner_uid="",
        queue__gt="",
        created__lt=timezone.now() - waiting.OVERDUE,
    )
    jobs: Any = rows.values_list(*LISTED, named=True)
    return {uid for uid, wait in waiting.for_jobs(viewer, jobs).items() if wait.code in BLOCKING}
