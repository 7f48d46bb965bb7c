from importlib import import_module

from django.apps import AppConfig


class JobsApp(AppConfig):
    name = "dashboard.jobs"

    def ready(self) -> None:
        import_module("dashboard.celery")
        import_module("dashboard.jobs.sources")
