"""Kinds that people also submit unwrapped: Kubeflow's jobs, RayJob, RayCluster and Notebook."""

from collections import Counter

from dashboard.demo.scenario.manifests.facts import Job, Step
from dashboard.demo.scenario.manifests.objects import condition, present, stamp
from tenants.raw import Json

RAY_HEAD = Step("head", cpus=1, memory_gib=4)
RAY_STATUSES = {
    "queued": ("", "Suspended"),
    "running": ("RUNNING", "Running"),
    "succeeded": ("SUCCEEDED", "Complete"),
    "failed": ("FAILED", "Failed"),
    "cancelled": ("STOPPED", "Complete"),
}


# Kubeflow's kinds: the version, the kind, the prefix of its replica specs, and its two roles.
KUBEFLOW = {
    "pytorchjob": ("v1", "PyTorchJob", "pytorch", "Master", "Worker"),
    "tfjob": ("v1", "TFJob", "tf", "Chief", "Worker"),
    "jaxjob": ("v1", "JAXJob", "jax", "Worker", "Worker"),
    "xgboostjob": ("v1", "XGBoostJob", "xgb", "Master", "Worker"),
    "mpijob": ("v2beta1", "MPIJob", "mpi", "Launcher", "Worker"),
}


def replica_specs(job: Job) -> Json:
    """The replica specs of the job's kind if that is one of Kubeflow's, else a PyTorchJob's."""
    _, _, container, first, others = KUBEFLOW.get(job.kind, KUBEFLOW["pytorchjob"])
    counts = Counter([first, *[others] * (job.pods - 1)])
    return {
        role: {"replicas": count, "restartPolicy": "Never", "template": job.pod_template(container)}
        for role, count in counts.items()
    }


def kubeflow_job(job: Job) -> Json:
    version, kind, prefix, *_ = KUBEFLOW[job.kind]
    replicas = replica_specs(job)
    manifest = job.resource(
        f"kubeflow.org/{version}",
        kind,
        job.queue_label,
        spec={"runPolicy": {"suspend": job.state == "queued"}, f"{prefix}ReplicaSpecs": replicas},
    )
    if job.state == "unknown":
        return manifest
    conditions = [condition("Created", True, f"{kind}Created", job.created)]
    if job.state == "queued":
        conditions.append(condition("Suspended", True, f"{kind}Suspended", job.created))
    elif not job.pending:
        # At the end the operator sets this to False, and leaves its time as it was.
        conditions.append(condition("Running", not job.finished, f"{kind}Running", job.started))
    if job.finished:
        end = {"succeeded": "Succeeded", "failed": "Failed"}[job.state]
        conditions.append(condition(end, True, f"{kind}{end}", job.finished, job.message))
    counter = "active" if job.state == "running" else job.state
    manifest["status"] = present(
        conditions=conditions,
        startTime=stamp(job.started),
        completionTime=stamp(job.finished),
        replicaStatuses=job.started
        and {
            role: {} if job.pending else {counter: spec["replicas"]}
            for role, spec in replicas.items()
        },
    )
    return manifest


def ray_cluster_spec(job: Job) -> Json:
    """A head without GPUs, and `job.pods` workers."""
    head = {"spec": {"containers": [job.container("ray-head", RAY_HEAD)]}}
    workers = {
        "groupName": "workers",
        "replicas": job.pods,
        "minReplicas": job.pods,
        "maxReplicas": job.pods,
        "rayStartParams": {},
        "template": job.pod_template("ray-worker"),
    }
    return {
        "rayVersion": "2.46.0",
        "headGroupSpec": {"rayStartParams": {}, "template": head},
        "workerGroupSpecs": [workers],
    }


def ray_cluster_name(job: Job) -> str:
    return f"{job.name}-raycluster" if job.kind != "raycluster" else job.name


def rayjob(job: Job) -> Json:
    manifest = job.resource(
        "ray.io/v1",
        "RayJob",
        job.queue_label,
        spec={
            "entrypoint": " ".join(job.command),
            "suspend": job.state == "queued",
            "submissionMode": "HTTPMode",  # the default would add a batch Job to submit it
            "shutdownAfterJobFinishes": not job.keeps_cluster,
            "rayClusterSpec": ray_cluster_spec(job),
        },
    )
    if job.state != "unknown":
        status, deployment = RAY_STATUSES[job.state]
        manifest["status"] = present(
            jobStatus=status,
            jobDeploymentStatus=deployment,
            rayClusterName=job.started and ray_cluster_name(job),
            rayClusterStatus=job.started and _ray_cluster_status(job, suspended=False),
            reason="AppFailed" if job.state == "failed" else "",
            message=job.message,
            startTime=stamp(job.started),
            endTime=stamp(job.finished),
        )
    return manifest


def raycluster(job: Job) -> Json:
    suspended = job.state in ("queued", "paused")
    manifest = job.resource(
        "ray.io/v1",
        "RayCluster",
        job.queue_label,
        spec={"suspend": suspended, **ray_cluster_spec(job)},
    )
    if job.state != "unknown":
        manifest["status"] = _ray_cluster_status(job, suspended)
    return manifest


def _ray_cluster_status(job: Job, suspended: bool) -> Json:
    if suspended:
        since = job.finished or job.created
        conditions = [
            condition("HeadPodReady", False, "HeadPodNotFound", since),
            condition("RayClusterProvisioned", False, "RayClusterPodsProvisioning", since),
            condition("RayClusterSuspended", True, "RayClusterSuspended", since),
        ]
    else:
        conditions = [
            condition("HeadPodReady", True, "HeadPodRunningAndReady", job.started),
            condition("RayClusterProvisioned", True, "AllPodRunningAndReadyFirstTime", job.started),
        ]
    return {
        "state": "suspended" if suspended else "ready",
        "conditions": conditions,
        "desiredCPU": str(job.pods * job.cpus + RAY_HEAD.cpus),
        "desiredMemory": f"{job.pods * job.memory_gib + RAY_HEAD.memory_gib}Gi",
        "desiredGPU": str(job.pods * job.gpus),
        "desiredWorkerReplicas": job.pods,
        "readyWorkerReplicas": 0 if suspended else job.pods,
    }


def notebook(job: Job) -> Json:
    """A `paused` one was stopped at `job.finished`."""
    last_active = stamp(job.finished or job.started)
    annotations = {
        "notebooks.kubeflow.org/creator": job.submitter,
        "notebooks.kubeflow.org/last-activity": last_active,
        "kubeflow-resource-stopped": job.state == "paused" and last_active,
    }
    manifest = job.resource(
        "kubeflow.org/v1",
        "Notebook",
        annotations=present(**annotations),
        spec={"template": {"spec": {"containers": [job.container(job.name)]}}},
    )
    if job.state == "running":
        manifest["status"] = {
            "readyReplicas": 1,
            "containerState": {"running": {"startedAt": stamp(job.started)}},
            "conditions": [condition("Ready", True, "", job.started)],
        }
    elif job.state != "unknown":
        manifest["status"] = {"readyReplicas": 0, "containerState": {}, "conditions": []}
    return manifest
