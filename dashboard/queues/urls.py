from django.urls import path

from dashboard.queues import views

urlpatterns = [
    path("queues/workloads/<uuid:uid>/place/", views.place, name="queue-place"),
]
