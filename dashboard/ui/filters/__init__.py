"""Filters for typed input. A value that cannot be used gives a message, and is never ignored.

They work on a queryset or a plain list. `method=` works as usual in django-filter.
"""

from dashboard.ui.filters.choice import NO_MATCH, Choice
from dashboard.ui.filters.filter_set import BACKWARDS, FilterSet
from dashboard.ui.filters.query import misspelt, switched_on, url_with
from dashboard.ui.filters.single import MOST_CHOICES, Filter, Flag, Moment, Rows, Search
from dashboard.ui.filters.text import LONGEST_VALUE, QUOTES, normalized, search_terms, tidy

__all__ = [
    "BACKWARDS",
    "LONGEST_VALUE",
    "MOST_CHOICES",
    "NO_MATCH",
    "QUOTES",
    "Choice",
    "Filter",
    "FilterSet",
    "Flag",
    "Moment",
    "Rows",
    "Search",
    "misspelt",
    "normalized",
    "search_terms",
    "switched_on",
    "tidy",
    "url_with",
]
