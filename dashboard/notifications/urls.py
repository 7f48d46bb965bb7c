from django.urls import path

from dashboard.notifications import views

urlpatterns = [
    path("notifications/", views.preferences, name="notifications"),
    path("notifications/watch/", views.watch, name="watch"),
    path("notifications/feed/", views.feed, name="notification-feed"),
    path("notifications/unsubscribe/<slug:token>/", views.unsubscribe, name="unsubscribe"),
]
