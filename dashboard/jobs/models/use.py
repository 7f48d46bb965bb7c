from django.db import models

from dashboard.jobs.models.job import Job


class Use(models.Model):
    """How busy the GPUs of a job and its children were, within one hour of the clock."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="uses")
    start = models.FloatField()
    end = models.FloatField()
    gpu_type = models.TextField(default="", db_default="")
    # GPU-seconds: all that have a sample, the same times utilization, and those without work.
    measured = models.FloatField()
    busy = models.FloatField()
    idle = models.FloatField()

    class Meta:
        indexes = [models.Index(name="uses_by_job", fields=["job", "start"])]
