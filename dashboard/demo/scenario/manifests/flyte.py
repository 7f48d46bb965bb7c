"""FlyteWorkflows, as FlyteAdmin creates them and FlytePropeller updates them."""

import re
from itertools import pairwise

from dashboard.demo.scenario.manifests.facts import ENDED, UNSTARTED, Job, Step
from dashboard.demo.scenario.manifests.objects import present, stamp
from tenants.raw import Json

PHASES = {"queued": 0, "running": 1, "succeeded": 3, "failed": 5, "cancelled": 6}
NODE_PHASES = {"running": 2, "succeeded": 5, "failed": 6, "cancelled": 6}
TASK_RUNNING = 5  # a node is "running" from when its task is queued; this says that its pod runs
DOMAINS = ("development", "staging", "production")


def flyte_label(name: str) -> str:
    return re.sub(r"[^a-z0-9-]+", "-", name.lower())[:63].strip("-")


def flyte_labels(job: Job) -> dict[str, str]:
    """The labels that a run shares with its pods."""
    project, _, domain = job.namespace.rpartition("-")
    if domain not in DOMAINS:
        project, domain = job.namespace, DOMAINS[0]
    return {
        "project": project,
        "domain": domain,
        "execution-id": job.name,
        "workflow-name": flyte_label(job.title or "workflows.train"),
    }


def flyte(job: Job) -> Json:
    labels = flyte_labels(job)
    project, domain = labels["project"], labels["domain"]
    if job.finished:
        labels["termination-status"] = "terminated"
        labels["completed-time"] = job.finished.strftime("%Y-%m-%d.%H")
    nodes: Json = {"start-node": {"id": "start-node", "kind": "start", "resources": {}}}
    tasks = {}
    for index, step in enumerate(job.steps):
        key = f'resource_type:TASK project:"{project}" domain:"{domain}" name:"{step.name}" '
        node = {"id": f"n{index}", "name": step.name, "kind": "task", "task": key}
        nodes[f"n{index}"] = {**node, "resources": {}}
        tasks[key] = _task(job, step, project, domain)
    nodes["end-node"] = {"id": "end-node", "kind": "end", "resources": {}}
    identity = {"flyte.org/user-email": job.submitter, "flyte.org/user-sub": job.subject}
    return job.resource(
        "flyte.lyft.com/v1alpha1",
        "FlyteWorkflow",
        labels,
        present(**identity) if job.submitter else {},
        spec={
            "id": f"{project}:{domain}:{job.title or 'workflows.train'}",
            "nodes": nodes,
            "edges": {
                "downstream": {before: [after] for before, after in pairwise(nodes)},
                "upstream": {after: [before] for before, after in pairwise(nodes)},
            },
        },
        tasks=tasks,
        executionId={"project": project, "domain": domain, "name": job.name},
        securityContext={"run_as": present(execution_identity=job.subject)},
        acceptedAt=stamp(job.created),
        **({} if job.state == "unknown" else {"status": _status(job)}),
    )


def _task(job: Job, step: Step, project: str, domain: str) -> Json:
    amounts = present(CPU=step.cpus, MEMORY=f"{step.memory_gib}Gi", GPU=step.gpus)
    requests = [{"name": name, "value": str(value)} for name, value in amounts.items()]
    return {
        "id": {"resourceType": "TASK", "project": project, "domain": domain, "name": step.name},
        "type": "python-task",
        "container": present(
            image=job.image,
            command=list(job.command),
            args=["pyflyte-execute", "--task-name", step.name],
            env=[{"key": key, "value": value} for key, value in job.env.items()],
            resources={"requests": requests, "limits": requests},
        ),
    }


def _status(job: Job) -> Json:
    error = {"code": "USER:RuntimeError", "kind": "USER", "message": job.message}
    nodes: Json = {}
    if job.started:
        nodes["start-node"] = {"phase": NODE_PHASES["succeeded"], "stoppedAt": stamp(job.started)}
    for index, step in enumerate(job.steps):
        if step.state in UNSTARTED:
            continue
        nodes[f"n{index}"] = present(
            phase=NODE_PHASES[step.state],
            # Propeller erases the start of a finished node to keep the object small.
            startedAt=step.state not in ENDED and stamp(step.started),
            stoppedAt=stamp(step.finished),
            TaskNodeStatus=step.state == "running"
            and {"phase": TASK_RUNNING, "updAt": stamp(step.started)},
            attempts=step.state == "failed" and job.retries,
            error=step.state == "failed" and error,
        )
    if job.state == "succeeded":
        nodes["end-node"] = {"phase": NODE_PHASES["succeeded"], "stoppedAt": stamp(job.finished)}
    return {
        "phase": PHASES[job.state],
        **present(
            startedAt=stamp(job.started),
            stoppedAt=stamp(job.finished),
            message=job.message,
            error=job.state == "failed" and error,
            nodeStatus=nodes,
        ),
    }
