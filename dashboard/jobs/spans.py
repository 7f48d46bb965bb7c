"""What jobs held over time, and the hours and cost of that within a window, as SQL."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Case, Count, Exists, F, OuterRef, Q, Subquery, Sum, Value, When
from django.db.models.functions import Coalesce, Greatest, Least
from django.db.models.lookups import In

from dashboard.jobs.costs import cost_of
from dashboard.jobs.ledger.calendar import DAY
from dashboard.jobs.ledger.tariffs import ALWAYS, InForce, in_force
from dashboard.jobs.sql import WithCopies
from dashboard.kinds.multikueue import Role
from dashboard.nodes.gpu_names import ModelOf
from tenants.clusters import several_clusters


class Span(models.Model):
    """A time during which a job and its children held these amounts, in seconds since 1970."""

    job = models.ForeignKey("jobs.Job", models.CASCADE, related_name="spans")
    start = models.FloatField()
    end = models.FloatField(null=True)  # null while it lasts
    gpus = models.FloatField()
    cpus = models.FloatField()
    memory = models.FloatField(null=True)  # in GiB
    gpu_type = models.TextField(default="", db_default="")
    estimated = models.BooleanField(default=True, db_default=True)  # no pod shows it
    spot = models.BooleanField(default=False, db_default=False)
    # How its attempt ended, or empty while that lasts. Earlier releases did not record it.
    ended_by = models.TextField(default="", db_default="unknown")


class SpanValues(NamedTuple):
    start: float
    end: float  # intervals.OPEN while it lasts
    gpus: float
    cpus: float
    gpu_type: str
    estimated: bool
    memory: float | None  # in GiB
    spot: bool = False
    ended_by: str = ""


class Window(NamedTuple):
    """The part of each job that its hours and cost are of."""

    start: float
    end: float
    gpu_types: Sequence[str] = ()
    endings: Sequence[str] = ()


def is_of_type(gpu_types: Sequence[str], column: str = "gpu_type") -> Q:
    return Q((f"{column}__in", gpu_types)) | Q(In(ModelOf(column), gpu_types))


def spans_in(window: Window) -> Any:
    """The outer query's job's spans, as one group. A MultiKueue job has its copies' spans."""
    spans: Any = Span.objects.filter(job=OuterRef("uid")).values("job")
    if several_clusters():
        spans = Span.objects.filter(job__in=WithCopies(OuterRef("uid")))
        original = Coalesce("job__original_uid", "job__uid", output_field=models.TextField())
        spans = spans.values(original=original)
    spans = spans.filter(Q(end=None) | Q(end__gt=window.start), start__lt=window.end)
    if types := window.gpu_types:
        without_gpus = is_of_type(types, "job__gpu_type") & Q(gpus=0)
        spans = spans.filter(is_of_type(types) & Q(gpus__gt=0) | without_gpus)
    return spans.filter(ended_by__in=window.endings) if window.endings else spans


def seconds_in(start: float, end: float, now: datetime) -> Greatest:
    until = Least(Coalesce("end", now.timestamp()), float(end))
    return Greatest(until - Greatest("start", float(start)), 0.0)


def _cost_in(window: Window, tariffs: Sequence[InForce], now: datetime) -> Any:
    """The spans' cost times 3600. Null if a span has no price, and 0 without spans."""
    cost: Any = Value(0.0)
    for days, tariff in tariffs:
        start, end = max(window.start, days.start * DAY), min(window.end, days.stop * DAY)
        if start < end:
            rate = cost_of(tariff, "gpus", "cpus", "memory", "job__cluster_id")
            meanwhile = Q(start__lt=end) & (Q(end=None) | Q(end__gt=start))
            cost += Case(When(meanwhile, then=rate * seconds_in(start, end, now)), default=0.0)
    spans = spans_in(window)
    counted = spans.alias(priced=Count(cost), all=Count("*"))
    summed = counted.values(cost=Case(When(priced=F("all"), then=Sum(cost))))
    return Case(When(Exists(spans), then=Subquery(summed)), default=0.0)


def job_cost(now: datetime, unknown: Q, window: Window | None) -> Any:
    if not (tariffs := in_force(now)):
        return Value(None, models.FloatField())
    cost = _cost_in(window or Window(0, ALWAYS.stop * DAY), tariffs, now)
    (_, tariff), *others = tariffs
    copied = Q(multikueue=Role.COPIED.value)
    if not (window or others or tariff.has_spot):  # then most jobs' own totals will do
        stored = cost_of(tariff, "gpu_seconds", "cpu_seconds", "memory_seconds")
        changing = Q(active_until=None) | Q(several_types=True)
        cost = Case(When(changing | copied, then=cost), default=stored)
    uncounted = Q(active_until=None, gpus_held=None) | (Q() if several_clusters() else copied)
    known = Case(
        When(unknown | uncounted, then=None), default=cost, output_field=models.FloatField()
    )
    return known / 3600.0
