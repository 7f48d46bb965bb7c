"""Jobs as small summaries, live and deleted, and the resources that they held over time."""

from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from dashboard.jobs.kinds.ledger import Ledger
from dashboard.jobs.kinds.summary import ENDED, State, Summary
from tenants.sync.rows import Cached, CachedQuerySet

if TYPE_CHECKING:
    from tenants.viewer import Viewer

COPIED = (
    *("phase", "reason", "message", "retries", "queue", "priority"),
    *("progress_done", "progress_total", "gpus", "cpus", "memory"),
    *("title", "project", "domain", "owner_uid", "owner_kind", "pod_selector"),
)
# All that lists read of a job. They fetch these as named tuples, several times faster than models.
LISTED = (
    *("uid", "kind", "namespace", "namespace_uid", "name", "title", "project", "domain"),
    *("state", "last_state", "phase", "reason", "message", "waiting_reason", "waiting_message"),
    *("submitter", "submitter_trust", "submitter_source", "owner_uid", "queue", "retries"),
    *("progress_done", "progress_total", "gpus", "cpus", "memory"),
    *("created", "started", "finished", "deleted"),
)
FILTERED = (
    *("resource", "deleted", "owner_uid", "owner_kind"),
    *("state", "kind", "namespace", "submitter"),
)


class Reading(NamedTuple):
    summary: Summary
    evidence: str
    submitter: dict[str, str]  # the submitter columns


class JobQuerySet(CachedQuerySet["Job"]):
    def visible_to(self, viewer: "Viewer", *, history: bool = False, owned: bool = False) -> Self:
        """Without `owned`, a job is left out if the viewer sees the job that owns it."""
        rows = super().visible_to(viewer, history=history)
        if owned:
            return rows
        owners = Job.objects.visible_to(viewer, history=history, owned=True)
        return rows.filter(Q(owner_uid="") | ~owners.own_the_outer_row())

    def own_the_outer_row(self) -> Exists:
        """Tenants write owner references, so all that one says must be true."""
        said = {"uid": "owner_uid", "kind": "owner_kind", "namespace_uid": "namespace_uid"}
        return Exists(self.filter(**{field: OuterRef(outer) for field, outer in said.items()}))


class Job(Cached):
    keeps_history = True

    kind = models.TextField()
    state = models.TextField(default=State.UNKNOWN.value)
    last_state = models.TextField(default=State.UNKNOWN.value)  # differs only after deletion
    phase = models.TextField(default="")
    owner_uid = models.TextField(default="")
    owner_kind = models.TextField(default="")
    submitter = models.TextField(default="")  # the name to show; empty if unattributed
    submitter_username = models.TextField(default="")  # whose "Mine" it is, if anyone's
    submitter_trust = models.TextField(default="unknown")
    submitter_source = models.TextField(default="")
    submitter_folded = models.TextField(default="")
    queue = models.TextField(default="")
    priority = models.TextField(default="")
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)
    retries = models.IntegerField(null=True)
    progress_done = models.IntegerField(null=True)
    progress_total = models.IntegerField(null=True)
    gpus = models.FloatField(null=True)
    cpus = models.FloatField(null=True)
    memory = models.FloatField(null=True)
    usage_incomplete = models.BooleanField(default=False)  # some demand or duration is unknown
    title = models.TextField(default="")
    project = models.TextField(default="")
    domain = models.TextField(default="")
    search = models.TextField(default="")  # case-folded here, as SQLite folds only ASCII
    pod_selector = models.TextField(default="")
    evidence = models.TextField(default="[]")  # of the submitter, as JSON that SQL can compare
    reason = models.TextField(default="")
    message = models.TextField(default="")
    waiting_reason = models.TextField(default="")  # from MCAD's own conditions
    waiting_message = models.TextField(default="")
    components = models.JSONField(default=list)  # of kinds.summary.Component, as lists
    conditions = models.JSONField(default=list)  # of kinds.summary.Condition, as lists
    ledger = models.JSONField(default=dict)

    objects = JobQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        # Rows are wide, so the first two also hold what scopes and pickers read.
        indexes = [
            models.Index(fields=["namespace_uid", "created", *FILTERED], name="jobs_by_namespace"),
            models.Index(fields=["created", "uid", "namespace_uid", *FILTERED], name="jobs_by_age"),
            models.Index(fields=["submitter"], name="jobs_by_submitter"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.namespace, self.kind, self.name, self.uid])

    def absorb(self, reading: Reading, now: datetime) -> None:
        summary = reading.summary
        for field in COPIED:
            setattr(self, field, getattr(summary, field))
        for field, value in reading.submitter.items():
            setattr(self, field, value)
        self.evidence = reading.evidence
        # Controllers report "terminating" also for a job that is deleted after it has ended.
        if not (summary.state == State.CANCELLED and self.last_state in ENDED):
            self.state = self.last_state = summary.state.value
        names = (self.name, self.namespace, self.title, self.project, self.domain, self.queue)
        self.search = " ".join(filter(None, names)).casefold()
        waiting = summary.waiting
        self.waiting_reason = (waiting.reason or waiting.type) if waiting else ""
        self.waiting_message = waiting.message if waiting else ""
        self.components = [list(component) for component in summary.components]
        self.conditions = [
            [*condition[:-1], condition.changed and condition.changed.isoformat()]
            for condition in summary.conditions
        ]
        ledger = Ledger.from_json(self.ledger)
        ledger.record(summary, now)
        self._keep(ledger)

    def mark_deleted(self, now: datetime, last_seen: datetime) -> None:
        super().mark_deleted(now, last_seen)
        if self.state not in ENDED | {State.UNKNOWN}:
            self.state = State.CANCELLED.value
        ledger = Ledger.from_json(self.ledger)
        ledger.close(last_seen)
        self._keep(ledger)

    def _keep(self, ledger: Ledger) -> None:
        self.ledger = ledger.to_json()
        self.started, self.finished = ledger.started, ledger.finished
        self.usage_incomplete = ledger.incomplete


class Span(models.Model):
    """A time during which a job held these requests, in seconds since 1970 so SQL can sum it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="spans")
    start = models.FloatField()
    end = models.FloatField(null=True)  # null while it lasts
    gpus = models.FloatField()
    cpus = models.FloatField()
