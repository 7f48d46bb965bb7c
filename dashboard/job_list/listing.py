"""The jobs table with one row for each job."""

from typing import Any, cast

from django.core.paginator import Page, Paginator
from django.utils.functional import SimpleLazyObject, cached_property

from dashboard.job_list.list_filter import JobListFilter
from dashboard.job_list.tables import JobTable
from dashboard.ui.filters import Rows
from dashboard.ui.listing import PAGE_SIZE, Listing


class JobListing(Listing):
    filters: JobListFilter

    def filtered(self) -> Rows:
        return SimpleLazyObject(super().filtered)  # a prepared query needs none

    @cached_property
    def page(self) -> Page[Any]:
        places = Paginator(range(self.filters.total()), PAGE_SIZE)
        return places.get_page(self.query.get(self.page_name))

    @cached_property
    def records(self) -> list[Any]:
        table, start = cast(JobTable, self.table), (self.page.number - 1) * PAGE_SIZE
        table.now = self.filters.now  # the one time that a kept query replaces
        name = ("page", str(table.order_by), start)
        query = self.filters.query(name, lambda: table.ordered()[start : start + PAGE_SIZE])
        return query.rows(now=table.now.timestamp())
