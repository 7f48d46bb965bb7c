"""The filters that the fleet's page shares with its API route."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

from django import forms
from django.utils.functional import cached_property

from dashboard.fleet.amounts import DAY, HOUR, WEEK, block_start
from dashboard.fleet.report import Figures, Report, recorded_times
from dashboard.fleet.rights import shown_clusters
from dashboard.ui.caveats import Caveat, Code
from dashboard.ui.filters import BACKWARDS, Choice, Filter, FilterSet, Moment, Rows
from tenants.access.viewer import ViewerRequest

STEPS = {"hour": HOUR, "day": DAY, "week": WEEK}
MOST_STEPS = 1100
USUAL_PERIOD = 30 * DAY


class Step(NamedTuple):
    gpu_type: str
    start: int
    figures: Figures


class StepChoice(Filter):
    schema = {"type": "string", "enum": list(STEPS)}

    def read(self, typed: str) -> str:
        if typed.lower() not in STEPS:
            raise forms.ValidationError(f"“{typed}” is not one of {', '.join(STEPS)}.")
        return typed.lower()


class ModelChoice(Choice):
    """The report applies it, since blocks are folded into models as they are read."""

    counted = False

    def match(self, typed: str, known: Mapping[str, str]) -> str:
        if not known:
            raise forms.ValidationError(f"“{typed}” matches nothing that you may see.")
        return super().match(typed, known)

    def tally(self, rows: Rows) -> Mapping[str, int]:
        return dict.fromkeys(self.labels, 1)


class FleetFilter(FilterSet):
    """Its rows are a Step for each GPU type and step."""

    arranging = ("sort", "step")

    gpu_type = ModelChoice(label="GPU type", partial=True)
    since = Moment(
        help_text="A time, a date or an age as `7d`. By default, 30 days before `until`."
    )
    until = Moment(end=True)
    step = StepChoice(label="Step", hidden=True, help_text="In UTC. By default, `day`.")

    def __init__(self, request: ViewerRequest) -> None:
        super().__init__(request.GET, [], request=request)
        self.clusters = recorded_times(request.viewer)
        self.all_models = {model for one in self.clusters for model in one.models}
        choice = self.filters["gpu_type"]
        choice.choices = choice.labels = {name: name for name in sorted(self.all_models) if name}

    @cached_property
    def period(self) -> tuple[int, int]:
        """Widened to whole hours, and no further than the present one."""
        until = min(self.values.get("until", self.now), self.now).timestamp()
        since = self.values["since"].timestamp() if "since" in self.values else until - USUAL_PERIOD
        return block_start(since, HOUR), ceil(until / HOUR) * HOUR

    @property
    def step_name(self) -> str:
        return self.values.get("step", "day")

    def allows(self, step: str) -> bool:
        return self.period[1] - self.period[0] <= MOST_STEPS * STEPS[step]

    @cached_property
    def problems(self) -> list[str]:
        if found := super().problems:
            return found
        if self.period[0] >= self.period[1]:
            return [BACKWARDS]
        if not self.allows(self.step_name):
            return [f"Step: a period may have at most {MOST_STEPS:,} {self.step_name}s."]
        return []

    @cached_property
    def report(self) -> Report:
        chosen = self.values.get("gpu_type", ())
        return Report(self.request.viewer, self.clusters, *self.period, chosen)

    @cached_property
    def steps(self) -> dict[str, dict[int, Figures]]:
        """A period before the record has every type, with nothing known of it."""
        models = self.values.get("gpu_type") or self.report.models or self.all_models
        return self.report.steps(STEPS[self.step_name], sorted(models, key=lambda n: (not n, n)))

    def without(self, *names: str) -> list[Step]:
        """The report applies every filter. No picker counts rows, so none is ever left out."""
        steps = {} if self.problems or names else self.steps
        return [Step(model, *step) for model, own in steps.items() for step in own.items()]

    @property
    def caveats(self) -> list[Caveat]:
        recorded = {one.recording.cluster_id for one in self.clusters}
        seen = shown_clusters(self.request.viewer)
        lead, detail = "The fleet is not recorded yet.", "That begins once nodes and pods are read."
        new = [
            Caveat(Code.HISTORY, one.named(lead), detail) for one in seen if one.id not in recorded
        ]
        return new + self.report.caveats
