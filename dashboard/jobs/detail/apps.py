from django.apps import AppConfig


class DetailApp(AppConfig):
    name = "dashboard.jobs.detail"
