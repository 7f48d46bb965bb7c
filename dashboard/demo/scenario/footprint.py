"""Everything that the controllers make for one job: children, Workload, pods, events and logs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from dashboard.demo.scenario import failures
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.logs import Training, training_log
from dashboard.demo.scenario.manifests import Job, Step
from dashboard.demo.scenario.manifests.appwrappers import KEEP_FAILED_PODS
from dashboard.demo.scenario.manifests.argo import argo_node_id
from dashboard.demo.scenario.manifests.flyte import flyte_label, flyte_labels
from dashboard.demo.scenario.manifests.objects import digest, resource
from dashboard.demo.scenario.manifests.pods import NO_SECRET
from dashboard.demo.scenario.manifests.training import RAY_HEAD
from dashboard.demo.scenario.placement import ON_H100
from dashboard.demo.scenario.queues import LOCAL_QUEUES, MODEL_LABEL, QueueEntry
from dashboard.demo.scenario.runs import WORKFLOWS, Run
from tenants.raw import Json

# The API server forgets events after an hour.
EVENT_LIFETIME = timedelta(hours=1)
NO_ROOM = {
    model: f"0/19 nodes are available: 1 node(s) were unschedulable, {full} Insufficient "
    f"nvidia.com/gpu, {18 - full} node(s) didn't match Pod's node affinity/selector."
    for model, full in (("a100", 11), ("h100", 3))
}


@dataclass(frozen=True)
class Log:
    pod: str
    container: str
    text: str | Training
    previous: bool = False


@dataclass
class Footprint:
    objects: list[Json] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)


@dataclass(frozen=True)
class _Slot:
    """A place for one pod."""

    name: str
    container: Json
    step: Step
    labels: dict[str, str] = field(default_factory=dict)


def queue_entry(run: Run, job: Job) -> QueueEntry | None:
    if not job.queue:
        return None
    if not job.started:
        state = run.waits_as
    elif job.state == "running" or KEEP_FAILED_PODS in job.annotations:
        state = "admitted"
    else:
        state = "failed" if job.state == "failed" else "succeeded"
    head = RAY_HEAD if job.kind.startswith("ray") else Step("", cpus=0, memory_gib=0)
    amounts = build.amounts(
        gpus=job.pods * job.gpus,
        cpus=job.pods * job.cpus + head.cpus,
        memory_gib=job.pods * job.memory_gib + head.memory_gib,
    )
    return QueueEntry(job.namespace, job.queue, state, amounts)


def footprint(
    run: Run, job: Job, now: datetime, *, with_pods: bool, with_logs: bool = True
) -> Footprint:
    """The objects beside a job's own manifest. `job` is the run as of `now`."""
    manifest = run.manifest(job)
    made = Footprint()
    if asked := queue_entry(run, job):
        made.objects.append(_workload(run, job, manifest, asked))
    if not with_pods:
        return made
    # The innermost child is the one that makes the pods.
    while below := build.child(job, manifest):
        job, manifest = below, build.render(below)
        made.objects.append(manifest)
    for index, slot in enumerate(_slots(job) if job.started else ()):
        place = 0 if job.kind in WORKFLOWS else index
        pod = _pod(run, manifest, slot, now, place)
        if run.change_pod:
            run.change_pod(pod, place)
        made.objects.append(pod)
        state, started = _state(run, slot, place), slot.step.started or now
        if state == run.stuck or now - started < EVENT_LIFETIME:
            made.objects += _events(pod, state, started)
        if with_logs:
            made.logs += _logs(run, slot, now, place)
    return made


def _workload(run: Run, job: Job, manifest: Json, asked: QueueEntry) -> Json:
    return build.workload(
        manifest,
        state=asked.state,
        message=run.waits_because,
        cluster_queue=LOCAL_QUEUES.get((job.namespace, job.queue), ""),
        pods=job.pods,
        gpus=job.gpus,
        cpus=job.cpus,
        memory_gib=job.memory_gib,
        total=asked.amounts,
        priority=job.priority,
        created=job.created,
        since=job.started or run.waits_since,
        finished=job.finished,
        preemptor=run.preemptor,
    )


def _slots(job: Job) -> Iterator[_Slot]:
    whole = job.steps[0]
    if job.kind in WORKFLOWS:
        for index, step in enumerate(job.steps):
            if step.started and job.kind == "argo":
                name = argo_node_id(job, step).replace(job.name, f"{job.name}-{step.name}", 1)
                yield _Slot(name, job.container("main", step), step)
            elif step.started:
                name = f"{job.name}-n{index}-0"
                labels = flyte_labels(job) | {"node-id": f"n{index}"}
                labels["execution-identity"] = flyte_label(job.subject)
                yield _Slot(name, job.container(name, step), step, labels)
    elif job.kind == "pytorchjob":
        for role, number in (("master", 0), *(("worker", n) for n in range(job.pods - 1))):
            labels = job.labels | {
                "training.kubeflow.org/replica-type": role,
                "training.kubeflow.org/replica-index": str(number),
            }
            yield _Slot(f"{job.name}-{role}-{number}", job.container("pytorch"), whole, labels)
    elif job.kind == "job":
        for number in range(job.pods):
            name = f"{job.name}-{digest(job.name, str(number))[:5]}"
            yield _Slot(name, job.container("main"), whole, job.labels)
    elif job.state != "running":
        return
    elif job.kind == "notebook":
        yield _Slot(f"{job.name}-0", job.container(job.name), whole)
    elif job.kind == "raycluster":
        yield _Slot(f"{job.name}-head", job.container("ray-head", RAY_HEAD), whole)
        for number in range(job.pods):
            yield _Slot(f"{job.name}-worker-{number}", job.container("ray-worker"), whole)


def _pod_owner(manifest: Json) -> Json:
    if manifest["kind"] != "Notebook":
        return manifest
    meta = manifest["metadata"]
    return resource("apps/v1", "StatefulSet", meta["namespace"], meta["name"])


def _failure(run: Run, slot: _Slot, place: int) -> failures.Failure | None:
    """In a distributed job, one pod fails and takes the others down."""
    if slot.step.state != "failed":
        return None
    return run.failure if place == run.first_to_fail else failures.PEER_LOST


def _state(run: Run, slot: _Slot, place: int) -> str:
    """`place` is the pod's index in `run.nodes`."""
    if run.stuck and not (run.stuck == "Unschedulable" and place < len(run.nodes)):
        return run.stuck
    if failure := _failure(run, slot, place):
        return failure.exit
    return "Completed" if slot.step.finished else "Running"


def _pod(run: Run, manifest: Json, slot: _Slot, now: datetime, place: int) -> Json:
    state = _state(run, slot, place)
    model = "h100" if run.job.namespace in ON_H100 else "a100"
    return build.pod(
        manifest,
        slot.name,
        state=state,
        node=run.nodes[place] if place < len(run.nodes) else "",
        node_selector={MODEL_LABEL: model},
        no_room=NO_ROOM[model],
        container=slot.container,
        restarts=11 if state == "CrashLoopBackOff" else 0,
        started=slot.step.started or now,
        finished=slot.step.finished,
        labels=slot.labels,
        owner=_pod_owner(manifest),
    )


def _logs(run: Run, slot: _Slot, now: datetime, place: int) -> Iterator[Log]:
    state, container = _state(run, slot, place), slot.container["name"]
    started = slot.step.started or now
    if state == "CrashLoopBackOff":
        for previous, age in ((False, 3), (True, 9)):
            start = now - timedelta(minutes=age)
            text = training_log(slot.name, start, start + timedelta(seconds=20), failures.BAD_STATE)
            yield Log(slot.name, container, text, previous)
    elif run.job.kind == "notebook":
        text = f"[I {started:%Y-%m-%d %H:%M:%S} ServerApp] Jupyter Server is running\n"
        yield Log(slot.name, container, text)
    elif state != run.stuck:
        torchrun = run.job.kind in ("appwrapper", "mcad", "pytorchjob", "trainjob")
        failure = _failure(run, slot, place)
        script = Training(
            slot.name, started, slot.step.finished or run.quiet_since, failure, torchrun
        )
        yield Log(slot.name, container, script)


def _events(pod: Json, state: str, at: datetime) -> Iterator[Json]:
    scheduler = "default-scheduler"
    if state == "Unschedulable":
        message = pod["status"]["conditions"][0]["message"]
        yield build.event(pod, "FailedScheduling", message, warning=True, at=at, source=scheduler)
        return
    container = pod["spec"]["containers"][0]
    assigned = f"Successfully assigned {pod['metadata']['name']} to {pod['spec']['nodeName']}"
    yield build.event(pod, "Scheduled", assigned, at=at, source=scheduler)
    if state == "ImagePullBackOff":
        message = f'Failed to pull image "{container["image"]}": manifest unknown'
        yield build.event(pod, "Failed", message, warning=True, at=at, count=7)
        return
    if state == "CreateContainerConfigError":
        yield build.event(pod, "Failed", f"Error: {NO_SECRET}", warning=True, at=at, count=31)
        return
    if state == "ContainerCreating":
        message = 'MountVolume.SetUp failed for volume "datasets": mount.nfs: Connection timed out'
        yield build.event(pod, "FailedMount", message, warning=True, at=at, count=19)
        return
    yield build.event(pod, "Started", f"Started container {container['name']}", at=at)
    if state == "CrashLoopBackOff":
        message = f"Back-off restarting failed container {container['name']}"
        yield build.event(pod, "BackOff", message, warning=True, at=at, count=42)
