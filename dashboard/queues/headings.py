"""Headings that read better on a page than those which scripts expect of its CSV."""

from typing import Any, ClassVar

from dashboard.ui.tables import Table


class Reworded(Table):
    page_headings: ClassVar[dict[str, str]] = {}  # by column

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.request and "format" not in self.request.GET:
            for name, heading in self.page_headings.items():
                self.columns[name].column.verbose_name = heading
