"""What the jobs page shows of folding: its menu, its hint, and an opened group."""

from collections import Counter
from typing import Any

from dashboard.job_list.cells import group_name
from dashboard.job_list.filters import JobFilter
from dashboard.job_list.folding.keys import FoldKey, opened
from dashboard.job_list.folding.listing import FoldedListing
from dashboard.job_list.folding.strip import strip_for
from dashboard.job_list.listing import JobListing
from dashboard.ui.filters import url_with
from dashboard.ui.listing import Listing

MOST_KEYS = 12
CROWDING_RUNS = 10


def listing_type(filters: JobFilter) -> type[Listing]:
    folded = "fold" in filters.values and not (filters.problems or opened(filters))
    return FoldedListing if folded else JobListing


def folding_context(listing: Listing, filters: JobFilter) -> dict[str, Any]:
    """Template context for folding, as functions so that an export does not run them."""
    return {
        "more_controls": "jobs/fold_menu.html",
        "fold": filters.values.get("fold"),
        "fold_choices": lambda: _choices(filters),
        "folded": isinstance(listing, FoldedListing),
        "crowd": lambda: _crowd(listing, filters),
        "strip": lambda: strip_for(filters),
        "all_groups": lambda: (
            (chosen := opened(filters)) and url_with(filters.query_without(*chosen))
        ),
    }


def _choices(filters: JobFilter) -> list[tuple[str, str, bool]]:
    """The fold menu: each choice's label, its address and whether it is current."""
    current, keys = filters.values.get("fold"), Counter[str]()
    for selector, jobs in filters.counts("label").items():
        keys[selector.partition("=")[0]] += jobs
    names = {name for name, _ in keys.most_common(MOST_KEYS)} | {current.label if current else ""}
    choices: dict[str, FoldKey | None] = {"Do not fold": None, "Sweeps and schedules": FoldKey()}
    choices |= {f"By label {name}": FoldKey(name) for name in sorted(names - {""})}
    return [
        (text, url_with(filters.data, fold=key), key == current) for text, key in choices.items()
    ]


def _crowd(listing: Listing, filters: JobFilter) -> dict[str, Any] | None:
    """The group that fills much of a flat page."""
    if listing.problems or filters.values.keys() & {"fold", "group"}:
        return None
    groups = Counter((job.namespace_uid, job.group) for job in listing.records if job.group)
    for (_, group), rows in groups.most_common(1):
        if rows >= CROWDING_RUNS:
            address = url_with(filters.data, fold=FoldKey())
            return {"name": group_name(group)[0], "rows": rows, "address": address}
    return None
