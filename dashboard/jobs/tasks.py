from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from dashboard.jobs.attribution import correct_submitters, current_attributor
from dashboard.jobs.models import Job
from tenants.redis import digest, key, redis
from tenants.sync.lease import locked
from tenants.sync.registry import SOURCES
from tenants.sync.state import touch
from tenants.sync.store import BATCH

# A follower may store a job just after a pass, with what it knew of people just before.
RECHECK_SECONDS = 20
# A slow refresh could otherwise bring back a job whose deletion we had already forgotten.
SHORTEST_HISTORY = timedelta(minutes=5)


@shared_task
def reattribute() -> None:
    attributor = current_attributor()
    people = digest(attributor.persons)
    if redis().get(key("attributed")) != people.encode():
        redis().set(key("attributed"), people, ex=RECHECK_SECONDS)
        correct_submitters(attributor)


@shared_task
def forget_history() -> None:
    cutoff = timezone.now() - max(timedelta(days=settings.JOBS.history_days), SHORTEST_HISTORY)
    for source in SOURCES.values():
        if source.model is not Job:
            continue
        old = Job.objects.filter(resource=source.resource.key, deleted__lt=cutoff)
        while batch := dict(old.values_list("uid", "namespace_uid")[:BATCH]):
            with locked(source.name):
                old.filter(uid__in=batch).delete()
                touch(source.name, batch.values())
