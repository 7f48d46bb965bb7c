"""KubeRay's RayJob and RayCluster."""

from dashboard.jobs.config import JobsConfig
from dashboard.jobs.kinds import common, demand, podsets
from dashboard.jobs.kinds.kind import STAMP_HINT, Kind
from dashboard.jobs.kinds.summary import ENDED, State, Summary
from tenants import raw
from tenants.kube.resources import Resource
from tenants.raw import Json

POD_LABEL = "ray.io/cluster"
HINT = f"KubeRay records no submitter. {STAMP_HINT}"
DEPLOYMENT_STATES = {
    "": State.QUEUED,
    "Initializing": State.QUEUED,
    "Waiting": State.QUEUED,
    "Running": State.RUNNING,
    "Retrying": State.RUNNING,
    "Suspending": State.PAUSED,
    "Suspended": State.PAUSED,
    "Complete": State.SUCCEEDED,
    "Failed": State.FAILED,
    "ValidationFailed": State.FAILED,
}
# `Complete` only means that the job ended. How it ended is in `jobStatus`.
OUTCOMES = {"SUCCEEDED": State.SUCCEEDED, "FAILED": State.FAILED, "STOPPED": State.CANCELLED}
DEPLOYED = ("Initializing", "Waiting", "Running", "Suspending")


def read_job(obj: Json, config: JobsConfig) -> Summary:
    spec, status = raw.mapping(obj, "spec"), raw.mapping(obj, "status")
    deployment = common.word(status, "jobDeploymentStatus")
    outcome = common.word(status, "jobStatus")
    summary = common.begin(obj, POD_LABEL)
    summary.pod_selector = common.selector(POD_LABEL, status.get("rayClusterName"))
    summary.phase = deployment or outcome
    summary.state = DEPLOYMENT_STATES.get(deployment, State.UNKNOWN)
    if deployment in ("", "Complete"):
        summary.state = (OUTCOMES | {"RUNNING": State.RUNNING}).get(outcome, summary.state)
    if summary.state == State.PAUSED or (summary.state not in ENDED and spec.get("suspend")):
        summary.state = common.suspended_state(summary)
    if summary.state in ENDED:
        summary.finished = summary.held_until = raw.moment(status, "endTime")
    if summary.state == State.FAILED or deployment == "Retrying":
        summary.reason = common.word(status, "reason")
        summary.message = common.message(status, "message")
    # `failed` counts attempts, and the last attempt of a failed job was not retried.
    summary.retries = max(0, common.count(status, "failed") - (summary.state == State.FAILED))

    summary.holding = deployment in DEPLOYED or summary.phase == "RUNNING"
    if summary.holding or summary.state in ENDED:
        summary.started = summary.held_since = raw.moment(status, "startTime")
    if raw.mapping(spec, "clusterSelector"):
        # It borrows a RayCluster, which is counted in its own row.
        demand.set_demand(summary, demand.NOTHING, ())
    else:
        cluster = raw.mapping(spec, "rayClusterSpec")
        podsets.set_pod_sets(summary, podsets.ray_pod_sets(cluster), config.gpu_resources)
    return summary


def read_cluster(obj: Json, config: JobsConfig) -> Summary:
    spec, status = raw.mapping(obj, "spec"), raw.mapping(obj, "status")
    conditions = common.Conditions(common.read_conditions(status))
    deprecated_state = common.word(status, "state")
    summary = common.begin(obj, POD_LABEL)
    summary.conditions = conditions.kept
    provisioned = conditions.get("RayClusterProvisioned") or conditions.get("HeadPodReady")
    suspended = conditions.get("RayClusterSuspended") or deprecated_state == "suspended"
    if suspended or spec.get("suspend") is True:
        summary.phase, summary.state = "Suspended", common.suspended_state(summary)
        summary.held_until = conditions.since("RayClusterSuspended")
    elif provisioned or deprecated_state == "ready":
        summary.phase, summary.state, summary.holding = "Ready", State.RUNNING, True
        ready = raw.moment(status, "stateTransitionTimes", "ready")
        summary.started = summary.held_since = provisioned.changed if provisioned else ready
    else:
        summary.phase, summary.state = deprecated_state, State.QUEUED
    summary.message = common.message(status, "reason")
    common.explain(summary, conditions.get("ReplicaFailure"))
    podsets.set_pod_sets(summary, podsets.ray_pod_sets(spec), config.gpu_resources)
    return summary


JOB = Kind(
    key="rayjob",
    label="RayJob",
    resources=(Resource("ray.io", "rayjobs", "RayJob", ("v1",)),),
    read=read_job,
    pod_labels=(POD_LABEL,),
    submitter_hint=HINT,
)
CLUSTER = Kind(
    key="raycluster",
    label="RayCluster",
    resources=(Resource("ray.io", "rayclusters", "RayCluster", ("v1",)),),
    read=read_cluster,
    pod_labels=(POD_LABEL,),
    submitter_hint=HINT,
)
