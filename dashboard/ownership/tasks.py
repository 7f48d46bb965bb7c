from celery import shared_task


@shared_task
def audit() -> None:
    pass
