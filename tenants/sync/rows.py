"""The base of every cached object, and `visible_to`, through which views get all rows."""

from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from django.db import models

from tenants import raw
from tenants.clusters import Cluster
from tenants.rows import InCluster
from tenants.sync.registry import resources_of

if TYPE_CHECKING:
    from tenants.access.viewer import Viewer

Row = TypeVar("Row", bound=models.Model)

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
MOST_METADATA_ENTRIES = 200


class CachedQuerySet(models.QuerySet[Row]):
    def live(self) -> Self:
        return self.filter(deleted=None)


class Cached(InCluster):
    """A small summary of one object. Only `tenants.sync.store` writes these."""

    keeps_history: ClassVar[bool] = False  # whether a deleted object leaves its row behind

    uid = models.CharField(primary_key=True, max_length=64)
    resource = models.TextField()
    namespace = models.TextField(default="")
    # Names get reused, so rights attach to this. Empty if cluster-scoped or an orphan.
    namespace_uid = models.CharField(max_length=64, default="")
    name = models.TextField()
    version = models.BigIntegerField(default=0)  # the resourceVersion at which this was true
    created = models.DateTimeField()
    deleted = models.DateTimeField(null=True)

    unscoped = CachedQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        abstract = True

    @classmethod
    def in_cluster(cls, cluster: Cluster) -> CachedQuerySet[Self]:
        """Every tenant's rows in one cluster, for workers. Pages use `visible_to`."""
        rows: Any = super().in_cluster(cluster)
        return rows

    @classmethod
    def visible_to(cls, viewer: "Viewer", *, history: bool = False) -> CachedQuerySet[Self]:
        """The rows that the viewer may read; with `history`, deleted ones too."""
        rows: Any = cls.unscoped.filter(viewer.condition(resources_of(cls)))
        return rows if history or not cls.keeps_history else rows.live()

    def absorb(self, summary: Any, now: datetime) -> None:
        """Take in what the source's reader returned. Replace values, never mutate them."""
        for field, value in summary.items():
            setattr(self, field, value)

    def mark_deleted(self, now: datetime, last_seen: datetime) -> None:
        """The object went between `last_seen` and `now`. They differ only if it went unseen."""
        self.deleted = now

    def values(self) -> list[Any]:
        """Every column, to tell whether the row has changed."""
        return [getattr(self, field.attname) for field in self._meta.concrete_fields]


class WithMetadata(Cached):
    """For objects whose labels, annotations and owners say who is responsible for them."""

    labels = models.JSONField(default=dict)
    annotations = models.JSONField(default=dict)
    owners = models.JSONField(default=list)  # of {kind, name, uid}

    class Meta:
        abstract = True


def read_metadata(obj: raw.Json) -> dict[str, Any]:
    labels, annotations = (raw.text_map(obj, "metadata", key) for key in ("labels", "annotations"))
    annotations.pop(LAST_APPLIED, None)  # a second copy of the manifest
    return {
        "labels": dict(islice(labels.items(), MOST_METADATA_ENTRIES)),
        "annotations": dict(islice(annotations.items(), MOST_METADATA_ENTRIES)),
        "owners": [
            {key: raw.text(owner, key) for key in ("kind", "name", "uid")}
            for owner in raw.records(obj, "metadata", "ownerReferences")[:MOST_METADATA_ENTRIES]
        ],
    }
