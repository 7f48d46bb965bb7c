"""An elastic job's next slice states the job's whole new size, of which it holds a part."""

from collections.abc import Sequence
from typing import Any

from dashboard.jobs.sql import Listed
from dashboard.queues.models import Workload
from dashboard.queues.workloads import Stage
from tenants.access.cluster_viewer import ClusterViewer

FIELDS = ("uid", "namespace_uid", "owner_uid", "grows", "gpus")  # all that is read of a Workload


def gpus_awaited(viewer: ClusterViewer, waiting: Sequence[Any]) -> dict[str, float]:
    """By UID, what each waiting Workload asks for beyond the slice that it would replace."""
    owners = [one.owner_uid for one in waiting if one.grows]
    admitted = Workload.visible_to(viewer).filter(stage=Stage.ADMITTED)
    slices = admitted.filter(owner_uid__in=Listed(owners) if owners else [])
    held = {(one.namespace_uid, one.owner_uid): one.gpus or 0 for one in slices}
    return {
        one.uid: max(
            0, (one.gpus or 0) - one.grows * held.get((one.namespace_uid, one.owner_uid), 0)
        )
        for one in waiting
    }
