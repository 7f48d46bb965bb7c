"""Conditions and counts that several lists of jobs share."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import orjson
from django.db.models import Exists, OuterRef, Q

from dashboard.kinds.labels import is_from_controller
from tenants.access.scope import any_of
from tenants.models import Namespace

if TYPE_CHECKING:
    from tenants.access.viewer import Viewer


def label_counts(newest_labels: Iterable[tuple[Any, ...]]) -> Counter[tuple[str, str]]:
    """How many jobs have each key and value. Controllers' labels are left out."""
    counts = Counter[tuple[str, str]]()
    for (text,), jobs in Counter(newest_labels).items():
        for pair in (orjson.loads(text or "null") or {}).items():
            counts[pair] += jobs
    return Counter({p: n for p, n in counts.items() if not is_from_controller(p[0])})


def in_earlier_namespace() -> Q:
    """The job's namespace was deleted, and another now has its name."""
    gone = ~Q(namespace_uid__in=Namespace.unscoped.values("uid"))
    namesakes = Namespace.unscoped.filter(
        name=OuterRef("namespace"), cluster_id=OuterRef("cluster_id")
    )
    return Q(deleted__isnull=False) & gone & Q(Exists(namesakes))


def submitted_by(viewer: "Viewer") -> Q:
    """The viewer's own jobs, by each cluster's name for them. Only `submitter` has an index."""
    names = {one.cluster.id: one.identity.username for one in viewer.clusters}
    own = [Q(cluster_id=id, submitter=name, submitter_username=name) for id, name in names.items()]
    return any_of(own)
