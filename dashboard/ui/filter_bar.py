"""What parts/filters.html shows of a FilterSet."""

from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.ui import formats
from dashboard.ui.filters import (
    BACKWARDS,
    LONGEST_VALUE,
    Choice,
    Filter,
    FilterSet,
    Flag,
    Moment,
    Search,
    url_with,
)

MOST_OPTIONS = 60
PRESETS = {
    "24 hours": ("24h", None),
    "7 days": ("7d", None),
    "30 days": ("30d", None),
    "This month": ("this month", None),
    "Last month": ("last month", "last month"),
}
OPTION = (
    '<label data-key="{0}"><input type="checkbox" name="{1}" value="{0}"{2}>'
    "<span>{3}</span> <small>{4}</small></label>"
)


@lru_cache(maxsize=8192, typed=True)  # typed, since a SafeString label is not escaped
def option(value: str, name: str, ticked: bool, label: str, count: str = "") -> SafeString:
    return format_html(OPTION, value, name, " checked" * ticked, label, count)


class Field(NamedTuple):
    name: str
    label: str
    value: Any
    invalid: bool


class Picker(NamedTuple):
    name: str
    choice: Choice
    chosen: str
    options: SafeString
    more: int
    turns_off: str


class Chip(NamedTuple):
    label: str
    value: str
    address: str  # the page without this chip's filter


class FilterBar:
    longest = LONGEST_VALUE

    def __init__(self, filters: FilterSet) -> None:
        self.filters = filters
        self.texts = [self.field(name) for name in self.shown(Search)]
        self.moments = [self.field(name) for name in self.shown(Moment)]
        self.pickers = [self.picker(name) for name in self.shown(Choice)]
        self.flags = [
            self.field(name)._replace(value=filters.values.get(name)) for name in self.shown(Flag)
        ]
        hidden = {name for name, one in filters.filters.items() if one.hidden}
        self.kept = [
            (name, value)
            for name in sorted({*hidden, *filters.arranging} - set(self.shown(Filter)))
            for value in filters.data.getlist(name)
        ]

    def shown(self, kind: type[Filter]) -> list[str]:
        declared = self.filters.filters.items()
        return [name for name, one in declared if isinstance(one, kind) and not one.hidden]

    def field(self, name: str) -> Field:
        typed = self.filters.data.get(name, "")[:LONGEST_VALUE]
        return Field(name, self.filters.filters[name].label, typed, name in self.filters.errors)

    def picker(self, name: str) -> Picker:
        choice = self.filters.filters[name]
        labels = choice.labels
        counts = self.filters.counts(name)
        chosen = self.filters.chosen(name)
        largest = sorted(filter(None, counts), key=lambda value: (-counts[value], value))
        offered = {*largest[:MOST_OPTIONS], *chosen}
        values = [value for value in labels if value in offered]
        values += sorted(offered - set(labels), key=lambda value: (value.casefold(), value))
        options = (
            option(
                value,
                name,
                value in chosen,
                choice.label_of(value),
                formats.number(counts.get(value, 0)) if choice.counted else "",
            )
            for value in values
        )
        return Picker(
            name,
            choice,
            choice.label_of(chosen[0]) if len(chosen) == 1 else str(len(chosen) or ""),
            SafeString("".join(options)),
            more=len(set(largest) - offered),
            turns_off=choice.turns_off if choice.turns_off in self.filters.arranging else "",
        )

    @cached_property
    def chips(self) -> list[Chip]:
        """A chip for each filter value that no control shows, as in a picker of several."""
        chips = []
        for name, one in self.filters.filters.items():
            if isinstance(one, Flag):
                value = self.filters.values.get(name)
                on = value and name not in self.filters.arranging
                label = one.label if on else one.extra.get("off_label") if value is False else ""
                if label and one.hidden:
                    chips.append(Chip("", label, url_with(self.filters.data, **{name: None})))
            elif name not in self.filters.arranging:
                chosen = self.filters.chosen(name)
                if one.hidden or (isinstance(one, Choice) and len(chosen) > 1):
                    chips += [self._chip(name, value) for value in chosen]
        return chips

    def _chip(self, name: str, value: str) -> Chip:
        one = self.filters.filters[name]
        text = one.label_of(value) if isinstance(one, Choice) else value
        return Chip(one.label, text, url_with(self.filters.query_without(name, value)))

    def period_problems(self) -> list[str]:
        starts = (BACKWARDS, *(f"{field.label}: " for field in self.moments))
        return [problem for problem in self.filters.problems if problem.startswith(starts)]

    def period_ends(self) -> list[tuple[str, datetime]]:
        """The start and end that the typed times were read as."""
        found = ((one.label, self.filters.values.get(one.name)) for one in self.moments)
        return [(label, moment) for label, moment in found if moment]

    def period(self) -> str:
        typed = [field.value for field in self.moments]
        for label, preset in PRESETS.items():
            if [text or "" for text in preset[: len(typed)]] == typed:
                return label
        return ", ".join(f"{one.label.lower()} {one.value}" for one in self.moments if one.value)

    def presets(self) -> list[tuple[str, str]]:
        names = [field.name for field in self.moments]
        return [
            (label, url_with(self.filters.data, **dict(zip(names, preset, strict=False))))
            for label, preset in {**PRESETS, "Reset": (None, None)}.items()
            if len(names) > 1 or not preset[1]
        ]
