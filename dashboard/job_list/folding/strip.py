"""A group's runs from oldest to newest, and since when they have failed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from django.utils.safestring import SafeString

from dashboard.job_list.cells import group_name
from dashboard.job_list.filters import JobFilter
from dashboard.job_list.folding.cells import state_counts
from dashboard.job_list.folding.keys import opened
from dashboard.jobs.addresses import job_addresses
from dashboard.jobs.models import Job
from dashboard.kinds.summary import State
from dashboard.ui import formats
from dashboard.ui.components import look

MOST_RUNS_READ = 2000
MOST_BARS = 100
FEWEST_SLOTS = 30  # so that three runs are not drawn as three slabs
SHORTEST_BAR = 8  # in percent
_READ = ("uid", "kind", "namespace", "name", "state", "created", "finished", "run_seconds")


class Streak(NamedTuple):
    """The failures since the latest success."""

    failures: int
    first: Any
    last_success: Any


class Bar(NamedTuple):
    run: Any
    address: str
    tone: str
    title: str
    # The position and size, in percent.
    x: str
    middle: str
    y: str
    height: str


def streak(runs: Sequence[Any], *, scheduled: bool = False) -> Streak | None:
    """The latest failures in a row, of runs given newest first. A sweep's trials have no order."""
    ended = [run for run in runs if run.state in (State.SUCCEEDED, State.FAILED)]
    failed = list(takewhile(lambda run: run.state == State.FAILED, ended))
    if not failed:
        return None
    before = ended[len(failed)] if len(ended) > len(failed) else None
    if not scheduled and _is_sweep(ended):
        return None
    return Streak(len(failed), failed[-1], before)


def _is_sweep(runs: Sequence[Any]) -> bool:
    """Whether most runs overlap. Two alone must overlap for most of the earlier one."""
    pairs = list(pairwise(runs))
    overlapping = [
        (later, one) for later, one in pairs if one.finished and one.finished > later.created
    ]
    if len(pairs) == len(overlapping) == 1:
        [(later, one)] = overlapping
        return bool(one.finished - later.created > later.created - one.created)
    return len(overlapping) > len(pairs) / 2


@dataclass(frozen=True)
class Strip:
    name: str
    what: str
    runs: Sequence[Any]  # newest first

    @property
    def namespace(self) -> str:
        return str(self.runs[0].namespace)

    @property
    def cut_short(self) -> bool:
        return len(self.runs) == MOST_RUNS_READ

    @property
    def counts(self) -> SafeString:
        return state_counts(Counter(run.state for run in self.runs))

    @property
    def streak(self) -> Streak | None:
        return streak(self.runs, scheduled=self.what.startswith(("Cron", "Scheduled")))

    @property
    def drawn(self) -> Sequence[Any]:
        return self.runs[:MOST_BARS][::-1]

    @property
    def longest(self) -> float:
        return max(run.run_seconds or 0 for run in self.drawn)

    @property
    def _slot(self) -> float:
        return 100 / max(len(self.drawn), FEWEST_SLOTS)

    @property
    def width(self) -> str:
        return f"{self._slot * 0.8:.2f}"

    def bars(self) -> list[Bar]:
        address, longest, slot, bars = job_addresses(), self.longest or 1, self._slot, []
        for place, run in enumerate(self.drawn):
            height = max(SHORTEST_BAR, 100 * (run.run_seconds or 0) / longest)
            took = "" if run.run_seconds is None else f", ran {formats.duration(run.run_seconds)}"
            title = f"{run.name}: {run.state}{took}. Created {formats.minute(run.created)}"
            sizes = (place * slot, (place + 0.4) * slot, 100 - height, height)
            tone = look(run.state)[0]
            bars.append(Bar(run, address(run), tone, title, *(f"{size:.2f}" for size in sizes)))
        return bars


def strip_for(filters: JobFilter) -> Strip | None:
    """The strip of an opened group. It ignores other filters, and includes deleted runs."""
    if filters.problems or not (chosen := opened(filters)):
        return None
    if len(filters.values.get("namespace", ())) != 1:
        return None
    name, value = chosen
    jobs = Job.visible_to(filters.request.viewer, history=True)
    for one in ("namespace", "earlier_namespace"):
        jobs = filters.filters[one].filter(jobs, filters.values.get(one, False))
    jobs = filters.filters[name].filter(jobs, [value]).with_totals(filters.now)
    found = jobs.order_by("-created", "-name").values_list(*_READ, "namespace_uid", named=True)
    runs: list[Any] = list(found[:MOST_RUNS_READ])
    runs = [run for run in runs if run.namespace_uid == runs[0].namespace_uid]
    title, what = group_name(value) if name == "group" else (value, "")
    return Strip(title, what, runs) if runs else None
