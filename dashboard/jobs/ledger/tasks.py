from celery import shared_task
from django.utils import timezone

from dashboard.jobs.ledger import keeping, tariffs
from tenants.clusters import clusters
from tenants.periodic import take_turns


@shared_task
def keep_ledger() -> None:
    take_turns(clusters(), keeping.keep)


@shared_task
def keep_months() -> None:
    tariffs.record(timezone.now())
    for cluster in clusters():
        keeping.forget_sums(cluster, timezone.now())
