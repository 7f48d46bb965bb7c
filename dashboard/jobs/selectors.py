"""Choosing jobs by their labels, as people type them for `kubectl -l`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Q
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThanOrEqual, In, IsNull

from dashboard.jobs.sql import LabelValue
from dashboard.kinds.labels import LONGEST_SEARCHED, is_from_controller, is_valid


class Selector(NamedTuple):
    key: str
    value: str | None = None  # None for any
    absent: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return f"!{self.key}" if self.absent else self.key
        return f"{self.key}={self.value}"


def read_selector(typed: str) -> Selector:
    """`key`, `key=value` or `!key`. Raises a ValueError that a person can read."""
    key, equals, value = (part.strip() for part in typed.replace("==", "=").partition("="))
    absent = key.startswith("!") and not equals
    key = key[1:].strip() if absent else key
    if not is_valid(key, value):
        raise ValueError(f"“{typed}” is not a label. Write key, key=value or !key.")
    return Selector(key, value if equals else None, absent)


def matching(selectors: Iterable[Selector], *, searched: bool = True) -> Q:
    """Rows that match one selector of each key. `searched` says that they have a search text."""
    by_key: dict[str, list[Selector]] = defaultdict(list)
    for selector in selectors:
        by_key[selector.key].append(selector)
    condition = Q()
    for key, choices in by_key.items():
        either = Q()
        if values := [one.value for one in choices if one.value is not None]:
            either |= (_likely(key, values) if searched else Q()) & Q(In(LabelValue(key), values))
        for absent in {one.absent for one in choices if one.value is None}:
            either |= Q(IsNull(LabelValue(key), absent))
        condition &= either
    return condition


def _likely(key: str, values: list[str]) -> Q:
    """Rules out most jobs by their search text, which SQLite finds in an index, unlike labels."""
    if is_from_controller(key):
        return Q()
    found = (Q(search__contains=f"{key}={value}".casefold()) for value in values)
    cut_short = Q(GreaterThanOrEqual(Length("search"), LONGEST_SEARCHED))
    return Q(*found, cut_short, _connector=Q.OR)
