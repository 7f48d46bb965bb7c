"""The SQL behind usage. Each query gives a few rows per group, however many jobs there are.

Times are seconds since 1970, in which SQLite and PostgreSQL do the same arithmetic.
"""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mean
from typing import Any

from django.db.models import (
    Case,
    Count,
    Expression,
    F,
    FloatField,
    Func,
    Q,
    Subquery,
    Sum,
    Value,
    When,
    Window,
)
from django.db.models.functions import Coalesce, Floor, Greatest, Least, RowNumber

from dashboard.jobs.kinds.summary import ENDED, State
from dashboard.jobs.models import JobQuerySet
from dashboard.jobs.usage.figures import Period

DAY = 86400
Group = dict[str, Any]


class Seconds(Func):
    """Django's own date functions would call into Python for every row on SQLite."""

    template = "FLOOR(EXTRACT(EPOCH FROM %(expressions)s))::double precision"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "CAST(strftime('%%%%s', %(expressions)s) AS REAL)"
        return self.as_sql(compiler, connection, template=template, **extra)


def day_of(seconds: Expression | F) -> Expression:
    return Floor(seconds / float(DAY))


def during(field: str, period: Period) -> Q:
    after_start = Q(**{f"{field}__gte": period.since}) if period.since else Q()
    return after_start & Q(**{f"{field}__lt": period.until})


def _spans(jobs: JobQuerySet, period: Period) -> Any:
    """A row for each span that overlaps the period, with its bounds clipped to it."""
    lasts = Q(spans__end=None) | Q(spans__end__gt=period.start)
    return jobs.filter(lasts, spans__start__lt=period.end).alias(
        low=Greatest("spans__start", period.start),
        high=Least(Coalesce("spans__end", period.end), period.end),
    )


def _requested(seconds: Any) -> dict[str, Sum]:
    return {f"{name}_seconds": Sum(F(f"spans__{name}s") * seconds) for name in ("gpu", "cpu")}


def held(jobs: JobQuerySet, period: Period, key: Expression | Subquery) -> Iterator[Group]:
    groups = _spans(jobs, period).values(key=key)
    return groups.annotate(**_requested(F("high") - F("low"))).iterator()


def held_by_days(jobs: JobQuerySet, period: Period) -> Iterator[Group]:
    """Spans that begin and end on the same two days differ only in the hours at either end.

    The sums of seconds are what such spans hold on their last day, less what they lack of their
    first. From the first day up to the last they hold `gpu_rate` and `cpu_rate` all day.
    """
    groups = _spans(jobs, period).values(first=day_of(F("low")), last=day_of(F("high")))
    lacking = _requested(F("low") - day_of(F("low")) * DAY)
    return groups.annotate(
        gpu_rate=Sum("spans__gpus"),
        cpu_rate=Sum("spans__cpus"),
        **{f"first_{name}": total for name, total in lacking.items()},
        **{
            f"last_{name}": total
            for name, total in _requested(F("high") - day_of(F("high")) * DAY).items()
        },
    ).iterator()


def counted(jobs: JobQuerySet, period: Period, **keys: Expression) -> Iterator[Group]:
    """An outcome belongs to the period in which the job ended."""
    groups = jobs.alias(ended=Coalesce("finished", "created")).values(**keys)
    ended = during("ended", period)
    return groups.annotate(
        jobs=Count("*"),
        unknown_demand=Count("state", filter=Q(usage_incomplete=True)),
        succeeded=Count("state", filter=ended & Q(state=State.SUCCEEDED.value)),
        failed=Count("state", filter=ended & Q(state=State.FAILED.value)),
    ).iterator()


def counted_by_days(jobs: JobQuerySet, period: Period) -> Iterator[Group]:
    """By the first and last day of the period on which they waited or ran, and when they ended."""
    created, final = Seconds("created"), period.end - 0.001
    begin = Least(created, Coalesce(Seconds("started"), created))
    end = Case(
        When(finished__isnull=False, then=Greatest(Seconds("finished"), created)),
        When(last_state__in=sorted(ENDED), then=created),
        default=Coalesce(Seconds("deleted"), Value(final)),
    )
    return counted(
        jobs,
        period,
        first=day_of(Greatest(begin, period.start)),
        last=day_of(Least(end, final)),
        key=day_of(Seconds(Coalesce("finished", "created"))),
    )


def median_waits(jobs: JobQuerySet, period: Period, key: Expression) -> dict[Any, float]:
    """From creation to the first start, of the jobs that started in the period."""
    # A job restored from a backup is younger than its own start.
    started = jobs.filter(during("started", period), started__gte=F("created"))
    ranked = started.annotate(key=key, wait=Seconds("started") - Seconds("created")).annotate(
        off_middle=2 * Window(RowNumber(), partition_by="key", order_by="wait")
        - Window(Count("*"), partition_by="key")
    )
    middles = defaultdict(list)
    for group, wait in ranked.filter(off_middle__range=(0, 2)).values_list("key", "wait"):
        middles[group].append(wait)
    return {group: mean(waits) for group, waits in middles.items()}
