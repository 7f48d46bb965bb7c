"""Adds up what nodes and jobs recorded between two times, in seconds since 1970."""

from bisect import bisect_right
from collections import defaultdict
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import Exists, OuterRef, Q

from dashboard.fleet import waits
from dashboard.fleet.amounts import Tally
from dashboard.jobs.models import Attempt, Job, JobAncestor, Span, Use
from dashboard.jobs.sql import Listed, among
from dashboard.kinds import KINDS
from dashboard.kinds.endings import INTERRUPTIONS
from dashboard.kinds.multikueue import ORIGINALS, Role
from dashboard.kinds.units import to_time
from dashboard.nodes import slices
from dashboard.nodes.health import NodeState
from dashboard.nodes.intervals import outages
from dashboard.nodes.models import NodeInterval, ResourceSlice
from tenants.clusters import Cluster


def add_up(tally: Tally, cluster: Cluster, since: float, until: float, *, began: float) -> None:
    """Nothing is added before `began`."""
    _add_nodes(tally, cluster, since, until)
    active = Q(active_until=None) | Q(active_until__gte=to_time(since))
    # An owner's spans, uses and attempts include its children's.
    owned = Exists(JobAncestor.objects.filter(job=OuterRef("uid")))
    jobs = Job.in_cluster(cluster).filter(active, Q(owner_uid="") | ~owned)
    jobs = jobs.exclude(multikueue__in=ORIGINALS)  # they hold the GPUs of other clusters
    uids = Listed(list(jobs.values_list("uid", flat=True)))
    _add_held(tally, uids, since, until)
    _add_interrupted(tally, uids, since, until, began)
    _add_waits(tally, Job.in_cluster(cluster).filter(uid__in=uids), since, until)


def _add_nodes(tally: Tally, cluster: Cluster, since: float, until: float) -> None:
    rows = NodeInterval.in_cluster(cluster).filter(Q(end=None) | Q(end__gte=since))
    fields = ("name", "node_uid", "start", "end", "state", "reason", "gpu_type", "gpus")
    ordered: Any = rows.order_by("name", "start", "pk").values_list(*fields, named=True)
    by_dra = slices.by_node(ResourceSlice.in_cluster(cluster))
    # A cloud gives the name of a node that has gone to another, of any type.
    for (name, _), group in groupby(ordered, attrgetter("name", "node_uid")):
        intervals, offered = list(group), by_dra.get(name)
        # A node has its GPUs before its labels and its device plugin tell of them.
        gpu_type = next((one.gpu_type for one in intervals if one.gpu_type), "")
        gpus = next((one.gpus for one in intervals if one.gpus), None)
        if offered:
            gpu_type, gpus = gpu_type or offered.gpu_type, gpus or offered.gpus
        if not (gpu_type or gpus):
            continue
        type_at = {}
        for one in intervals:
            if one.state == NodeState.GONE:
                continue
            gpu_type, gpus = one.gpu_type or gpu_type, one.gpus or gpus
            type_at[one.start] = gpu_type
            period = max(one.start, since), min(one.end or until, until)
            tally.hold(gpu_type, "node_seconds", *period, 1)
            tally.hold(gpu_type, "total" if gpus else "uncounted", *period, gpus or 1)
            if gpus and one.state != NodeState.READY:
                tally.hold(gpu_type, "down", *period, gpus)
        for outage in outages(intervals):
            if since <= outage.start < until:
                tally.add(type_at[outage.start], "outages", outage.start, 1)


def _add_held(tally: Tally, uids: Listed, since: float, until: float) -> None:
    overlapping = Q(Q(end=None) | Q(end__gt=since), job__in=uids, start__lt=until)
    spans = Span.objects.filter(overlapping, gpus__gt=0)
    spans = spans.exclude(job__multikueue=Role.ORIGINAL.value)  # it ran on another cluster's GPUs
    for gpu_type, start, end, gpus in spans.values_list("gpu_type", "start", "end", "gpus"):
        tally.hold(gpu_type, "held", max(start, since), min(end or until, until), gpus)
    uses = Use.objects.filter(overlapping).values_list(
        "gpu_type", "start", "end", "measured", "busy"
    )
    for gpu_type, start, end, measured, busy in uses:
        first = max(start, since)
        share = (min(end, until) - first) / (end - start) if end > start else 1
        tally.add(gpu_type, "measured", first, measured * share)
        tally.add(gpu_type, "busy", first, busy * share)


def _add_interrupted(tally: Tally, uids: Listed, since: float, until: float, began: float) -> None:
    """Only its end shows that an attempt was interrupted. Its hours go where they were held."""
    ended = Attempt.objects.filter(job__in=uids, ended__gte=since, ended__lt=until)
    found = set(ended.filter(ended_by__in=INTERRUPTIONS).values_list("job", "started"))
    jobs, starts = {job for job, _ in found}, defaultdict(list)
    for job, started in sorted(among(Attempt.objects.values_list("job", "started"), "job", jobs)):
        starts[job].append(started)
    spans = Span.objects.filter(ended_by__in=INTERRUPTIONS, gpus__gt=0)
    rows = spans.values_list("job", "gpu_type", "ended_by", "start", "end", "gpus")
    for job, gpu_type, ended_by, start, end, gpus in among(rows, "job", jobs):
        if (job, starts[job][max(0, bisect_right(starts[job], start) - 1)]) in found:
            period = max(start, began), min(end or until, until)
            tally.hold(gpu_type, ended_by.replace("-", "_"), *period, gpus)


def _add_waits(tally: Tally, jobs: Any, since: float, until: float) -> None:
    """The time to its first start. A workflow starts with a step that may need no GPU."""
    started = jobs.filter(started__gte=to_time(since), started__lt=to_time(until))
    workflows = [key for key, kind in KINDS.items() if kind.workflow]
    rows = started.filter(gpus__gt=0, wait_total__isnull=False).exclude(kind__in=workflows)
    fields = ("gpu_type", "gpus", "created", "started", "wait_total")
    for gpu_type, gpus, created, start, all_waits in rows.values_list(*fields):
        # Its total leaves out the time for which it was paused.
        seconds = min((start - created).total_seconds(), all_waits)
        tally.add_wait(gpu_type, start.timestamp(), waits.key(gpus, seconds))
