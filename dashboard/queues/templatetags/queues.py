"""`{% load queues %}`: for the pages of apps that may not import this one."""

from typing import Any

from django import template

from dashboard.queues.local_tables import gauge
from dashboard.queues.models import LocalQueue
from dashboard.queues.quota import gpu_quotas

register = template.Library()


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
