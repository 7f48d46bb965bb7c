"""Whether the AppWrapper operator's webhooks guard the labels that name a submitter."""

import time
from collections.abc import Iterator
from datetime import datetime

from tenants import raw
from tenants.clusters import Cluster
from tenants.kube.deadline import Deadline
from tenants.kube.errors import ClusterError, Unavailable
from tenants.kube.resources import Resource
from tenants.raw import Json
from tenants.timers import CALL_SECONDS

RECHECK_SECONDS = 30
GROUP = "admissionregistration.k8s.io"
# The webhook that writes the labels and the one that keeps them, with the operation each guards.
CONFIGURATIONS = {
    Resource(GROUP, f"{kind.lower()}s", kind, ("v1",), namespaced=False): hook
    for kind, hook in {
        "MutatingWebhookConfiguration": ("mappwrapper.kb.io", "CREATE"),
        "ValidatingWebhookConfiguration": ("vappwrapper.kb.io", "UPDATE"),
    }.items()
}

_checked: dict[Cluster, tuple[float, datetime | None]] = {}


def recently_guarded_since(cluster: Cluster) -> datetime | None:
    """Cheap enough to call for every AppWrapper read."""
    at, since = _checked.get(cluster, (float("-inf"), None))
    if time.monotonic() - at > RECHECK_SECONDS:
        try:
            since = guarded_since(cluster)
        except Unavailable:
            pass  # the last answer stands
        except ClusterError:
            since = None
        _checked[cluster] = time.monotonic(), since
    return since


def guarded_since(cluster: Cluster) -> datetime | None:
    """When both webhooks were registered. None unless every request must pass them."""
    deadline, times = Deadline(CALL_SECONDS), []
    for resource, hook in CONFIGURATIONS.items():
        listed = cluster.connect(deadline).get(resource.path("v1"), deadline)
        if not (created := min(_registered(listed, *hook), default=None)):
            return None
        times.append(created)
    return max(times)


def _registered(listed: Json, name: str, operation: str) -> Iterator[datetime]:
    for configuration in raw.records(listed, "items"):
        hooks = raw.records(configuration, "webhooks")
        rules = [rule for hook in hooks for rule in raw.records(hook, "rules")]
        # Kueue registers webhooks with the same names and paths, which write no label.
        of_kueue = any("kueue.x-k8s.io" in raw.texts(rule, "apiGroups") for rule in rules)
        guards = any(hook.get("name") == name and _sees_all(hook, operation) for hook in hooks)
        created = raw.moment(configuration, "metadata", "creationTimestamp")
        if guards and created and not of_kueue:
            yield created


def _sees_all(hook: Json, operation: str) -> bool:
    narrowed = any(map(hook.get, ("namespaceSelector", "objectSelector", "matchConditions")))
    covered = any(
        "appwrappers" in raw.texts(rule, "resources") and operation in raw.texts(rule, "operations")
        for rule in raw.records(hook, "rules")
    )
    return covered and not narrowed and hook.get("failurePolicy") == "Fail"
