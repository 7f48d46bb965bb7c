from datetime import datetime
from typing import TYPE_CHECKING

from django.db import models
from django.db.models import Exists, OuterRef, Value

from dashboard.jobs.models.job import Job
from dashboard.kinds.endings import EndedBy
from tenants.kube.resources import PODS

if TYPE_CHECKING:
    from tenants.access.viewer import Viewer


class Attempt(models.Model):
    """A stretch in which a job or its children had pods on nodes, in seconds since 1970."""

    OF_CAUSE = ("ended_by", "pod", "node", "at", "reason", "container", "code")

    job = models.ForeignKey(Job, models.CASCADE, related_name="attempts")
    started = models.FloatField()
    ended = models.FloatField(null=True)  # null while it lasts
    ended_by = models.TextField(default="")
    preemptor = models.TextField(default="")  # a job's UID, which may be another tenant's
    # The pod whose ending came first. These take the right to list pods.
    pod = models.TextField(default="")
    node = models.TextField(default="")
    at = models.FloatField(null=True)
    reason = models.TextField(default="")
    container = models.TextField(default="")
    code = models.IntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(name="attempts_by_node", fields=["node", "at"]),
            models.Index(name="attempts_by_ending", fields=["ended_by", "job", "at"]),
        ]

    @classmethod
    def visible_to(cls, viewer: "Viewer") -> "models.QuerySet[Attempt]":
        """The attempts of the viewer's jobs, where the viewer may list pods too."""
        jobs = Job.visible_to(viewer, history=True).alias(pods=Value(PODS.key))
        readable = jobs.filter(viewer.lists([PODS], "pods"), uid=OuterRef("job"))
        return cls.objects.filter(Exists(readable))

    @classmethod
    def node_failures(
        cls, viewer: "Viewer", since: datetime | None, until: datetime | None = None
    ) -> "models.QuerySet[Attempt]":
        rows = cls.visible_to(viewer).filter(ended_by=EndedBy.NODE_FAILURE.value)
        rows = rows.filter(at__gte=since.timestamp()) if since else rows
        return rows.filter(at__lt=until.timestamp()) if until else rows
