"""Argo Workflow, which is also what a Kubeflow Pipelines run is."""

import re
from itertools import islice

from dashboard.jobs.config import JobsConfig
from dashboard.jobs.kinds import common, demand
from dashboard.jobs.kinds.argo_nodes import read_nodes
from dashboard.jobs.kinds.argo_templates import Templates
from dashboard.jobs.kinds.kind import STAMP_HINT, Kind
from dashboard.jobs.kinds.summary import (
    ENDED,
    MOST_STEPS,
    TOO_MANY_STEPS,
    Demand,
    State,
    Step,
    Summary,
)
from tenants import raw
from tenants.kube.resources import Resource
from tenants.raw import Json

POD_LABEL = "workflows.argoproj.io/workflow"
RUN_NAME = "pipelines.kubeflow.org/run_name"
STATES = {
    "": State.QUEUED,
    "Pending": State.QUEUED,
    "Running": State.RUNNING,
    "Succeeded": State.SUCCEEDED,
    "Failed": State.FAILED,
    "Error": State.FAILED,
    "Skipped": State.CANCELLED,
    "Omitted": State.CANCELLED,
}
# These only hold other nodes, and repeat their times and their failures.
GROUPS = ("Steps", "StepGroup", "DAG", "TaskGroup", "Retry", "Container")
PROGRESS = re.compile(r"(\d{1,9})/(\d{1,9})", re.ASCII)
ID_LENGTH = 16  # a node's id ends in a hash of its name


def read(obj: Json, config: JobsConfig) -> Summary:
    status = raw.mapping(obj, "status")
    spec = effective_spec(obj)
    summary = common.begin(obj, POD_LABEL)
    summary.phase = common.word(status, "phase")
    summary.state = STATES.get(summary.phase, State.UNKNOWN)
    summary.message = common.message(status, "message")
    summary.conditions = common.Conditions(common.read_conditions(status)).kept
    if summary.state != State.QUEUED:
        summary.started = raw.moment(status, "startedAt")
    if summary.state in ENDED:
        summary.finished = raw.moment(status, "finishedAt")
    if summary.state == State.FAILED and spec.get("shutdown") in ("Stop", "Terminate"):
        summary.state, summary.reason = State.CANCELLED, spec["shutdown"]
    if progress := PROGRESS.fullmatch(common.word(status, "progress")):
        summary.progress_done, summary.progress_total = int(progress[1]), int(progress[2])
    summary.title = common.name(obj, "metadata", "annotations", RUN_NAME) or common.name(
        spec, "workflowTemplateRef", "name"
    )
    read_scheduling(summary, spec)

    steps = read_steps(summary, status, Templates(spec, status, config.gpu_resources))
    if summary.state == State.RUNNING:
        summary.holding = any(step.requests and step.state == State.RUNNING for step in steps)
        waits = not summary.holding and any(step.state == State.PAUSED for step in steps)
        if waits or spec.get("suspend") is True:
            summary.state = State.PAUSED
    # The workflow's own message is empty, or only points at a child.
    if summary.state == State.FAILED and summary.message[:7] in ("", "child '"):
        failed = [step for step in steps if step.state == State.FAILED and step.message]
        if failed:
            last = max(failed, key=lambda step: step.finished.timestamp() if step.finished else 0)
            summary.message = last.message
    return summary


def effective_spec(obj: Json) -> Json:
    stored = raw.mapping(obj, "status", "storedWorkflowTemplateSpec")
    own = raw.mapping(obj, "spec")
    # The stored copy has the arguments merged in, but a later pause or stop is only in `spec`.
    return own | stored | {key: own.get(key) for key in ("suspend", "shutdown")}


def read_scheduling(summary: Summary, spec: Json) -> None:
    """Kueue sees single pods, so the queue is named in their metadata."""
    holders = [
        spec.get("podMetadata"),
        *(t.get("metadata") for t in raw.records(spec, "templates")),
    ]
    for holder in filter(None, holders):
        summary.queue = summary.queue or common.name(holder, "labels", common.QUEUE_LABEL)
    priority = raw.integer(spec, "priority")
    own = common.word(spec, "podPriorityClassName") if priority is None else str(priority)
    summary.priority = summary.priority or own


def read_steps(summary: Summary, status: Json, templates: Templates) -> tuple[Step, ...]:
    nodes, summary.steps_note = read_nodes(status)
    steps: list[Step] = []
    ran: dict[str, Demand] = {}
    retries = 0
    for key, node in islice(nodes.items(), MOST_STEPS):
        node = raw.mapping(node)
        kind = node.get("type")
        if kind == "Retry":
            retries += max(0, len(raw.texts(node, "children")) - 1)
        if kind in GROUPS:
            continue
        requests = None
        if kind == "Pod" and not raw.dig(node, "memoizationStatus", "hit"):
            template = templates.key_of(node)
            requests = templates.requests(template, node.get("inputs"))
            ran[template] = demand.larger(ran.get(template, requests), requests)
        steps.append(read_step(key, node, requests))
    summary.retries = None if summary.steps_note else retries
    if len(nodes) > MOST_STEPS:
        summary.steps_note = TOO_MANY_STEPS
    # Until it ends, any template may still run.
    tasks = ran if ran and summary.state in ENDED else templates.planned() | ran
    demand.set_workflow_demand(summary, {key or "inline": asks for key, asks in tasks.items()})
    summary.steps = tuple(steps)
    return summary.steps


def read_step(key: str, node: Json, requests: Demand | None) -> Step:
    phase = common.word(node.get("phase"))
    state = STATES.get(phase, State.UNKNOWN)
    if state == State.RUNNING and node.get("type") == "Suspend":
        state = State.PAUSED
    return Step(
        id=common.word(key[-ID_LENGTH:]),
        name=common.name(node.get("displayName") or node.get("templateName") or key),
        phase=phase,
        state=state,
        started=raw.moment(node.get("startedAt")),
        finished=raw.moment(node.get("finishedAt")),
        requests=None if state == State.CANCELLED else requests,
        attempts=1,  # each attempt is a node of its own
        message=common.message(node.get("message")),
    )


KIND = Kind(
    key="argo",
    label="Argo",
    resources=(Resource("argoproj.io", "workflows", "Workflow", ("v1alpha1",)),),
    read=read,
    pod_labels=(POD_LABEL,),
    submitter_hint="Argo Server records the submitter when it runs with --auth-mode=sso or "
    f"client. A workflow made with kubectl names no one. {STAMP_HINT}",
)
