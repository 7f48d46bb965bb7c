from django.urls import path

from dashboard.queues import views

urlpatterns = [
    path("queues/", views.local_queues, name="queues"),
    path("queues/cluster/", views.cluster_queues, name="cluster-queues"),
    path("queues/workloads/<uuid:uid>/place/", views.place, name="queue-place"),
]
