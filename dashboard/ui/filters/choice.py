"""Filters that take one or several of a set of values."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.db.models import Count, QuerySet

from dashboard.ui.filters.single import MOST_CHOICES, Filter, Rows
from dashboard.ui.filters.text import normalized
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.viewer import ViewerRequest
from tenants.clusters import several_clusters

NO_MATCH = "no-match"  # the code of a refusal that another cluster's rows might not cause


class _NoMatch(forms.ValidationError):
    """The value is hidden from the viewer, or does not exist."""


class Choice(Filter):
    """One or several values, repeated or separated by commas.

    `choices` maps each value to its label. Without it, the choices are the values in the visible
    rows, so a hidden value and one that does not exist get the same answer. With `partial`, the
    start of a word is enough, if only one value matches it. Beside a value that does match, one
    that does not is put in `unmatched`. Choosing a value on a page switches off the flag
    `turns_off`, if the page has a control for that.
    """

    placeholder = "Type a name"
    counted = True  # whether its picker shows how many rows each value has

    def __init__(
        self,
        field_name: str | None = None,
        *,
        choices: Mapping[str, str] | None = None,
        partial: bool = False,
        turns_off: str = "",
        **options: Any,
    ) -> None:
        super().__init__(field_name, **options)
        self.choices, self.partial, self.turns_off = choices, partial, turns_off
        self.labels = choices or {}
        self.unmatched: list[str] = []
        listed = {"enum": list(choices)} if choices else {}
        self.schema = {"type": "array", "items": {"type": "string", **listed}}

    def known(self) -> Mapping[str, str]:
        if self.choices is not None:
            return self.choices
        return {value: value for value in self.tally(self.parent.queryset) if value}

    def has(self, value: str) -> bool:
        """Whether a row has exactly this value. Cheaper than `known`, which reads every row."""
        if self.choices is not None or self.method:
            return False
        rows = self.parent.queryset
        return isinstance(rows, QuerySet) and self.filter(rows, [value]).exists()

    def tally(self, rows: Rows) -> Mapping[str, int]:
        if isinstance(rows, QuerySet):
            return dict(rows.order_by().values_list(self.field_name).annotate(rows=Count("*")))
        return Counter(value for row in rows for value in self.values_of(row))

    def values_of(self, row: object) -> Iterable[str]:
        """A row's values for this filter. There may be several, such as a namespace's members."""
        found = self.value_of(row)
        return set(found) if isinstance(found, list | tuple | set | frozenset) else [found]

    def read_all(self, typed: list[str]) -> list[str]:
        if len(typed) == 1 and self.has(typed[0]):
            return typed
        known = self.known()
        # A comma separates values, unless it is part of a name.
        parts = [
            part.strip()
            for text in typed
            for part in ([text] if "," not in text or _same(text, known) else text.split(","))
            if part.strip()
        ]
        if len(parts) > MOST_CHOICES:
            raise forms.ValidationError(f"takes at most {MOST_CHOICES} values.")
        found, refusals = [], {}
        for part in parts or typed:
            try:
                found.append(self.match(part, known))
            except _NoMatch as refusal:
                refusals[part] = refusal
        if not found:
            raise next(iter(refusals.values()))
        self.unmatched = list(refusals)
        return list(dict.fromkeys(found))

    def label_of(self, value: str) -> str:
        return self.labels.get(value, value)

    def match(self, typed: str, known: Mapping[str, str]) -> str:
        same = _same(typed, known)
        found = same or _similar(typed, known)
        if len(found) == 1 and (same or self.partial):
            return found[0]
        if self.choices is not None:
            raise forms.ValidationError(f"“{typed}” is not one of {', '.join(known)}.")
        if found:
            some = ", ".join(sorted(found)[:5]) + (", …" if len(found) > 5 else "")
            raise forms.ValidationError(
                f"“{typed}” is not a full name. Did you mean {some}?",
                code=None if self.partial else NO_MATCH,
            )
        raise _NoMatch(f"“{typed}” matches {self.parent.nothing_seen}", code=NO_MATCH)

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        if isinstance(rows, QuerySet):
            return rows.filter(**{f"{self.field_name}__in": value})
        return [row for row in rows if not set(value).isdisjoint(self.values_of(row))]


def _same(typed: str, known: Mapping[str, str]) -> list[str]:
    if typed in known:
        return [typed]
    wanted = normalized(typed)
    return [
        value for value, label in known.items() if wanted in (normalized(value), normalized(label))
    ]


def _similar(typed: str, known: Mapping[str, str]) -> list[str]:
    # Only at the start of a word, so that "ada" is never taken for "nada".
    words = [re.compile(rf"(?<![^\W_]){re.escape(word)}") for word in normalized(typed).split()]
    return [
        value for value, label in known.items() if all(w.search(normalized(label)) for w in words)
    ]


class ClusterChoice(Choice):
    """The viewer is narrowed to these clusters before rows are read, so no row is filtered."""

    counted = False

    def bind(self, request: ViewerRequest) -> None:
        clusters = request.whole_viewer.clusters if several_clusters() else request.viewer.clusters
        self.choices = self.labels = {one.cluster.name: one.cluster.name for one in clusters}
        self.hidden = isinstance(request.viewer, ClusterViewer) or not several_clusters()

    def match(self, typed: str, known: Mapping[str, str]) -> str:
        if "" in known:
            raise forms.ValidationError("this Porthole serves one cluster, which has no name.")
        return super().match(typed, known)

    def tally(self, rows: Rows) -> Mapping[str, int]:
        return dict.fromkeys(self.labels, 1)

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return rows
