"""The ways to narrow jobs, and to add their totals."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, Subquery, Sum, Value, When
from django.db.models.functions import Cast, Coalesce, Greatest, Least

from dashboard.jobs.ledger.models import Membership
from dashboard.jobs.selectors import matching, read_selector
from dashboard.jobs.spans import Span, Window, is_of_type, job_cost, seconds_in, spans_in
from dashboard.kinds.summary import ENDED, State
from tenants.sync.rows import CachedQuerySet

if TYPE_CHECKING:
    from dashboard.jobs.models import Job  # noqa: F401 (the base class names it)

# From `JobQuerySet.with_totals`.
TOTALS = ("gpu_hours", "wait_seconds", "run_seconds", "gpu_utilization", "idle_gpu_hours", "cost")


class Clock(models.TextChoices):
    """Which of a job's times is growing."""

    RUN = "run"
    WAIT = "wait"
    STOPPED = ""


class JobQuerySet(CachedQuerySet["Job"]):
    def own_the_outer_row(self) -> Exists:
        """Whether one of these jobs owns the outer query's job, at any depth."""
        return Exists(self.filter(to_children__job=OuterRef("uid")))

    def outermost(self) -> "JobQuerySet":
        """Those that no other of these jobs owns."""
        return self.filter(Q(owner_uid="") | ~self.own_the_outer_row())

    def copies(self) -> "JobQuerySet":
        """MultiKueue's copies of these jobs, whoever may see those."""
        original = Exists(self.filter(uid=OuterRef("original_uid")))
        return self.model.unscoped.filter(original, original_uid__isnull=False)

    def with_totals(
        self, now: datetime, window: "Window | None" = None, *, priced: bool = True
    ) -> Self:
        """Adds TOTALS as of now. Unless `priced`, the cost is unknown: its SQL is slow to build."""
        elapsed = Greatest(now.timestamp() - F("accounted_at"), 0.0)

        def growing(total: str, clock: Clock) -> Case:
            return Case(When(clock=clock.value, then=F(total) + elapsed), default=F(total))

        held: Any = F("gpu_seconds") + Coalesce("gpus_held", 0.0) * elapsed
        if window:
            seconds = Sum(F("gpus") * seconds_in(window.start, window.end, now))
            held = Coalesce(Subquery(spans_in(window).annotate(held=seconds).values("held")), 0.0)
        unstarted = Q(started=None) & ~Q(
            state__in=[State.SUCCEEDED.value, State.FAILED.value, State.UNKNOWN.value]
        )
        unknown = Q(usage_incomplete=True, gpu_seconds=0) & ~Q(gpus_held__gt=0) & ~unstarted
        measured = Q(measured_gpu_seconds__gt=0)
        busy_share = Least(F("busy_gpu_seconds") / F("measured_gpu_seconds"), 1.0)
        return self.annotate(
            gpu_hours=Case(When(unknown, then=None), default=held / 3600.0),
            wait_seconds=growing("wait_total", Clock.WAIT),
            run_seconds=growing("run_total", Clock.RUN),
            gpu_utilization=Case(When(measured, then=busy_share)),
            idle_gpu_hours=Case(When(measured, then=F("idle_gpu_seconds") / 3600.0)),
            cost=job_cost(now, unknown, window) if priced else Value(None, models.FloatField()),
        )

    def with_labels(self, selectors: Iterable[str]) -> Self:
        """Each is `key`, `key=value` or `!key`. Those of one key are alternatives."""
        return self.filter(matching(map(read_selector, selectors)))

    def newest_labels(self, most_jobs: int) -> "models.QuerySet[Any]":
        """As JSON text, for `label_counts`."""
        newest = self.order_by("-created", "-pk").values("pk")[:most_jobs]
        rows = self.model.unscoped.filter(pk__in=newest)
        return rows.values_list(Cast("labels", models.TextField()))

    def holding_type(self, gpu_types: Sequence[str]) -> Self:
        """Those that held any of these types or models. The empty one is none or an unknown one."""
        chosen = is_of_type(gpu_types)
        spans = Span.objects.filter(chosen, job=OuterRef("uid"), gpus__gt=0)
        return self.filter(chosen | Q(Exists(spans), several_types=True))

    def of_teams(self, teams: Sequence[str]) -> Self:
        """The empty name stands for no team."""
        members = Membership.unscoped.values("namespace_uid")
        chosen = Q(namespace_uid__in=members.filter(team__in=teams))
        return self.filter(chosen | Q(namespace_uid="") if "" in teams else chosen)

    def active_since(self, since: datetime, now: datetime) -> Self:
        """A time range holds the jobs that waited or ran during any part of it."""
        active = Q(created__gte=since) | Q(finished__gte=since) | Q(active_until__gte=since)
        active |= Q(finished=None, deleted__gte=since) & ~Q(last_state__in=sorted(ENDED))
        if since <= now:
            active |= Q(finished=None, deleted=None) & ~Q(state__in=sorted(ENDED))
            active |= Q(active_until=None)  # pods may hold resources after their job has ended
        return self.filter(active).exclude(last_state=State.PAUSED.value, active_until__lt=since)

    def active_until(self, until: datetime, since: datetime | None) -> Self:
        jobs = self
        if since:  # a job that was resumed later may have been paused all through the range
            held = spans_in(Window(since.timestamp(), until.timestamp()))
            jobs = jobs.exclude(~Exists(held), resumed__gte=until, created__lt=since)
        return jobs.filter(Q(created__lt=until) | Q(started__lt=until))

    def with_ending(self, endings: Sequence[str]) -> Self:
        """Those whose last attempt, or any that held something, ended in one of these ways."""
        spans = Span.objects.filter(job=OuterRef("uid"), ended_by__in=endings)
        return self.filter(Q(ended_by__in=endings) | Q(Exists(spans)))
