"""Volcano's Job, SparkApplication, and the kinds that serve models."""

from dashboard.demo.scenario.manifests.facts import Job
from dashboard.demo.scenario.manifests.objects import condition, present, resource, stamp
from dashboard.demo.scenario.manifests.training import ray_cluster_name, ray_cluster_spec
from dashboard.jobs.submitters.evidence import STAMP
from tenants.raw import Json

VOLCANO_PHASES = {
    "queued": "Pending",
    "running": "Running",
    "paused": "Aborted",
    "succeeded": "Completed",
    "failed": "Failed",
    "cancelled": "Terminated",
}
SPARK_STATES = {
    "queued": "SUSPENDED",
    "running": "RUNNING",
    "succeeded": "COMPLETED",
    "failed": "FAILED",
}


def _resource(job: Job, api_version: str, kind: str, spec: Json, status: Json) -> Json:
    labels = {} if job.kind == "volcano" else job.queue_label
    manifest = job.resource(api_version, kind, labels, present(**{STAMP: job.submitter}), spec=spec)
    return manifest if job.state == "unknown" else manifest | {"status": status}


def volcano(job: Job) -> Json:
    task = {"name": "worker", "replicas": job.pods, "template": job.pod_template("main")}
    spec = present(schedulerName="volcano", minAvailable=job.pods, queue=job.queue, tasks=[task])
    phase = VOLCANO_PHASES.get(job.state)
    times = {"Pending": job.created, "Running": job.started}
    times.setdefault(phase or "", job.finished)
    history = [
        {"status": name, "lastTransitionTime": stamp(at)} for name, at in times.items() if at
    ]
    state = {"phase": phase, "lastTransitionTime": history[-1]["lastTransitionTime"]}
    status = present(state=state, conditions=history, retryCount=job.retries)
    return _resource(job, "batch.volcano.sh/v1alpha1", "Job", spec, status)


def pod_group(job: Json, message: str) -> Json:
    """A PodGroup that Volcano's scheduler cannot place."""
    meta = job["metadata"]
    refusal = condition("Unschedulable", True, "NotEnoughResources", None, message)
    return resource(
        *("scheduling.volcano.sh/v1beta1", "PodGroup", meta["namespace"]),
        f"{meta['name']}-{meta['uid']}",
        owner=job,
        spec={"minMember": 1, "queue": "default"},
        status={"phase": "Inqueue", "conditions": [refusal]},
    )


def spark(job: Job) -> Json:
    """The driver counts as one of `job.pods`."""
    container = job.container("spark")
    role = present(
        cores=job.cpus,
        memory=f"{job.memory_gib}g",
        gpu=job.gpus and {"name": job.gpu_resource, "quantity": job.gpus},
        env=container.get("env"),
    )
    spec = {
        "type": "Python",
        "image": job.image,
        "arguments": container["command"],
        "suspend": job.state == "queued",
        "driver": role,
        "executor": role | {"instances": job.pods - 1},
    }
    status = present(
        applicationState=present(state=SPARK_STATES.get(job.state), errorMessage=job.message),
        executionAttempts=job.started and job.retries + 1,
        lastSubmissionAttemptTime=stamp(job.started),
        terminationTime=stamp(job.finished),
    )
    return _resource(job, "sparkoperator.k8s.io/v1beta2", "SparkApplication", spec, status)


def _readiness(job: Job, name: str) -> Json:
    ready = job.state == "running"
    return {"conditions": [condition(name, ready, "", job.started if ready else job.created)]}


def rayservice(job: Job) -> Json:
    spec = {"suspend": job.state in ("queued", "paused"), "rayClusterConfig": ray_cluster_spec(job)}
    active = job.state == "running" and {"rayClusterName": ray_cluster_name(job)}
    status = _readiness(job, "Ready") | present(activeServiceStatus=active)
    return _resource(job, "ray.io/v1", "RayService", spec, status)


def leaderworkerset(job: Job) -> Json:
    """One group of `job.pods`."""
    group = {"size": job.pods, "workerTemplate": job.pod_template("main")}
    spec = {"replicas": 1, "leaderWorkerTemplate": group}
    status = _readiness(job, "Available")
    return _resource(job, "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", spec, status)


def inferenceservice(job: Job) -> Json:
    model = job.container("kserve-container") | {"modelFormat": {"name": "huggingface"}}
    spec = {"predictor": {"minReplicas": job.pods, "model": model}}
    status = _readiness(job, "Ready")
    if job.state == "paused":
        status["conditions"].append(condition("Stopped", True, "", job.finished))
    return _resource(job, "serving.kserve.io/v1beta1", "InferenceService", spec, status)
