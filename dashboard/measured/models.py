"""How far Prometheus has been read, and each job's chart. The sums are on `Job` and `Use`."""

from django.db import models

from dashboard.jobs.models import Job


class Progress(models.Model):
    """There is one row. Its time moves in the transaction that stores a round's sums."""

    read_until = models.BigIntegerField()  # in seconds since 1970
    problem = models.TextField(default="")  # why the last round failed; for operators only


class JobTimeline(models.Model):
    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    timeline = models.JSONField()  # a timeline.Timeline
