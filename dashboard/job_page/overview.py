"""What a job's pages show from the cache."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.http import Http404
from django.utils import timezone

from dashboard.job_list.cells import TRUST_MARKS
from dashboard.job_list.tables import job_time
from dashboard.job_page import links, words
from dashboard.job_page.attempts import attempts
from dashboard.job_page.commands import commands
from dashboard.job_page.family import Family
from dashboard.job_page.pod_rows import pod_rows, trouble_of
from dashboard.job_page.tables import FailureTable, PodTable, listing
from dashboard.jobs.models import Job
from dashboard.jobs.multikueue import counterparts, where_it_runs
from dashboard.jobs.queryset import Clock
from dashboard.kinds import KINDS
from dashboard.kinds.labels import is_from_controller
from dashboard.kinds.pod_status import ContainerRun
from dashboard.kinds.summary import ENDED, Component, Condition, State
from dashboard.nodes import gpu_names
from dashboard.notifications.accounts import is_watching
from dashboard.ui.listing import Listing
from tenants.access.cluster_viewer import ClusterRequest, narrow
from tenants.access.viewer import ViewerRequest
from tenants.redis import digest

Context = dict[str, Any]

ROWS_AT_A_GLANCE = 8
PODS_AT_A_GLANCE = 16
TABS = ("steps", "pods", "logs", "events", "manifest")


def access_job(
    request: ViewerRequest, namespace: str, kind: str, name: str, uid: str, *, priced: bool = False
) -> tuple[ClusterRequest, Family]:
    """A hidden job and a missing one give the same 404. The request narrows to its cluster."""
    visible = Job.visible_to(request.viewer, history=True, owned=True)
    visible = visible.with_totals(timezone.now(), priced=priced)
    job = visible.filter(uid=uid).first() if uid.isprintable() else None
    if not job or (job.namespace, job.kind, job.name) != (namespace, kind, name):
        request.viewer.require_all()
        raise Http404
    request = narrow(request, job.cluster_id)
    return request, Family(request.viewer, job)


def frame(request: ClusterRequest, family: Family, current: str) -> Context:
    """Template context for the heading and the tabs that all of a job's pages share."""
    job = family.job
    tabs = [tab for tab in TABS if tab != "steps" or family.is_workflow]
    if job.deleted:
        tabs = ["pods"]
    return {
        "job": job,
        "family": family,
        "tab": current,
        "where_it_runs": where_it_runs(job),
        "counterparts": lambda: counterparts(request.whole_viewer, job),
        "watchable": not (job.deleted or job.state in ENDED),
        "watching": lambda: is_watching(request, job.uid),
        "tabs": {"overview": job.get_absolute_url()} | {t: links.part_url(job, t) for t in tabs},
        "console_url": links.console_url(job),
        "log_store_url": links.log_store_url(job),
        "tool_links": links.tool_links(job, family.owned if job.kind == "appwrapper" else ()),
    }


def failure_listing(
    request: ClusterRequest, family: Family, rows: list[ContainerRun], most: int | None = None
) -> Listing:
    cause = family.blamed_failure
    rows = sorted(rows, key=lambda failure: failure != cause)[:most]
    marked = cause if len(family.failures) > 1 else None
    return listing(request, family.job, FailureTable, rows, "container failures", marked)


def failures_at_a_glance(request: ClusterRequest, family: Family) -> Listing:
    return failure_listing(request, family, family.failures, PODS_AT_A_GLANCE)


def overview(request: ClusterRequest, family: Family, workload: str) -> Context:
    """`workload` names the job's Kueue Workload, if the viewer may see one."""
    job, labels = family.job, family.job.labels or {}
    pods = family.cached_pods if family.may_list_pods else []
    pod_facts = [(pod.uid, pod.node, pod.ended, pod.leaving, trouble_of(pod)) for pod in pods]
    no_pods = job.state != State.RUNNING and family.may_list_pods and not pods
    verdict = words.verdict(family)
    return frame(request, family, "overview") | {
        "verdict": verdict,
        "attempts": attempts(family),
        "past_pods": _past_pods(request, family) if job.deleted else None,
        "cause_url": links.part_url(job, "cause"),
        "images_url": links.part_url(job, "images"),
        # The live parts are read again when this changes.
        "stamp": digest(
            job.stamp, family.may_list_pods, [each.at for each in family.failures], pod_facts
        ),
        # No watch reports a new log line or a started container, so the page polls for them.
        "moving": job.state == State.RUNNING or any(not pod.ended for pod in pods),
        "wait_time": job_time(job, Clock.WAIT),
        "run_time": job_time(job, Clock.RUN),
        "failures": failures_at_a_glance(request, family),
        "trust_mark": TRUST_MARKS.get(job.submitter_trust),
        "trust_meaning": words.TRUST.get(job.submitter_trust),
        "gpu_type": gpu_names.shown(job.gpu_type),
        "components": [Component(*stored) for stored in job.components],
        "conditions": [_condition(*stored) for stored in job.conditions],
        "owner": family.owner and (family.owner, KINDS[family.owner.kind].label),
        "owned": [(one, KINDS[one.kind].label) for one in family.owned],
        "prices": settings.JOBS.prices,
        "labels": sorted(pair for pair in labels.items() if not is_from_controller(pair[0])),
        "commands": commands(job, workload, verdict.troubled, no_pods=no_pods),
    }


def _past_pods(request: ViewerRequest, family: Family) -> Context:
    rows = pod_rows(family, [])
    shown = listing(request, family.job, PodTable, rows[:PODS_AT_A_GLANCE], "pods")
    return {"listing": shown, "total": len(rows)}


def _condition(type: str, status: str, reason: str, message: str, changed: str | None) -> Condition:
    moment = datetime.fromisoformat(changed) if changed else None
    return Condition(type, status, reason, message, moment)
