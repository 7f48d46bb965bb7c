"""The parameter `at`, which turns a page or a list to the past."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.functional import cached_property
from ninja import Field

from dashboard.ownership.history.past import MOST_CHANGES, Past
from dashboard.ownership.pages.tables import DatedTable
from dashboard.ui.caveats import Caveat
from dashboard.ui.clusters import address
from dashboard.ui.dates import ONE_EACH, BadDate, read_date
from dashboard.ui.filters import Filter, FilterSet, Rows, url_with
from dashboard.ui.listing import Listing
from tenants.access.cluster_viewer import ClusterRequest

NO_GROUPS = "Members of groups: who was in a group then is not recorded"
NOT_KEPT = ("at", "page", "sort", "finding", "format", "table")  # when the date changes


def since_field() -> Any:
    return Field(description="From when, within `at`, this held. Null without `at`.")


def until_field() -> Any:
    return Field(description="Until when, within `at`, this held. Null without `at`.")


def asks_about_the_past(request: ClusterRequest) -> bool:
    return any(text.strip() for text in request.GET.getlist("at"))


class At(Filter):
    def __init__(self) -> None:
        help_text = "A past time. A day or a month gives all that held at any time in it."
        super().__init__(label="Date", hidden=True, help_text=help_text)

    def read(self, typed: str) -> Past:
        try:
            start, end = read_date(typed, now := self.parent.now)
        except BadDate as problem:
            why = str(problem).replace(ONE_EACH, "Give one, or use Compare dates.")
            raise forms.ValidationError(f"“{typed}” {why}") from None
        if start > now:
            raise forms.ValidationError(f"“{typed}” is in the future.")
        end = min(end, now)
        past = Past(self.parent.request.viewer, start, end if end > start else None)
        if past.too_busy:
            many = f"holds over {MOST_CHANGES:,} changes"
            raise forms.ValidationError(f"“{typed}” {many}. Give a shorter time.")
        return past

    def filter(self, rows: Rows, value: Past) -> Rows:
        return rows


class TimedFilter(FilterSet):
    """Its rows depend on a typed time, which is therefore read before the other filters."""

    request: ClusterRequest

    def early(self, name: str) -> Any:
        """None also for a bad value, which the form then reports."""
        with suppress(forms.ValidationError):
            return self.filters[name].field.clean(self.data.getlist(name))
        return None


class DatedFilter(TimedFilter):
    """`rows` gives those of a past period or, for None, today's."""

    arranging = (*FilterSet.arranging, "at")
    at = At()

    def __init__(
        self, data: QueryDict, rows: Callable[[Past | None], list[Any]], *, request: ClusterRequest
    ) -> None:
        super().__init__(data, [], request=request)
        self.past: Past | None = self.early("at")
        self.queryset, self._rows = list(rows(self.past)), rows

    @cached_property
    def other_rows(self) -> list[Any]:
        """A name that today's rows have is no typo: it had nothing then."""
        return self._rows(None) if self.past else []

    @property
    def caveats(self) -> list[Caveat]:
        return self.past.caveats if self.past else []

    def listing(self, table: type[DatedTable], *, what: str, prefix: str = "") -> Listing:
        listing = Listing(self.request, table, self, what=what, prefix=prefix)
        if self.past and isinstance(listing.table, DatedTable):
            listing.table.show_past(self.past)
        return listing


def date_form(request: ClusterRequest, past: Past | None = None, **about: Any) -> dict[str, Any]:
    """For ownership/when.html. `about` narrows its link to the comparison with today."""
    typed = request.GET.get("at", "").strip()[:100].replace("\0", "")
    kept = [
        (name, value)
        for name, values in request.GET.lists()
        for value in values
        if not name.endswith(NOT_KEPT)
    ]
    return {
        "typed": typed,
        "kept": kept,
        "past": past,
        "today": url_with(request.GET, at=None, sort=None),
        "compare": address(request.viewer, "differences", since=typed, **about),
    }
