from celery import shared_task


@shared_task
def forget_failures() -> None:
    pass
