"""A job as JSON."""

from datetime import datetime
from typing import Any

from ninja import Field, Schema

from dashboard.jobs.detail.pods import Attempt
from dashboard.jobs.detail.words import cause_message
from dashboard.jobs.kinds.summary import State, Trouble
from dashboard.jobs.models import Job
from dashboard.jobs.submitters import Trust
from dashboard.jobs.troubles import trouble_message
from dashboard.ui.api import as_json


class TroubleFacts(Schema):
    code: Trouble
    message: str


class CauseFacts(Schema):
    message: str
    reason: str | None = Field(description="Kubernetes' own, such as OOMKilled.")
    exit_code: int | None
    pod: str
    container: str | None
    node: str | None
    at: datetime | None


class JobFacts(Schema):
    kind: str
    namespace: str
    name: str
    uid: str
    state: State
    phase: str | None = Field(description="The engine's own word for the state.")
    reason: str | None
    message: str | None
    title: str | None = Field(description="The workflow, template or pipeline run.")
    project: str | None
    domain: str | None
    submitter: str | None
    submitter_trust: Trust
    submitter_source: str | None
    queue: str | None
    retries: int | None
    progress_done: int | None
    progress_total: int | None
    gpus: float | None = Field(description="Requested. For a workflow, by its largest step.")
    cpus: float | None
    memory: float | None = Field(description="In bytes.")
    created: datetime
    started: datetime | None
    finished: datetime | None
    deleted: datetime | None
    gpus_held: float | None = Field(description="Now, by its pods and its children's.")
    gpu_type: str | None = Field(description="The one that it has used most.")
    gpu_hours: float | None = Field(description="Held, over its whole life.")
    estimated: bool = Field(description="Some of its times come from its engine, not from pods.")
    wait_seconds: float | None = Field(description="The sum over its attempts.")
    run_seconds: float | None = Field(description="The sum over its attempts.")
    trouble: TroubleFacts | None
    cause: CauseFacts | None = Field(description="Of its failure. Takes the right to list pods.")


COLUMNS = [name for name in JobFacts.model_fields if name != "cause"]
DECIMALS = {"gpu_hours": 6, "wait_seconds": 3, "run_seconds": 3}


def job_facts(job: Job, cause: Attempt | None) -> dict[str, Any]:
    facts = as_json(job, COLUMNS)
    for name, decimals in DECIMALS.items():
        facts[name] = facts[name] and round(facts[name], decimals)
    if job.trouble:
        facts["trouble"] = {"code": job.trouble, "message": trouble_message(job)}
    return facts | {"cause": cause and _cause_facts(cause)}


def _cause_facts(cause: Attempt) -> dict[str, Any]:
    facts = as_json(cause, ("reason", "container", "node", "at"))
    return facts | {"message": cause_message(cause), "exit_code": cause.code, "pod": cause.pod}
