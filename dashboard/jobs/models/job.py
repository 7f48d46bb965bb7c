"""Jobs as small summaries, live and deleted."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from dashboard.jobs.indexes import JOB_INDEXES
from dashboard.jobs.queryset import JobQuerySet
from dashboard.jobs.sql import NotAmong
from dashboard.kinds import labels as label_rules
from dashboard.kinds.engine_history import EngineHistory
from dashboard.kinds.multikueue import Role
from dashboard.kinds.summary import ENDED, State, Summary
from tenants.access.scope import any_of, listed_throughout
from tenants.clusters import Cluster
from tenants.kube.resources import PODS
from tenants.sync.rows import Cached

if TYPE_CHECKING:
    from tenants.access.viewer import Viewer

# Frozen when deletion starts, since controllers overwrite them.
OUTCOME = ("phase", "reason", "message")
COPIED = (
    *("retries", "queue", "priority"),
    *("progress_done", "progress_total", "gpus", "cpus", "memory"),
    *("title", "project", "domain", "pod_selector", "last_activity"),
)
# The columns that lists read. They come as named tuples, several times faster than models.
LISTED = (
    *("cluster_id", "uid", "kind", "namespace", "namespace_uid", "name"),
    *("title", "project", "domain"),
    *("state", "last_state", "phase", "reason", "message", "waiting_reason", "waiting_message"),
    *("submitter", "submitter_trust", "submitter_source", "owner_uid", "queue", "retries"),
    *("progress_done", "progress_total", "gpus", "cpus", "memory"),
    *("created", "started", "finished", "deleted"),
    *("trouble", "gpus_held", "gpu_type", "estimated", "usage_incomplete", "clock", "priority"),
    *("labels", "group", "last_activity", "idle_gpus", "idle_since", "ended_by"),
    *("multikueue", "worker"),
)


class JobReading(NamedTuple):
    summary: Summary
    evidence: str
    submitter: Callable[[str], dict[str, str]]  # the submitter columns, given a namespace's UID
    labels: dict[str, str] | None
    group: str
    images: list[str]
    multikueue: tuple[Role, str]


def any_copies() -> bool:
    return Job.unscoped.filter(original_uid__isnull=False).exists()


def _text() -> "models.TextField[str, str]":
    return models.TextField(default="", db_default="")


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
    engine_history = models.JSONField(default=dict, db_column="ledger")
    engine_state = _text()  # `state` also weighs what its pods show
    labels = models.JSONField(null=True)  # null for a job that was deleted before they were kept
    group = _text()  # the schedule, template or sweep that it is a run of
    last_activity = models.DateTimeField(null=True)
    images = models.JSONField(null=True)  # those that its manifest names

    multikueue = _text()  # a kinds.multikueue.Role
    worker = _text()  # of an original: the cluster that runs or ran it, if one is known
    # These are mostly null, which lets SQLite use small indexes for them.
    workload_name = models.TextField(null=True)  # noqa: DJ001
    original_uid = models.TextField(null=True)  # noqa: DJ001 (of a copy whose original is stored)

    # The rest is written by dashboard.accounting, and covers the job's children too.
    record = models.JSONField(null=True)  # the sums of its own ended pods; null to add them up anew
    held = models.JSONField(null=True)  # the sums of pods whose rows release 0.2.0 removed
    evictions = models.JSONField(null=True)  # of its Workload: an accounting.attempts.Evictions
    ended_by = _text()  # of its last attempt; empty while that lasts, or if there is none
    owner_resource = _text()  # of its nearest owner, for as long as that has a row
    trouble = _text()
    flavor = _text()
    gpu_type = _text()
    several_types = models.BooleanField(default=False, db_default=False)  # its spans tell which
    gpus_held = models.FloatField(null=True)
    estimated = models.BooleanField(default=False, db_default=False)
    # Totals as of `accounted_at`, in seconds since 1970. `gpus_held` and `clock` carry them on.
    accounted_at = models.FloatField(null=True)
    gpu_seconds = models.FloatField(default=0, db_default=0)
    cpu_seconds = models.FloatField(default=0, db_default=0)
    memory_seconds = models.FloatField(null=True)  # in GiB-seconds; null if partly unknown
    estimated_gpu_seconds = models.FloatField(default=0, db_default=0)
    run_total = models.FloatField(null=True)
    wait_total = models.FloatField(null=True)
    clock = _text()
    active_until = models.DateTimeField(null=True)  # null while it waits, runs or holds anything
    resumed = models.DateTimeField(null=True)  # the end of its latest pause

    # Written by dashboard.measured: the sums of its `uses`.
    measured_gpu_seconds = models.FloatField(default=0, db_default=0)
    busy_gpu_seconds = models.FloatField(default=0, db_default=0)
    idle_gpu_seconds = models.FloatField(default=0, db_default=0)
    # The GPUs that it holds and that are idle now, and since when they all have been. Null if none.
    idle_gpus = models.FloatField(null=True)
    idle_since = models.DateTimeField(null=True)

    # On rows from `with_totals`.
    gpu_hours: float | None
    wait_seconds: float | None
    run_seconds: float | None
    gpu_utilization: float | None
    idle_gpu_hours: float | None
    cost: float | None

    unscoped = JobQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = JOB_INDEXES

    @classmethod
    def in_cluster(cls, cluster: Cluster) -> JobQuerySet:
        return cls.unscoped.filter(cluster_id=cluster.id)

    @classmethod
    def visible_to(
        cls, viewer: "Viewer", *, history: bool = False, owned: bool = False, summed: bool = False
    ) -> JobQuerySet:
        """Without `owned`, a job is left out if the viewer sees a job that owns it.

        A MultiKueue job is listed as its original. If `summed`, it is its copies instead.
        """
        resources = settings.JOBS.resources
        rows = cls.unscoped.filter(viewer.condition(resources))
        pods = (one.scope(PODS) for one in viewer.clusters)
        if PODS in resources and any(scope.names or scope.objects for scope in pods):
            # A right to one pod by its name says nothing of a controller of that name.
            rows = rows.filter(~Q(resource=PODS.key) | Q(title="") | viewer.lists([PODS]))
        rows = rows if history else rows.live()
        if owned:
            return rows
        unowned = Q(~rows.own_the_outer_row())
        if history:
            # Looking up each child's owners would take most of the time of a query.
            listed = {
                one.cluster.id: listed_throughout(one.scopes(resources)) for one in viewer.clusters
            }
            seen = [Q(cluster_id=id, owner_resource__in=keys) for id, keys in listed.items()]
            unowned = ~any_of(seen) & unowned
        listed_once = rows.filter(Q(owner_uid="") | unowned)
        if summed:  # sums read much history, and few installs have copies
            copies = cls.unscoped.filter(original_uid=OuterRef("uid"))
            return listed_once.exclude(Exists(copies)) if any_copies() else listed_once
        if len(viewer.clusters) == 1:
            return listed_once
        return listed_once.filter(NotAmong(rows.copies))

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.namespace, self.kind, self.name, self.uid])

    def absorb(self, reading: JobReading, now: datetime) -> None:
        summary = reading.summary
        for field in COPIED:
            setattr(self, field, getattr(summary, field))
        for field, value in reading.submitter(self.namespace_uid).items():
            setattr(self, field, value)
        self.evidence, self.labels, self.group = reading.evidence, reading.labels, reading.group
        self.images = reading.images
        role, workload_name = reading.multikueue
        self.multikueue = self.multikueue or role.value
        self.workload_name = self.workload_name or workload_name or None
        if summary.owner_uid:  # a job stays under an owner that was deleted without it
            self.owner_uid, self.owner_kind = summary.owner_uid, summary.owner_kind
        # Controllers report a job that is being deleted as cancelled, however it had been doing.
        deleting = summary.state == State.CANCELLED and (
            summary.leaving or self.engine_state in ENDED
        )
        if deleting and self.last_state != State.UNKNOWN:
            self.engine_state = self.engine_state or self.last_state
        else:
            self.engine_state = summary.state.value
            for field in OUTCOME:
                setattr(self, field, getattr(summary, field))
        self.search = self.search_text()
        waiting = summary.waiting
        self.waiting_reason = (waiting.reason or waiting.type) if waiting else ""
        self.waiting_message = waiting.message if waiting else ""
        self.components = [list(component) for component in summary.components]
        self.conditions = [
            [*condition[:-1], condition.changed and condition.changed.isoformat()]
            for condition in summary.conditions
        ]
        engine_history = EngineHistory.from_json(self.engine_history)
        engine_history.record(summary, now)
        self._store_history(engine_history)

    def mark_deleted(self, now: datetime, last_seen: datetime) -> None:
        super().mark_deleted(now, last_seen)
        engine_history = EngineHistory.from_json(self.engine_history)
        unseen = last_seen != now
        engine_history.vanished = unseen and not (engine_history.finish or engine_history.leaving)
        engine_history.close(last_seen)
        self._store_history(engine_history)

    def _store_history(self, engine_history: EngineHistory) -> None:
        self.engine_history = engine_history.to_json()
        self.finished = None if engine_history.vanished else engine_history.finished

    @property
    def end_time(self) -> float:
        """For a job that has ended. If nothing tells when, its creation stands in."""
        return (self.finished or self.deleted or self.created).timestamp()

    @property
    def stamp(self) -> tuple[object, ...]:
        """Changes with the object, and with what its pods show."""
        accounts = self.accounted_at, self.state, self.trouble, self.gpus_held, self.ended_by
        return self.version, *accounts, self.multikueue, self.worker

    def search_text(self) -> str:
        names = (self.name, self.namespace, self.title, self.project, self.domain, self.queue)
        return " ".join(filter(None, (*names, label_rules.search_text(self.labels)))).casefold()


class JobAncestor(models.Model):
    """A job and one of its owners, at any depth."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="to_owners")
    owner = models.ForeignKey(Job, models.CASCADE, related_name="to_children")

    class Meta:
        db_table = "jobs_ownership"
