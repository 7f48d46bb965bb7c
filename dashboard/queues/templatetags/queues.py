"""`{% load queues %}`: for the pages of apps that may not import this one."""

from typing import Any

from django import template
from django.urls import reverse

from dashboard.queues.local_tables import gauge
from dashboard.queues.models import LocalQueue
from dashboard.queues.quota import gpu_quotas
from dashboard.queues.surroundings import sees_capacity
from tenants.kube.errors import Unavailable

Link = tuple[str, str, bool]  # label, address and whether it is current

register = template.Library()


@register.simple_tag(takes_context=True)
def with_capacity(context: template.RequestContext, links: list[Link]) -> list[Link]:
    """The navigation's links, with Capacity before Namespaces for those who may see it."""
    request, address = context["request"], reverse("capacity")
    current = request.path == address
    links = [(label, target, marked and not current) for label, target, marked in links]
    try:
        if sees_capacity(request.viewer):
            place = [target for _, target, _ in links].index(reverse("namespaces"))
            links.insert(place, ("Capacity", address, current))
    except Unavailable:  # the page that says so has the navigation too
        pass
    return links


@register.inclusion_tag("queues/namespace_quota.html", takes_context=True)
def namespace_quota(context: template.RequestContext, namespace_uid: str) -> dict[str, Any]:
    """A card with each LocalQueue's GPUs in use. Nothing if the viewer may read none."""
    viewer = context["request"].viewer
    queues = LocalQueue.objects.visible_to(viewer).filter(namespace_uid=namespace_uid)
    queues = queues.order_by("name")
    quotas = gpu_quotas(viewer, queues)
    rows = [
        (queue, gauge(queue.gpus, quotas[name]) if (name := queue.cluster_queue) in quotas else "")
        for queue in queues
    ]
    return {"queues": rows, "misses_quota": any(not shown for _, shown in rows)}
