"""What the Usage page adds to the filters: its chart, and comparing by default."""

from django.utils.functional import cached_property

from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.ui.caveats import Code, of_cache
from dashboard.ui.filters import Flag
from dashboard.usage.choices import SingleChoice
from dashboard.usage.figures import Usage
from dashboard.usage.filters import MEASURES, UsageFilter


class PageFilter(UsageFilter):
    arranging = (*UsageFilter.arranging, "chart", "all_columns")

    chart = SingleChoice(list(MEASURES), label="Chart")
    all_columns = Flag(label="All columns", method="unchanged", hidden=True)

    @property
    def compares(self) -> bool:
        """Whether to compare by default, which needs the earlier period's jobs to be kept."""
        if not (before := self.period_before):
            return False
        kept = not any(one.code == Code.HISTORY for one in self._history(before))
        return self.values.get("compare", kept)

    def comparable(self, measure: str) -> bool:
        """Whether both periods are whole enough for this figure's change to be a percentage."""
        return self._doubts <= ({Code.UNMEASURED} if measure != "idle_gpu_hours" else set())

    @cached_property
    def _doubts(self) -> set[Code]:
        viewer = self.request.viewer
        cached = of_cache(viewer, JOB_RESOURCES, counted=ACCOUNTED)
        return {one.code for one in (*cached, *self.caveats)}

    @cached_property
    def qs(self) -> list[Usage]:
        """The report's rows, with the largest charted figure first."""
        rows, measure = self.report.rows, "known_cost" if self.measure == "cost" else self.measure
        if self.grouping.by_time or self.then_grouping or measure == "gpu_hours":
            return rows
        return sorted(rows, key=lambda row: -(getattr(row, measure) or 0))
