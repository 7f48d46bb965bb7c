from django.urls import path

from dashboard.ownership.pages import namespaces, profiles

urlpatterns = [
    path("namespaces/", namespaces.namespaces, name="namespaces"),
    path("profiles/", profiles.profiles, name="profiles"),
]
