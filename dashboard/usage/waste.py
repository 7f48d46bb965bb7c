"""The jobs behind the idle GPU-hours: those that are idle now, and a period's worst."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.db.models import F
from django.http import QueryDict

from dashboard.job_list.list_filter import JobListFilter
from dashboard.jobs.models import Job
from dashboard.jobs.sql import Listed
from dashboard.ui.caveats import Caveat, Code
from dashboard.ui.formats import percent
from dashboard.usage import sums
from dashboard.usage.amounts import USES
from dashboard.usage.figures import ROUNDING
from dashboard.usage.filters import UsageFilter
from dashboard.usage.from_jobs import MOST_IDLE_JOBS, JobReport
from dashboard.usage.report import Report
from dashboard.usage.tables import jobs_address

SHOWN = (
    "cluster_id",
    "kind",
    "namespace",
    "name",
    "submitter",
    "gpus_held",
    "idle_gpus",
    "idle_since",
)


class Waste(NamedTuple):
    job: Job
    gpu_hours: float | None
    utilization: float | None = None


class IdleNow(NamedTuple):
    worst: list[Waste]
    jobs: int
    gpus: float
    address: str
    caveats: list[Caveat]

    @property
    def unknown(self) -> bool:
        return any(one.code == Code.STALE for one in self.caveats)


def context(filters: UsageFilter) -> dict[str, Any]:
    """For usage/waste.html."""
    return {
        "idle_now": idle_now(filters),
        "most_idle": [(one, percent(one.utilization or 0)) for one in most_idle(filters.report)],
        "most_idle_jobs": jobs_address(filters, sort="-idle_gpu_hours"),
    }


def idle_now(filters: UsageFilter) -> IdleNow:
    """Jobs that hold idle GPUs now, by the GPU-hours lost. Counted by the list that is linked."""
    present = dict.fromkeys(("since", "until", "include_deleted", "in_period")) | {"idle": "true"}
    query = urlsplit(jobs_address(filters, None, sort=None, **present)).query
    listed = JobListFilter.of(filters.request, QueryDict(query))
    found = list(listed.qs.values_list("uid", "idle_gpus", "idle_since"))
    lost = [
        (uid, gpus and gpus * (filters.now - since).total_seconds() / 3600, None)
        for uid, gpus, since in found
    ]
    return IdleNow(
        _worst(lost),
        len(found),
        sum(gpus or 0 for _, gpus, _ in found),
        jobs_address(filters, None, sort="-gpus_held", **present),
        listed.caveats,
    )


def most_idle(report: Report) -> list[Waste]:
    """The jobs with the most idle GPU-hours within the period."""
    if not report.total.idle_gpu_seconds:
        return []
    if isinstance(report, JobReport):
        inside = report.inside.filter(report.idlest).order_by("-idle_gpu_seconds", "uid")
        groups = [
            *inside.values(*USES, key=F("uid"))[:MOST_IDLE_JOBS],
            *sums.used(report.clipped, report.period, report.amounts, key=F("uid")),
        ]
    else:
        groups = _of_the_idlest(report)
    return _worst(
        [
            (one["key"], idle / 3600, one["busy_gpu_seconds"] / one["measured_gpu_seconds"])
            for one in groups
            if (idle := one["idle_gpu_seconds"]) and one["measured_gpu_seconds"]
        ]
    )


def _of_the_idlest(report: Report) -> list[Any]:
    """Reads jobs in order of lifetime idle hours, until no further job can be among the worst."""
    ranked = report.selection.active.filter(idle_gpu_seconds__gt=0).order_by("-idle_gpu_seconds")
    count = 4 * MOST_IDLE_JOBS
    while True:
        lives = dict(ranked.values_list("uid", "idle_gpu_seconds")[:count])
        jobs = Job.unscoped.filter(uid__in=Listed([*lives]))
        groups = list(sums.used(jobs, report.period, report.amounts, key=F("uid")))
        if len(lives) < count:
            return groups
        bound = min(lives.values()) - ROUNDING
        if sum(one["idle_gpu_seconds"] >= bound for one in groups) >= MOST_IDLE_JOBS:
            return groups
        count *= 10


def _worst(found: Sequence[tuple[str, float | None, float | None]]) -> list[Waste]:
    worst = sorted(found, key=lambda one: (-(one[1] or 0), one[0]))[:MOST_IDLE_JOBS]
    jobs = Job.unscoped.only(*SHOWN).in_bulk([uid for uid, _, _ in worst])
    return [Waste(jobs[uid], *figures) for uid, *figures in worst if uid in jobs]
