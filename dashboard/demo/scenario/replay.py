"""Shows Porthole's own readers and store the past jobs and pods, as a watch would have."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.footprint import footprint
from dashboard.demo.scenario.runs import Run
from dashboard.demo.scenario.teams import FOUNDED, LANGUAGE_TRAINING
from dashboard.demo.scenario.world import HISTORY, World, deletion_time
from tenants.models import Namespace, SyncState
from tenants.raw import Json
from tenants.sync import store
from tenants.sync.lease import locked
from tenants.sync.registry import SOURCES

Life = tuple[list[Json], datetime]  # an object's versions, and when it was deleted


def replay_history() -> None:
    namespaces = {row.name: row for row in Namespace.objects.live()}
    uids = {name: row.uid for name, row in namespaces.items()}
    world = World(namespaces[LANGUAGE_TRAINING].created + FOUNDED)
    # First, or the pods below would seem to be from before the install.
    SyncState.objects.update(first_listed=world.seeded - HISTORY)
    jobs = (
        ([run.manifest(run.at(moment)) for moment in run.changes()], deletion_time(run))
        for run in world.deleted
    )
    _replay(jobs, uids)
    cleared = [*world.deleted, *(run for run in world.finished if not world.has_pods(run))]
    _replay((life for run in cleared for life in _past_pods(run)), uids)
    SyncState.objects.update(changed=timezone.now())


def _past_pods(run: Run) -> Iterator[Life]:
    assert run.started and run.finished
    # Ray's pods run until their cluster is deleted, which ends their containers.
    stopped = run.job.kind == "rayjob"
    moment = run.finished - timedelta(seconds=stopped)
    for obj in footprint(run, run.at(moment), moment, with_pods=True, with_logs=False).objects:
        if obj["kind"] != "Pod":
            continue
        if stopped:
            ended = build.bare_pod(
                run.job.namespace,
                obj["metadata"]["name"],
                state="Completed",
                container=obj["spec"]["containers"][0],
                started=run.started,
                finished=run.finished,
            )
            obj["status"] = ended["status"]
        yield [obj], run.finished


def _replay(lives: Iterable[Life], namespace_uids: dict[str, str]) -> None:
    """Each day's objects are deleted together with its last, since a write for each is slow."""
    days: dict[tuple[date, str], list[Life]] = defaultdict(list)
    for versions, deleted in lives:
        group = versions[0]["apiVersion"].rpartition("/")[0]
        name = f"{versions[0]['kind'].lower()}s.{group}".rstrip(".")
        days[deleted.date(), name].append((versions, deleted))
    for (_, name), of_day in sorted(days.items()):
        if not (source := SOURCES.get(name)):
            continue  # its kind is turned off
        seen = [
            store.observe(source, version, gone=version is versions[-1])
            for versions, _ in of_day
            for version in versions
        ]
        for each in seen:
            each.namespace_uid = namespace_uids[each.namespace]
        with locked(name):
            store.save(source, seen, now=max(deleted for _, deleted in of_day))
