"""What a job's pages show from the cache."""

from datetime import datetime
from typing import Any

from django.http import Http404
from django.utils import timezone

from dashboard.jobs.detail import links, words
from dashboard.jobs.detail.family import Family
from dashboard.jobs.detail.tables import FailureTable, listing
from dashboard.jobs.kinds import KINDS
from dashboard.jobs.kinds.summary import Component, Condition
from dashboard.jobs.models import Clock, Job
from dashboard.jobs.tables import TRUST_MARKS, job_time
from tenants.redis import digest
from tenants.viewer import Viewer, ViewerRequest

Context = dict[str, Any]

ROWS_AT_A_GLANCE = 8
TABS = ("steps", "pods", "logs", "events", "manifest")


def access_job(viewer: Viewer, namespace: str, kind: str, name: str, uid: str) -> Family:
    """A hidden job and a missing one give the same 404."""
    visible = Job.objects.visible_to(viewer, history=True, owned=True)
    job = visible.with_totals(timezone.now()).filter(uid=uid).first() if uid.isprintable() else None
    if not job or (job.namespace, job.kind, job.name) != (namespace, kind, name):
        raise Http404
    return Family(viewer, job)


def frame(family: Family, current: str) -> Context:
    """For the heading and the tabs that all of a job's pages share."""
    job = family.job
    tabs = [tab for tab in TABS if tab != "steps" or family.is_workflow]
    if job.deleted:
        tabs = ["pods"]
    return {
        "job": job,
        "family": family,
        "tab": current,
        "tabs": {"overview": job.get_absolute_url()} | {t: links.part_url(job, t) for t in tabs},
        "console_url": links.console_url(job),
        "log_store_url": links.log_store_url(job),
    }


def overview(request: ViewerRequest, family: Family) -> Context:
    job = family.job
    failures = family.failures[:ROWS_AT_A_GLANCE]
    return frame(family, "overview") | {
        "verdict": words.verdict(family),
        "cause_url": links.part_url(job, "cause"),
        # The live parts are read again when this changes.
        "stamp": digest(job.stamp, family.may_list_pods, [each.at for each in failures]),
        "wait_time": job_time(job, Clock.WAIT),
        "run_time": job_time(job, Clock.RUN),
        "failures": listing(request, job, FailureTable, failures, "container failures"),
        "trust_mark": TRUST_MARKS.get(job.submitter_trust),
        "trust_meaning": words.TRUST.get(job.submitter_trust),
        "components": [Component(*stored) for stored in job.components],
        "conditions": [_condition(*stored) for stored in job.conditions],
        "owner": family.owner and (family.owner, KINDS[family.owner.kind].label),
        "owned": [(one, KINDS[one.kind].label) for one in family.owned],
        "command": links.kubectl(job, "describe", links.kubectl_resource(job), job.name),
    }


def _condition(type: str, status: str, reason: str, message: str, changed: str | None) -> Condition:
    moment = datetime.fromisoformat(changed) if changed else None
    return Condition(type, status, reason, message, moment)
