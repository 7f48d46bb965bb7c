"""The change log."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpResponseBase
from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from ninja import Field, Router, Schema

from dashboard.kinds.intervals import union, within
from dashboard.ownership.audit.problem import listed
from dashboard.ownership.istio import ANYONE
from dashboard.ownership.models import LOGGED, LOGGED_ROLES, Entry
from dashboard.ownership.pages.choices import Exactly, NameChoice, PlaceChoice, WithoutClusterWide
from dashboard.ownership.pages.tables import CLUSTER_WIDE, PlacedTable, everyone, whole
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.subjects import KINDS
from dashboard.ui import formats
from dashboard.ui.api import as_json, list_route
from dashboard.ui.caveats import Caveat, Code, of_gaps
from dashboard.ui.cluster_lists import ClusterList, each_cluster
from dashboard.ui.components import badge, minute
from dashboard.ui.filters import Choice, FilterSet, Flag, Moment, Search, url_with
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, TimeColumn
from tenants.access.cluster_viewer import ClusterRequest, ClusterViewer, one_cluster
from tenants.kube.resources import NAMESPACES, PROFILES
from tenants.models import Namespace, Profile
from tenants.sync.state import Gap

router = Router(tags=["ownership"])

KIND_OF = {resource.key: resource.kind for resource in LOGGED}
PLURALS = {POLICIES: "Istio policies"}
GAINS = (Entry.Change.GAINED, Entry.Change.OWNS, Entry.Change.WIDENED)


class SubjectChange(Schema):
    change: Entry.Change = Field(description="What happened to the subject.")
    subject: str = Field(description="The username, or the group's name.")
    subject_kind: str = Field(description="`User`, `Group` or `ServiceAccount`.")
    namespace: str = Field(description="Empty if cluster-wide. For a Profile, its name.")
    namespace_uid: str | None = Field(description="Tells namespaces of one name apart.")
    role: str | None = Field(description="The bound role, or where the owner is named.")
    object_kind: str = Field(description="Of the binding, policy, Profile or namespace.")
    object_name: str = Field(description="The name of that object.")
    detail: str | None = Field(description="What happened to the role, if it was that.")


class ChangeFacts(SubjectChange):
    observed: datetime = Field(description="When Porthole saw the change.")


class ChangeList(Schema):
    begins: datetime | None = Field(description="From when the log is complete.")
    not_checked: list[str] = Field(description="What your rights leave out.")


def of_todays(viewer: ClusterViewer) -> Q:
    """Entries other than those of a namespace or Profile whose name has passed to another."""
    namesakes, of_profile = Q(name=OuterRef("namespace")), Q(resource=PROFILES.key)
    namespaces = Namespace.visible_to(viewer).filter(namesakes)
    profiles = Profile.visible_to(viewer).filter(namesakes)
    return (of_profile & ~Exists(profiles.exclude(uid=OuterRef("object_uid")))) | (
        ~of_profile & ~Exists(namespaces.exclude(uid=OuterRef("namespace_uid")))
    )


def with_predecessors(viewer: ClusterViewer, names: list[str]) -> list[str]:
    """Those names under which an earlier namespace or Profile has entries for the viewer."""
    earlier = Entry.visible_to(viewer).filter(~of_todays(viewer), namespace__in=names)
    return sorted(earlier.values_list("namespace", flat=True).distinct())


class CurrentNamespace(PlaceChoice):
    def has(self, value: str) -> bool:
        return bool(super().filter(self.parent.queryset, [value]).exists())

    def filter(self, rows: QuerySet[Entry], value: list[str]) -> QuerySet[Entry]:
        """A name means today's namespace and Profile, with the cluster-wide bindings."""
        rows = super().filter(rows, [*value, CLUSTER_WIDE])
        if self.parent.values.get("earlier_namespace"):
            return rows
        return rows.filter(of_todays(self.parent.request.viewer))


class ChangeFilter(FilterSet):
    request: ClusterRequest

    q = Search("subject", "namespace", "role", "object_name", label="Search changes")
    change = Choice("shown_change", label="Change", choices=dict(Entry.Change.choices))
    subject = NameChoice(label="Who", partial=True)
    kind = Choice("subject_kind", label="Kind", choices=KINDS, help_text="The subject's kind.")
    namespace = CurrentNamespace(
        label="Namespace", help_text="A name, or `Cluster-wide` for only those."
    )
    since = Moment("observed")
    until = Moment("observed", end=True)
    user = Exactly("User")
    group = Exactly("Group")
    without_cluster_wide = WithoutClusterWide()
    earlier_namespace = Flag(
        label="Earlier namespace",
        hidden=True,
        method="of_earlier",
        help_text="Only those of a deleted namespace whose name is in use again.",
    )

    def of_earlier(self, rows: QuerySet[Entry], _name: str, value: bool) -> QuerySet[Entry]:
        return rows.filter(~of_todays(self.request.viewer)) if value else rows

    @cached_property
    def reused(self) -> list[str]:
        """The chosen names whose predecessors' changes are left out."""
        names = [] if self.values.get("earlier_namespace") else self.values.get("namespace", [])
        return with_predecessors(self.request.viewer, names) if names else []

    @property
    def caveats(self) -> list[Caveat]:
        viewer = self.request.viewer
        readable = [scope.resource.key for scope in viewer.scopes(LOGGED) if scope]
        if not (readable and (begins := log_begins(viewer))):
            return []
        since, until = self.values.get("since", begins), self.values.get("until", viewer.cache.now)
        start, end = max(since, begins).timestamp(), min(until, viewer.cache.now).timestamp()
        found = of_gaps(
            within(union(Gap.of(viewer.cluster, readable)), start, end),
            "Changes in that time are dated late, and any that were undone again are missing.",
        )
        if since < begins or until < begins:
            lead = f"The log begins on {formats.minute(begins)}."
            found.append(Caveat(Code.HISTORY, lead, "Earlier changes are missing."))
        if self.reused:
            lead = f"An earlier namespace was also called {listed(self.reused)}."
            detail = "Its changes are left out. `earlier_namespace=true` gives them."
            found.append(Caveat(Code.HISTORY, lead, detail))
        return found


class ChangeTable(PlacedTable):
    observed = TimeColumn(spell=minute)
    change = Column(accessor="shown_change", labelled=False)
    subject = Column("Who", css="wrap subject", labelled=False)
    subject_kind = Column("Kind", visible=False)
    namespace = Column(css="nowrap")
    role = Column("As", css="wrap bound-as")
    object_name = Column("Through", css="wrap")
    namespace_uid = Column("Namespace UID", visible=False)
    detail = Column(visible=False)

    class Meta:
        order_by = "-observed"

    def prepare(self, records: list[Entry]) -> None:
        namespaces = Namespace.visible_to(self.request.viewer)
        namesakes = namespaces.filter(name__in={record.namespace for record in records})
        self.uids = dict(namesakes.values_list("name", "uid"))
        self.with_page = set(self.uids)

    def render_change(self, value: str) -> SafeString:
        return badge("info" if value in GAINS else "neutral", Entry.Change(value).label)

    def render_subject(self, record: Entry) -> SafeString:
        if (record.resource, record.subject) == (POLICIES.key, ANYONE):
            return everyone()
        return self.subject_cell(record.subject_kind, record.subject)

    def render_namespace(self, record: Entry) -> str:
        uid = record.namespace_uid
        if uid and self.uids.get(record.namespace, uid) != uid:
            return format_html(
                '{}<span class="sub">an earlier one of that name</span>', record.namespace
            )
        return super().render_namespace(record)

    def render_role(self, record: Entry) -> str:
        detail = format_html('<span class="sub">{}</span>', record.detail) if record.detail else ""
        return format_html("{}{}", self.value_role(record), detail)

    def value_role(self, record: Entry) -> str:
        if record.resource == POLICIES.key:
            return "Allowed user"
        return "Owner" if record.resource in (NAMESPACES.key, PROFILES.key) else record.role

    def value_object_name(self, record: Entry) -> str:
        what = record.role if record.resource == NAMESPACES.key else record.object_name
        return f"{KIND_OF[record.resource]} {what}"

    def render_object_name(self, record: Entry) -> SafeString:
        kind, _, what = self.value_object_name(record).partition(" ")
        return format_html('<span class="muted">{}</span> {}', kind, whole(what))


def shared_facts(row: Any) -> dict[str, str]:
    """Of an entry or a difference."""
    kind = KIND_OF[row.resource]
    return {"change": row.shown_change, "namespace": row.namespace, "object_kind": kind}


def log_begins(viewer: ClusterViewer) -> datetime | None:
    """From when the log is complete."""
    firsts = [viewer.cache.of(one.key).first_listed for one in LOGGED if one != POLICIES]
    kept = viewer.cache.now - settings.OWNERSHIP.change_log_kept
    return max([*filter(None, firsts), kept]) if any(firsts) else None


def log_gaps(viewer: ClusterViewer) -> list[str]:
    installed = [one for one in (*LOGGED, *LOGGED_ROLES) if viewer.installed(one.key)]
    return [
        f"Changes to {PLURALS.get(scope.resource, scope.resource.kind + 's')}"
        f"{' elsewhere' * bool(scope.resource.namespaced and scope.namespaces)}: "
        f"needs the right to list {scope.resource.key}"
        for scope in viewer.scopes(installed)
        if not scope.everywhere
    ]


@require_safe
@one_cluster
def changes(request: ClusterRequest) -> HttpResponseBase:
    viewer = request.viewer

    def context() -> dict[str, Any]:
        filters = ChangeFilter(request.GET, Entry.visible_to(viewer), request=request)
        return {
            "listing": Listing(request, ChangeTable, filters, what="changes"),
            "whose": filters.values.get("user") or filters.values.get("group"),
            "earlier": filters.reused and url_with(request.GET, earlier_namespace="true"),
            "begins": log_begins(viewer),
            "nothing": "No owner or member has changed where you may look.",
            "gaps": log_gaps(viewer),
        }

    return live_page(request, "ownership/changes.html", LOGGED, context, also=LOGGED_ROLES)


@router.get("/changes", **list_route(ChangeFacts, ChangeFilter, ChangeList))
@each_cluster(*LOGGED)
def list_changes(request: ClusterRequest) -> ClusterList:
    """Owners and members gained and lost, newest first. Joining or leaving a group is not seen."""

    def items(page: QuerySet[Entry]) -> list[dict[str, Any]]:
        own = [name for name in ChangeFacts.model_fields if name not in ("change", "object_kind")]
        return [as_json(row, own) | shared_facts(row) for row in page]

    viewer = request.viewer
    rows = Entry.visible_to(viewer).order_by("-observed", "-pk")
    filters = ChangeFilter(request.GET, rows, request=request)
    more = {"begins": log_begins(viewer), "not_checked": log_gaps(viewer)}
    return ClusterList(LOGGED, filters, items, more=more)
