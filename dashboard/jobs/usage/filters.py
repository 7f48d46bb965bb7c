"""The jobs filters, giving rows of usage in place of jobs."""

from datetime import datetime
from functools import cached_property
from typing import Any, Self

from django import forms
from django.http import QueryDict

from dashboard.jobs.filters import JobFilter
from dashboard.jobs.sources import JOB_RESOURCES
from dashboard.jobs.usage.figures import Period, Usage
from dashboard.jobs.usage.groupings import GROUPINGS, Grouping
from dashboard.jobs.usage.report import Report, Selection
from dashboard.ui.filters import Filter, Flag
from tenants.viewer import ViewerRequest


class OneOf(Filter):
    """A choice of how to show the rows, which leaves out none of them."""

    def __init__(self, words: list[str], **options: Any) -> None:
        super().__init__(method="unchanged", hidden=True, **options)
        self.words = words
        self.schema = {"type": "string", "enum": words}

    def read(self, typed: str) -> str:
        if typed.lower() not in self.words:
            raise forms.ValidationError(f"“{typed}” is not one of {', '.join(self.words)}.")
        return typed.lower()


class UsageFilter(JobFilter):
    arranging: tuple[str, ...] = ("sort", "by", "include_deleted")

    by = OneOf(list(GROUPINGS), label="By", help_text="What to group by. Default: `submitter`.")
    include_deleted = Flag(
        label="Include deleted", method="unchanged", hidden=True, help_text="Default: true."
    )

    @classmethod
    def of(cls, request: ViewerRequest, query: QueryDict | None = None) -> Self:
        query = (request.GET if query is None else query).copy()
        if not "".join(query.getlist("include_deleted")).strip():
            query["include_deleted"] = "true"
        return super().of(request, query)

    @property
    def grouping(self) -> Grouping:
        return GROUPINGS[self.values.get("by", "submitter")]

    @cached_property
    def period(self) -> Period:
        return Period(self.values.get("since"), min(self.values.get("until", self.now), self.now))

    @cached_property
    def recording_began(self) -> datetime | None:
        states = self.request.viewer.cache.behind(JOB_RESOURCES)
        return min((state.first_listed for state in states if state.first_listed), default=None)

    @cached_property
    def report(self) -> Report:
        period, holders = self.period, self.without("since", "until")
        active = self.without()
        if self.problems or period.start >= period.end:
            active = holders = holders.none()
        return Report(Selection(period, active, holders), self.grouping.key)

    @cached_property
    def tallies(self) -> dict[bool, list[tuple[Any, ...]]]:
        found = self.report.tallies
        if found is None or self.problems or self.values.keys() & {"state", "kind", "mine"}:
            return super().tallies
        return {False: found}

    @cached_property
    def qs(self) -> list[Usage]:
        return self.report.rows

    def total(self) -> int:
        return len(self.qs)
