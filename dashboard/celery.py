import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")

# Task name -> seconds between runs.
PERIODIC = {
    "tenants.sync.tasks.restart_lapsed": 2,
    "tenants.tasks.renew_scopes": 5,
    "tenants.tasks.forget_sessions": 3600,
    "dashboard.jobs.tasks.reattribute": 3,
    "dashboard.jobs.tasks.forget_history": 300,
    "dashboard.jobs.detail.tasks.forget_failures": 300,
    "dashboard.ownership.tasks.audit": 2,
}

app = Celery("porthole", include=sorted({task.rpartition(".")[0] for task in PERIODIC}))
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_default_queue="tasks",
    task_routes={"tenants.sync.tasks.follow": {"queue": "follow"}},
    task_ignore_result=True,
    task_publish_retry_policy={"max_retries": 1},
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_scheduler="tenants.sync.beat:PatientScheduler",
    beat_schedule={
        # A late tick is dropped: the next one does the same work.
        task: {"task": task, "schedule": every, "options": {"queue": "periodic", "expires": 10}}
        for task, every in PERIODIC.items()
    },
)
# Tasks sent from any thread of the web server go to this app's broker.
app.set_default()
