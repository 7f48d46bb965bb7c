"""The jobs filters, applied to the ledger wherever it can answer."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import Sum
from django.utils.functional import cached_property

from dashboard.job_list.choices import JobChoice
from dashboard.job_list.filters import JobFilter
from dashboard.jobs.caveats import forgotten_until, of_history
from dashboard.jobs.ledger.calendar import DAYS, MONTHS, day_at
from dashboard.jobs.ledger.models import MonthSum, MonthSumQuerySet
from dashboard.jobs.ledger.reach import Reach
from dashboard.jobs.models import label_counts
from dashboard.jobs.selectors import read_selector
from dashboard.ui.caveats import Caveat
from dashboard.usage.figures import Period
from dashboard.usage.groupings import LABEL
from tenants.compiled import plain_rows

# The filters that choose among the ledger's rows, and those that its reader applies.
IN_LEDGER = (
    "namespace",
    "earlier_namespace",
    "team",
    "kind",
    "submitter",
    "mine",
    "queue",
    "label",
)
APPLIED_LATER = ("cluster", "since", "until", "gpu_type", "ended_by")
PICKED = ("namespace", "submitter", "kind")
MONTHS_OFFERED = 2  # the last of the period, whose values the pickers list
JOBS_READ_FOR_LABELS = 1000


class LedgerFilter(JobFilter):
    @cached_property
    def reach(self) -> Reach:
        return Reach(self.request.viewer, self.now)

    @property
    def _label_keys(self) -> set[str]:
        groupings = (self.values.get(name, "") for name in ("by", "then_by"))
        keys = {name.removeprefix(LABEL) for name in groupings if name.startswith(LABEL)}
        return keys | {read_selector(one).key for one in self.values.get("label", ())}

    @cached_property
    def sums(self) -> MonthSumQuerySet | None:
        """The ledger's rows under the filters, if it can answer."""
        used = {name for name, value in self.values.items() if value} - set(self.arranging)
        if not (self.values.get("include_deleted") and used <= {*IN_LEDGER, *APPLIED_LATER}):
            return None
        if self.reach.shows_single_jobs or not self.reach.holds(self._label_keys):
            return None
        return self._sums_without()

    def _sums_without(self, left_out: str = "") -> MonthSumQuerySet:
        rows = MonthSum.visible_to(self.request.viewer)
        for name in self.values.keys() & set(IN_LEDGER) - {left_out}:
            rows = self.filters[name].filter(rows, self.values[name])
        return rows

    def also_known(self, choice: JobChoice) -> Collection[str]:
        """Values in the ledger, whose jobs may have been forgotten."""
        names = MonthSum.visible_to(self.request.viewer).values_list(choice.field_name, flat=True)
        return list(filter(None, names.distinct()))

    @cached_property
    def period(self) -> Period:
        """A day whose jobs are being forgotten cannot be split, and so counts whole."""
        since, until = self._bounds
        if self.sums is not None and (forgotten := forgotten_until(self.request.viewer)):
            if since and DAYS.start(day_at(since)) < forgotten:
                since = DAYS.start(day_at(since))
            if until < self.now and DAYS.start(day_at(until)) < forgotten:
                until = min(self.now, DAYS.start(DAYS.numbers(0, until.timestamp()).stop))
        return Period(since, until)

    def _history(self, period: Period) -> list[Caveat]:
        if self.sums is None:
            return of_history(self.request.viewer, period.since, period.until)
        return self.reach.caveats(period.since, period.until, self._label_keys)

    def counts(self, name: str) -> Mapping[str, int]:
        if name == "label":  # one sample serves this picker and the groupings
            return {f"{key}={value}": jobs for (key, value), jobs in self.recent_labels.items()}
        if name == "team":
            return self.filters[name].tally(None)
        if self.sums is None or self.problems or name == "cluster":
            return super().counts(name)
        return self._choices_in_ledger(name)

    def _choices_in_ledger(self, name: str) -> Mapping[str, int]:
        """A picker's values, weighted only to rank them. Counting their jobs would be too slow."""
        choice = self.filters[name]
        choice.counted = False
        if name not in PICKED:
            return dict.fromkeys(choice.labels, 1)
        tallies = self._recent_sums(name) if name in self.values else self._unchosen_sums
        found, place = Counter[str](), PICKED.index(name)
        for tally in tallies:
            found[tally[place] or getattr(choice, "blank", "")] += tally[-1]
        return found

    def _recent_sums(self, left_out: str = "") -> list[tuple[Any, ...]]:
        months = MONTHS.numbers(self.period.start, self.period.end)
        rows = self._sums_without(left_out).filter(month__in=months[-MONTHS_OFFERED:])
        return plain_rows(rows.values_list(*PICKED).annotate(Sum("lines")))

    @cached_property
    def _unchosen_sums(self) -> list[tuple[Any, ...]]:
        return self._recent_sums()

    @cached_property
    def recent_labels(self) -> Counter[tuple[str, str]]:
        jobs = self.queryset
        if namespaces := self.values.get("namespace"):
            jobs = self.filters["namespace"].filter(jobs, namespaces)
        return label_counts(jobs.newest_labels(JOBS_READ_FOR_LABELS))
