"""KubeRay's RayJob and RayCluster."""

from collections.abc import Iterator
from datetime import datetime

from dashboard.kinds import common, demand, podsets
from dashboard.kinds.demand import replica_count
from dashboard.kinds.kind import STAMP_HINT, Kind, PodSet
from dashboard.kinds.options import ReadOptions
from dashboard.kinds.summary import ENDED, State, Summary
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
STARTING = ("Initializing", "Waiting")


def read_job(obj: Json, config: ReadOptions) -> Summary:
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
        common.suspend(summary)
    if summary.state in ENDED:
        summary.finished = summary.held_until = raw.moment(status, "endTime")
    # The program's failure shows in `jobStatus` first, and only there if the submitter hangs.
    if summary.state == State.FAILED or deployment == "Retrying" or outcome == "FAILED":
        summary.reason = common.word(status, "reason") or "AppFailed" * (outcome == "FAILED")
        summary.message = common.message(status, "message")
    # `failed` counts attempts, and the last attempt of a failed job was not retried.
    summary.retries = max(0, common.count(status, "failed") - (summary.state == State.FAILED))

    _read_attempt(summary, spec, status)
    if raw.mapping(spec, "clusterSelector"):
        # The job borrows a RayCluster, which is counted in its own row.
        demand.set_demand(summary, demand.NOTHING, ())
    else:
        podsets.set_pod_sets(summary, _job_pod_sets(obj), config.gpu_resources)
    return summary


def _read_attempt(summary: Summary, spec: Json, status: Json) -> None:
    """Reads the attempt's times. `startTime` comes before the cluster's wait for nodes."""
    cluster = common.conditions_of(raw.mapping(status, "rayClusterStatus"))
    up, ended = _up_since(cluster), summary.state in ENDED
    starting = summary.phase in STARTING and not summary.suspended
    summary.holding = summary.phase in ("Running", "RUNNING") or bool(starting and up)
    if summary.holding or (ended and (up or status.get("jobStatus"))):
        summary.started = summary.held_since = up or raw.moment(status, "startTime")
        summary.start_drifts = bool(up)
    cleans_up = spec.get("shutdownAfterJobFinishes") or spec.get("deletionStrategy")
    summary.keeps_pods = ended and not (cleans_up or spec.get("clusterSelector"))
    if starting:
        _note_head_trouble(summary, cluster)


def _up_since(cluster: common.Conditions) -> datetime | None:
    times = map(cluster.since, ("HeadPodReady", "RayClusterProvisioned"))
    return min(filter(None, times), default=None)


def _note_head_trouble(summary: Summary, cluster: common.Conditions) -> None:
    if head := cluster.get("HeadPodReady", "False"):
        common.note_pod_trouble(summary, head.reason, head.changed)


def read_cluster(obj: Json, config: ReadOptions) -> Summary:
    spec, status = raw.mapping(obj, "spec"), raw.mapping(obj, "status")
    conditions = common.conditions_of(status)
    deprecated_state = common.word(status, "state")
    summary = common.begin(obj, POD_LABEL)
    summary.conditions = conditions.kept
    provisioned = conditions.get("RayClusterProvisioned") or conditions.get("HeadPodReady")
    suspended = conditions.get("RayClusterSuspended") or deprecated_state == "suspended"
    if suspended or spec.get("suspend") is True:
        summary.phase = "Suspended"
        common.suspend(summary)
        summary.held_until = conditions.since("RayClusterSuspended")
    elif provisioned or deprecated_state == "ready":
        summary.phase, summary.state, summary.holding = "Ready", State.RUNNING, True
        ready = raw.moment(status, "stateTransitionTimes", "ready")
        summary.started = summary.held_since = _up_since(conditions) or ready
        summary.start_drifts = True
        summary.ready_pods = common.count(status, "readyWorkerReplicas")
    else:
        summary.phase, summary.state = deprecated_state, State.QUEUED
    summary.restartable = not summary.queue
    _note_head_trouble(summary, conditions)
    summary.message = common.message(status, "reason")
    common.explain(summary, conditions.get("ReplicaFailure"))
    podsets.set_pod_sets(summary, cluster_pod_sets(obj), config.gpu_resources)
    return summary


def _job_pod_sets(obj: Json) -> Iterator[PodSet]:
    return cluster_pod_sets({"spec": raw.dig(obj, "spec", "rayClusterSpec")})


def cluster_pod_sets(obj: Json) -> Iterator[PodSet]:
    spec = raw.mapping(obj, "spec")
    yield PodSet("head", 1, podsets.template(spec.get("headGroupSpec")))
    for group in raw.records(spec, "workerGroupSpecs"):
        name = common.word(group, "groupName") or "workers"
        yield PodSet(name, worker_count(group), podsets.template(group))


def worker_count(group: Json) -> int | None:
    if group.get("suspend") is True:
        return 0
    least = replica_count(group, "minReplicas", 0)
    most = replica_count(group, "maxReplicas", raw.LARGEST_INTEGER)
    wanted = replica_count(group, default=least)
    if least is None or most is None or wanted is None:
        return None
    return podsets.product(max(least, min(wanted, most)), replica_count(group, "numOfHosts"))


JOB = Kind(
    key="rayjob",
    label="RayJob",
    resources=(Resource("ray.io", "rayjobs", "RayJob", ("v1",)),),
    read=read_job,
    pod_labels=(POD_LABEL,),
    submitter_hint=HINT,
    pod_sets=_job_pod_sets,
    queued_whole=True,
    # No suspend_field, since KubeRay refuses to suspend a job that keeps its cluster.
    rank=3,
    delegates_to="raycluster",
    request_in_child=True,
    output_label="job-name",  # the pod of the batch Job that submits it
)
CLUSTER = Kind(
    key="raycluster",
    label="RayCluster",
    resources=(Resource("ray.io", "rayclusters", "RayCluster", ("v1",)),),
    read=read_cluster,
    pod_labels=(POD_LABEL,),
    submitter_hint=HINT,
    pod_sets=cluster_pod_sets,
    suspend_field=("spec", "suspend"),
    queued_whole=True,
)
