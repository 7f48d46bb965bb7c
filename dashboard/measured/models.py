"""How far Prometheus has been read, and each job's chart and peaks. GPU sums are on `Use`."""

from django.db import models

from dashboard.jobs.models import Job
from tenants.rows import InCluster


class ReadProgress(InCluster):
    """One row for each cluster. Its time moves in the transaction that stores a round's sums."""

    read_until = models.BigIntegerField()  # in seconds since 1970
    problem = models.TextField(default="")  # why the last round failed; for operators only

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["cluster_id"], name="one_%(class)s")]


class Progress(ReadProgress):
    subject = "GPU use"


class PeakProgress(ReadProgress):
    """For cAdvisor's series, which are far more: trouble with them must not stop the GPUs'."""

    subject = "CPU and memory use"


class JobTimeline(models.Model):
    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    timeline = models.JSONField()  # a timeline.Timeline
    resting = models.JSONField(default=dict, db_default={})  # an idling.Resting


class JobPeaks(models.Model):
    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    until = models.BigIntegerField(default=0)  # the end of the last step that it counts
    seconds = models.BigIntegerField(default=0)  # in which any of its pods has a sample
    sizes = models.JSONField(default=list)  # of peaks.Size, as lists
