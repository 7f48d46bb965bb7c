"""The jobs filters, giving rows of usage in place of jobs."""

from typing import Any, Self

from django.conf import settings
from django.http import QueryDict
from django.utils.functional import cached_property

from dashboard.job_list.choices import NO_TEAM, AnyEndingChoice, TeamChoice
from dashboard.job_list.tallies import Tallies
from dashboard.jobs.ledger.calendar import DAYS, MONTHS
from dashboard.jobs.ledger.rights import of_parts
from dashboard.jobs.ledger.tariffs import in_force
from dashboard.jobs.models import Job, Use, any_copies
from dashboard.jobs.multikueue import of_hours_elsewhere
from dashboard.jobs.resources import is_measured
from dashboard.ui.caveats import Caveat, Code
from dashboard.ui.filters import Flag
from dashboard.ui.formats import percent
from dashboard.usage.amounts import Amounts
from dashboard.usage.calendar import period_before
from dashboard.usage.choices import GroupBy
from dashboard.usage.figures import Period, Usage
from dashboard.usage.from_jobs import JobReport
from dashboard.usage.from_ledger import LedgerReport
from dashboard.usage.groupings import GROUPINGS, LABEL, Grouping, grouping_named
from dashboard.usage.ledger_filter import LedgerFilter
from dashboard.usage.report import Report, Selection
from dashboard.usage.words import cost_heading
from tenants.access.viewer import ViewerRequest

MEASURES = {
    "gpu_hours": "GPU-hours",
    "idle_gpu_hours": "Idle GPU-hours",
    "cost": "Cost",
    "cpu_hours": "CPU-hours",
    "jobs": "Jobs",
}
MOST_GROUPS = 5000  # of a label, which can differ for every job


class UsageFilter(LedgerFilter):
    arranging: tuple[str, ...] = ("sort", "by", "then_by", "compare", "include_deleted")
    by_copies = True

    needs_waits = True  # which take longer than all other figures

    by = GroupBy(label="By", help_text="What to group by. Default: `submitter`.")
    then_by = GroupBy(label="Then by", help_text="Gives a row for each pair of groups.")
    team = TeamChoice(label="Team", help_text=f"That of its namespace at the time, or `{NO_TEAM}`.")
    ended_by = AnyEndingChoice(
        label="Attempts ended by",
        hidden=True,
        help_text="Only the hours of attempts that ended so.",
    )
    compare = Flag(
        label="Compare",
        method="unchanged",
        hidden=True,
        help_text="Adds the figures of the period before. It needs `since`.",
    )
    include_deleted = Flag(
        label="Include deleted",
        method="unchanged",
        hidden=True,
        off_label="Without deleted jobs",
        help_text="Default: true.",
    )

    @classmethod
    def of(cls, request: ViewerRequest, query: QueryDict | None = None) -> Self:
        query = (request.GET if query is None else query).copy()
        if not "".join(query.getlist("include_deleted")).strip():
            query["include_deleted"] = "true"
        return super().of(request, query)

    @cached_property
    def problems(self) -> list[str]:
        found, then = list(super().problems), self.then_grouping
        if self.values.get("then_by") == self.values.get("by", "submitter"):
            found.append("Then by: choose another grouping than the first.")
        elif then and then.by_time and self.grouping.by_time:
            found.append("Then by: choose either days, weeks or months.")
        if self.values.get("compare") and not self.data.get("since", "").strip():
            found.append("Compare: choose a period with a start, since nothing is before all time.")
        for name, grouping in (("by", self.grouping), ("then_by", then)):
            by_label = grouping and self.values.get(name, "").startswith(LABEL)
            if grouping and by_label and not found and self._too_many_groups(grouping):
                found.append(
                    f"{self.filters[name].label}: the {grouping.in_words} has over "
                    f"{MOST_GROUPS:,} values here. Choose a shorter period, or add a filter."
                )
        return found

    @cached_property
    def grouping(self) -> Grouping:
        return grouping_named(self.values.get("by", "submitter"))

    @cached_property
    def then_grouping(self) -> Grouping | None:
        return grouping_named(name) if (name := self.values.get("then_by")) else None

    @cached_property
    def _own_caveats(self) -> list[Caveat]:
        """A gap also touches the hours of jobs that still exist."""
        found = self._history(self.period) if self.values.get("include_deleted") else []
        found += self._gaps + self._elsewhere
        if "team" in (*self.values, self.values.get("by"), self.values.get("then_by")):
            found += of_parts(self.request.viewer, self.values.get("team"), self.now)
        if self.shows_measured and (total := self.report.total).partly_measured:
            lead = (
                f"{percent(1 - (total.measured_share or 0))} of these GPU-hours were not measured."
            )
            found.append(
                Caveat(Code.UNMEASURED, lead, "Utilization and idle hours leave them out.")
            )
        return found

    @property
    def _elsewhere(self) -> list[Caveat]:
        if not any_copies():
            return []
        viewer = self.request.viewer
        listed = type(self)(self.data, Job.visible_to(viewer, history=True), request=self.request)
        listed.values = self.values
        return of_hours_elsewhere(viewer, listed.without())

    @property
    def caveats(self) -> list[Caveat]:
        return self._own_caveats + [
            one._replace(lead=f"In the period before: {one.lead}") for one in self.caveats_before
        ]

    @property
    def caveats_before(self) -> list[Caveat]:
        return self.earlier._own_caveats if self.compares else []

    @cached_property
    def period_before(self) -> Period | None:
        since, until = self.period.since, self.period.until
        if self.problems or not since or since >= until:
            return None
        return period_before(since, until, ongoing=until == self.now)

    @property
    def compares(self) -> bool:
        return bool(self.values.get("compare") and self.period_before)

    @cached_property
    def report(self) -> Report:
        then = None if self.problems else self.then_grouping
        keys, selection = (self.grouping.key, then and then.key), self._selection()
        if self.sums is None or self.problems or self.period.start >= self.period.end:
            report: Report = JobReport(selection, *keys).finished()
        else:
            report = LedgerReport(
                selection, self.sums, self.reach, *keys, waits=self.needs_waits
            ).finished()
        if self.compares:
            self._add_previous(report)
        return report

    def _selection(self) -> Selection:
        period, all_time = self.period, self.without("since", "until")
        active = self.without()
        if self.problems or period.start >= period.end:
            active = all_time = all_time.none()
        measured = not self.splits_attempts and (is_measured() or Use.objects.exists())
        tariffs = in_force(self.now, DAYS.numbers(period.start, period.end))
        amounts = Amounts(tariffs, measured, self.parts("gpu_type"), self.parts("ended_by"))
        return Selection(period, active, all_time, amounts)

    def _too_many_groups(self, grouping: Grouping) -> bool:
        if self.sums is None:
            rows: Any = self.without()
        else:
            months = MONTHS.numbers(self.period.start, self.period.end)
            rows = self.sums.filter(month__gte=months.start, month__lt=months.stop)
        return bool(rows.values_list(grouping.key).distinct()[MOST_GROUPS:].exists())

    @property
    def splits_attempts(self) -> bool:
        """Measured use is kept by the hour and not by attempt, so it is then unknown."""
        groupings = self.values.get("by"), self.values.get("then_by")
        return "ended_by" in (*self.values, *groupings)

    @property
    def compares_rows(self) -> bool:
        """Whether rows can be compared. Days and months cannot, as none is in both periods."""
        then = self.then_grouping
        return self.compares and not (self.grouping.by_time or (then and then.by_time))

    @cached_property
    def earlier(self) -> Self:
        """The same question, of the period before."""
        assert self.period_before
        earlier = type(self)(self.data, self.queryset, request=self.request)
        since, until = self.period_before.since, self.period_before.until
        earlier.values = self.values | {"since": since, "until": until, "compare": False}
        earlier.needs_waits = self.needs_waits
        earlier.problems, earlier.now, earlier.reach = [], self.now, self.reach
        if not self.compares_rows:  # the quickest grouping, where only the total is compared
            earlier.grouping, earlier.then_grouping = GROUPINGS["kind"], None
        return earlier

    def _add_previous(self, report: Report) -> None:
        before = self.earlier.report
        report.total.previous = before.total
        rows = {(row.key, row.then_key): row for row in before.rows}
        if not self.compares_rows:
            return
        for row in report.rows:
            row.previous = rows.pop((row.key, row.then_key), None) or Usage(priced=row.priced)
        # Whoever had use only in the period before.
        report.rows += [
            Usage(key, then_key=then_key, priced=row.priced, previous=row)
            for (key, then_key), row in rows.items()
        ]

    @cached_property
    def tallies(self) -> Tallies:
        found = self.report.tallies
        if found is None or self.problems or self.values.keys() & {"state", "kind", "mine"}:
            return super().tallies
        return Tallies(found)

    @cached_property
    def qs(self) -> list[Usage]:
        return self.report.rows

    def total(self) -> int:
        return len(self.qs)

    @property
    def shows_measured(self) -> bool:
        measured = is_measured() or self.report.total.measured_gpu_seconds
        return bool(measured) and not self.splits_attempts

    @property
    def measures(self) -> dict[str, str]:
        """The figures that this install and viewer can chart."""
        unused = {"idle_gpu_hours": not self.shows_measured, "cost": not settings.JOBS.prices}
        labels = MEASURES | {"cost": cost_heading()}
        return {name: label for name, label in labels.items() if not unused.get(name)}

    @cached_property
    def measure(self) -> str:
        """The figure that is charted, and compared for each row."""
        if (chosen := self.values.get("chart")) in self.measures:
            return str(chosen)
        return "gpu_hours" if self.report.total.gpu_seconds else "cpu_hours"
