"""A page's filters together: their values, their problems and the rows that pass."""

from collections.abc import Mapping
from typing import Any

import django_filters
from django import forms
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.functional import cached_property

from dashboard.ui.caveats import Caveat
from dashboard.ui.filters.choice import ClusterChoice
from dashboard.ui.filters.query import url_with
from dashboard.ui.filters.single import MOST_CHOICES, Moment, Rows
from dashboard.ui.filters.text import LONGEST_VALUE
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.viewer import ViewerRequest

BACKWARDS = "The time range ends before it begins."


class FilterSet(django_filters.FilterSet):
    """Takes rows that are already limited to what the viewer may see, or a function for them."""

    # Parameters that arrange the page and do not narrow it. "Clear" keeps them.
    arranging: tuple[str, ...] = ("sort",)

    cluster = ClusterChoice(label="Cluster", help_text="Only this cluster's rows.")

    def __init__(self, data: QueryDict, rows: Rows, *, request: ViewerRequest) -> None:
        self._source = rows
        self.data, self.request, self.now = data, request, timezone.now()
        in_api = request.resolver_match and request.resolver_match.namespace == "api"
        other = "page" if in_api else "api"
        self.filters: dict[str, Any] = {
            name: one.bound_to(self) for name, one in self.base_filters.items() if one.only != other
        }
        self.filters["cluster"].bind(request)
        if isinstance(request.viewer, ClusterViewer):  # the header has the switch
            self.arranging = (*self.arranging, "cluster")

    @cached_property
    def queryset(self) -> Rows:
        """Built on demand: with prepared queries, most requests never need it."""
        rows = self._source() if callable(self._source) else self._source
        return rows if isinstance(rows, QuerySet) else list(rows)

    @cached_property
    def form(self) -> forms.Form:
        """Of the filters that the query names. django-filter would make a class of them all."""
        form = forms.Form(self.data)
        form.fields = {name: one.field for name, one in self.filters.items() if name in self.data}
        return form

    @cached_property
    def problems(self) -> list[str]:
        found = [
            f"{self.filters[name].label}: {message}"
            for name, messages in self.form.errors.items()
            for message in messages
        ]
        since, until = self.values.get("since"), self.values.get("until")
        if since and until and since >= until:
            found.append(BACKWARDS)
        return found

    @cached_property
    def unmatched(self) -> dict[str, list[str]]:
        """By filter, the values that were left out. A page says so; the API and CSV refuse."""
        chosen = {name: self.filters[name] for name in self.values}
        return {n: one.unmatched for n, one in chosen.items() if getattr(one, "unmatched", None)}

    @property
    def nothing_seen(self) -> str:
        """The end of the sentence "X matches ...", for a value that no visible row has."""
        down = " and ".join(one.name for one in self.request.viewer.unreachable)
        return f"nothing that you may see{down and f', but {down} cannot be reached'}."

    @property
    def notes(self) -> list[str]:
        return [
            f"{self.filters[name].label}: {', '.join(f'“{text}”' for text in typed)} "
            f"{'matches' if len(typed) == 1 else 'match'} {self.nothing_seen}"
            for name, typed in self.unmatched.items()
        ]

    @property
    def caveats(self) -> list[Caveat]:
        """Caveats about the chosen rows and period. Pages and the API add the cache's own."""
        return []

    def chosen(self, name: str) -> list[str]:
        """A filter's values, even refused ones: changing another filter must not drop them."""
        if name in self.errors:
            typed = self.data.getlist(name)[:MOST_CHOICES]
            return [text[:LONGEST_VALUE] for text in typed if text]
        found = self.values.get(name, [])
        if not isinstance(found, list):
            return self.data.getlist(name)[-1:]
        return [*found, *self.unmatched.get(name, ())]

    def query_without(self, name: str, value: str) -> QueryDict:
        query = self.data.copy()
        query.setlist(name, [other for other in self.chosen(name) if other != value])
        return query

    @property
    def matched(self) -> QueryDict:
        """The query without its unmatched values."""
        query = self.data.copy()
        for name in self.unmatched:
            query.setlist(name, self.values[name])
        return query

    @cached_property
    def values(self) -> dict[str, Any]:
        """The cleaned value of each filter in use."""
        self.form.is_valid()
        return {name: value for name, value in self.form.cleaned_data.items() if value is not None}

    @property
    def _used(self) -> set[str]:
        used = {name for name, value in self.values.items() if value} | set(self.form.errors)
        return used - set(self.arranging)

    @property
    def _period(self) -> set[str]:
        """The time filters, unless they cannot be used."""
        names = {name for name, one in self.filters.items() if isinstance(one, Moment)}
        return set() if BACKWARDS in self.problems else names - set(self.errors)

    @property
    def narrowed(self) -> bool:
        return bool(self._used)

    @property
    def clearable(self) -> bool:
        return bool(self._used - self._period)

    @property
    def clear_url(self) -> str:
        """The address of Clear. It drops all filters but the period, or else the period itself."""
        kept = {*self.arranging, *(self._period if self.clearable else ())}
        return url_with(self.data, **dict.fromkeys(set(self.filters) - kept))

    @cached_property
    def qs(self) -> Rows:
        """The filtered rows, or none if any value was refused."""
        if self.problems:
            return self.queryset.none() if isinstance(self.queryset, QuerySet) else []
        return self.without()

    def without(self, *names: str) -> Rows:
        """The rows with every filter applied except the named ones."""
        rows = self.queryset
        for name, value in self.values.items():
            if name not in names:
                rows = self.filters[name].filter(rows, value)
        return rows

    def unchanged(self, rows: Rows, _name: str, _value: object) -> Rows:
        """Use as `method=` for a parameter that does not filter rows."""
        return rows

    def counts(self, name: str) -> Mapping[str, int]:
        """For a picker: how many rows each choice would give, with the other filters kept."""
        return self.filters[name].tally(self.without(name))

    def total(self) -> int:
        return self.qs.count() if isinstance(self.qs, QuerySet) else len(self.qs)
