"""Which namespace, by UID, each object is in.

A name can pass to another tenant within seconds, and watches are not ordered with each other.
An object belongs to a namespace that is older than it and was seen to exist after it.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models.functions import Now

from tenants import raw
from tenants.clusters import Cluster
from tenants.kube.deadline import Deadline
from tenants.kube.errors import NotFound
from tenants.kube.resources import NAMESPACES
from tenants.models import Namespace
from tenants.sync.registry import Source
from tenants.sync.state import SyncState
from tenants.sync.store import Observation

CLOCK_SKEW = timedelta(seconds=10)  # between the API servers of one cluster

Incarnation = tuple[str, datetime]  # UID and time of creation


def read_namespace(cluster: Cluster, name: str, deadline: Deadline) -> Incarnation | None:
    try:
        obj = cluster.connect(deadline).get(NAMESPACES.path("v1", name=name), deadline)
    except NotFound:
        return None
    created = raw.moment(obj, "metadata", "creationTimestamp")
    return (raw.text(obj, "metadata", "uid"), created) if created else None


def place(
    cluster: Cluster, source: Source, observations: Sequence[Observation], deadline: Deadline
) -> None:
    """Fill in `namespace_uid`. This may ask the API server: call it outside a transaction."""
    if source.resource == NAMESPACES:
        for seen in observations:
            seen.namespace_uid = seen.uid
    if not source.resource.namespaced:
        return
    wanted = [seen for seen in observations if seen.summary is not None or not seen.readable]
    if unsure := _place_from_cache(cluster, wanted):
        placed = source.model.in_cluster(cluster).filter(uid__in={seen.uid for seen in unsure})
        done = set(placed.exclude(namespace_uid="").values_list("uid", flat=True))
        unsure = [seen for seen in unsure if seen.uid not in done]
        names = {seen.namespace for seen in unsure}
        live = {name: read_namespace(cluster, name, deadline) for name in names}
        for seen in unsure:
            _put(seen, live[seen.namespace])


def _place_from_cache(cluster: Cluster, observations: Sequence[Observation]) -> list[Observation]:
    """Use cached Namespaces where they are recent enough, and return the other observations."""
    if not observations:
        return []
    state = SyncState.in_cluster(cluster).filter(source=NAMESPACES.key)
    confirmed, now = state.values_list("confirmed", Now()).first() or (None, None)
    server_time = cluster.config.unchecked_client.server_time()
    if not (confirmed and now and server_time) or confirmed > now:
        return list(observations)
    names = {seen.namespace for seen in observations}
    rows = Namespace.in_cluster(cluster).live().filter(name__in=names)
    # While a list is under way a name can have two live rows. The newer one wins.
    columns = rows.order_by("created").values_list("name", "uid", "created")
    cached = {name: (uid, created) for name, uid, created in columns}
    # This clock may differ from the API server's, so it gives only the cache's age.
    vouched_until = server_time - (now - confirmed) - CLOCK_SKEW
    for seen in observations:
        if seen.created < vouched_until:
            _put(seen, cached.get(seen.namespace))
    return [seen for seen in observations if not seen.namespace_uid]


def _put(seen: Observation, namespace: Incarnation | None) -> None:
    if namespace and namespace[1] <= seen.created:
        seen.namespace_uid = namespace[0]
