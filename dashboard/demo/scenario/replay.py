"""Shows Porthole's own readers and store each past version of a job, as a watch would have."""

from datetime import datetime

from django.utils import timezone

from dashboard.demo.scenario.runs import Run
from dashboard.demo.scenario.teams import FOUNDED, LANGUAGE_TRAINING
from dashboard.demo.scenario.world import HISTORY, World, deletion_time
from dashboard.jobs.models import Job
from tenants.models import Namespace, SyncState
from tenants.raw import Json
from tenants.sync import store
from tenants.sync.lease import locked
from tenants.sync.registry import SOURCES, Source


def replay_history() -> None:
    namespaces = {row.name: row for row in Namespace.objects.live()}
    world = World(namespaces[LANGUAGE_TRAINING].created + FOUNDED)
    for run in world.deleted:
        versions = [run.manifest(run.at(moment)) for moment in run.changes()]
        source = _source_of(versions[0])
        seen = [store.observe(source, version) for version in versions]
        seen[-1].gone = True
        for each in seen:
            each.namespace_uid = namespaces[run.job.namespace].uid
        with locked(source.name):
            store.save(source, seen, now=deletion_time(run))
    for run in (*world.featured, *world.finished):
        _recover_erased_times(run, world.seeded)
    SyncState.objects.update(first_listed=world.seeded - HISTORY, changed=timezone.now())


def _recover_erased_times(run: Run, seeded: datetime) -> None:
    """A job that is still in the cluster may have lost starts that a watch would have seen."""
    versions = [run.manifest(run.at(moment)) for moment in run.changes() if moment <= seeded]
    source = _source_of(versions[0])
    with locked(source.name):
        rows = Job.objects.filter(uid=versions[0]["metadata"]["uid"], usage_incomplete=True)
        if row := rows.first():
            rows.update(ledger={})
            seen = [store.observe(source, version, as_of=row.version) for version in versions]
            store.save(source, seen)


def _source_of(manifest: Json) -> Source:
    group = manifest["apiVersion"].partition("/")[0]
    return SOURCES[f"{manifest['kind'].lower()}s.{group}"]
