"""Shows Porthole's own readers and store the jobs and pods that have been deleted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta

from django.utils import timezone

from dashboard.accounting import naming
from dashboard.accounting.attempts import Evictions
from dashboard.accounting.models import Recheck
from dashboard.accounting.tasks import recheck
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.desk import uid_of
from dashboard.demo.scenario.footprint import footprint
from dashboard.demo.scenario.manifests.objects import uid_for
from dashboard.demo.scenario.node_history import DELETED
from dashboard.demo.scenario.past_access import record_access
from dashboard.demo.scenario.past_fleet import record_fleet
from dashboard.demo.scenario.past_nodes import record_nodes
from dashboard.demo.scenario.past_use import STEP, record_use
from dashboard.demo.scenario.runs import Run
from dashboard.demo.scenario.teams import FOUNDED, LANGUAGE_TRAINING
from dashboard.demo.scenario.world import HISTORY, World, deletion_time
from dashboard.jobs.ledger import keeping
from dashboard.jobs.ledger.models import Book, Booking, DaySum, MonthSum
from dashboard.jobs.lock import writing_jobs
from dashboard.jobs.models import Job
from dashboard.kinds.endings import EndedBy, Ending
from dashboard.nodes.models import NodeInterval
from tenants.clusters import Cluster
from tenants.kube.resources import PODS
from tenants.models import Namespace
from tenants.raw import Json
from tenants.sync import store
from tenants.sync.lease import locked
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState

Deletion = tuple[Json, datetime]  # an object as it last was, and when it was deleted


def replay_history(cluster: Cluster) -> None:
    namespaces = {row.name: row for row in Namespace.in_cluster(cluster).live()}
    uids = {name: row.uid for name, row in namespaces.items()}
    world = World(namespaces[LANGUAGE_TRAINING].created + FOUNDED)
    # First, or the pods below would seem to be from before the install.
    SyncState.in_cluster(cluster).update(first_listed=world.seeded - HISTORY)
    record_nodes(cluster, world.seeded)
    record_access(cluster, world.seeded)
    jobs = ((run.manifest(run.at(world.seeded)), deletion_time(run)) for run in world.deleted)
    _replay(cluster, jobs, uids)
    cleared = [*world.deleted, *(run for run in world.finished if not world.has_pods(run))]
    # Later conditions have replaced those in which Kueue told of these preemptions.
    for run in world.finished:
        if run.preemptor:
            Job.in_cluster(cluster).filter(uid=uid_of(run)).update(evictions=list(_evictions(run)))
    _replay(cluster, (life for run in (*world.earlier, *cleared) for life in _past_pods(run)), uids)
    pods = [obj for obj in world.objects() if obj["kind"] == "Pod"]
    # An idle period ends at a gap in the samples, so these go on to the present minute.
    record_use(
        cluster, pods, timezone.now(), step=60, since=record_use(cluster, pods, timezone.now())
    )
    # Estimates were made while the past still counted as unwatched.
    estimated = Job.in_cluster(cluster).filter(estimated=True).values_list("uid", flat=True)
    Recheck.add(cluster, Recheck.What.JOB, estimated, timezone.now())
    naming.learn(cluster)
    _book_anew(cluster)
    record_fleet(cluster, world.seeded - HISTORY, [*world.deleted, *world.finished])
    SyncState.in_cluster(cluster).update(changed=timezone.now())


def backdate(cluster: Cluster) -> None:
    """For the second cluster, which still has all its jobs and pods."""
    began = Namespace.in_cluster(cluster).get(name=LANGUAGE_TRAINING).created + FOUNDED - HISTORY
    SyncState.in_cluster(cluster).update(first_listed=began)
    NodeInterval.in_cluster(cluster).update(start=began.timestamp())
    _book_anew(cluster)
    record_fleet(cluster, began, [])


def _book_anew(cluster: Cluster) -> None:
    """Rebuilds the ledger. The past was replayed into closed months, where it counts as late."""
    while recheck(cluster, timezone.now()):
        pass
    with writing_jobs(cluster):
        DaySum.objects.filter(of__cluster_id=cluster.id).delete()
        for model in (MonthSum, Booking, Book):
            model.in_cluster(cluster).delete()
    while keeping.keep(cluster, timezone.now()):
        pass


def _evictions(run: Run) -> Evictions:
    ends = [attempt.finished.timestamp() for attempt in run.earlier if attempt.finished]
    seen = [Ending(EndedBy.PREEMPTION.value, end, "Preempted") for end in ends]
    seen[-1] = seen[-1]._replace(preemptor=run.preemptor)
    return Evictions(len(seen), [list(ending) for ending in seen])


def _past_pods(run: Run) -> Iterator[Deletion]:
    assert run.started and run.finished
    # Ray's pods run until their cluster is deleted, which ends their containers.
    stopped = run.job.kind == "rayjob"
    moment = run.finished - timedelta(seconds=stopped)
    for obj in footprint(run, run.at(moment), moment, with_pods=True, with_logs=False).objects:
        if obj["kind"] != "Pod":
            continue
        if gone := DELETED.get(obj["spec"].get("nodeName")):  # no Node is left to tell its type
            obj["spec"]["nodeSelector"] = {"nvidia.com/gpu.product": gone.gpu_type}
        # Each attempt's pods have the same names.
        obj["metadata"]["uid"] = uid_for(obj["metadata"]["uid"], str(run.started))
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
        yield obj, run.finished


def _replay(
    cluster: Cluster, deletions: Iterable[Deletion], namespace_uids: dict[str, str]
) -> None:
    """Each day's objects are deleted together with its last, since a write for each is slow."""
    days: dict[tuple[date, str], list[Deletion]] = defaultdict(list)
    for obj, deleted in deletions:
        group = obj["apiVersion"].rpartition("/")[0]
        name = f"{obj['kind'].lower()}s.{group}".rstrip(".")
        days[deleted.date(), name].append((obj, deleted))
    for (_, name), of_day in sorted(days.items()):
        if not (source := SOURCES.get(name)):
            continue  # its kind is turned off
        seen = [store.observe(cluster, source, obj, gone=True) for obj, _ in of_day]
        for each in seen:
            each.namespace_uid = namespace_uids[each.namespace]
        last = max(deleted for _, deleted in of_day)
        with locked(cluster, name):
            store.save(cluster, source, seen, now=last)
            if name == PODS.key:
                record_use(cluster, (obj for obj, _ in of_day), last + timedelta(seconds=STEP))
