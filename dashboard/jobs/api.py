"""A job as JSON."""

from datetime import datetime

from ninja import Field, Schema

from dashboard.jobs.kinds.summary import State
from dashboard.jobs.submitters import Trust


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
