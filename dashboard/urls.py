from django.urls import include, path

from dashboard import health
from dashboard.api import api

api.add_router("", "dashboard.pages.jobs.router")
for app in ("jobs.usage", "queues", "capacity", "ownership"):
    api.add_router("", f"dashboard.{app}.api.router")

urlpatterns = [
    path("", include("dashboard.pages.jobs")),
    path("", include("dashboard.access.urls")),
    path("", include("dashboard.pages.job")),
    path("", include("dashboard.jobs.usage.urls")),
    path("", include("dashboard.queues.urls")),
    path("", include("dashboard.capacity.urls")),
    path("", include("dashboard.ownership.urls")),
    path("", include("dashboard.notifications.urls")),
    path("", include("tenants.signin.urls")),
    path("api/v1/", api.urls),
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
]
