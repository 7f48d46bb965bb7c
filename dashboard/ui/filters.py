"""Filters for typed input. A value that cannot be used gives a message, and is never ignored.

They work on a queryset or a plain list. `method=` works as usual in django-filter.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, Literal, Self
from urllib.parse import urlencode

import django_filters
from django import forms
from django.db.models import Count, Q, QuerySet
from django.http import QueryDict
from django.utils import timezone

from dashboard.ui.caveats import Caveat
from dashboard.ui.dates import BadDate, read_date
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.viewer import ViewerRequest
from tenants.clusters import several_clusters
from tenants.env import FALSE, TRUE
from tenants.sync.registry import resources_of

LONGEST_VALUE = 512
MOST_WORDS = 20
MOST_CHOICES = 200
NO_MATCH = "no-match"  # the code of a refusal that another cluster's rows might not cause
BACKWARDS = "The time range ends before it begins."
Rows = Any  # a QuerySet, or a list of objects

QUOTES = "\"'`\u201c\u201d\u201e\u2018\u2019\u201a«»"
AROUND_A_NAME = f"{QUOTES},;:()[] "
# A quote opens only at the start of a word and closes only at its end, so O'Brien stays whole.
QUOTED_OR_WORD = re.compile(rf"[{QUOTES}].+?[{QUOTES}](?=[.,;:]?(?: |$))[.,;:]?|\S+")
KIND_AND_GROUP = re.compile(r"[a-z][a-z0-9]*(\.[a-z0-9-]+)+")
KUBECTL_SHORT_NAMES = frozenset({"ns", "po", "no", "wf", "aw", "wl", "lq", "cq", "quota"})


def tidy(typed: str) -> str:
    """Removes the stray spaces and invisible characters that come with pasted text."""
    if len(typed) > LONGEST_VALUE:
        raise forms.ValidationError(f"may be at most {LONGEST_VALUE} characters long.")
    text = unicodedata.normalize("NFC", " ".join(typed.split()))
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise forms.ValidationError("may not hold control characters.")
    return _visible(text)


def _visible(text: str) -> str:
    return "".join(letter for letter in text if unicodedata.category(letter) != "Cf").strip()


def normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def search_terms(typed: str) -> list[str]:
    """The pieces of text that a row must all contain, in their typed letter case.

    `namespace/name` gives both parts, kubectl's `kind/name` and `kind.group/name` give the name,
    and quoted text is one term.
    """
    terms = []
    for piece in QUOTED_OR_WORD.findall(" ".join(typed.split())):
        piece = re.sub(rf"(?<=[{QUOTES}])\.$", "", piece)
        *path, name = (part.strip(AROUND_A_NAME) for part in piece.split("/"))
        terms += [*(part for part in path if not (name and _names_a_kind(part))), name]
    # Text that is all punctuation is looked for as it is, rather than matching every row.
    return list(dict.fromkeys(filter(None, terms))) or typed.split()


def _names_a_kind(text: str) -> bool:
    text = text.lower()
    if KIND_AND_GROUP.fullmatch(text):  # a namespace's name cannot hold a dot
        return True
    kinds = {name for one in resources_of() for name in (one.kind.lower(), one.plural)}
    return text in kinds | KUBECTL_SHORT_NAMES


def url_with(query: QueryDict, **changes: object) -> str:
    """This page's address with other parameters, back on the first page. None removes one."""
    changed = dict(query.lists())
    for name, value in {"page": None, **changes}.items():
        if value is None:
            changed.pop(name, None)
        else:
            changed[name] = [str(value)]
    pairs = (_encoded(name, value) for name, values in changed.items() for value in values)
    return f"?{'&'.join(pairs)}"


@lru_cache(maxsize=1024)
def _encoded(name: str, value: str) -> str:
    return urlencode({name: value})


def switched_on(query: QueryDict, flag: str) -> bool:
    """Reads a flag such as `include_deleted`, which is needed before the FilterSet is built."""
    return any(_visible(text).lower() in TRUE for text in query.getlist(flag))


def misspelt(query: QueryDict, names: Sequence[str], cutoff: float = 0.75) -> list[str]:
    """A message if an unknown parameter looks like a filter's name, and so is probably a typo."""
    unknown = [name[:40] for name in query if name not in names][:MOST_WORDS]
    return [
        f"No filter is named {name!r}. Use {', '.join(names)}."
        for name in unknown
        if get_close_matches(name.lower(), names, cutoff=cutoff)
    ][:1]


class _NoMatch(forms.ValidationError):
    """The value is hidden from the viewer, or does not exist."""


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

    def bound_to(self, parent: "FilterSet") -> Self:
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
    """It has narrowed the viewer before any row is read, so it has nothing to filter or count."""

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
        """How a sentence ends that says what a value matches."""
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
        """Of the rows and the period that were asked for. Those of the cache are added to all."""
        return []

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
