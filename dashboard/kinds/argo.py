"""Argo Workflow, which is also what a Kubeflow Pipelines run is."""

import re
from collections.abc import Iterator

from dashboard.kinds import common
from dashboard.kinds.argo_steps import EXIT_HANDLER, STATES, read_steps
from dashboard.kinds.argo_templates import Templates
from dashboard.kinds.kind import STAMP_HINT, Kind, SubmitterField
from dashboard.kinds.options import ReadOptions
from dashboard.kinds.summary import ENDED, State, Summary, Trouble
from tenants import raw
from tenants.kube.resources import Resource
from tenants.raw import Json

PREFIX = "workflows.argoproj.io/"
POD_LABEL = PREFIX + "workflow"
CREATOR_LABELS = {
    PREFIX + "creator-email": "argo-email",
    PREFIX + "creator": "argo",
    PREFIX + "creator-preferred-username": "argo",
}
RUN_NAME = "pipelines.kubeflow.org/run_name"
PROGRESS = re.compile(r"(\d{1,9})/(\d{1,9})", re.ASCII)


def read(obj: Json, config: ReadOptions) -> Summary:
    status = raw.mapping(obj, "status")
    spec = effective_spec(obj)
    summary = common.begin(obj, POD_LABEL)
    summary.phase = common.word(status, "phase")
    summary.state = STATES.get(summary.phase, State.UNKNOWN)
    summary.message = common.message(status, "message")
    summary.conditions = common.conditions_of(status).kept
    if summary.state != State.QUEUED:
        summary.started = raw.moment(status, "startedAt")
    if summary.state in ENDED:
        summary.finished = raw.moment(status, "finishedAt")
    if summary.state == State.FAILED and (stopped := _shutdown(spec)):
        summary.state, summary.reason = State.CANCELLED, stopped
    if progress := PROGRESS.fullmatch(common.word(status, "progress")):
        summary.progress_done, summary.progress_total = int(progress[1]), int(progress[2])
    summary.title = common.name(obj, "metadata", "annotations", RUN_NAME) or common.name(
        spec, "workflowTemplateRef", "name"
    )
    read_scheduling(summary, spec)

    steps = read_steps(summary, status, Templates(spec, status, config.gpu_resources))
    if summary.state == State.RUNNING:
        common.refine_running(summary, steps, suspended=spec.get("suspend") is True)
    if summary.phase == "Pending" and _awaits_lock(status):
        summary.trouble = Trouble.WAITING_FOR_LOCK
        summary.trouble_since = raw.moment(obj, "metadata", "creationTimestamp")
    return summary


def _shutdown(spec: Json) -> str:
    if spec.get("shutdown") in ("Stop", "Terminate"):
        return spec["shutdown"]
    # This is how Kubeflow Pipelines terminates a run.
    return "Terminate" if raw.integer(spec, "activeDeadlineSeconds") == 0 else ""


def _awaits_lock(status: Json) -> bool:
    locks = raw.mapping(status, "synchronization")
    return any(raw.records(locks, lock, "waiting") for lock in ("semaphore", "mutex"))


def effective_spec(obj: Json) -> Json:
    stored = raw.mapping(obj, "status", "storedWorkflowTemplateSpec")
    own = raw.mapping(obj, "spec")
    # The stored copy has the arguments merged in, but a later pause or stop is only in `spec`.
    later = ("suspend", "shutdown", "activeDeadlineSeconds")
    return own | stored | {key: own.get(key) for key in later}


def read_scheduling(summary: Summary, spec: Json) -> None:
    """Kueue sees single pods, so the queue is named in their metadata."""
    parents = [
        spec.get("podMetadata"),
        *(t.get("metadata") for t in raw.records(spec, "templates")),
    ]
    for parent in filter(None, parents):
        summary.queue = summary.queue or common.name(parent, "labels", common.QUEUE_LABEL)
    priority = raw.integer(spec, "priority")
    own = common.word(spec, "podPriorityClassName") if priority is None else str(priority)
    summary.priority = summary.priority or own


def _submitter_fields(obj: Json, _config: ReadOptions) -> Iterator[SubmitterField]:
    for key, encoding in CREATOR_LABELS.items():
        yield SubmitterField(key, raw.dig(obj, "metadata", "labels", key), encoding)


def _is_exit_handler(pod: Json) -> bool:
    node_name = raw.text(pod, "metadata", "annotations", PREFIX + "node-name")
    marked = raw.dig(pod, "metadata", "labels", PREFIX + "on-exit") == "true"
    return marked or bool(EXIT_HANDLER.search(node_name))


def _run_of(obj: Json) -> str:
    """The schedule that started the workflow, or else the template that it runs."""
    labels = raw.mapping(obj, "metadata", "labels")
    template = raw.mapping(obj, "spec", "workflowTemplateRef")
    template_kind = f"{'Cluster' if template.get('clusterScope') is True else ''}WorkflowTemplate"
    names = (
        ("CronWorkflow", common.owner_name(obj, "CronWorkflow")),
        ("CronWorkflow", common.name(labels, PREFIX + "cron-workflow")),
        ("ScheduledWorkflow", common.owner_name(obj, "ScheduledWorkflow")),
        (template_kind, common.name(template, "name")),
        ("WorkflowTemplate", common.name(labels, PREFIX + "workflow-template")),
        ("ClusterWorkflowTemplate", common.name(labels, PREFIX + "cluster-workflow-template")),
    )
    return next((f"{kind}/{name}" for kind, name in names if name), "")


KIND = Kind(
    key="argo",
    label="Argo",
    resources=(Resource("argoproj.io", "workflows", "Workflow", ("v1alpha1",)),),
    read=read,
    pod_labels=(POD_LABEL,),
    submitter_hint="Argo Server records the submitter when it runs with --auth-mode=sso or "
    f"client. A workflow made with kubectl names no one. {STAMP_HINT}",
    submitter_fields=_submitter_fields,
    workflow=True,
    rank=300,
    is_exit_handler=_is_exit_handler,
    run_of=_run_of,
)
