"""The base of all filters, and those that take one value."""

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, Self

import django_filters
from django import forms
from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from dashboard.ui.dates import BadDate, read_date
from dashboard.ui.filters.text import MOST_WORDS, normalized, search_terms, tidy
from tenants.env import FALSE, TRUE

MOST_CHOICES = 200
Rows = Any  # a QuerySet, or a list of objects


class TypedField(forms.Field):
    """Tidies all the values of one parameter, and passes them to the filter's `read_all`."""

    widget = forms.MultipleHiddenInput

    def __init__(self, *, read: Any, **options: Any) -> None:
        super().__init__(**options)
        self.read = read

    def clean(self, value: Sequence[str] | None) -> Any:
        if len(value or ()) > MOST_CHOICES:
            raise forms.ValidationError(f"takes at most {MOST_CHOICES} values.")
        typed = list(dict.fromkeys(filter(None, map(tidy, value or ()))))
        return self.read(typed) if typed else None


class Filter(django_filters.Filter):
    """With `hidden`, the filter bar has no control for it, only a chip while it is in use.

    `only` keeps it to pages and their exports, or to the API.
    """

    schema: dict[str, Any] = {"type": "string"}

    def __init__(
        self,
        field_name: str | None = None,
        *,
        hidden: bool = False,
        only: Literal["page", "api", ""] = "",
        **options: Any,
    ) -> None:
        super().__init__(field_name, **options)
        self.hidden, self.only = hidden, only

    def bound_to(self, parent: django_filters.FilterSet) -> Self:
        """A copy for one request. django-filter's deep copy of every filter would be slow."""
        clone = object.__new__(type(self))
        clone.__dict__ = {**vars(self), "parent": parent}
        clone.method = self.method  # binds it to the clone
        return clone

    @cached_property
    def field(self) -> TypedField:
        return TypedField(read=self.read_all, label=self.label, required=False)

    def read_all(self, typed: list[str]) -> Any:
        if len(typed) > 1:
            raise forms.ValidationError("takes one value, but was given several.")
        return self.read(typed[0])

    def read(self, typed: str) -> Any:
        return typed

    def value_of(self, row: object) -> Any:
        return attrgetter(self.field_name.replace("__", "."))(row)


class Search(Filter):
    """Each of the `search_terms` must be part of one of `fields`."""

    def __init__(self, *fields: str, label: str = "Search", **options: Any) -> None:
        super().__init__(label=label, **options)
        self.searched = fields

    def read(self, typed: str) -> str:
        if max(len(typed.split()), len(search_terms(typed))) > MOST_WORDS:
            raise forms.ValidationError(f"takes at most {MOST_WORDS} words.")
        return typed

    def filter(self, rows: Rows, value: str) -> Rows:
        if isinstance(rows, QuerySet):
            for term in search_terms(value):
                lookups = [(f"{name}__icontains", term) for name in self.searched]
                rows = rows.filter(Q(*lookups, _connector=Q.OR))
            return rows
        terms, read = search_terms(normalized(value)), [attrgetter(name) for name in self.searched]
        texts = (normalized(" ".join(str(part(row) or "") for part in read)) for row in rows)
        return [row for row, text in zip(rows, texts, strict=True) if all(t in text for t in terms)]


class Flag(Filter):
    """The option `off_label` is for a hidden flag that leaves rows out when it is false."""

    schema = {"type": "boolean"}

    def read(self, typed: str) -> bool:
        if typed.lower() not in TRUE + FALSE:
            raise forms.ValidationError(f"must be true or false, not “{typed}”.")
        return typed.lower() in TRUE

    def filter(self, rows: Rows, value: bool) -> Rows:
        if not value:
            return rows
        if isinstance(rows, QuerySet):
            return rows.filter(**{self.field_name: True})
        return [row for row in rows if self.value_of(row)]


class Moment(Filter):
    """The start of a time range or, with `end`, its end, which includes a typed day or month."""

    def __init__(self, field_name: str | None = None, *, end: bool = False, **options: Any) -> None:
        options.setdefault("label", "Until" if end else "From")
        options.setdefault("help_text", "An RFC 3339 time, a date, `yesterday` or an age as `7d`.")
        super().__init__(field_name, **options)
        self.end = end

    def read(self, typed: str) -> datetime:
        try:
            start, end = read_date(typed, self.parent.now)
        except BadDate as problem:
            raise forms.ValidationError(f"“{typed}” {problem}") from None
        return end if self.end else start

    def filter(self, rows: Rows, value: datetime) -> Rows:
        if isinstance(rows, QuerySet):
            return rows.filter(**{f"{self.field_name}__{'lt' if self.end else 'gte'}": value})
        return [row for row in rows if (at := self.value_of(row)) and (at < value) == self.end]
