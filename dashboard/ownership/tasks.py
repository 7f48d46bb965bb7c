from celery import shared_task

from dashboard.ownership.audit import running


@shared_task
def audit() -> None:
    running.run()
