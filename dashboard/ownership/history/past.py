"""The objects that a viewer may read today, as they were in a past period."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.conf import settings
from django.db.models import Min, Q
from django.utils.functional import cached_property

from dashboard.kinds.intervals import union
from dashboard.ownership.history.recording import FACTS, INSTANT
from dashboard.ownership.history.timeline import Dated
from dashboard.ownership.models import LOGGED, LOGGED_ROLES, Recording, Revision
from dashboard.ownership.resources import POLICIES
from dashboard.ui import formats
from dashboard.ui.caveats import Caveat, Code, of_gaps
from tenants.access.cluster_viewer import ClusterViewer
from tenants.kube.resources import NAMESPACES, PROFILES, RBAC, Resource
from tenants.sync.registry import resources_of
from tenants.sync.rows import Cached
from tenants.sync.state import Gap

RECORDED = (*LOGGED, *LOGGED_ROLES)
IDENTITY = ("uid", "resource", "namespace", "namespace_uid", "name", "created")
MOST_CHANGES = 20_000  # within one period
FIRST_SYNC = timedelta(minutes=10)
Row = TypeVar("Row", bound=Cached)


def record_begins(viewer: ClusterViewer) -> datetime:
    """After the first sync. Kubeflow or Istio may have come later than that."""
    cache = viewer.cache
    firsts = [cache.of(one.key).first_listed or cache.now for one in (NAMESPACES, *RBAC)]
    others = filter(None, (cache.of(one.key).first_listed for one in (PROFILES, POLICIES)))
    firsts += [first for first in others if first < max(firsts) + FIRST_SYNC]
    stored = Recording.in_cluster(viewer.cluster).exclude(begins=None)
    kept = cache.now - settings.OWNERSHIP.change_log_kept
    return max(*firsts, kept, *filter(None, stored.values_list("begins", flat=True)))


class Past:
    """A period, or with no `end` an instant. `start` and `end` are of its recorded part."""

    def __init__(self, viewer: ClusterViewer, start: datetime, end: datetime | None = None) -> None:
        self.viewer, self.begins = viewer, record_begins(viewer)
        self.instant, self.cut_short = end is None, start < self.begins
        self.start, self.end = max(start, self.begins), end or start + INSTANT

    @property
    def recorded(self) -> bool:
        return self.start < self.end

    @property
    def too_busy(self) -> bool:
        within = Q(until__gt=self.start, until__lt=self.end)
        return Revision.visible_to(self.viewer, RECORDED).filter(within).count() > MOST_CHANGES

    def times(self, thing: Dated[Any]) -> dict[str, Any]:
        """What a row shows as its `since` and `until`."""
        return {"since": thing.since, "until": thing.since if self.instant else thing.until}

    def versions(self, model: type[Row], where: Q) -> list[Dated[Row]]:
        """Each state that an object had. `where` may use only the fields of IDENTITY."""
        if not self.recorded:
            return []
        resources = resources_of(model)
        # Today's rows come first, so that a change made meanwhile is among the revisions.
        rows = model.visible_to(self.viewer).filter(self.viewer.lists(resources), where)
        today = {(row.uid, row.namespace_uid): row for row in rows.only(*IDENTITY, *FACTS[model])}
        later = Revision.visible_to(self.viewer, resources).filter(where, until__gt=self.start)
        after = later.filter(until__gte=self.end).values("uid", "namespace_uid")
        firsts = after.annotate(first=Min("pk")).values("first")
        earlier = defaultdict(list)
        for revision in later.filter(Q(until__lt=self.end) | Q(pk__in=firsts)).order_by("pk"):
            earlier[revision.uid, revision.namespace_uid].append(revision)
        return [
            version
            for key in today | earlier
            for version in self._versions(model, earlier.get(key, []), today.get(key))
        ]

    def _versions(
        self, model: type[Row], revisions: list[Revision], today: Row | None
    ) -> Iterator[Dated[Row]]:
        resource = today.resource if today else revisions[0].resource
        since = max(self.start, self.viewer.cache.of(resource).first_listed or self.end)
        for revision in revisions:
            if (until := min(revision.until, self.end)) > since:
                if revision.facts is not None:
                    identity = {name: getattr(revision, name) for name in IDENTITY}
                    yield Dated(model(**identity, **revision.facts), since, until)
                since = until
        if today and since < self.end:
            yield Dated(today, since, self.end)

    @cached_property
    def caveats(self) -> list[Caveat]:
        readable = [scope.resource for scope in self.viewer.scopes(RECORDED) if scope]
        found = []
        if self.cut_short:
            lead = f"The record begins on {formats.minute(self.begins)}."
            found.append(Caveat(Code.HISTORY, lead, "Nothing is known of who had access before."))
        if not self.recorded:
            return found
        found += [
            one for kind in (PROFILES, POLICIES) if kind in readable for one in self._late(kind)
        ]
        gaps = union(Gap.of(self.viewer.cluster, [one.key for one in readable]))
        start, end = self.start.timestamp(), self.end.timestamp()
        return found + of_gaps(
            [gap for gap in gaps if gap[0] < end and gap[1] > start],
            "Changes in that time count from its end, and any that were undone again are missing.",
        )

    def _late(self, resource: Resource) -> Iterator[Caveat]:
        first = self.viewer.cache.of(resource.key).first_listed
        if first and first > self.start:
            lead = f"The record of {resource.kind} objects begins on {formats.minute(first)}."
            yield Caveat(Code.HISTORY, lead, "Earlier ones are missing.")
