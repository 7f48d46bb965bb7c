"""Turning observed objects into rows. Callers hold the source's lock (see `lease`)."""

import logging
from collections.abc import Container, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from tenants import raw
from tenants.clusters import Cluster
from tenants.kube.listing import resource_version
from tenants.sync.bulk import upsert
from tenants.sync.registry import ByCluster, Change, Source
from tenants.sync.rows import Cached
from tenants.sync.state import Tombstone, touch

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Observation:
    uid: str
    namespace: str
    name: str
    created: datetime
    version: int
    summary: Any = None
    readable: bool = True
    gone: bool = False
    namespace_uid: str = ""


def type_fields(source: Source, version: str) -> raw.Json:
    """What lists of built-in kinds leave out of their items."""
    return {"apiVersion": source.resource.api_version(version), "kind": source.resource.kind}


def observe(
    cluster: Cluster, source: Source, obj: raw.Json, *, as_of: int = 0, gone: bool = False
) -> Observation:
    """Read one object. `as_of` is the version of the list that held it."""
    metadata = raw.mapping(obj, "metadata")
    seen = Observation(
        uid=raw.text(metadata, "uid", limit=64),
        namespace=raw.text(metadata, "namespace"),
        name=raw.text(metadata, "name"),
        created=raw.moment(metadata, "creationTimestamp") or timezone.now(),
        version=as_of or resource_version(obj),
        gone=gone,
    )
    try:
        read = source.read
        seen.summary = read.read(cluster, obj) if isinstance(read, ByCluster) else read(obj)
    except Exception as error:
        _report(source, seen, error)
    return seen


def save(
    cluster: Cluster,
    source: Source,
    observations: Sequence[Observation],
    *,
    revive: bool = True,
    now: datetime | None = None,
) -> bool:
    """Apply observations in order, and say whether any row changed."""
    now = now or timezone.now()
    rows = source.model.unscoped.in_bulk({seen.uid for seen in observations})
    buried = _tombstones(cluster, source)
    changes: dict[str, Change] = {}
    for seen in observations:
        before = rows.get(seen.uid)
        if before and before.cluster_id != cluster.id:
            _report_copy(cluster, source, seen)
            continue
        if before is None and seen.version <= buried.get(seen.uid, -1):
            continue
        if before is None and seen.summary is None and seen.readable:
            continue
        if before and (seen.version < before.version or (before.deleted and not revive)):
            continue
        after = _updated(cluster, source, before, seen, now)
        if before and before.values() == after.values():
            continue
        after.version = seen.version
        rows[seen.uid] = after
        changes.setdefault(seen.uid, Change(before, None)).after = after
    _write(cluster, source, list(changes.values()), now)
    return bool(changes)


def missing(
    cluster: Cluster, source: Source, listed: Container[str], as_of: int, namespace: str = ""
) -> list[str]:
    """The UIDs of rows that a complete list should have held, and did not."""
    rows = _older_rows(cluster, source, as_of)
    if namespace:
        rows = rows.filter(namespace=namespace)
    return [uid for uid in rows.values_list("uid", flat=True).iterator() if uid not in listed]


def save_deleted(
    cluster: Cluster, source: Source, uids: Sequence[str], as_of: int, last_seen: datetime | None
) -> None:
    now, changes = timezone.now(), []
    for before in _older_rows(cluster, source, as_of).filter(uid__in=uids):
        after = copy(before)
        after.mark_deleted(now, last_seen or now)
        after.version = as_of
        changes.append(Change(before, after))
    _write(cluster, source, changes, now)


def leave_tombstones(cluster: Cluster, source: Source, uids: Sequence[str], as_of: int) -> None:
    """Records deletions that the source's follower has yet to see."""
    if not source.model.keeps_history:
        facts = {"cluster_id": cluster.id, "resource": source.resource.key, "version": as_of}
        upsert(Tombstone, [Tombstone(uid=uid, **facts) for uid in uids])


def move(cluster: Cluster, source: Source, uids: Sequence[str], namespace_uid: str) -> None:
    """Give live rows to the namespace that now has their namespace's name."""
    changes = []
    for before in source.model.in_cluster(cluster).live().filter(uid__in=uids):
        after = copy(before)
        after.namespace_uid = namespace_uid
        changes.append(Change(before, after))
    _write(cluster, source, changes, timezone.now())


def _tombstones(cluster: Cluster, source: Source) -> dict[str, int]:
    if source.model.keeps_history:
        return {}
    rows = Tombstone.in_cluster(cluster).filter(resource=source.resource.key)
    return dict(rows.values_list("uid", "version"))


def _older_rows(cluster: Cluster, source: Source, as_of: int) -> QuerySet[Any]:
    rows = source.model.in_cluster(cluster).live()
    return rows.filter(resource=source.resource.key, version__lte=as_of)


def _updated(
    cluster: Cluster, source: Source, before: Cached | None, seen: Observation, now: datetime
) -> Cached:
    row = copy(before or _blank(source.model))
    if not before:
        row.uid, row.namespace, row.name = seen.uid, seen.namespace, seen.name
        row.cluster_id, row.resource, row.created = cluster.id, source.resource.key, seen.created
        vars(row).update(source.constants)
    row.namespace_uid = row.namespace_uid or seen.namespace_uid
    row.deleted = None
    if seen.summary is not None:
        try:
            row.absorb(seen.summary, now)
        except Exception as error:
            _report(source, seen, error)
    if seen.gone:
        went = before.deleted if before and before.deleted else now
        row.mark_deleted(went, went)
    return row


@cache
def _blank(model: type[Cached]) -> Cached:
    """An empty row to copy, which is several times faster than working out each default."""
    return model()


def _write(cluster: Cluster, source: Source, changes: list[Change], now: datetime) -> None:
    if not changes:
        return
    model, rows = source.model, [change.after for change in changes]
    upsert(model, [row for row in rows if model.keeps_history or not row.deleted])
    if not model.keeps_history and (gone := [row.uid for row in rows if row.deleted]):
        model.unscoped.filter(uid__in=gone).delete()
    earlier = [change.before for change in changes if change.before]
    touch(cluster, source.name, (row.namespace_uid for row in rows + earlier))
    if source.stored:
        source.stored(cluster, changes, now)


def _report_copy(cluster: Cluster, source: Source, seen: Observation) -> None:
    """Only a copy of another cluster's etcd gives an object a UID that is taken."""
    problem = "Left out %s %s/%s in %s: another cluster has an object with its UID."
    logger.warning(problem, source.name, seen.namespace, seen.name, cluster.name)


def _report(source: Source, seen: Observation, error: Exception) -> None:
    """Logs a malformed object, without the error's text, which could quote its spec."""
    seen.readable = False
    logger.warning(
        "Cannot read %s %s/%s: %s", source.name, seen.namespace, seen.name, type(error).__name__
    )
