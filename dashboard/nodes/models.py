from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.db import models

from dashboard.kinds.devices import GpuResources
from dashboard.kinds.hardware import Hardware, read_hardware
from dashboard.kinds.intervals import OPEN
from dashboard.nodes.health import Health, NodeState
from tenants.kube.resources import NODES
from tenants.rows import InCluster
from tenants.sync.rows import Cached

if TYPE_CHECKING:
    from tenants.access.viewer import Viewer


class Node(Cached):
    leaving = models.BooleanField(default=False)
    cordoned = models.BooleanField(default=False)
    not_ready = models.BooleanField(default=False)
    gpu_health = models.TextField(default="")  # Autopilot's label
    capacity = models.JSONField(default=dict)
    allocatable = models.JSONField(default=dict, db_default={})
    labels = models.JSONField(default=dict, db_default={})
    taints = models.JSONField(default=list, db_default=[])  # as kubectl writes them
    conditions = models.JSONField(default=list, db_default=[])  # the types of the bad ones
    gpu_type = models.TextField(default="", db_default="")
    hardware = models.JSONField(null=True)  # a kinds.hardware.Hardware, as a list
    has_gpus = models.BooleanField(default=False, db_default=False)
    gpus = models.FloatField(null=True)  # whole ones, healthy or not
    spot = models.BooleanField(default=False, db_default=False)
    boot_id = models.TextField(default="", db_default="")
    health = models.JSONField(null=True)  # a health.Health, as a list

    # Not stored here: the intervals that began since the row was loaded, oldest first.
    began: Sequence["NodeInterval"] = ()

    class Meta:
        db_table = "queues_node"
        indexes = [models.Index(fields=["name"])]

    def read_hardware(self, gpu_resources: GpuResources) -> Hardware:
        if self.hardware is None:  # as an earlier release stored it
            return read_hardware(self.labels, {}, self.capacity, gpu_resources)
        return Hardware.from_json(self.hardware)

    def absorb(self, facts: dict[str, Any], now: datetime) -> None:
        super().absorb(facts, now)
        self._begin(Health(*facts["health"]), now)

    def mark_deleted(self, now: datetime, last_seen: datetime) -> None:
        super().mark_deleted(now, last_seen)
        self._begin(Health(NodeState.GONE.value, silent=True), now)

    def _begin(self, health: Health, now: datetime) -> None:
        interval = NodeInterval(
            cluster_id=self.cluster_id,
            name=self.name,
            node_uid=self.uid,
            start=min(health.changed or OPEN, now.timestamp()),
            state=health.state,
            reason=health.reason,
            silent=health.silent,
            boot_id=self.boot_id,
            gpu_type=self.gpu_type,
            gpus=self.gpus,
            spot=self.spot,
        )
        self.began = (*self.began, interval)


class NodeInterval(InCluster):
    """A time in which a node stayed the same, in seconds since 1970. It outlasts the Node."""

    name = models.TextField()
    node_uid = models.CharField(max_length=64)
    start = models.FloatField()
    end = models.FloatField(null=True)  # null while it lasts
    state = models.TextField()  # a health.NodeState
    reason = models.TextField(default="")
    silent = models.BooleanField(default=False)  # the node did not answer, or was gone
    kept_running = models.BooleanField(default=False)  # and came back without a reboot
    boot_id = models.TextField(default="")
    gpu_type = models.TextField(default="")
    gpus = models.FloatField(null=True)
    spot = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(name="node_intervals", fields=["name", "end"])]

    @classmethod
    def visible_to(cls, viewer: "Viewer") -> "models.QuerySet[NodeInterval]":
        """History follows the right to list nodes, never a right to a name."""
        viewer.prepare([NODES])
        ids = [one.cluster.id for one in viewer.clusters if one.scope(NODES).everywhere]
        return cls.unscoped.filter(cluster_id__in=ids)


class ResourceSlice(Cached):
    """GPUs that one node offers through DRA."""

    node = models.TextField(default="")
    pool = models.TextField(default="")
    generation = models.IntegerField(default=0)
    gpu_type = models.TextField(default="")
    cards = models.JSONField(null=True)  # their UUIDs; null if they cannot be told apart

    class Meta:
        indexes = [models.Index(name="slices_by_node", fields=["node"])]


class GpuName(InCluster):
    """A Kueue flavor's or a cloud's name for GPUs, and the models that it has been seen with."""

    name = models.TextField()
    model = models.TextField(default="")  # empty unless the name stands for one model
    on_nodes = models.JSONField(default=list)
    under_pods = models.JSONField(default=list)
