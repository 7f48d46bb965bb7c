"""What runs and waits now, in a team or a namespace."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, F, Sum

from dashboard.jobs.models import Job, JobQuerySet
from dashboard.kinds.summary import State
from dashboard.teams.words import TeamFigure
from dashboard.ui import formats
from dashboard.ui.clusters import address
from tenants.access.viewer import Viewer

MOST_JOBS = 5
SHOWN = ("cluster_id", "kind", "namespace", "name", "submitter", "created", "started")
ASKED = {State.RUNNING.value: "gpus_held", State.QUEUED.value: "gpus"}
LABELS = {State.RUNNING.value: "Running now", State.QUEUED.value: "Waiting now"}


class Present(NamedTuple):
    figure: TeamFigure
    state: str
    jobs: JobQuerySet

    @property
    def first(self) -> list[Job]:
        """The running jobs that hold the most GPUs, or the queued jobs that have waited longest."""
        order: Any = (
            F("gpus_held").desc(nulls_last=True) if self.state == State.RUNNING else "created"
        )
        return list(self.jobs.only(*SHOWN, *ASKED.values()).order_by(order, "uid")[:MOST_JOBS])


def running_and_waiting(viewer: Viewer, jobs: JobQuerySet, **query: object) -> Iterator[Present]:
    """`query` holds the filters with which the Jobs list shows the same `jobs`."""
    sums = {name: Sum(name) for name in ASKED.values()}
    rows = jobs.filter(state__in=ASKED).values("state").annotate(jobs=Count("*"))
    found = {row["state"]: row for row in rows.annotate(**{f"all_{n}": s for n, s in sums.items()})}
    for state, column in ASKED.items():
        count, gpus = (found.get(state, {}).get(name) or 0 for name in ("jobs", f"all_{column}"))
        note = f"{'holding' if state == State.RUNNING else 'asking for'} {formats.number(gpus)} GPU"
        figure = TeamFigure(
            LABELS[state],
            f"{formats.number(count)} job{'s' * (count != 1)}",
            note + "s" * (gpus != 1) if gpus else "",
            address(viewer, "jobs", mine="false", state=state, **query),
        )
        yield Present(figure, state, jobs.filter(state=state) if count else jobs.none())
