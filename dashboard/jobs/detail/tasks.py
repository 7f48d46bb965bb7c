from datetime import timedelta

from celery import shared_task
from django.db.models import Min
from django.utils import timezone

from dashboard.jobs.detail.models import FailedPod
from dashboard.jobs.models import Job
from tenants.sync.store import BATCH

# Watches are not ordered with each other, so a pod can be seen before its job.
UNCLAIMED_FOR = timedelta(hours=1)


@shared_task
def forget_failures() -> None:
    """A failure is kept for as long as a job that could show it, live or in history."""
    settled = FailedPod.objects.exclude(recorded__gt=timezone.now() - UNCLAIMED_FOR)
    for namespace_uid in list(settled.values_list("namespace_uid", flat=True).distinct()):
        jobs = Job.objects.filter(namespace_uid=namespace_uid)
        since = dict(jobs.values_list("pod_selector").annotate(Min("created")))
        pods = settled.filter(namespace_uid=namespace_uid)
        unclaimed = [
            uid
            for uid, selectors, created in pods.values_list(
                "uid", "selectors", "created"
            ).iterator()
            if not any(each in since and since[each] <= created for each in selectors.split())
        ]
        for start in range(0, len(unclaimed), BATCH):
            FailedPod.objects.filter(uid__in=unclaimed[start : start + BATCH]).delete()
