"""Summaries of Kueue's objects, and of the Nodes that the slack queue follows."""

from django.db import models
from django.urls import reverse

from dashboard.queues.reasons import Code
from dashboard.queues.workloads import Stage
from tenants.sync.rows import Cached


class Workload(Cached):
    owner_uid = models.TextField(default="")
    owner_kind = models.TextField(default="")
    title = models.TextField(default="")  # its owner's name, or else its own
    queue = models.TextField(default="")
    stage = models.TextField(default="")
    since = models.DateTimeField(null=True)  # its admission, or the start of its present wait
    priority = models.IntegerField(null=True)
    priority_class = models.TextField(default="")
    gpus = models.FloatField(null=True)
    flavor = models.TextField(default="")  # the one assigned to its GPUs
    evictions = models.JSONField(default=dict)  # Kueue's reason -> how many
    retry_at = models.DateTimeField(null=True)
    # Why it waits. All empty if it does not.
    code = models.TextField(default="")
    message = models.TextField(default="")
    advice = models.TextField(default="")
    original = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["namespace_uid", "stage"]),
            models.Index(fields=["stage"]),
            models.Index(fields=["owner_uid"]),
        ]

    @property
    def eviction_count(self) -> int:
        return sum(self.evictions.values())

    @property
    def in_line(self) -> bool:
        """Whether Kueue's list of the queue's pending Workloads should have it."""
        passed_over = self.code in (Code.DEACTIVATED, Code.QUEUE_PROBLEM)
        return self.stage == Stage.PENDING and bool(self.queue) and not passed_over

    @property
    def place_url(self) -> str:
        return reverse("queue-place", args=[self.uid])


class Queue(Cached):
    state = models.TextField(default="unknown")  # or active, inactive, stopped
    problem = models.TextField(default="")
    pending = models.IntegerField(null=True)
    reserving = models.IntegerField(null=True)  # includes the admitted
    admitted = models.IntegerField(null=True)
    gpus = models.FloatField(null=True)  # in use, over all flavors

    class Meta:
        abstract = True


class LocalQueue(Queue):
    cluster_queue = models.TextField(default="")
    usage = models.JSONField(default=list)  # of api.Usage
    cpus = models.FloatField(null=True)
    memory = models.FloatField(null=True)

    class Meta:
        indexes = [models.Index(fields=["namespace_uid"])]


class ClusterQueue(Queue):
    cohort = models.TextField(default="")
    quotas = models.JSONField(default=list)  # of api.Quota
    first_flavor = models.TextField(default="")  # the one whose lending limits a controller sets
    gpu_quota = models.FloatField(default=0)

    class Meta:
        indexes = [models.Index(fields=["name"])]


class Cohort(Cached):
    parent = models.TextField(default="")
    quotas = models.JSONField(default=list)  # what it adds to those of its members
    gpu_quota = models.FloatField(default=0)


class ResourceFlavor(Cached):
    node_labels = models.JSONField(default=list)
    taints = models.JSONField(default=list)
    topology = models.TextField(default="")


class Node(Cached):
    leaving = models.BooleanField(default=False)
    cordoned = models.BooleanField(default=False)
    not_ready = models.BooleanField(default=False)
    gpu_health = models.TextField(default="")  # Autopilot's label
    capacity = models.JSONField(default=dict)
    gpu_type = models.TextField(default="")
    gpu_replicas = models.IntegerField(null=True)  # how many pods may share one GPU
    has_gpus = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["name"])]
