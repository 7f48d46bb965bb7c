"""The SQL behind usage. Each query gives a few rows per group, however many jobs there are.

Most jobs lie wholly inside a period, and their stored totals are summed in one pass over an index.
Only those that cross one of its bounds have their spans read and clipped.

Times are seconds since 1970, in which SQLite and PostgreSQL do the same arithmetic.
"""

from collections.abc import Iterator
from datetime import timedelta
from statistics import median
from typing import Any

from django.db.models import Case, Count, Expression, F, Q, Subquery, Sum, Value, When
from django.db.models.functions import Coalesce, Floor, Greatest, Least
from django.db.models.lookups import LessThan
from django.utils import timezone

from dashboard.jobs.kinds.summary import ENDED, State
from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.sql import Listed, Seconds, WholeNumbers, plain_rows, whole_numbers
from dashboard.jobs.usage.figures import SECONDS, Period

DAY = 86400
SETTLED_AFTER = timedelta(minutes=10)  # its pods have gone too, so a deleted job stays as it is
Group = dict[str, Any]
# What a span adds to each total in every second.
RATES = {
    "gpu_seconds": F("spans__gpus"),
    "cpu_seconds": F("spans__cpus"),
    "estimated_gpu_seconds": Case(When(spans__estimated=True, then="spans__gpus"), default=0.0),
}
# A job restored from a backup is younger than its own start and end.
BEGINNING = Least("created", Coalesce("started", "created"), Coalesce("finished", "created"))
END = Greatest("created", "active_until")


def day_of(seconds: Expression | F) -> Expression:
    return Floor(seconds / float(DAY))


def during(field: str, period: Period) -> Q:
    after_start = Q(**{f"{field}__gte": period.since}) if period.since else Q()
    return after_start & Q(**{f"{field}__lt": period.until})


def _overlaps(period: Period) -> Q:
    """Unlike the jobs filter's range, this keeps an ended job whose pods held on."""
    began = Q(created__lt=period.until) | Q(started__lt=period.until)
    if not (since := period.since):
        return began
    return began & (Q(created__gte=since) | Q(active_until=None) | Q(active_until__gte=since))


def crossing(jobs: JobQuerySet, period: Period, *, daily: bool) -> list[str]:
    """The UIDs of those that lie partly in the period or, if `daily`, in several of its days."""
    crosses = Q(active_until=None) | Q(active_until__gte=period.until)
    crosses |= Q(created__gte=period.until)
    if since := period.since:
        crosses |= Q(created__lt=since) | Q(started__lt=since) | Q(finished__lt=since)
    if daily:
        crosses |= Q(LessThan(day_of(Seconds(BEGINNING)), day_of(Seconds(END))))
    # As one test that comes first, since it rules out nearly every job. Else PostgreSQL would read
    # the index once for each comparison.
    found = Job.objects.filter(Case(When(crosses & _overlaps(period), then=True), default=False))
    return list((found & jobs).values_list("uid", flat=True))


def inside(jobs: JobQuerySet, period: Period, crossing: Listed, *, daily: bool) -> JobQuerySet:
    """The others. Going by the list, a job that ends between two queries still counts once."""
    unlisted = _overlaps(period) & ~Q(uid__in=crossing)
    if daily:
        return jobs.filter(unlisted)
    # Most jobs went long ago, and need not be looked for in the list.
    plain = Q(active_until__lt=period.until, deleted__lt=period.until - SETTLED_AFTER)
    if since := period.since:
        plain &= Q(created__gte=since, started__gte=since, finished__gte=since)
    return jobs.filter(plain | unlisted)


def totals(jobs: JobQuerySet, *keys: Expression | str) -> list[tuple[Any, ...]]:
    """Sums stored totals, so the jobs must lie wholly inside the period.

    A row holds the keys, the number of jobs, SECONDS, the number with unknown usage, and the waits.
    """
    groups = jobs.values_list(*keys).annotate(
        Count("state"),
        *map(Sum, SECONDS),
        incomplete=Count("state", filter=Q(usage_incomplete=True)),
        waits=WholeNumbers(Case(When(started__isnull=False, then="wait_total"))),
    )
    return plain_rows(groups)


def _spans(jobs: JobQuerySet, period: Period) -> Any:
    """A row for each span that overlaps the period, with its bounds clipped to it."""
    lasts = Q(spans__end=None) | Q(spans__end__gt=period.start)
    return jobs.filter(lasts, spans__start__lt=period.end).alias(
        low=Greatest("spans__start", period.start),
        high=Least(Coalesce("spans__end", period.end), period.end),
    )


def _held_for(seconds: Any, prefix: str) -> dict[str, Sum]:
    return {prefix + name: Sum(rate * seconds) for name, rate in RATES.items()}


def held(jobs: JobQuerySet, period: Period, key: Expression | Subquery) -> Iterator[Group]:
    groups = _spans(jobs, period).values(key=key)
    for group in groups.annotate(**_held_for(F("high") - F("low"), "all_")):
        yield group | {name: group[f"all_{name}"] for name in SECONDS}


def held_by_days(jobs: JobQuerySet, period: Period) -> Iterator[Group]:
    """Spans that begin and end on the same two days differ only in the hours at either end.

    From the first day up to the last they add `rate_` in every second. `first_` is what they lack
    of their first day, and `last_` what they hold on their last.
    """
    groups = _spans(jobs, period).values(first=day_of(F("low")), last=day_of(F("high")))
    return groups.annotate(
        **_held_for(1.0, "rate_"),
        **_held_for(F("low") - day_of(F("low")) * DAY, "first_"),
        **_held_for(F("high") - day_of(F("high")) * DAY, "last_"),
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
    final = period.end - 0.001
    end = Case(
        When(finished__isnull=False, then=Seconds(Greatest("finished", "created"))),
        When(last_state__in=sorted(ENDED), then=Seconds("created")),
        When(active_until__isnull=False, then=Seconds(END)),
        default=Coalesce(Seconds("deleted"), Value(final)),
    )
    return counted(
        jobs,
        period,
        first=day_of(Greatest(Seconds(BEGINNING), period.start)),
        last=day_of(Least(end, final)),
        key=day_of(Seconds(Coalesce("finished", "created"))),
    )


def waits(jobs: JobQuerySet, period: Period, key: Expression) -> dict[Any, list[int]]:
    """In seconds, over all attempts, of the jobs that started in the period."""
    started = jobs.filter(during("started", period)).with_totals(timezone.now())
    groups = started.values(key=key).annotate(waits=WholeNumbers("wait_seconds"))
    return {group["key"]: whole_numbers([group["waits"]]) for group in groups if group["waits"]}


def median_waits(jobs: JobQuerySet, period: Period, key: Expression) -> dict[Any, float]:
    return {name: median(seconds) for name, seconds in waits(jobs, period, key).items()}
