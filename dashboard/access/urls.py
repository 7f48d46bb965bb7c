from django.urls import path

from dashboard.access import views

urlpatterns = [
    path("access/", views.my_access, name="access"),
    path("refresh/", views.refresh, name="refresh"),
]
