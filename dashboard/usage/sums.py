"""The SQL behind usage. Each query gives a few rows per group, however many jobs there are.

Most jobs lie wholly inside a period, and their stored totals are summed in one pass over an index.
Only those that cross one of its bounds, or held several GPU types, have their spans read.

Times are seconds since 1970, in which SQLite and PostgreSQL do the same arithmetic.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Case, Count, Expression, F, Max, Q, Sum, Value, When
from django.db.models.functions import Coalesce, Floor, Greatest, Least
from django.db.models.lookups import LessThan
from django.utils import timezone

from dashboard.jobs.ledger.calendar import DAY, Calendar
from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.sql import Listed, MonthNumber, Seconds, WholeNumbers
from dashboard.kinds.summary import State
from dashboard.usage.amounts import ENDING, GPU_TYPE, SPAN_TYPES, USE_TYPES, USES, Amounts
from dashboard.usage.figures import Period
from tenants.compiled import plain_rows

SETTLED_AFTER = timedelta(minutes=10)  # by then, a deleted job no longer changes
Group = dict[str, Any]
# A job restored from a backup is younger than its own start and end.
BEGINNING = Least("created", Coalesce("started", "created"), Coalesce("finished", "created"))
END = Greatest("created", "active_until")


def day_of(seconds: Expression | F) -> Expression:
    return Floor(seconds / float(DAY))


def number_of(moment: Expression | str, calendar: Calendar) -> Expression:
    """SQL for the `Calendar.number` of `moment`."""
    if calendar.monthly:
        return MonthNumber(moment)
    return Floor((Seconds(moment) + float(calendar.offset * DAY)) / float(calendar.length * DAY))


def during(field: str, period: Period) -> Q:
    after_start = Q(**{f"{field}__gte": period.since}) if period.since else Q()
    return after_start & Q(**{f"{field}__lt": period.until})


def _overlaps(period: Period) -> Q:
    """Like the Jobs list's time range, but keeps a job that was paused throughout."""
    began = Q(created__lt=period.until) | Q(started__lt=period.until)
    if not (since := period.since):
        return began
    return began & (Q(created__gte=since) | Q(active_until=None) | Q(active_until__gte=since))


def crossing(jobs: JobQuerySet, period: Period, calendar: Calendar | None) -> list[str]:
    """UIDs of the jobs that lie partly in the period, or in several of its days or months."""
    crosses = Q(active_until=None) | Q(active_until__gte=period.until)
    crosses |= Q(created__gte=period.until) | Q(several_types=True)
    if since := period.since:
        crosses |= Q(created__lt=since) | Q(started__lt=since) | Q(finished__lt=since)
    if calendar:
        crosses |= Q(LessThan(*(number_of(end, calendar) for end in (BEGINNING, END))))
    # As one test that comes first, since it rules out nearly every job. Else PostgreSQL would read
    # the index once for each comparison.
    found = Job.unscoped.filter(Case(When(crosses & _overlaps(period), then=True), default=False))
    return list((found & jobs).values_list("uid", flat=True))


def inside(jobs: JobQuerySet, period: Period, crossing: Listed, *, daily: bool) -> JobQuerySet:
    """Jobs not in `crossing`. Using that list, one that ends between two queries counts once."""
    unlisted = _overlaps(period) & ~Q(uid__in=crossing)
    if daily:
        return jobs.filter(unlisted)
    # Most jobs were deleted long ago, and need not be looked for in the list.
    plain = Q(active_until__lt=period.until, deleted__lt=period.until - SETTLED_AFTER)
    plain &= Q(several_types=False)
    if since := period.since:
        plain &= Q(created__gte=since, started__gte=since, finished__gte=since)
    return jobs.filter(plain | unlisted)


def totals(
    jobs: JobQuerySet, *keys: Expression | str, amounts: dict[str, Any]
) -> list[tuple[Any, ...]]:
    """Sums stored totals, so the jobs must lie wholly inside the period.

    A row holds the keys, the number of jobs, the number with unknown usage, the waits, and the
    amounts. If idle time is among those, it ends with the most that one job has.
    """
    most = {"most_idle": Max("idle_gpu_seconds")} if "idle_gpu_seconds" in amounts else {}
    groups = jobs.values_list(*keys).annotate(
        jobs=Count("state"),
        incomplete=Count("state", filter=Q(usage_incomplete=True)),
        waits=WholeNumbers(Case(When(started__isnull=False, then="wait_total"))),
        **{f"all_{name}": Sum(amount) for name, amount in amounts.items()},
        **most,
    )
    return plain_rows(groups)


def _grouped(rows: Any, types: Sequence[Case], amounts: Amounts, keys: dict[str, Any]) -> Any:
    """Spans and uses have a GPU type of their own, and spans an ending, in place of their job's."""
    stored, model = types
    if chosen := amounts.gpu_types:
        rows = rows.alias(stored=stored, model=model)
        rows = rows.filter(Q(stored__in=chosen) | Q(model__in=chosen))
    own = {GPU_TYPE: model, ENDING: F("spans__ended_by")}
    return rows.values(**{name: own.get(key, key) for name, key in keys.items()})


def _spans(jobs: JobQuerySet, period: Period, amounts: Amounts) -> Any:
    """A row for each span that overlaps the period, with its bounds clipped to it."""
    lasts = Q(spans__end=None) | Q(spans__end__gt=period.start)
    chosen = Q(spans__ended_by__in=amounts.endings) if amounts.endings else Q()
    return jobs.filter(lasts, chosen, spans__start__lt=period.end).alias(
        low=Greatest("spans__start", period.start),
        high=Least(Coalesce("spans__end", period.end), period.end),
    )


def _held_for(seconds: Any, prefix: str, amounts: Amounts) -> dict[str, Sum]:
    return {prefix + name: Sum(rate * seconds) for name, rate in amounts.of_spans().items()}


def _renamed(groups: Any, names: Iterable[str]) -> Iterator[Group]:
    """Gives sums their plain names, which in the query would clash with columns."""
    return (group | {name: group[f"all_{name}"] for name in names} for group in groups)


def held(jobs: JobQuerySet, period: Period, amounts: Amounts, **keys: Any) -> Iterator[Group]:
    groups = _grouped(_spans(jobs, period, amounts), SPAN_TYPES, amounts, keys)
    summed = groups.annotate(**_held_for(F("high") - F("low"), "all_", amounts))
    return _renamed(summed, amounts.of_spans())


def held_by_days(
    jobs: JobQuerySet, period: Period, amounts: Amounts, **keys: Any
) -> Iterator[Group]:
    """Sums spans by their first and last day, so that a long span needs no row for each day.

    From the first day up to the last they add `rate_` in every second. `first_` is what they lack
    of their first day, and `last_` what they hold on their last.
    """
    days = {"first": day_of(F("low")), "last": day_of(F("high"))}
    groups = _grouped(_spans(jobs, period, amounts), SPAN_TYPES, amounts, keys | days)
    return iter(
        groups.annotate(
            **_held_for(1.0, "rate_", amounts),
            **_held_for(F("low") - day_of(F("low")) * DAY, "first_", amounts),
            **_held_for(F("high") - day_of(F("high")) * DAY, "last_", amounts),
        )
    )


def used(jobs: JobQuerySet, period: Period, amounts: Amounts, **keys: Any) -> Iterator[Group]:
    """Sums measured use. An hour that lies partly in the period counts in proportion."""
    start, end = F("uses__start"), F("uses__end")
    rows = jobs.filter(uses__start__lt=period.end, uses__end__gt=period.start)
    within = Least(end, period.end) - Greatest(start, period.start)
    share = Case(When(uses__end__gt=start, then=within / (end - start)), default=1.0)
    summed = {f"all_{name}": Sum(amount * share) for name, amount in USES.items()}
    return _renamed(_grouped(rows, USE_TYPES, amounts, keys).annotate(**summed), USES)


def counted(jobs: JobQuerySet, period: Period, **keys: Expression) -> Iterator[Group]:
    """Counts jobs and outcomes. An outcome belongs to the period in which the job ended."""
    groups = jobs.alias(ended=Coalesce("finished", "created")).values(**keys)
    ended = during("ended", period)
    return iter(
        groups.annotate(
            jobs=Count("*"),
            unknown_demand=Count("state", filter=Q(usage_incomplete=True)),
            succeeded=Count("state", filter=ended & Q(state=State.SUCCEEDED.value)),
            failed=Count("state", filter=ended & Q(state=State.FAILED.value)),
        )
    )


def counted_by_days(jobs: JobQuerySet, period: Period, **keys: Expression) -> Iterator[Group]:
    """Counts jobs by their first and last active day in the period, and the day they ended."""
    final = period.end - 0.001
    end = Case(When(active_until__isnull=False, then=Seconds(END)), default=Value(final))
    return counted(
        jobs,
        period,
        first=day_of(Greatest(Seconds(BEGINNING), period.start)),
        last=day_of(Least(end, final)),
        key=day_of(Seconds(Coalesce("finished", "created"))),
        **keys,
    )


def waits(jobs: JobQuerySet, period: Period, **keys: Expression) -> Iterator[Group]:
    """The waits of jobs that started in the period, in seconds, over all attempts."""
    started = jobs.filter(during("started", period)).with_totals(timezone.now())
    return iter(started.values(**keys).annotate(waits=WholeNumbers("wait_seconds")))
