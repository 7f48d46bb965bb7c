"""What the ResourceQuotas of namespaces leave for a new job."""

from typing import NamedTuple

from dashboard.ownership.models import Quota
from dashboard.ownership.resources import QUOTAS
from dashboard.ui import formats
from tenants import raw
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.scope import OneOf

EVERY_POD_NEEDS = {"pods", "count/pods", "cpu", "memory", "limits.cpu", "limits.memory"}


class Headroom(NamedTuple):
    quota: str
    resource: str
    hard: float
    left: float
    scoped: bool  # the quota covers only some pods

    @property
    def stops_any_pod(self) -> bool:
        return self.resource in EVERY_POD_NEEDS and not self.left

    def __str__(self) -> str:
        left, hard = (formats.quantity(one, self.resource) for one in (self.left, self.hard))
        return f"ResourceQuota {self.quota} has {left} of {hard} {self.resource} left"


def headrooms(viewer: ClusterViewer, namespace_uids: set[str]) -> dict[str, list[Headroom]]:
    """By namespace UID. A namespace whose ResourceQuotas are unknown to the viewer has no entry."""
    scope, synced = viewer.scope(QUOTAS), viewer.cache.of(QUOTAS.key).synced
    found = {uid: list[Headroom]() for uid in namespace_uids if synced and scope.lists(uid)}
    for quota in Quota.visible_to(viewer).filter(OneOf("namespace_uid", found)).order_by("name"):
        for name in sorted(quota.hard):
            # The API server ignores a limit on a device unless it begins with `requests.`.
            enforced = name in EVERY_POD_NEEDS or name.startswith("requests.")
            if enforced and (hard := raw.quantity(quota.hard, name)) is not None:
                left = max(0, hard - (raw.quantity(quota.used, name) or 0))
                resource = name.removeprefix("requests.")
                found[quota.namespace_uid].append(
                    Headroom(quota.name, resource, hard, left, quota.scoped)
                )
    return found
