"""The jobs table with one row for each set of related jobs."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.utils.functional import cached_property
from django.utils.safestring import SafeString

from dashboard.job_list.folding.cells import fold_cells
from dashboard.job_list.folding.folds import FIGURES, SUMMED, Fold, Gathered, gather
from dashboard.job_list.folding.keys import FoldKey, opened_from
from dashboard.job_list.list_filter import JobListFilter
from dashboard.jobs.models import LISTED, JobQuerySet, in_earlier_namespace
from dashboard.jobs.queryset import TOTALS
from dashboard.jobs.sql import Listed
from dashboard.ui.batches import with_keys
from dashboard.ui.filters import url_with
from dashboard.ui.listing import PAGE_SIZE, Listing
from tenants.clusters import cluster_with, several_clusters
from tenants.compiled import plain_rows

MOST_FOLDED = 20_000


class FoldedListing(Listing):
    """The folded jobs table. Its export still has a row for each job."""

    filters: JobListFilter

    @property
    def key(self) -> FoldKey:
        key: FoldKey = self.filters.values["fold"]
        return key

    @cached_property
    def _gathered(self) -> list[Gathered]:
        jobs = self.table.ordered().values_list("uid", "namespace_uid", self.key.column)
        # A job that outlived its owner stays apart: the owner's row counts its hours too.
        apart = self.filters.survivors
        rows = plain_rows(jobs[:MOST_FOLDED])
        return gather(
            (uid, namespace_uid, None if uid in apart else value)
            for uid, namespace_uid, value in rows
        )

    def jobs(self) -> int:
        return sum(len(one.uids) for one in self._gathered)

    def cut_short(self) -> bool:
        return self.jobs() == MOST_FOLDED < self.filters.total()

    def _read(self, uids: list[str], columns: tuple[str, ...]) -> dict[str, Any]:
        rows: JobQuerySet = self.table.with_totals()
        found = with_keys(rows.order_by(), Listed(uids)).values_list(*columns, named=True)
        return {row.uid: row for row in found} if uids else {}

    def _folds(self, sets: list[Gathered]) -> list[Fold]:
        """Reads each set's runs. A job may have stopped matching since it was gathered."""
        runs = self._read([uid for one in sets for uid in one.uids], SUMMED)
        return [Fold(one.value, [runs[uid] for uid in one.uids if uid in runs]) for one in sets]

    @cached_property
    def page(self) -> Page[Any]:
        sets, order = self._gathered, self.table.order_by[0]
        if order.bare in FIGURES:
            figures = [fold.figure(order.bare) for fold in self._folds(sets)]
            sign = -1 if order.is_descending else 1
            places = [(figure is None, sign * (figure or 0)) for figure in figures]
            sets = [sets[index] for index in sorted(range(len(sets)), key=places.__getitem__)]
        return Paginator(sets, PAGE_SIZE).get_page(self.query.get(self.page_name))

    def body(self) -> SafeString:
        lone = [one.uids[0] for one in self.records if len(one.uids) == 1]
        jobs = self._read(lone, (*LISTED, *TOTALS))
        self.table.prepare([*jobs.values()])
        folds = iter(self._folds([one for one in self.records if len(one.uids) > 1]))
        rows = []
        for one in self.records:
            if len(one.uids) == 1:
                rows.append(self.table.body(jobs[uid] for uid in one.uids if uid in jobs))
            elif (fold := next(folds)).runs:
                first = fold.runs[0]
                key = cluster_with(first.cluster_id).key(f"{first.namespace}/{fold.value}")
                cells = fold_cells(fold, self.key, self._address(fold))
                rows.append(self.table.row(key, cells, css="fold"))
        return SafeString("".join(rows))

    def _address(self, fold: Fold) -> str:
        """The address that lists exactly this row's runs, under the same other filters."""
        query, name, first = self.query.copy(), self.key.filter_name, fold.runs[0]
        others = [
            selector
            for selector in self.filters.values.get("label", ())
            if self.key.label and selector.partition("=")[0].lstrip("!") != self.key.label
        ]
        query.setlist(name, [*others, self.key.filter_value(fold.value)])
        query["namespace"] = first.namespace
        if several_clusters():
            query["cluster"] = cluster_with(first.cluster_id).name
        if first.deleted and first.namespace_uid in self._earlier_namespaces:
            query["earlier_namespace"] = "true"
        return url_with(query, opened_from=opened_from(self.query))

    @cached_property
    def _earlier_namespaces(self) -> set[str]:
        firsts = [one.uids[0] for one in self.records]
        rows = with_keys(self.filters.queryset, firsts).filter(in_earlier_namespace())
        return set(rows.values_list("namespace_uid", flat=True))
