"""What pod accounting needs beside the jobs and their pods."""

from collections.abc import Iterable
from datetime import datetime

from django.db import models

from dashboard.jobs.models import Job
from tenants.clusters import Cluster
from tenants.rows import InCluster
from tenants.sync.bulk import insert
from tenants.sync.rows import Cached


class Claim(Cached):
    """A ResourceClaim, through which a pod gets devices under dynamic resource allocation."""

    allocated = models.BooleanField(default=False)
    # Device name -> the part of the device that each pod sharing the claim gets.
    devices = models.JSONField(null=True)  # null if unknown

    class Meta:
        indexes = [models.Index(fields=["namespace_uid", "name"])]


class Idleness(models.Model):
    """What samples show of the GPUs of a job and its children, in seconds since 1970."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    worked = models.FloatField(null=True)  # the last time that any GPU worked
    # The latest period in which all were idle, unless one has worked since.
    since = models.FloatField(null=True)
    until = models.FloatField(null=True)
    complete = models.FloatField(null=True)  # the last time that every GPU had a sample
    part = models.JSONField(null=True)  # an IdleGpus, of the GPUs idle long enough


class Recheck(InCluster):
    """A job, pod, node or namespace whose accounts a periodic task works out again at `at`.

    Followers that are not `writing_jobs` leave their changes here.
    """

    class What(models.TextChoices):
        JOB = "job"  # by UID
        POD = "pod"  # by UID
        NODE = "node"  # by name
        CLAIMS = "claims"  # by namespace UID
        QUOTAS = "quotas"  # by namespace UID

    what = models.TextField(choices=What)
    key = models.TextField(db_index=True)
    at = models.DateTimeField(db_index=True)

    @classmethod
    def add(cls, cluster: Cluster, what: What, keys: Iterable[str], at: datetime) -> None:
        rows = ((cluster.id, what.value, key, at) for key in set(keys))
        insert(cls, ("cluster_id", "what", "key", "at"), rows)
