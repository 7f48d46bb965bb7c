"""`{% load ownership %}`: for the tabs that the audit's pages share."""

from django import template

from dashboard.ownership.models import Entry
from tenants.access.cluster_viewer import ClusterRequest
from tenants.kube.resources import ROLE_BINDINGS

register = template.Library()


@register.simple_tag
def sees_changes(request: ClusterRequest) -> bool:
    """An admin keeps the tabs even while nothing has changed."""
    viewer = request.viewer
    return viewer.scope(ROLE_BINDINGS).everywhere or Entry.visible_to(viewer).exists()
