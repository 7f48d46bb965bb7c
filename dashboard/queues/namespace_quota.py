"""The context of queues/namespace_quota.html."""

from typing import Any

from dashboard.queues.models import LocalQueue
from dashboard.queues.quota import gpu_quotas
from tenants.access.cluster_viewer import ClusterViewer


def namespace_quota(viewer: ClusterViewer, namespace_uid: str) -> dict[str, Any]:
    """A card with each LocalQueue's GPUs in use. Nothing if the viewer may read none."""
    queues = LocalQueue.visible_to(viewer).filter(namespace_uid=namespace_uid)
    queues = queues.order_by("name")
    quotas = gpu_quotas(viewer, queues)
    rows = [(queue, quotas.get(queue.cluster_queue)) for queue in queues]
    return {"queues": rows, "misses_quota": any(quota is None for _, quota in rows)}
