"""A page's query string, apart from any FilterSet."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from urllib.parse import urlencode

from django.http import QueryDict

from dashboard.ui.filters.text import MOST_WORDS, without_invisibles
from tenants.env import TRUE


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
    return any(without_invisibles(text).lower() in TRUE for text in query.getlist(flag))


def misspelt(query: QueryDict, names: Sequence[str], cutoff: float = 0.75) -> list[str]:
    """A message if an unknown parameter looks like a filter's name, and so is probably a typo."""
    unknown = [name[:40] for name in query if name not in names][:MOST_WORDS]
    return [
        f"No filter is named {name!r}. Use {', '.join(names)}."
        for name in unknown
        if get_close_matches(name.lower(), names, cutoff=cutoff)
    ][:1]
