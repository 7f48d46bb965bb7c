from importlib import import_module

from django.apps import AppConfig


class NotificationsApp(AppConfig):
    name = "dashboard.notifications"

    def ready(self) -> None:
        for receivers in ("accounts", "outbox"):
            import_module(f"{self.name}.{receivers}")
