"""Records each node's states as they pass, and finds its outages in them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from dashboard.nodes.health import NodeState
from dashboard.nodes.models import NodeInterval
from tenants.clusters import Cluster
from tenants.sync.registry import Change

_facts = attrgetter("node_uid", "state", "reason", "silent", "boot_id", "gpu_type", "gpus", "spot")


class Outage(NamedTuple):
    start: float
    end: float | None  # None while it lasts
    reason: str  # of the fault with which it began


def record(cluster: Cluster, changes: list[Change], now: datetime) -> None:
    names = {change.after.name for change in changes}
    rows = NodeInterval.in_cluster(cluster)
    current = {one.name: one for one in rows.filter(name__in=names, end=None)}
    stored, added = list(current.values()), []
    for node, new in ((one.after, new) for one in changes for new in one.after.began):
        last = current.get(new.name)
        # A list stores a new node before it finds an earlier one of that name gone.
        replaced = (
            last and node.deleted and last.node_uid != node.uid and last.state != NodeState.GONE
        )
        if replaced or (last and _facts(last) == _facts(new)):
            continue
        _date(new, last, now.timestamp())
        if last:
            last.end = new.start
            same_boot = bool(last.boot_id) and last.boot_id == new.boot_id
            last.kept_running = last.silent and not new.silent and same_boot
        current[new.name] = new
        added.append(new)
    rows.bulk_update([one for one in stored if one.end], ["end", "kept_running"])
    rows.bulk_create(added)


def _date(new: NodeInterval, last: NodeInterval | None, now: float) -> None:
    """A status dates only the start and the end of a fault. Other changes date from now."""
    troubled = new.silent or new.state == NodeState.FAULTY
    if not last:
        new.start = new.start if troubled else now
    elif troubled and not (last.silent or last.state == NodeState.FAULTY):
        new.start = max(new.start, last.start)
    elif new.start <= last.start or not (last.silent or last.state == NodeState.FAULTY):
        new.start = max(now, last.start)


def outages(intervals: Iterable[NodeInterval]) -> Iterator[Outage]:
    """The outages in one node's ordered intervals. Faults that overlap or touch make one."""
    outage = None
    for interval in intervals:
        if interval.state == NodeState.FAULTY:
            outage = outage or Outage(interval.start, None, interval.reason)
            outage = outage._replace(end=interval.end)
        elif outage:
            yield outage
            outage = None
    if outage:
        yield outage
