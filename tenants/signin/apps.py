from django.apps import AppConfig


class SignInConfig(AppConfig):
    name = "tenants.signin"
    default_auto_field = "django.db.models.BigAutoField"
