"""How far each source has been followed, by whom, and what changed where."""

import random
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from math import inf

from django.db import models
from django.db.models import F
from django.db.models.functions import Now

from tenants.clusters import Cluster
from tenants.rows import InCluster
from tenants.sync.bulk import insert
from tenants.timers import BLIND_SECONDS, CURRENT_SECONDS

CURRENT_FOR = timedelta(seconds=CURRENT_SECONDS)


class Status(models.TextChoices):
    PENDING = "pending"
    FOLLOWING = "following"
    ABSENT = "absent"
    FORBIDDEN = "forbidden"
    FAILING = "failing"


class SyncState(InCluster):
    """Lease, epoch and cursor share a row, so that one lock guards all three.

    Its times are by the database's clock.
    """

    id = models.TextField(primary_key=True)  # the cluster's `key` for the source
    source = models.TextField()
    epoch = models.BigIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    cursor = models.BigIntegerField(default=0)
    api_version = models.TextField(default="")  # empty while the resource is not installed
    listed_with = models.TextField(default="")  # the reader's fingerprint; empty to list again
    status = models.TextField(choices=Status, default=Status.PENDING)
    problem = models.TextField(default="")  # shown to everyone, so it names no tenant
    failures = models.IntegerField(default=0)
    first_listed = models.DateTimeField(null=True)
    confirmed = models.DateTimeField(null=True)  # the cache was complete as of this time
    changes = models.BigIntegerField(default=0)
    changed = models.DateTimeField(null=True)
    forgotten_until = models.DateTimeField(null=True)  # retention has removed rows this recent


class Gap(InCluster):
    """A time after its first list in which a source was not watched, in seconds since 1970."""

    source = models.TextField()
    start = models.FloatField()
    end = models.FloatField(null=True)  # null while it lasts

    @classmethod
    def of(cls, cluster: Cluster, sources: Iterable[str]) -> list[tuple[float, float]]:
        """The gaps in these sources, as intervals. One that still lasts ends at infinity."""
        rows = cls.in_cluster(cluster).filter(source__in=list(sources)).values_list("start", "end")
        return [(start, end or inf) for start, end in rows]

    @classmethod
    def note_list(cls, cluster: Cluster, source: str, since: datetime, until: datetime) -> None:
        """Records a gap before a new list, which unlike a watch shows only what is left."""
        if (until - since).total_seconds() >= BLIND_SECONDS:
            start, end = since.timestamp(), until.timestamp()
            cls.unscoped.create(cluster_id=cluster.id, source=source, start=start, end=end)


class Activity(InCluster):
    """A stamp that changes with a namespace's rows, so that a poll ignores other tenants' work."""

    resource = models.TextField()
    namespace_uid = models.CharField(max_length=64)
    stamp = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["namespace_uid", "resource", "cluster_id"], name="one_activity"
            )
        ]


class Tombstone(InCluster):
    """An object that a refresh found deleted, and whose row is gone with it.

    It stops a follower that is still behind, or a slower refresh, from adding the row again.
    """

    uid = models.CharField(primary_key=True, max_length=64)
    resource = models.TextField()
    version = models.BigIntegerField()


def touch_each(cluster: Cluster, places: Iterable[tuple[str, str]]) -> None:
    """`touch` for pairs of a source and a namespace's UID."""
    by_source = defaultdict(set)
    for source, namespace_uid in places:
        by_source[source].add(namespace_uid)
    for source in sorted(by_source):
        touch(cluster, source, by_source[source])


def touch(cluster: Cluster, source: str, namespace_uids: Iterable[str]) -> None:
    """Tell polling pages that rows of this source changed in these namespaces."""
    state = SyncState.unscoped.filter(pk=cluster.key(source))
    state.update(changes=F("changes") + 1, changed=Now())
    uids = sorted(set(namespace_uids))  # sorted, or two writers could deadlock
    insert(
        Activity,
        ("cluster_id", "resource", "namespace_uid", "stamp"),
        ((cluster.id, source, uid, random.getrandbits(31)) for uid in uids),
        "ON CONFLICT (namespace_uid, resource, cluster_id) DO UPDATE SET stamp = excluded.stamp",
    )
