"""Weighs what Kueue wrote on a Workload against the queues and nodes that the viewer may read.

Kueue's message can be stale. What nothing confirms for this viewer is only quoted.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from math import inf
from typing import Any

from django.conf import settings
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from dashboard.jobs.sql import Listed
from dashboard.kinds.devices import gpus_in
from dashboard.queues import amounts, sentences
from dashboard.queues.findings import Finding, Obstacle
from dashboard.queues.models import DOWN, ClusterQueue, LocalQueue, Workload
from dashboard.queues.quota_verdicts import QuotaVerdict
from dashboard.queues.reasons import Basis, queue_trouble
from dashboard.queues.sentences import STUCK, Code, Reason
from dashboard.queues.surroundings import RESOURCES, TRIED, Surroundings
from tenants.access.cluster_viewer import ClusterViewer
from tenants.compiled import plain_rows

# Kueue makes a Workload, and resumes an admitted job, within seconds.
OVERDUE = timedelta(minutes=2)


def is_overdue(since: datetime | None) -> bool:
    return since is not None and timezone.now() - since > OVERDUE


def reasons_for(viewer: ClusterViewer, workloads: Iterable[Workload]) -> dict[str, Reason]:
    """By UID, for those that wait. The number of queries does not grow with theirs."""
    waiting = [workload for workload in workloads if workload.code]
    if any(workload.basis for workload in waiting):
        viewer.scopes(RESOURCES)  # together, in two round trips
    around = Surroundings(viewer, waiting)
    return {workload.uid: _reason(workload, around) for workload in waiting}


def stuck_among(viewer: ClusterViewer, rows: QuerySet[Workload]) -> dict[str, bool]:
    """By UID, those for which someone has to act: true if that is proved, false if it is quoted.

    Weighs one of each set of like Workloads, since a sweep makes hundreds.
    """
    if not (sets := {uids[0]: uids for uids in _alike(viewer, rows.exclude(code=""))}):
        return {}
    reasons = reasons_for(viewer, Workload.visible_to(viewer).filter(uid__in=Listed([*sets])))
    stuck = {one: not why.quoted_since for one, why in reasons.items() if why.code in STUCK}
    return {uid: proved for one, proved in stuck.items() for uid in sets[one]}


def _alike(viewer: ClusterViewer, waiting: QuerySet[Workload]) -> Iterable[list[str]]:
    """Group Workload UIDs that would get the same verdict."""
    facts = ("code", Cast("findings", TextField()), Cast("pod_sets", TextField()))
    columns = ("uid", "namespace_uid", "queue", "shape", "serves", "basis", *facts)
    if not (rows := plain_rows(waiting.order_by("version").values_list(*columns))):
        return []
    local = LocalQueue.visible_to(viewer).filter(namespace_uid__in=waiting.values("namespace_uid"))
    queues = {
        (namespace_uid, name): target
        for namespace_uid, name, target in local.filter(state="active").values_list(
            "namespace_uid", "name", "cluster_queue"
        )
    }
    tried = {(row[1], row[3]): row[5:] for row in rows if row[5] in TRIED}
    sets = defaultdict(list)
    for uid, namespace_uid, queue, shape, serves, *own in rows:
        target = queues.get((namespace_uid, queue), (namespace_uid, queue))
        sets[target, serves and uid, tried.get((namespace_uid, shape)), *own].append(uid)
    return sets.values()


def _reason(workload: Workload, around: Surroundings) -> Reason:
    stored = workload.reason
    if not workload.basis:
        return stored
    found = _about_its_queue(workload, around) or _about_quota(workload, around)
    if found.code == Code.WAITING_FOR_QUOTA and (own := around.own_pods(workload)):
        found = _beside_own_pods(workload, own, found, around)
    # A preempted job is always short of quota next. Any other obstacle is the bigger news.
    return stored if stored.code == Code.PREEMPTED and found.code not in STUCK else found


def _about_its_queue(workload: Workload, around: Surroundings) -> Reason | None:
    """None if its queue works, as far as is known."""
    local, cluster = around.local_queue(workload), around.cluster_queue(workload)
    if local and local.state == "stopped":
        return queue_trouble("Local", local.name, local.state)
    if cluster and cluster.state in DOWN:
        return queue_trouble("Cluster", cluster.name, cluster.state)
    if local and local.state in DOWN:
        gone = local.cause == "ClusterQueueDoesNotExist"
        return queue_trouble("Cluster", local.cluster_queue, "" if gone else local.state)
    if workload.basis != Basis.QUEUE or (local and local.state == "active"):
        return None
    if not local and around.knows_local_queues(workload):
        return queue_trouble("Local", workload.queue, "")
    return workload.last_word


def _about_quota(workload: Workload, around: Surroundings) -> Reason:
    tried = around.last_tried(workload)
    stated, quoted = tried.reason, tried.last_word
    if tried.basis == Basis.QUEUE:  # which has since been repaired
        stated = quoted = sentences.UNTRIED
    if not (queue := around.cluster_queue(workload)):
        return quoted
    # When a queue changes, Kueue tries its Workloads again, but under StrictFIFO only the first.
    behind = queue.strict_fifo and queue.pending != 1
    findings = [Finding(*finding) for finding in tried.findings]
    if behind:
        findings = [one for one in findings if one.obstacle != Obstacle.UNSUITABLE]
    gpus = settings.JOBS.gpu_resources
    verdict = QuotaVerdict(queue, workload.read_pod_sets(), findings, around, gpus)
    if never := verdict.never():
        return never
    if tried.basis == Basis.RULE:
        return quoted if behind else stated
    if behind and tried.basis != Basis.FLAVORS:
        return sentences.BEHIND_HEAD
    # A slice needs only what it adds to the one before, and Kueue's figure has that.
    if short := None if workload.grows else verdict.short():
        advice = sentences.IN_ORDER if behind else sentences.FITS
        return short._replace(advice=advice) if verdict.fits() else short
    flavors = (name for need in verdict.needs for name in need.flavors)
    if stated == sentences.NO_PLACEMENT and any(map(around.topology_nodes, flavors)):
        return sentences.NODES_BUSY
    return sentences.FITS_NOW if stated.code in STUCK and verdict.fits() else quoted


def _beside_own_pods(
    workload: Workload, own: list[Any], found: Reason, around: Surroundings
) -> Reason:
    held = sum(one.gpus or 0 for one in own)
    holding = f"Its job's own pods hold {amounts.gpus(held)}, and do not end by themselves."
    queue = around.cluster_queue(workload)
    # A pod that was admitted later shows a rollout that is getting on.
    stalled = is_overdue(workload.since) and all(one.since <= workload.since for one in own)
    if queue and stalled and held + (workload.gpus or 0) > (most := _most_gpus(queue, around)):
        message = f"{holding} Its queue can give at most {amounts.gpus(most)}."
        return Reason(Code.EXCEEDS_QUOTA, message, f"Waiting will not help: {sentences.OWN_PODS}")
    advice = f"Waiting helps only if other jobs hold enough. If not, {sentences.OWN_PODS}"
    return found._replace(message=f"{found.message} {holding}", advice=advice) if held else found


def _most_gpus(queue: ClusterQueue, around: Surroundings) -> float:
    rooms, names = around.tree.rooms(queue).items(), settings.JOBS.gpu_resources
    most = [gpus_in({resource: room.at_most}, names) for (_, resource), room in rooms]
    return sum(inf if gpus is None else gpus for gpus in most)
