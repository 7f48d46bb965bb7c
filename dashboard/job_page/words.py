"""What happened, in plain words."""

from dataclasses import dataclass

from django.utils import timezone

from dashboard.job_page import blame
from dashboard.job_page.family import Family
from dashboard.job_page.pod_rows import trouble_of
from dashboard.jobs.caveats import has_vanished
from dashboard.jobs.endings import (
    ENDINGS,
    SETBACKS,
    engine_message,
    setbacks,
    times,
    was_stopped,
)
from dashboard.jobs.failures.words import Explanation
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.submitters.attribution import Trust
from dashboard.jobs.troubles import UNUSED, WORDINGS, idle_for, trouble_advice, trouble_message
from dashboard.kinds.endings import EndedBy
from dashboard.kinds.summary import ENDED, ENGINE_REASONS, POD_TROUBLES, State, Trouble
from dashboard.queues.waiting import Waiting
from dashboard.ui.components import look
from dashboard.ui.formats import duration

PHASES = {
    "Resuming": "It has been admitted, and its pods are being created.",
    "Resetting": "An attempt failed. Its pods are being removed, and it will be tried again.",
    "Suspending": "It lost its quota. Its pods are being removed, and it will wait again.",
    "Terminating": "It is being deleted.",
    "Restarting": "A pod failed and is being restarted.",
    "Retrying": "An attempt failed, and it is being tried again.",
    "Failing": "A step has failed, and the others are being stopped.",
    "Aborted": "Someone aborted it.",
    "Stopped": "It was stopped, by a person or for being idle.",
}
STATES = {
    State.QUEUED.value: "It has not been started yet.",
    State.PAUSED.value: "It was suspended, or has reached a step that waits for someone.",
    State.UNKNOWN.value: "Its controller reports a state that Porthole does not know.",
}
HEADLINES = {State.QUEUED.value: "Waiting to start", State.UNKNOWN.value: "State unknown"}
TRUST = {
    Trust.ADMISSION.value: "The cluster recorded who made the request. It cannot be forged.",
    Trust.SELF_DECLARED.value: "Whoever submits a job can write any name here.",
    Trust.AMBIGUOUS.value: "The label has lost characters, and fits more than one person.",
    Trust.SERVICE_ACCOUNT.value: "A program submitted it. No person is recorded.",
}
# What engines say whatever made their pods fail.
COUNTING_REASONS = ("FoundFailedPods", "BackoffLimitExceeded")


@dataclass(frozen=True)
class Verdict:
    headline: str
    tone: str
    why: str
    cause: Explanation | None
    peers: int  # the pods that failed after the cause
    troubled: list[Pod]  # those that show the job's trouble
    names_troubled: bool
    node: blame.NodeNews  # of the cause, or else of the first of those pods
    preemptor: Job | None
    rerun: blame.Rerun | None
    engine_message: str


def verdict(family: Family) -> Verdict:
    job = family.job
    cause = blame.explained_cause(family)
    pods = [pod for pod in family.cached_pods if job.trouble and trouble_of(pod) == job.trouble]
    troubled = job.trouble or (job.state == State.RUNNING and job.reason) or was_stopped(job)
    return Verdict(
        headline=_headline(family),
        tone="warning" if troubled and job.state != State.FAILED else look(job.state)[0],
        why=_why(family),
        cause=cause,
        peers=blame.peers(family),
        troubled=pods,
        # The live part below explains the troubles that a pod's status names.
        names_troubled=bool(pods) and not cause and job.trouble not in POD_TROUBLES.values(),
        node=blame.node_news(family, family.cause, pods),
        preemptor=blame.preemptor(family),
        rerun=blame.rerun(job, cause),
        engine_message=engine_message(job) or ("" if job.reason in ENGINE_REASONS else job.reason),
    )


def shows_verdict(job: Job, wait: Waiting | None) -> bool:
    """Of a job that has only waited, the reason for waiting says all."""
    only_waited = job.state == State.QUEUED and not job.started
    return not (only_waited and wait and wait.code and shows_wait(job, wait))


def shows_wait(job: Job, wait: Waiting | None) -> bool:
    """Without a Workload, a reason would only repeat the job's trouble."""
    return bool(wait and (wait.workload or not job.trouble))


def _headline(family: Family) -> str:
    job = family.job
    after = "" if job.run_total is None else f" after {duration(job.run_total)}"
    ending = ENDINGS[job.ended_by].of_job if job.ended_by else ""
    because = ending and f", because it {ending}"
    if has_vanished(job):
        headline = "Outcome unknown"
    elif was_stopped(job):
        headline = f"Stopped{after}{because}"
    elif job.state != job.last_state:
        headline = f"{'Deleted' if job.deleted else 'Being deleted'} while {job.last_state}"
    elif job.state == State.FAILED:
        headline = f"Failed{after}{because}"
    elif job.state == State.SUCCEEDED and (earlier := setbacks(family.story.endings)):
        headline = f"Succeeded{after}, although it {earlier}"
    elif job.state in ENDED:
        headline = f"{job.state.capitalize()}{after}"
    elif job.state == State.QUEUED and job.started:
        headline = f"Waiting to run again{because}"
    elif job.state == State.RUNNING and ending and not job.trouble:
        headline = f"Between attempts{because}"
    else:
        headline = HEADLINES.get(job.state, job.state.capitalize())
    return _with_trouble(family, headline)


def _with_trouble(family: Family, headline: str) -> str:
    job = family.job
    if job.trouble == Trouble.STILL_HOLDING:
        return f"{headline}, but still holding GPUs"
    if job.trouble == Trouble.NOT_STOPPING:
        return f"{headline}, but a pod will not stop"
    if job.trouble in UNUSED:
        return f"{headline}, but {idle_for(job)}"
    if job.trouble:
        label = WORDINGS[job.trouble].label.lower()
        return f"{'Stuck' if job.state == State.QUEUED else f'{headline}, but stuck'}: {label}"
    if headline != "Running":
        return headline
    if job.reason:
        return "Running, but in trouble"
    # A stuck pod becomes the job's trouble only after two minutes, but the page lists it now.
    now = timezone.now().timestamp()
    stuck = (trouble_of(pod) and (pod.trouble_until or now) >= now for pod in family.cached_pods)
    return "Running, but not all of its pods are" if any(stuck) else headline


def _why(family: Family) -> str:
    job = family.job
    trouble = f"{trouble_message(job)} {trouble_advice(job)}" if job.trouble else ""
    explained = bool(family.cause) or job.ended_by in SETBACKS
    earlier = _earlier(family)
    if has_vanished(job):
        return f"It was {job.last_state} when last seen, and may have ended in any way."
    if job.state != job.last_state:
        removed = "" if was_stopped(job) else "It was removed from the cluster before it ended."
        return " ".join(filter(None, (removed, earlier, trouble)))
    usual = PHASES.get(job.phase) or STATES.get(job.state)
    if job.state == State.QUEUED and job.started:
        usual = PHASES.get(job.phase)
    elif job.state == State.PAUSED and not family.is_workflow:  # it has no steps
        usual = PHASES.get(job.phase) or "It was suspended."
    repeated = job.reason in COUNTING_REASONS or job.ended_by == EndedBy.DEADLINE
    sentences = [trouble or usual, "" if explained and repeated else ENGINE_REASONS.get(job.reason)]
    if job.state == State.FAILED and not (explained or job.reason or job.message):
        sentences.append("Its controller gave no reason.")
    if job.state == State.RUNNING and job.progress_total:
        sentences.append(f"{job.progress_done or 0} of {job.progress_total} steps are done.")
    retried = f"It was retried {times(job.retries)}." if job.retries else ""
    return " ".join(filter(None, (*sentences, earlier or retried)))


def _earlier(family: Family) -> str:
    """The setbacks that the headline does not tell."""
    job, endings = family.job, family.story.endings
    if job.state == State.SUCCEEDED:
        return ""
    named = job.state == job.last_state and job.state in (State.FAILED, State.QUEUED, State.RUNNING)
    if job.ended_by in SETBACKS and (
        (named and job.trouble in ("", Trouble.NODE_LOST)) or was_stopped(job)
    ):
        return f"In all, it {setbacks(endings)}." if setbacks(endings[:-1]) else ""
    return f"It {told}." if (told := setbacks(endings)) else ""
