"""Rows of kind `pod`: one for each controller, or bare pod, whose GPU pods belong to no job."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from django.db.models import Exists, OuterRef, Subquery

from dashboard.accounting.record import Record
from dashboard.accounting.unfinished import Likeness, Unfinished, likeness_of
from dashboard.jobs.attribution import recent_attributor
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.sql import among
from dashboard.kinds import demand
from dashboard.kinds.endings import VANISHED
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.pod import KIND
from dashboard.kinds.summary import Component, Demand, State
from dashboard.kinds.units import to_time
from tenants.kube.resources import PODS


def uid_for(pod: Pod) -> str:
    """The UID of the pod's row. Never an ownerReference's, which could be forged."""
    controller = pod.controller or {}
    if not controller["kind"]:
        return pod.uid
    return controller_row_uid(
        pod.namespace_uid, controller["kind"], controller["name"], controller["uid"]
    )


def controller_row_uid(namespace_uid: str, kind: str, name: str, uid: str) -> str:
    return str(uuid5(NAMESPACE_URL, "/".join((namespace_uid, kind, name, uid))))


def new_row(pod: Pod) -> Job:
    controller = pod.controller or {}
    name = controller["name"] if controller["kind"] else pod.name
    return Job(
        cluster_id=pod.cluster_id,
        uid=uid_for(pod),
        kind=KIND.key,
        resource=PODS.key,
        namespace=pod.namespace,
        namespace_uid=pod.namespace_uid,
        name=name,
        title=controller["kind"],
        created=pod.created,
    )


class Newest(NamedTuple):
    pod: Pod
    any_left: bool  # some pod of its row has not been deleted


def newest_pods(job_uids: Iterable[str]) -> dict[str, Newest]:
    pods = Pod.unscoped.filter(job_uid=OuterRef("uid"))
    rows = Job.unscoped.values_list(
        Subquery(pods.order_by("-created").values("uid")[:1]), Exists(pods.live())
    )
    left = dict(among(rows, "uid", job_uids))
    found = among(Pod.unscoped.all(), "uid", filter(None, left))
    return {pod.job_uid: Newest(pod, left[pod.uid]) for pod in found}


def describe(job: Job, newest: Newest, unfinished: Unfinished, own: Record, now: datetime) -> None:
    """Fills in from a row's pods what a kind's reader would give a job."""
    pod = newest.pod
    alike = [(group.like, group.pods) for group in unfinished.groups]
    alike += [(likeness_of(single), 1) for single in unfinished.singles]
    if controller := pod.controller:
        job.queue, job.evidence = controller["queue"], controller["evidence"]
        job.labels = controller.get("labels")
        vars(job).update(recent_attributor(job.cluster).columns(job.evidence, pod.namespace_uid))
    job.namespace_uid = pod.namespace_uid
    job.created = min(job.created, pod.created)
    job.search = job.search_text()
    last_end = max((end for _, end in own.lives), default=None)
    job.finished = None if alike else to_time(last_end) if last_end else pod.ended
    job.deleted = None if newest.any_left else job.deleted or now
    if alike:
        placed = any(like.hour is not None for like, _ in alike)
        job.engine_state = (State.RUNNING if placed else State.QUEUED).value
    else:
        job.engine_state = pod.outcome or (State.RUNNING if pod.node else State.QUEUED).value
    leaving, ending = not (alike or pod.outcome), pod.how_it_ended
    # The row waits only while one of its pods does.
    history = EngineHistory(paused=job.created.timestamp(), leaving=leaving)
    if leaving and job.finished and ending and ending.reason == VANISHED:
        history.vanished, history.floor, job.finished = True, job.finished.timestamp(), None
    job.engine_history = history.to_json()
    if not leaving or not job.components:
        _set_requests(job, alike or [(likeness_of(pod), 1)])


def _set_requests(job: Job, pods: list[tuple[Likeness, int]]) -> None:
    requests = Counter[Demand]()
    for like, count in pods:
        requests[Demand(like.gpus, like.cpus, like.memory)] += count
    components = sorted((Component("Pod", count, *one) for one, count in requests.items()), key=str)
    job.gpus, job.cpus, job.memory = demand.total(components)
    job.components = [list(component) for component in components[: demand.MOST_POD_SETS]]
