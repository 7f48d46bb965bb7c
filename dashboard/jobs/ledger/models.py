"""The ledger's tables. Days and months are numbered as in `calendar`."""

import random
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.db import models
from django.db.models import F, OuterRef, Q, Subquery, Value
from django.db.models.functions import Coalesce

from dashboard.jobs.selectors import matching, read_selector
from tenants.access.scope import any_of, listed_throughout
from tenants.clusters import Cluster, clusters
from tenants.rows import InCluster
from tenants.sync.bulk import insert

if TYPE_CHECKING:
    from tenants.access.viewer import Viewer

# In seconds. Memory is in GiB, and `unknown_memory` is the GPU- and CPU-seconds that lack it.
HELD = (
    *("gpu_seconds", "cpu_seconds", "memory_seconds"),
    *("estimated_gpu_seconds", "unknown_memory_seconds"),
)
USED = ("measured_gpu_seconds", "busy_gpu_seconds", "idle_gpu_seconds")
# Counts of jobs. A period has those carried into its first day, and all that began in it.
COUNTED = ("begun", "carried", "succeeded", "failed")
AMOUNTS = (*HELD, *USED, *COUNTED)
LASTING = 0  # see DaySum.away


class Sums(models.Model):
    gpu_seconds = models.FloatField()
    cpu_seconds = models.FloatField()
    memory_seconds = models.FloatField()
    estimated_gpu_seconds = models.FloatField()
    unknown_memory_seconds = models.FloatField()
    measured_gpu_seconds = models.FloatField()
    busy_gpu_seconds = models.FloatField()
    idle_gpu_seconds = models.FloatField()
    begun = models.IntegerField()
    carried = models.IntegerField()
    succeeded = models.IntegerField()
    failed = models.IntegerField()
    lines = models.IntegerField()  # how many booked lines it sums. At 0 it is deleted
    waits = models.TextField()  # of the jobs that started, in seconds, each with a comma after it

    class Meta:
        abstract = True


class MonthSumQuerySet(models.QuerySet["MonthSum"]):
    """Has the method names of `JobQuerySet`, so that one filter or grouping serves both."""

    def with_labels(self, selectors: Iterable[str]) -> Self:
        return self.filter(matching(map(read_selector, selectors), searched=False))

    def of_teams(self, teams: Sequence[str]) -> Self:
        return self.filter(team__in=teams)


class MonthSum(InCluster, Sums):
    """A month of the jobs that agree in all these facts."""

    id = models.BigAutoField(primary_key=True)  # a digest of `lines.Facts`
    month = models.IntegerField()
    namespace = models.TextField()
    namespace_uid = models.CharField(max_length=64)
    resource = models.TextField()
    kind = models.TextField()
    owners = models.TextField()  # the resources of the jobs that also count these hours, as "|a|b|"
    queue = models.TextField()
    gpu_type = models.TextField()
    spot = models.BooleanField()
    ended_by = models.TextField()
    others = models.TextField()  # JSON: other pairs of type and ending, under which its jobs count
    incomplete = models.BooleanField()  # some of its jobs' usage is unknown
    late = models.BooleanField()  # the hours turned up after their month closed
    outsized = models.BooleanField()  # in floats, these would swallow other jobs' hours
    # The team follows the namespace while the month is open. The submitter follows the evidence.
    team = models.TextField()
    submitter = models.TextField()
    submitter_username = models.TextField()
    labels = models.JSONField()  # the billing labels
    evidence = models.TextField()

    unscoped = MonthSumQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [
            models.Index(name="sums_by_month", fields=["month"]),
            models.Index(name="sums_by_namespace", fields=["namespace_uid", "month"]),
            models.Index(name="sums_by_team", fields=["team", "month"]),
        ]

    @classmethod
    def of_everyone(cls) -> MonthSumQuerySet:
        """What someone who may list everything sees."""
        keys = [one.key for one in settings.JOBS.resources]
        rows = cls.unscoped.filter(cluster_id__in=[one.id for one in clusters()], resource__in=keys)
        return rows.filter(Q(owners="") | ~any_of([Q(owners__contains=f"|{k}|") for k in keys]))

    @classmethod
    def visible_to(cls, viewer: "Viewer") -> MonthSumQuerySet:
        """By the rights to deleted jobs. Hours count under the outermost owner that is listed."""
        resources = settings.JOBS.resources
        rows: Any = cls.unscoped.filter(viewer.lists(resources))
        counted_above = []
        for one in viewer.clusters:
            scopes = [scope.listed for scope in one.scopes(resources)]
            throughout = listed_throughout(scopes)
            for number, scope in enumerate(scopes):
                key, where = scope.resource.key, Q(cluster_id=one.cluster.id)
                if key not in throughout:
                    if not scope.namespaces:
                        continue
                    rows = rows.alias(**{f"owner_{number}": Value(key)})
                    where = one.lists([scope.resource], f"owner_{number}")
                counted_above.append(Q(where, owners__contains=f"|{key}|"))
        # Filters for jobs ask whether a row is history.
        found: MonthSumQuerySet = rows.alias(deleted=Value(True))
        return found.filter(Q(owners="") | ~any_of(counted_above))


class DaySum(Sums):
    """One day of a MonthSum. The month is the sum of the days whose `away` is 1."""

    of = models.ForeignKey(
        MonthSum, models.DO_NOTHING, related_name="days", db_index=False, db_constraint=False
    )
    day = models.IntegerField()
    # Days since the carried jobs were last active, which is more than 1 after a pause. LASTING
    # is for what is still held: it adds these amounts on this day and on each one after it.
    away = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_day_sum", fields=["of", "day", "away"])]
        indexes = [models.Index(name="unusual_sums", fields=["of", "away"], condition=~Q(away=1))]


class Booking(InCluster):
    """What one job has added to the sums, so that a change can take that back."""

    uid = models.CharField(primary_key=True, max_length=64)  # the job's
    resource = models.TextField()
    namespace_uid = models.CharField(max_length=64)
    due = models.FloatField(null=True)  # when the job changed, or midnight while it is active
    # When the job was active, in seconds since 1970. `overnight` if that is not within one day.
    began = models.FloatField(null=True)
    ended = models.FloatField(null=True)
    overnight = models.BooleanField(db_default=False)
    booked = models.TextField(db_default="")  # a `closing.Booked`, as JSON

    class Meta:
        indexes = [
            models.Index(name="due_bookings", fields=["due"], condition=Q(due__isnull=False)),
            models.Index(name="bookings_by_end", fields=["overnight", "ended", "began"]),
        ]

    @classmethod
    def note(cls, cluster: Cluster, jobs: Iterable[Any], now: datetime) -> None:
        """Marks these jobs as changed. The caller is `writing_jobs`."""
        insert(
            cls,
            ("cluster_id", "uid", "resource", "namespace_uid", "due"),
            (
                (cluster.id, job.uid, job.resource, job.namespace_uid, now.timestamp())
                for job in jobs
            ),
            "ON CONFLICT (uid) DO UPDATE SET due = excluded.due",
        )

    @classmethod
    def visible_to(cls, viewer: "Viewer") -> "models.QuerySet[Booking]":
        return cls.unscoped.filter(viewer.lists(settings.JOBS.resources))


class Book(InCluster):
    """How far one cluster's ledger goes."""

    id = models.SmallIntegerField(primary_key=True)  # the cluster's
    filled = models.DateTimeField(null=True)  # no month closes before every stored job is booked
    whole_from = models.DateTimeField()  # jobs that were deleted earlier are missing
    first_day = models.IntegerField(default=0)  # retention has removed the days before it
    labels = models.JSONField(default=dict)  # for each billing label, its `whole_from` in seconds
    # A pass over all jobs: the labels that it is for, and the last job that it has booked.
    filling = models.JSONField(null=True)
    last_created = models.DateTimeField(null=True)
    last_uid = models.TextField(default="")
    stamp = models.IntegerField(default=0)  # changes with the sums of closed months
    teams_from = models.TextField(default="")  # a digest of what the memberships were made from

    @classmethod
    def touch(cls, cluster: Cluster) -> None:
        """Call it in the transaction that changes a closed month's sums."""
        cls.in_cluster(cluster).update(stamp=random.getrandbits(31))

    def save_progress(self) -> None:
        """Saves all but the stamp, which only `touch` sets."""
        names = (field.name for field in self._meta.concrete_fields if not field.primary_key)
        self.save(update_fields=[name for name in names if name != "stamp"])


class Membership(InCluster):
    """A namespace's team, or its last one if it is deleted."""

    namespace_uid = models.CharField(primary_key=True, max_length=64)
    namespace = models.TextField()
    labelled = models.TextField()  # the team that its label names
    team = models.TextField(db_index=True)
    live = models.BooleanField()

    @classmethod
    def visible_to(cls, viewer: "Viewer") -> "models.QuerySet[Membership]":
        """The memberships of the namespaces in which the viewer may list any kind of job."""
        return cls.unscoped.filter(viewer.lists_any(settings.JOBS.resources))


class TeamOf(F):
    """The team of a MonthSum, or that of a job's namespace. Empty for none."""

    def __init__(self) -> None:
        super().__init__("team")

    def resolve_expression(self, query: Any = None, *args: Any, **options: Any) -> Any:
        if query.model is MonthSum:
            return super().resolve_expression(query, *args, **options)
        own = Membership.unscoped.filter(pk=OuterRef("namespace_uid")).values("team")
        team = Coalesce(Subquery(own), Value(""), output_field=models.TextField())
        return team.resolve_expression(query, *args, **options)


class MonthPrices(models.Model):
    """The prices file as it was while a month was open."""

    month = models.IntegerField(primary_key=True)
    prices = models.TextField()  # a `tariffs.Snapshot`, as JSON
