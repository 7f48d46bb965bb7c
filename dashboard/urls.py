from django.urls import include, path

from dashboard.api import api
from dashboard.capacity.node_page import node
from dashboard.capacity.views import capacity
from dashboard.capacity.where import where
from dashboard.fleet.views import fleet
from dashboard.job_list.views import jobs
from dashboard.ops import health
from dashboard.usage.views import usage

for app in ("job_list", "job_page", "usage", "teams", "queues", "capacity", "fleet", "ownership"):
    api.add_router("", f"dashboard.{app}.api.router")

urlpatterns = [
    path("", jobs, name="jobs"),
    path("", include("dashboard.ownership.my_access.urls")),
    path("jobs/<namespace>/<kind>/<name>/<uid>/", include("dashboard.job_page.urls")),
    path("usage/", usage, name="usage"),
    path("", include("dashboard.teams.urls")),
    path("", include("dashboard.queues.urls")),
    path("queues/where/", where, name="where-to-submit"),
    path("capacity/", capacity, name="capacity"),
    path("capacity/fleet/", fleet, name="fleet"),
    path("capacity/nodes/<name>/", node, name="node"),
    path("", include("dashboard.ownership.urls")),
    path("", include("dashboard.notifications.urls")),
    path("", include("tenants.signin.urls")),
    path("api/v1/", api.urls),
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
]
