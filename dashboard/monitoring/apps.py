from importlib import import_module

from django.apps import AppConfig


class MonitoringApp(AppConfig):
    name = "dashboard.monitoring"

    def ready(self) -> None:
        import_module("dashboard.monitoring.heartbeat")
        import_module("dashboard.monitoring.metrics")
