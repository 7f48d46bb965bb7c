"""How jobs' attempts ended and, for a viewer who may list their pods, which pod began it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.jobs.endings import SETBACKS
from dashboard.jobs.failures.models import FailedPod
from dashboard.jobs.models import Attempt, Job, JobAncestor
from dashboard.jobs.sql import Listed
from dashboard.kinds import KINDS
from dashboard.kinds.common import UNDATED
from dashboard.kinds.endings import EndedBy, Ending
from dashboard.kinds.pod_status import KNOCK_ON, OUT_OF_MEMORY, ContainerRun
from dashboard.kinds.summary import State
from dashboard.kinds.units import to_time
from tenants.access.prepared import prepared
from tenants.access.viewer import Viewer
from tenants.compiled import Given, prepare_once
from tenants.kube.resources import PODS

_STATES = {
    EndedBy.SUCCESS.value: State.SUCCEEDED,
    EndedBy.DELETION.value: State.CANCELLED,
    EndedBy.UNKNOWN.value: State.UNKNOWN,
}


class Story(NamedTuple):
    endings: Sequence[str] = ()  # how each attempt ended, oldest first
    cause: ContainerRun | None = None  # what ended the last attempt


def stories(viewer: Viewer, jobs: Iterable[Job]) -> dict[str, Story]:
    """The Story of each of a page's visible jobs, by UID. It takes at most three queries."""
    by_uid, attempts = {job.uid: job for job in jobs}, defaultdict(list)
    for row in prepare_once(_attempts).rows(jobs=[*by_uid]):
        attempts[row.job_id].append(row)
    viewer.prepare([PODS])
    pods = {one.cluster.id: one.scope(PODS) for one in viewer.clusters}
    readable = [
        job
        for job in by_uid.values()
        if job.cluster_id in pods and pods[job.cluster_id].lists(job.namespace_uid)
    ]
    causes = {
        job.uid: cause_of(attempts[job.uid][-1], failed=job.state == State.FAILED)
        for job in readable
        if attempts[job.uid]
    }
    unnamed = (job for job in readable if not causes.get(job.uid))
    unrecorded = (job for job in unnamed if job.ended_by in ("", EndedBy.UNKNOWN))
    causes |= _from_containers(viewer, [job for job in unrecorded if job.state == State.FAILED])
    return {uid: Story([one.ended_by for one in attempts[uid]], causes.get(uid)) for uid in by_uid}


def _attempts() -> QuerySet[Any]:
    rows = Attempt.objects.filter(job__in=Listed(Given("jobs"))).order_by("started", "pk")
    return rows.values_list("job_id", *Attempt.OF_CAUSE)


def cause_of(attempt: Attempt, *, failed: bool = False) -> ContainerRun | None:
    """Only for a viewer who may list pods. An ending that is no setback counts if `failed`."""
    by = attempt.ended_by
    if not (attempt.pod and (by in SETBACKS or failed)):
        return None
    ending = Ending(by, attempt.at or 0, attempt.reason, attempt.container, attempt.code)
    return as_run(ending, attempt.pod, attempt.node)


def as_run(ending: Ending, pod: str, node: str) -> ContainerRun:
    state, at = _STATES.get(ending.by, State.FAILED), to_time(ending.at)
    return ContainerRun(
        pod, ending.container, node, state, ending.reason, ending.code, at, ended_by=ending.by
    )


def _from_containers(viewer: Viewer, jobs: Sequence[Job]) -> dict[str, ContainerRun]:
    """For jobs that failed under a release that kept no attempts, or before a pod had a node."""
    if not jobs:
        return {}
    covering = defaultdict(list, {job.uid: [job] for job in jobs})
    by_uid = {job.uid: job for job in jobs}

    def failed_pods() -> QuerySet[Any]:
        rows = FailedPod.visible_to(viewer, history=True)
        return rows.filter(job_uid__in=Listed(Given("jobs"))).values_list()

    for child, owner in prepare_once(_children).plain(jobs=[*by_uid]):
        covering[child].append(by_uid[owner])
    failures: dict[str, list[ContainerRun]] = defaultdict(list)
    rows = prepared(viewer, "failed pods", failed_pods).rows(jobs=[*covering])
    for pod in starmap(FailedPod, rows):
        for job in covering[pod.job_uid]:
            if pod.namespace_uid == job.namespace_uid:
                failures[job.uid] += pod.failures()
    return {
        uid: first_failure(its, gang=not KINDS[by_uid[uid].kind].workflow)
        for uid, its in failures.items()
        if its
    }


def _children() -> QuerySet[Any]:
    return JobAncestor.objects.filter(owner__in=Listed(Given("jobs"))).values_list("job", "owner")


def first_failure(failures: list[ContainerRun], *, gang: bool) -> ContainerRun:
    """The first failure since the last failing container started. Earlier ones were retried."""
    failures = [one for one in failures if not one.secondary] or failures
    dated = sorted(((one.at or UNDATED, one) for one in failures), key=lambda pair: pair[0])
    (end, last), slack = dated[-1], KNOCK_ON * gang
    began = min(last.started or end, end - slack)
    together = [(at, one) for at, one in dated if at > began or one is last]
    # A pod that is killed for its memory is often reported just after the peers that lost it.
    close = [one for at, one in together if at - together[0][0] <= slack]
    return min(close, key=lambda one: (one.reason != OUT_OF_MEMORY, one.at, one.pod))
