"""One job as JSON, with what its page says of it."""

from typing import Annotated, Any

from django.conf import settings
from django.utils import timezone
from ninja import Field, Path, Router, Schema
from ninja.errors import HttpError

from dashboard.job_list.api import FIELDS, job_items
from dashboard.job_list.schema import AttemptFacts, Job, attempt_facts
from dashboard.job_page import plain
from dashboard.job_page.family import Family
from dashboard.jobs import models
from dashboard.jobs.attempts import attempts_of
from dashboard.jobs.caveats import of_job
from dashboard.jobs.resources import ACCOUNTED
from dashboard.kinds import KINDS
from dashboard.ui.api import CaveatFacts, Problem, caveats_field, caveats_json
from tenants.access.cluster_viewer import ClusterRequest, narrow
from tenants.access.viewer import ViewerRequest

router = Router(tags=["jobs"])


class VerdictFacts(Schema):
    headline: str = Field(description="What happened, as the job's page opens.")
    paragraphs: list[str] = Field(description="Why it ended or waits, and what to do.")


class LogExcerpt(Schema):
    pod: str | None = Field(description="The one that failed or is stuck, or else the main one.")
    container: str | None = Field(description="Of that pod.")
    paragraphs: list[str] = Field(description="What ails it, if the job's verdict does not say.")
    guess: list[str] = Field(description="Earlier lines that may tell the cause. `...` is a gap.")
    lines: list[str] | None = Field(description="The last few. Null if none could be read.")
    note: str | None = Field(description="Why lines are missing, such as the right that you lack.")
    command: str | None = Field(description="The kubectl command for the whole log.")
    log_store: str | None = Field(description="The job's address in the log store, if one is set.")


class Position(Schema):
    in_local_queue: int | None = Field(description="Counted from 1. Null if Kueue gives none.")
    in_cluster_queue: int | None = Field(description="The same in its ClusterQueue.")
    text: str | None = Field(
        description="The position and the jobs ahead, or why that is unknown, for people to read. "
        "Null if no Workload that you may see waits in a queue for this job."
    )


class OneJob(Job):
    page: str = Field(description="The path of its page.")
    currency: str | None = Field(description="Of its cost. Null without prices.")
    verdict: VerdictFacts = Field(description="For people to read. The wording can change.")
    attempts: list[AttemptFacts] = Field(
        description="The stretches in which it had pods on nodes, oldest first. Earlier releases "
        "recorded none."
    )
    caveats: list[CaveatFacts] = caveats_field()


Uid = Annotated[str, Path(description="The job's metadata.uid.")]
REFUSALS = dict.fromkeys((401, 404, 503), Problem)


@router.get("/jobs/{uid}", response={200: OneJob, **REFUSALS})
def get_job(request: ViewerRequest, uid: Uid) -> dict[str, Any]:
    """One job, even if it is deleted or another job owns it."""
    now = timezone.now()
    rows = _visible(request, uid).with_totals(now)
    found = list(rows.values_list(*FIELDS, named=True))
    for facts, job in zip(job_items(request.viewer, found), rows, strict=False):
        attempts = attempts_of(job.uid, now, known=facts["gpu_hours"] is not None)
        viewer = narrow(request, job.cluster_id).viewer
        own = of_job(viewer, job)
        return facts | {
            "page": job.get_absolute_url(),
            "currency": settings.JOBS.prices and settings.JOBS.prices.currency,
            "verdict": plain.verdict(Family(viewer, job)),
            "attempts": list(map(attempt_facts, attempts)),
            "caveats": caveats_json(request, KINDS[job.kind].resources, own, ACCOUNTED),
        }
    raise _not_found(request)


@router.get("/jobs/{uid}/log", response={200: LogExcerpt, **REFUSALS})
def get_log(request: ViewerRequest, uid: Uid) -> dict[str, Any]:
    """The lines that the job's page opens with, read from the cluster now with your rights."""
    return plain.log(*_access_job(request, uid))


@router.get("/jobs/{uid}/position", response={200: Position, 429: Problem, **REFUSALS})
def get_position(request: ViewerRequest, uid: Uid) -> dict[str, Any]:
    """Its position in the queue, read from Kueue's visibility API now with your rights."""
    _, family = _access_job(request, uid)
    return plain.position(family)


def _access_job(request: ViewerRequest, uid: str) -> tuple[ClusterRequest, Family]:
    if not (job := _visible(request, uid).first()):
        raise _not_found(request)
    narrowed = narrow(request, job.cluster_id)
    return narrowed, Family(narrowed.viewer, job)


def _visible(request: ViewerRequest, uid: str) -> models.JobQuerySet:
    visible = models.Job.visible_to(request.viewer, history=True, owned=True)
    return visible.filter(uid=uid.strip().lower()) if uid.isprintable() else visible.none()


def _not_found(request: ViewerRequest) -> HttpError:
    request.viewer.require_all()
    return HttpError(404, "No job that you may see has this UID.")
