"""Tells which namespaces' jobs must be counted again."""

from typing import TYPE_CHECKING

from django.db import models

from dashboard.jobs.resources import JOB_RESOURCES
from tenants.access.scope import any_of, where_shown
from tenants.rows import InCluster

if TYPE_CHECKING:
    from tenants.access.viewer import Viewer

# The columns of a job that the triggers of migration 0018 watch. They leave out progress and hours.
WATCHED = (
    *("uid", "cluster_id", "namespace_uid", "namespace", "resource", "kind", "name", "title"),
    *("owner_uid", "owner_resource", "original_uid", "state", "last_state", "trouble", "ended_by"),
    *("submitter", "submitter_username", "submitter_folded", "queue", "group", "labels", "search"),
    *("created", "finished", "deleted", "active_until"),
)


class JobStamp(InCluster):
    """Changes when a namespace gains or loses a job, or one of its jobs changes in WATCHED.

    Triggers write it, so no writer of jobs can forget to. Every namespace with jobs has one.
    """

    namespace_uid = models.CharField(max_length=64)
    namespace = models.TextField()
    stamp = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["namespace_uid", "cluster_id", "namespace"], name="one_job_stamp"
            )
        ]

    @classmethod
    def visible_to(cls, viewer: "Viewer") -> "models.QuerySet[JobStamp]":
        """Of every namespace in which the viewer may see a job."""
        viewer.prepare(JOB_RESOURCES)
        shown = [where_shown(one.scopes(JOB_RESOURCES)) for one in viewer.clusters]
        return cls.unscoped.filter(any_of(shown))
