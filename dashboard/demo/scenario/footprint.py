"""Everything that the controllers make for one job: children, Workload, pods, events and logs."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from dashboard.demo.scenario import failures
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.logs import training_log
from dashboard.demo.scenario.manifests import Job, Step
from dashboard.demo.scenario.manifests.appwrappers import KEEP_FAILED_PODS
from dashboard.demo.scenario.manifests.argo import argo_node_id
from dashboard.demo.scenario.manifests.flyte import flyte_label, flyte_labels
from dashboard.demo.scenario.manifests.pods import NO_ROOM
from dashboard.demo.scenario.manifests.training import RAY_HEAD, ray_cluster_name
from dashboard.demo.scenario.queues import LOCAL_QUEUES, WORKING_NODES, Claim
from dashboard.demo.scenario.runs import WORKFLOWS, Run
from tenants.raw import Json

# The API server forgets events after an hour.
EVENT_LIFETIME = timedelta(hours=1)


@dataclass(frozen=True)
class Log:
    pod: str
    container: str
    text: str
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


def claim(run: Run, job: Job) -> Claim | None:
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
    return Claim(job.namespace, job.queue, state, amounts)


def footprint(run: Run, job: Job, now: datetime, *, with_pods: bool) -> Footprint:
    """`job` is the run as of `now`. Its own manifest is not among the objects."""
    manifest = run.manifest(job)
    made = Footprint()
    if asked := claim(run, job):
        made.objects.append(_workload(run, job, manifest, asked))
    if not (job.started and with_pods):
        return made
    wrapper = {"workload.codeflare.dev/appwrapper": job.name}
    child = replace(job, owner=manifest, uid="", created=job.started, queue="", annotations={})
    if job.kind == "appwrapper":
        made.objects.append(build.render(replace(child, kind="pytorchjob", labels=wrapper)))
    if job.kind == "rayjob" and job.state == "running":
        name = ray_cluster_name(job)
        made.objects.append(build.render(replace(child, kind="raycluster", name=name)))
    for index, slot in enumerate(_slots(job)):
        # In a distributed job, one pod fails and takes the others down.
        _add_pod(made, run, manifest, slot, now, blamed=index == 0 or job.kind in WORKFLOWS)
    return made


def _workload(run: Run, job: Job, manifest: Json, asked: Claim) -> Json:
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
    elif job.kind in ("appwrapper", "pytorchjob"):
        labels = {"training.kubeflow.org/job-name": job.name}
        for role in ("master-0", *(f"worker-{number}" for number in range(job.pods - 1))):
            yield _Slot(f"{job.name}-{role}", job.container("pytorch"), whole, labels)
    elif job.kind == "mcad":
        for number in range(job.pods):
            yield _Slot(f"{job.name}-{number}", job.container("main"), whole)
    elif job.state != "running":
        return
    elif job.kind == "notebook":
        yield _Slot(f"{job.name}-0", job.container(job.name), whole)
    else:
        cluster = ray_cluster_name(job)
        yield _Slot(f"{cluster}-head", job.container("ray-head", RAY_HEAD), whole)
        for number in range(job.pods):
            yield _Slot(f"{cluster}-worker-{number}", job.container("ray-worker"), whole)


def _add_pod(
    made: Footprint, run: Run, manifest: Json, slot: _Slot, now: datetime, *, blamed: bool
) -> None:
    started, finished = slot.step.started or now, slot.step.finished
    failure = None
    if slot.step.state == "failed":
        failure = run.failure if blamed else failures.PEER_LOST
    crashing = run.stuck == "CrashLoopBackOff"
    state = run.stuck or (failure.exit if failure else "Completed" if finished else "Running")
    node = WORKING_NODES[zlib.crc32(slot.name.encode()) % len(WORKING_NODES)]
    pod = build.pod(
        manifest,
        slot.name,
        state=state,
        node=node,
        container=slot.container,
        restarts=11 if crashing else 0,
        started=started,
        finished=finished,
        labels=slot.labels,
    )
    made.objects.append(pod)
    if run.stuck or now - started < EVENT_LIFETIME:
        made.objects += _events(pod, state, started)
    container = slot.container["name"]
    if crashing:
        for previous, age in ((False, 3), (True, 9)):
            start = now - timedelta(minutes=age)
            text = training_log(slot.name, start, start + timedelta(seconds=20), failures.BAD_STATE)
            made.logs.append(Log(slot.name, container, text, previous))
    elif run.job.kind == "notebook":
        text = f"[I {started:%Y-%m-%d %H:%M:%S} ServerApp] Jupyter Server is running\n"
        made.logs.append(Log(slot.name, container, text))
    elif not run.stuck:
        text = training_log(slot.name, started, finished or now, failure)
        made.logs.append(Log(slot.name, container, text))


def _events(pod: Json, state: str, at: datetime) -> Iterator[Json]:
    scheduler = "default-scheduler"
    if state == "Unschedulable":
        yield build.event(pod, "FailedScheduling", NO_ROOM, warning=True, at=at, source=scheduler)
        return
    container = pod["spec"]["containers"][0]
    assigned = f"Successfully assigned {pod['metadata']['name']} to {pod['spec']['nodeName']}"
    yield build.event(pod, "Scheduled", assigned, at=at, source=scheduler)
    if state == "ImagePullBackOff":
        message = f'Failed to pull image "{container["image"]}": manifest unknown'
        yield build.event(pod, "Failed", message, warning=True, at=at, count=7)
        return
    yield build.event(pod, "Started", f"Started container {container['name']}", at=at)
    if state == "CrashLoopBackOff":
        message = f"Back-off restarting failed container {container['name']}"
        yield build.event(pod, "BackOff", message, warning=True, at=at, count=42)
