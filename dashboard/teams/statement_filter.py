"""Whose statement, and for which month."""

from datetime import date
from typing import Any

from django import forms
from django.conf import settings
from django.utils.functional import cached_property

from dashboard.jobs.caveats import of_period
from dashboard.jobs.ledger.calendar import MONTHS, closing_time, day_at, month_of
from dashboard.jobs.ledger.models import MonthSum
from dashboard.jobs.ledger.reach import Reach
from dashboard.jobs.ledger.rights import in_part, seen_whole, with_hours_out_of_sight
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.jobs.selectors import Selector, read_selector
from dashboard.teams.filters import known_teams
from dashboard.teams.statements import Line, Statement
from dashboard.ui.caveats import Caveat, Code
from dashboard.ui.dates import BadDate, read_date
from dashboard.ui.filters import QUOTES, Choice, Filter, FilterSet


class OneTeam(Choice):
    def known(self) -> dict[str, str]:
        """Includes teams that have no namespace now, but have hours in earlier months."""
        viewer = self.parent.request.viewer
        earlier = MonthSum.visible_to(viewer).exclude(team="").values_list("team", flat=True)
        return {name: name for name in (*known_teams(viewer), *earlier.distinct())}

    def read_all(self, typed: list[str]) -> Any:
        if len(teams := super().read_all(typed)) > 1 or self.unmatched:
            raise forms.ValidationError("takes one team.")
        return teams[0]


class BillingLabel(Filter):
    def read(self, typed: str) -> Selector:
        try:
            selector = read_selector(typed.strip(QUOTES))
        except ValueError as problem:
            raise forms.ValidationError(str(problem)) from None
        if selector.key not in (keys := settings.JOBS.billing_labels):
            raise forms.ValidationError(f"“{selector.key}” is not one of {', '.join(keys)}.")
        return selector


class Month(Filter):
    def read(self, typed: str) -> int:
        try:
            start, end = read_date(typed, self.parent.now)
        except BadDate as problem:
            raise forms.ValidationError(f"“{typed}” {problem}") from None
        month = month_of(day_at(start))
        if (start, end) != (MONTHS.start(month), MONTHS.start(month + 1)):
            raise forms.ValidationError(f"“{typed}” is not one whole month, such as 2026-03.")
        if start > self.parent.now:
            raise forms.ValidationError(f"“{typed}” has not begun.")
        return month


class StatementFilter(FilterSet):
    team = OneTeam(label="Team")
    label = BillingLabel(label="Label")
    month = Month(label="Month")

    @cached_property
    def whose(self) -> str:
        named = (f"{name} {self.values[name]}" for name in ("team", "label") if name in self.values)
        return ", ".join(named) or "all that you may list"

    @cached_property
    def number(self) -> int:
        return int(self.values.get("month", month_of(day_at(self.now)) - 1))

    @property
    def first_day(self) -> date:
        return MONTHS.first_day(self.number)

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.request.viewer, self.now)

    @property
    def closed(self) -> bool:
        return self.now >= closing_time(self.number) and self.reach.holds()

    @cached_property
    def statement(self) -> Statement:
        rows = MonthSum.visible_to(self.request.viewer)
        if team := self.values.get("team"):
            rows = rows.of_teams([team])
        if label := self.values.get("label"):
            rows = rows.with_labels([str(label)])
        return Statement(rows.none() if self.problems else rows, self.number, self.now)

    @cached_property
    def qs(self) -> list[Line]:
        return self.statement.lines

    @property
    def caveats(self) -> list[Caveat]:
        viewer, label = self.request.viewer, self.values.get("label")
        since, until = MONTHS.start(self.number), min(MONTHS.start(self.number + 1), self.now)
        found = self._partial + self.reach.caveats(since, until, [label.key] if label else [])
        found += of_period(viewer, since, until)
        if jobs := self.statement.unknown_jobs:
            lead = f"The usage of {jobs:,} job{'s' * (jobs != 1)} is partly unknown."
            found.append(Caveat(Code.GAP, lead, "Only known hours are on this statement."))
        if self.statement.lacks_memory:
            lead = "Some jobs’ memory was not recorded."
            found.append(Caveat(Code.GAP, lead, "It is not on this statement."))
        return found

    @property
    def _partial(self) -> list[Caveat]:
        viewer = self.request.viewer
        if team := self.values.get("team"):
            if not seen_whole(viewer, [team], self.now):
                return in_part([team])
            # A viewer who sees the whole team today may be told that it once had more.
            if not with_hours_out_of_sight(viewer, [team], self.number):
                return []
            detail = "An admin’s statement has its deleted and moved namespaces too."
            return [Caveat(Code.PARTIAL, f"You may not list all that {team} had then.", detail)]
        if viewer.access(JOB_RESOURCES) == "all":
            return []
        detail = "Jobs that you may not list are not on this statement."
        return [Caveat(Code.PARTIAL, "You see only a part of the cluster.", detail)]
