"""What the demo's cluster holds at the start. It depends only on the moment of seeding."""

from datetime import datetime, timedelta

from dashboard.demo.scenario import catalog, mishaps, series, shortage
from dashboard.demo.scenario.audit import audit_objects
from dashboard.demo.scenario.featured import featured_runs
from dashboard.demo.scenario.footprint import Footprint, footprint, queue_entry
from dashboard.demo.scenario.manifests import compress_nodes
from dashboard.demo.scenario.placement import place_all
from dashboard.demo.scenario.projects import project_labels
from dashboard.demo.scenario.queues import QueueEntry, platform_objects, queue_objects
from dashboard.demo.scenario.runs import Run
from dashboard.demo.scenario.standalone import standalone_objects
from dashboard.demo.scenario.teams import team_objects
from tenants.raw import Json

HISTORY = timedelta(days=62)


def deletion_time(run: Run) -> datetime:
    """Flyte clears finished runs within a day. The teams clear the rest after two weeks."""
    assert run.finished
    if run.job.name.startswith(shortage.NAME):
        return run.finished + timedelta(hours=1)  # its ttlSecondsAfterFinished
    return run.finished + (timedelta(hours=23) if run.job.kind == "flyte" else timedelta(days=14))


class World:
    def __init__(self, seeded: datetime) -> None:
        self.seeded = seeded
        last = seeded - timedelta(minutes=20)
        past = catalog.finished_runs("past", 1000, seeded - HISTORY, last)
        past += catalog.finished_runs("today", 30, seeded - timedelta(hours=22), last)
        lately = seeded - timedelta(days=13)
        past += catalog.finished_runs("whole-node", 14, lately, last, catalog.WHOLE_NODE)
        past += [*series.nightly(seeded), series.stalled(seeded), *mishaps.past_runs(seeded)]
        past += shortage.backlog(seeded)
        self.featured = [
            *featured_runs(seeded),
            *series.sweep(seeded),
            *mishaps.troubled_runs(seeded),
        ]
        for run in (*self.featured, *past):
            run.job.labels |= project_labels(run.job)
        runs = [*self.featured, *past]
        self.earlier = [attempt for run in runs for attempt in run.earlier]
        place_all([*runs, *self.earlier], seeded)
        self.finished = [run for run in past if deletion_time(run) > seeded]
        self.deleted = [run for run in past if deletion_time(run) <= seeded]

    def footprints(self, *, with_logs: bool = True) -> list[tuple[Run, Footprint]]:
        def of(run: Run) -> Footprint:
            job, pods = run.at(self.seeded), self.has_pods(run)
            return footprint(run, job, self.seeded, with_pods=pods, with_logs=with_logs)

        return [(run, of(run)) for run in (*self.featured, *self.finished)]

    def entries(self) -> list[QueueEntry]:
        return [asked for run in self.featured if (asked := queue_entry(run, run.at(self.seeded)))]

    def objects(self) -> list[Json]:
        objects = [
            *team_objects(self.seeded),
            *audit_objects(self.seeded),
            *platform_objects(self.seeded),
            *standalone_objects(self.seeded),
            *queue_objects(self.entries(), self.seeded),
        ]
        for run, made in self.footprints(with_logs=False):
            objects += [run.manifest(run.at(self.seeded)), *made.objects]
        return objects

    def has_pods(self, run: Run) -> bool:
        if run.restyle not in (None, compress_nodes) or run.pods_gone:
            return False
        if not run.finished or any(run is each for each in self.featured):
            return True
        age = self.seeded - run.finished
        if run.outcome == "failed":
            return run.job.kind != "appwrapper" and age < timedelta(days=3)
        return age < timedelta(hours=8)
