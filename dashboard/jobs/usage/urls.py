from django.urls import path

from dashboard.jobs.usage import views

urlpatterns = [path("usage/", views.usage, name="usage")]
