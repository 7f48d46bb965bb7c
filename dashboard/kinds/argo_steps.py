"""An Argo workflow's nodes as steps."""

import re
from datetime import datetime, timedelta
from itertools import islice

from dashboard.kinds import common, demand
from dashboard.kinds.argo_nodes import read_nodes
from dashboard.kinds.argo_templates import Templates
from dashboard.kinds.summary import (
    ENDED,
    MOST_STEPS,
    TOO_MANY_STEPS,
    Demand,
    State,
    Step,
    Summary,
    Trouble,
)
from tenants import raw
from tenants.raw import Json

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
# Node types that only group other nodes, and repeat their times and failures.
GROUPS = ("Steps", "StepGroup", "DAG", "TaskGroup", "Retry", "Container")
EXIT_HANDLER = re.compile(r"\.(onExit|hooks\.)")  # in a node's name
# Kubeflow Pipelines calls every pod `executor`, inside a DAG that has the task's name.
PIPELINE_TASK = re.compile(r"([^.()]+)(?:\([^()]*\))?\.executor(\(\d+\))?$")
QUOTA_EXCEEDED = "is forbidden: exceeded quota"  # the API server's words, which Argo repeats
ID_LENGTH = 16  # a node's id ends in a hash of its name


def read_steps(summary: Summary, status: Json, templates: Templates) -> tuple[Step, ...]:
    nodes, summary.steps_note = read_nodes(status)
    steps: list[Step] = []
    ran: dict[str, Demand] = {}
    retries = 0
    not_causes: set[str] = set()
    # Samples and very old releases name no hosts, which then proves nothing.
    names_hosts = "artifactRepositoryRef" in status
    for key, node in islice(nodes.items(), MOST_STEPS):
        node = raw.mapping(node)
        kind = node.get("type")
        if kind == "Retry":
            retried = raw.texts(node, "children")[:-1]
            retries += len(retried)
            not_causes.update(child[-ID_LENGTH:] for child in retried)
        if node.get("phase") == "Pending" and summary.state not in ENDED:
            _note_wait(summary, node)
        if kind in GROUPS:
            continue
        requests = None
        if kind == "Pod" and not raw.dig(node, "memoizationStatus", "hit"):
            template = templates.key_of(node)
            requests = templates.requests(template, node.get("inputs"))
            ran[template] = demand.larger(ran.get(template, requests), requests)
        step = read_step(key, node, requests)
        if step.requests and step.state in ENDED:
            step = step._replace(
                ran_since=_ran_since(step, node, templates.gpu_resources),
                had_node=_had_node(node, names_hosts),
            )
        if step.state == State.FAILED and EXIT_HANDLER.search(raw.text(node, "name")):
            not_causes.add(step.id)
        steps.append(step)
    # The workflow's own message is empty, or only points at a child.
    if summary.state == State.FAILED and summary.message[:7] in ("", "child '"):
        summary.message = _first_failure(steps, not_causes) or summary.message
    summary.retries = None if summary.steps_note else retries
    if len(nodes) > MOST_STEPS:
        summary.steps_note = TOO_MANY_STEPS
    # Until the workflow ends, any template may still run.
    tasks = ran if ran and summary.state in ENDED else templates.planned() | ran
    demand.set_workflow_demand(summary, {key or "inline": asks for key, asks in tasks.items()})
    summary.steps = tuple(steps)
    return summary.steps


def _note_wait(summary: Summary, node: Json) -> None:
    since, message = raw.moment(node, "startedAt"), common.message(node, "message")
    common.note_pod_trouble(summary, message.partition(":")[0], since)
    locked = raw.dig(node, "synchronizationStatus", "waiting")
    if (locked or QUOTA_EXCEEDED in message) and not summary.trouble:
        summary.trouble = Trouble.WAITING_FOR_LOCK if locked else Trouble.PODS_REFUSED
        summary.trouble_since = since
        summary.message = summary.message or message


def _had_node(node: Json, names_hosts: bool) -> bool | None:
    if node.get("hostNodeName") or node.get("resourcesDuration") or node["phase"] == "Succeeded":
        return True
    unplaced = names_hosts or common.word(node, "message").startswith("Unschedulable")
    return False if unplaced else None


def _ran_since(step: Step, node: Json, gpu_resources: demand.GpuResources) -> datetime | None:
    """`resourcesDuration` is each request times the seconds for which its container ran."""
    gpu_seconds = demand.demand_of(raw.mapping(node, "resourcesDuration"), gpu_resources).gpus
    gpus = step.requests and step.requests.gpus
    if not (gpu_seconds and gpus and step.started and step.finished):
        return None
    seconds = min(gpu_seconds / gpus, (step.finished - step.started).total_seconds())
    return step.finished - timedelta(seconds=seconds)


def _first_failure(steps: list[Step], not_causes: set[str]) -> str:
    """The message of the first step to fail, among those that overlapped the last failure."""
    failed = [step for step in steps if step.state == State.FAILED and step.message]
    failed = [step for step in failed if step.id not in not_causes] or failed
    failed.sort(key=lambda step: step.finished.timestamp() if step.finished else 0)
    for step in failed:
        began = failed[-1].started
        if step is failed[-1] or (began and step.finished and step.finished > began):
            return step.message
    return ""


def _step_name(key: str, node: Json) -> str:
    shown = common.name(node.get("displayName") or node.get("templateName") or key)
    if shown.startswith("executor") and (task := PIPELINE_TASK.search(raw.text(node, "name"))):
        return common.name(task[1] + (task[2] or ""))
    return shown


def read_step(key: str, node: Json, requests: Demand | None) -> Step:
    phase = common.word(node.get("phase"))
    state = STATES.get(phase, State.UNKNOWN)
    if state == State.RUNNING and node.get("type") == "Suspend":
        state = State.PAUSED
    return Step(
        id=common.word(key[-ID_LENGTH:]),
        name=_step_name(key, node),
        phase=phase,
        state=state,
        started=raw.moment(node.get("startedAt")),
        finished=raw.moment(node.get("finishedAt")),
        requests=None if state == State.CANCELLED else requests,
        attempts=1,  # each attempt is a node of its own
        message=common.message(node.get("message")),
    )
