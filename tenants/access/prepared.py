"""Queries that are compiled once for a person and their rights."""

from collections.abc import Callable, Hashable
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet

from tenants.access.viewer import Viewer
from tenants.compiled import Prepared, prepare

MOST_KEPT = 8192  # in each process, at about 3 kB each


def prepared(
    viewer: Viewer, key: Hashable, build: Callable[[], QuerySet[Any]], now: datetime | None = None
) -> Prepared:
    """`key` must cover all that `build` reads, other than the viewer and the settings.

    A query is kept under every scope that the request had used once it was built. So it is used
    again only by the same person, with the same rights to all that it could have asked about.
    """
    if viewer.unreachable:  # `build` may still name a cluster that has been given up on
        return prepare(build(), now)
    if not (kept := _cell(key, viewer.rights_used)):
        query = prepare(build(), now)
        if not viewer.unreachable:
            _cell(key, viewer.rights_used)[:] = [query]
        return query
    return kept[0]


@lru_cache(maxsize=MOST_KEPT)
def _cell(_key: Hashable, _rights: Hashable) -> list[Prepared]:
    return []


forget_prepared = _cell.cache_clear
