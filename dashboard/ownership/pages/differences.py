"""Who has other access or ownership on one date than on another."""

from datetime import datetime, timedelta
from typing import Any

from django.http import HttpResponseBase, QueryDict
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from ninja import Field, Router, Schema

from dashboard.ownership.abilities import ABILITIES
from dashboard.ownership.history.difference import Difference, differences
from dashboard.ownership.history.past import Past, record_begins
from dashboard.ownership.models import LOGGED, LOGGED_ROLES, Entry
from dashboard.ownership.pages.changes import ChangeTable, SubjectChange, log_gaps, shared_facts
from dashboard.ownership.pages.choices import Exactly, ReachedPlace, WithoutClusterWide
from dashboard.ownership.pages.dates import NO_GROUPS, TimedFilter
from dashboard.ownership.pages.tables import joined, unchecked
from dashboard.ownership.subjects import KINDS
from dashboard.ui.api import as_json, list_route
from dashboard.ui.caveats import Caveat
from dashboard.ui.cluster_lists import ClusterList, each_cluster
from dashboard.ui.components import badge
from dashboard.ui.filters import Choice, Moment, Search
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column
from tenants.access.cluster_viewer import ClusterRequest, one_cluster

router = Router(tags=["ownership"])

USUAL_PERIOD = timedelta(days=30)
NEEDS_ROLE = "needs the right to list the role"


class DifferenceFacts(SubjectChange):
    abilities: list[str] | None = Field(
        description="Those of `access-review` that this gives or takes. Null if you may not read "
        "the role."
    )


class DifferenceList(Schema):
    since: datetime = Field(description="The earlier of the two moments that were compared.")
    until: datetime = Field(description="The later one.")
    not_checked: list[str] = Field(description="What your rights, or the record, leave out.")


class DifferenceFilter(TimedFilter):
    q = Search("subject", "namespace", "role", "object_name", label="Search differences")
    change = Choice("shown_change", label="Change", choices=dict(Entry.Change.choices))
    kind = Choice("subject_kind", label="Kind", choices=KINDS, help_text="The subject's kind.")
    namespace = ReachedPlace(
        label="Namespace", help_text="A name, or `Cluster-wide` for only those."
    )
    since = Moment(
        method="unchanged", help_text="A time, or a day's start. 30 days before `until`."
    )
    until = Moment(end=True, method="unchanged", help_text="A time, or a day's end. The present.")
    user = Exactly("User")
    group = Exactly("Group")
    without_cluster_wide = WithoutClusterWide()

    def __init__(self, data: QueryDict, *, request: ClusterRequest) -> None:
        super().__init__(data, [], request=request)
        viewer, begins = request.viewer, record_begins(request.viewer)
        until: datetime = min(self.early("until") or self.now, self.now)
        asked: datetime = min(self.early("since") or max(until - USUAL_PERIOD, begins), until)
        since = min(max(asked, begins), until)
        self.compared = since, until
        self.pasts = [Past(viewer, moment) for moment in (asked, since, until)]
        self.queryset = list(differences(*self.pasts[1:]))

    @property
    def caveats(self) -> list[Caveat]:
        return list(dict.fromkeys(caveat for past in self.pasts for caveat in past.caveats))


class DifferenceTable(ChangeTable):
    observed = None  # type: ignore[assignment]
    keyed_by = ("shown_change", "subject", "namespace_uid", "resource", "object_name", "role")
    compared: tuple[datetime, datetime]

    abilities = Column(orderable=False)
    since = Column("From", visible=False, orderable=False)
    until = Column("Until", visible=False, orderable=False)

    class Meta:
        order_by = ()

    def render_abilities(self, record: Difference) -> SafeString:
        if record.abilities is None:
            return unchecked(NEEDS_ROLE)
        found = (ABILITIES[name] for name in record.abilities)
        return joined(badge("warning" if one.dangerous else "neutral", one.label) for one in found)

    def value_abilities(self, record: Difference) -> list[str] | str:
        if record.abilities is None:
            return f"Not checked: {NEEDS_ROLE}"
        return [ABILITIES[name].label for name in record.abilities]

    def value_since(self, record: Difference) -> datetime:
        return self.compared[0]

    def value_until(self, record: Difference) -> datetime:
        return self.compared[1]


@require_safe
@one_cluster
def differences_page(request: ClusterRequest) -> HttpResponseBase:
    def context() -> dict[str, Any]:
        filters = DifferenceFilter(request.GET, request=request)
        listing = Listing(request, DifferenceTable, filters, what="differences")
        listing.table.compared = filters.compared
        return {
            "listing": listing,
            "recorded": filters.pasts[-1].recorded,
            "nothing": "Owners and access were the same at both times, where you may look.",
            "gaps": [*log_gaps(request.viewer), NO_GROUPS],
        }

    return live_page(request, "ownership/differences.html", LOGGED, context, also=LOGGED_ROLES)


@router.get("/access-differences", **list_route(DifferenceFacts, DifferenceFilter, DifferenceList))
@each_cluster(*LOGGED)
def list_differences(request: ClusterRequest) -> ClusterList:
    """Owners and access at `until`, against `since`. What came and went between is in `changes`."""

    def items(rows: list[Difference]) -> list[dict[str, Any]]:
        own = [name for name in DifferenceFacts.model_fields if hasattr(Difference, name)]
        return [as_json(row, own) | shared_facts(row) for row in rows]

    filters, gaps = DifferenceFilter(request.GET, request=request), log_gaps(request.viewer)
    since, until = filters.compared
    more = {"since": since, "until": until, "not_checked": [*gaps, NO_GROUPS]}
    return ClusterList(LOGGED, filters, items, more=more)
