from importlib import import_module

from django.apps import AppConfig


class DetailApp(AppConfig):
    name = "dashboard.jobs.detail"

    def ready(self) -> None:
        import_module("dashboard.jobs.detail.sources")
