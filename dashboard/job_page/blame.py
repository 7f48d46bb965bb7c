"""What the verdict adds to an ending: who else had a part in it, and whether to try again."""

from dataclasses import replace
from typing import NamedTuple

from django.db.models import Q

from dashboard.accounting.allocations import NOTICED_WITHIN
from dashboard.job_page.family import MOST_DELETED_PODS, Family
from dashboard.jobs.endings import ENDINGS, RERUNS, was_stopped
from dashboard.jobs.failures.words import Explanation, explain
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.kinds.endings import SAME_MOMENT, EndedBy
from dashboard.kinds.pod_status import ContainerRun
from dashboard.kinds.summary import State
from dashboard.nodes.health import NOT_RESPONDING, NodeState
from dashboard.nodes.models import NodeInterval
from dashboard.nodes.pages import node_pages

RERUN_LOOKS = {True: ("good", "refresh"), False: ("warning", "ban"), None: ("neutral", "question")}


class Rerun(NamedTuple):
    answer: str
    advice: str
    tone: str
    icon: str


class NodeNews(NamedTuple):
    """Both are empty without the right to list nodes."""

    address: str = ""
    fault: str = ""


def explained_cause(family: Family) -> Explanation | None:
    cause = family.cause
    if cause and (stored := family.blamed_failure):  # an attempt keeps no memory limit
        cause = replace(cause, memory_limit=stored.memory_limit, limit_is_pods=stored.limit_is_pods)
    return explain(cause) if cause else None


def preemptor(family: Family) -> Job | None:
    """The job that last preempted this one, if the headline mentions a preemption."""
    rows = [one.row for one in family.attempts if one.row.ended_by == EndedBy.PREEMPTION]
    told = family.job.ended_by in (EndedBy.PREEMPTION, EndedBy.SUCCESS)
    return family.preemptors.get(rows[-1].preemptor) if rows and told else None


def peers(family: Family) -> int:
    """How many other pods exited with an error after the cause. 0 if they were not all read."""
    cause, too_many = family.cause, len(family.deleted_pods) == MOST_DELETED_PODS
    if not (cause and cause.at and cause.ended_by) or family.is_workflow or too_many:
        return 0
    pods = (*family.cached_pods, *family.deleted_pods)
    endings = (pod.how_it_ended for pod in pods if pod.uid != family.culprit_uid)
    began = cause.at.timestamp()
    return sum(one.by == EndedBy.ERROR and one.at >= began for one in endings if one)


def rerun(job: Job, cause: Explanation | None) -> Rerun | None:
    if not (job.state == State.FAILED or was_stopped(job)):
        return None
    ending = ENDINGS[job.ended_by or EndedBy.UNKNOWN]
    if ending.rerun_helps is None and cause and not cause.attempt.ended_by:
        return None  # its container's failure has advice of its own
    own = cause.advice if cause and not ending.rerun_helps else ""
    return Rerun(RERUNS[ending.rerun_helps], own or ending.advice, *RERUN_LOOKS[ending.rerun_helps])


def node_news(family: Family, cause: ContainerRun | None, troubled: list[Pod]) -> NodeNews:
    name = cause.node if cause else troubled[0].node if troubled else ""
    if not (name and (address := node_pages(family.viewer, [name]).get(name))):
        return NodeNews()
    if not (cause and cause.at and cause.ended_by == EndedBy.NODE_FAILURE):
        return NodeNews(address)
    # A fault can be reported a little after the exit that it caused.
    at = cause.at.timestamp()
    faults = NodeInterval.visible_to(family.viewer).filter(
        Q(end=None) | Q(end__gt=at),
        name=name,
        state=NodeState.FAULTY.value,
        start__lte=at + NOTICED_WITHIN + SAME_MOMENT,
    )
    reason = faults.order_by("start").values_list("reason", flat=True).first()
    return NodeNews(address, reason if reason and reason != NOT_RESPONDING else "")
