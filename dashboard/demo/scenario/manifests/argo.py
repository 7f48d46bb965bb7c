"""Argo Workflows, Kubeflow Pipelines runs among them."""

import base64
import gzip
import json
import re
import zlib

from dashboard.demo.scenario.manifests.facts import ENDED, UNSTARTED, Job, Step
from dashboard.demo.scenario.manifests.objects import present, stamp, uid_for
from tenants.raw import Json

PREFIX = "workflows.argoproj.io/"
PHASES = {
    "queued": "Pending",
    "running": "Running",
    "paused": "Running",
    "succeeded": "Succeeded",
    "failed": "Failed",
    "cancelled": "Failed",
}


def creator_label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "-", name)[-63:].strip("-_.")


def argo_node_id(job: Job, step: Step) -> str:
    return f"{job.name}-{zlib.crc32(step.name.encode())}"


def argo(job: Job) -> Json:
    """With a `title` it is a Kubeflow Pipelines run of that name."""
    labels, annotations = {}, {}
    if job.subject or job.submitter:
        labels[f"{PREFIX}creator"] = creator_label(job.subject or job.submitter)
    if "@" in job.submitter:
        labels[f"{PREFIX}creator-email"] = creator_label(job.submitter.replace("@", ".at.", 1))
    if job.title:
        labels["pipeline/runid"] = uid_for("run", job.namespace, job.name)
        annotations["pipelines.kubeflow.org/run_name"] = job.title
    if job.started:
        labels[f"{PREFIX}phase"] = PHASES[job.state]
        labels[f"{PREFIX}completed"] = "true" if job.state in ENDED else "false"
    sequence = [[{"name": step.name, "template": step.name}] for step in job.steps]
    templates = [{"name": step.name, "container": job.container("", step)} for step in job.steps]
    spec = present(
        entrypoint="pipeline",
        templates=[{"name": "pipeline", "steps": sequence}, *templates],
        priority=job.priority,
        podMetadata=job.queue and {"labels": job.queue_label},
        suspend=job.state == "paused",
        shutdown="Terminate" if job.state == "cancelled" else "",
    )
    manifest = job.resource("argoproj.io/v1alpha1", "Workflow", labels, annotations, spec=spec)
    if job.state != "unknown":
        manifest["status"] = _status(job)
    return manifest


def _status(job: Job) -> Json:
    reached = [step for step in job.steps if step.state not in UNSTARTED]
    nodes: Json = {}
    for step in reached:
        nodes |= _step_nodes(job, step)
    stopped = "Stopped with strategy 'Terminate'" if job.state == "cancelled" else ""
    times = present(
        startedAt=stamp(job.started), finishedAt=job.state in ENDED and stamp(job.finished)
    )
    if job.started:
        nodes[job.name] = present(
            id=job.name,
            name=job.name,
            displayName=job.name,
            type="Steps",
            templateName="pipeline",
            phase=PHASES[job.state],
            children=list(nodes)[:1],
            **times,
        )
    return present(
        phase=PHASES[job.state],
        message=job.message or stopped,
        progress=f"{sum(step.state == 'succeeded' for step in reached)}/{len(reached)}",
        nodes=nodes,
        **times,
    )


def _step_nodes(job: Job, step: Step) -> Json:
    """A pod node, or for a failed step with retries a Retry node over its attempts."""
    node = present(
        id=argo_node_id(job, step),
        name=f"{job.name}.{step.name}",
        displayName=step.name,
        type="Pod",
        templateName=step.name,
        boundaryID=job.name,
        phase=PHASES[step.state],
        message=step.state == "failed" and job.message,
        startedAt=stamp(step.started),
        finishedAt=stamp(step.finished),
    )
    if not (step.state == "failed" and job.retries and step.started and step.finished):
        return {node["id"]: node}
    each = (step.finished - step.started) / (job.retries + 1)
    attempts = [
        {
            **node,
            "id": node["id"] if attempt == job.retries else f"{node['id']}{attempt}",
            "name": f"{node['name']}({attempt})",
            "displayName": f"{step.name}({attempt})",
            "startedAt": stamp(step.started + each * attempt),
            "finishedAt": stamp(step.started + each * (attempt + 1)),
        }
        for attempt in range(job.retries + 1)
    ]
    children = [attempt["id"] for attempt in attempts]
    retry = {**node, "id": f"{node['id']}9", "type": "Retry", "children": children}
    return {each_node["id"]: each_node for each_node in (retry, *attempts)}


def compress_nodes(workflow: Json) -> Json:
    """The workflow as the controller stores it once it outgrows 1 MiB."""
    status = dict(workflow["status"])
    packed = gzip.compress(json.dumps(status.pop("nodes", {})).encode(), mtime=0)
    return {**workflow, "status": {**status, "compressedNodes": base64.b64encode(packed).decode()}}


def offload_nodes(workflow: Json) -> Json:
    """The workflow with its nodes moved to Argo's own database."""
    status = {key: value for key, value in workflow["status"].items() if key != "nodes"}
    return {**workflow, "status": {**status, "offloadNodeStatusVersion": "fnv:2166136261"}}


def behind_lock(workflow: Json) -> Json:
    """The workflow with its running steps waiting for a semaphore instead. They have no pods."""
    namespace, status = workflow["metadata"]["namespace"], workflow["status"]
    lock = f"{namespace}/ConfigMap/limits/gpu-steps"
    waiting = {
        "phase": "Pending",
        "message": f"Waiting for {lock} lock. Lock status: 0/1",
        "synchronizationStatus": {"waiting": lock},
    }
    nodes = {
        key: node | waiting if (node["type"], node["phase"]) == ("Pod", "Running") else node
        for key, node in status.get("nodes", {}).items()
    }
    held = {"semaphore": {"waiting": [{"semaphore": lock}]}}
    return workflow | {"status": status | {"nodes": nodes, "synchronization": held}}
