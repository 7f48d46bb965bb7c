"""AppWrappers: today's v1beta2 and MCAD's v1beta1."""

import re
from datetime import datetime

from dashboard.demo.scenario.manifests.facts import GPU, Job
from dashboard.demo.scenario.manifests.objects import condition, present, stamp
from dashboard.demo.scenario.manifests.training import replica_specs
from tenants.raw import Json

KEEP_FAILED_PODS = "workload.codeflare.dev.appwrapper/deletionOnFailureGracePeriodDuration"
PHASES = {
    "queued": "Suspended",
    "running": "Running",
    "succeeded": "Succeeded",
    "failed": "Failed",
}
MCAD_STATES = {
    "queued": "Pending",
    "running": "Running",
    "succeeded": "Completed",
    "failed": "Failed",
}


def user_label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name.encode()[:63].decode(errors="replace")).strip("-_.")


def appwrapper(job: Job) -> Json:
    """Wraps a PyTorchJob of the same name."""
    replicas = replica_specs(job)
    pod_sets = [
        {"path": f"template.spec.pytorchReplicaSpecs.{role}.template", "replicas": spec["replicas"]}
        for role, spec in replicas.items()
    ]
    wrapped = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob"}
    template = {
        **wrapped,
        "metadata": {"name": job.name},
        "spec": {"pytorchReplicaSpecs": replicas},
    }
    labels = job.queue_label
    if job.submitter:
        labels["workload.codeflare.dev/user"] = user_label(job.submitter)
        labels["workload.codeflare.dev/userid"] = ""
    manifest = job.resource(
        "workload.codeflare.dev/v1beta2",
        "AppWrapper",
        labels,
        spec={"suspend": job.state == "queued", "components": [{"template": template}]},
    )
    if job.state != "unknown":
        manifest["status"] = present(
            phase=PHASES[job.state],
            resettingCount=job.retries,
            conditions=_conditions(job),
            componentStatus=[{**wrapped, "name": job.name, "podSets": pod_sets}],
        )
    return manifest


def never_resumed(wrapper: Json) -> Json:
    """A queued AppWrapper that Kueue has let start, and that its controller has not noticed."""
    return wrapper | {"spec": wrapper["spec"] | {"suspend": False}}


def _conditions(job: Job) -> list[Json]:
    if job.state == "queued":
        return [
            condition(name, False, "Suspended", job.created)
            for name in ("QuotaReserved", "ResourcesDeployed")
        ]
    if job.state == "failed":
        # Deleting the resources frees the quota, and overwrites the only record of the start.
        kept = KEEP_FAILED_PODS in job.annotations
        reason, since = ("Resuming", job.started) if kept else ("Failed", job.finished)
        cause = "FailedComponent" if job.message else "FoundFailedPods"
        return [
            condition("QuotaReserved", kept, reason, since),
            condition("ResourcesDeployed", kept, reason, since),
            condition("PodsReady", True, "SufficientPodsReady", job.started),
            condition("Unhealthy", True, cause, job.finished, job.message),
        ]
    running = job.state == "running"
    stuck = running and bool(job.message)
    reason = "Resuming" if running else "Succeeded"
    return [
        condition("QuotaReserved", running, reason, job.finished or job.started),
        condition("ResourcesDeployed", True, reason, job.started),
        condition("PodsReady", False, "InsufficientPodsReady", job.started, job.message)
        if stuck
        else condition("PodsReady", True, "SufficientPodsReady", job.started),
        condition("Unhealthy", True, "InsufficientPodsReady", job.started, job.message)
        if stuck
        else condition("Unhealthy", False, "Resuming", job.started),
    ]


def mcad(job: Job, group: str = "mcad.ibm.com") -> Json:
    """MCAD records no submitter; `userid` is the label that a Helm chart would add."""
    requests = {"cpu": str(job.cpus), "memory": f"{job.memory_gib}Gi", GPU: str(job.gpus)}
    item = {
        "replicas": 1,
        "completionstatus": "Complete",
        "custompodresources": [{"replicas": job.pods, "requests": requests, "limits": requests}],
        "generictemplate": {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": job.name, "namespace": job.namespace},
            "spec": {
                "parallelism": job.pods,
                "completions": job.pods,
                "template": job.pod_template("main"),
            },
        },
    }
    manifest = job.resource(
        f"{group}/v1beta1",
        "AppWrapper",
        present(userid=user_label(job.submitter)),
        spec={"priority": job.priority, "resources": {"GenericItems": [item]}},
    )
    if job.state != "unknown":
        manifest["status"] = _mcad_status(job)
    return manifest


def _mcad_status(job: Job) -> Json:
    history = [
        _mcad_condition("Init", job.created),
        _mcad_condition("Queueing", job.created, "AwaitingHeadOfLine"),
        _mcad_condition("HeadOfLine", job.created, "FrontOfQueue."),
    ]
    if job.state == "queued":
        message = job.message or "Insufficient resources to dispatch AppWrapper."
        history.append(_mcad_condition("Backoff", job.created, "AppWrapperNotRunnable.", message))
    else:
        history.append(_mcad_condition("Dispatched", job.started, "AppWrapperRunnable"))
        history.append(_mcad_condition("Running", job.started, "PodsRunning"))
    if job.state == "succeeded":
        history.append(_mcad_condition("Completed", job.finished, "PodsCompleted"))
    if job.state == "failed":
        history.append(_mcad_condition("Failed", job.finished, "PodsFailed", job.message))
    counter = {"queued": "", "running": "running", "succeeded": "Succeeded", "failed": "failed"}
    return present(
        state=MCAD_STATES[job.state],
        queuejobstate=history[-1]["type"],
        controllerfirsttimestamp=_microstamp(job.created),
        numberOfRequeueings=job.retries,
        conditions=history,
        **({counter[job.state]: job.pods} if job.started else {}),
    )


def _mcad_condition(name: str, since: datetime | None, reason: str = "", message: str = "") -> Json:
    return present(
        type=name,
        status="True",
        lastTransitionMicroTime=_microstamp(since),
        lastUpdateMicroTime=_microstamp(since),
        reason=reason,
        message=message,
    )


def _microstamp(moment: datetime | None) -> str:
    return (stamp(moment) or "").replace("Z", ".000000Z")
