"""The change log."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpResponseBase
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from dashboard.ownership.models import LOGGED, Entry
from dashboard.ownership.pages.choices import NamespaceChoice
from dashboard.ownership.pages.tables import PlacedTable
from dashboard.ownership.subjects import KINDS
from dashboard.ui.components import badge, time
from dashboard.ui.filters import Choice, FilterSet, Moment, Search
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, TimeColumn
from tenants.kube.resources import NAMESPACES, PROFILES
from tenants.models import Namespace, Profile
from tenants.viewer import Viewer, ViewerRequest

KIND_OF = {resource.key: resource.kind for resource in LOGGED}
GAINS = (Entry.Change.GAINED, Entry.Change.OWNS)


class CurrentNamespace(NamespaceChoice):
    def filter(self, rows: QuerySet[Entry], value: list[str]) -> QuerySet[Entry]:
        """A name means today's namespace and Profile, not earlier ones of that name."""
        viewer, namesakes = self.parent.request.viewer, Q(name=OuterRef("namespace"))
        namespaces = Namespace.objects.visible_to(viewer).filter(namesakes)
        profiles = Profile.objects.visible_to(viewer).filter(namesakes)
        of_profile = Q(resource=PROFILES.key)
        return rows.filter(
            (of_profile & ~Exists(profiles.exclude(uid=OuterRef("object_uid"))))
            | (~of_profile & ~Exists(namespaces.exclude(uid=OuterRef("namespace_uid")))),
            namespace__in=value,
        )


class ChangeFilter(FilterSet):
    q = Search("subject", "namespace", "role", "object_name", label="Search changes")
    change = Choice(label="Change", choices=dict(Entry.Change.choices))
    subject = Choice(label="Who", partial=True)
    kind = Choice("subject_kind", label="Kind", choices=KINDS)
    namespace = CurrentNamespace(label="Namespace")
    since = Moment("observed")
    until = Moment("observed", end=True)


class ChangeTable(PlacedTable):
    observed = TimeColumn()
    change = Column(labelled=False)
    subject = Column("Who", css="wrap subject", labelled=False)
    subject_kind = Column("Kind", visible=False)
    namespace = Column()
    role = Column("As", css="wrap")
    object_name = Column("Through", css="wrap")
    namespace_uid = Column("Namespace UID", visible=False)

    class Meta:
        order_by = "-observed"

    def prepare(self, records: list[Entry]) -> None:
        namespaces = Namespace.objects.visible_to(self.request.viewer)
        namesakes = namespaces.filter(name__in={record.namespace for record in records})
        self.uids = dict(namesakes.values_list("name", "uid"))
        self.with_page = set(self.uids)

    def render_observed(self, value: datetime) -> SafeString:
        return time(value)

    def render_change(self, value: str) -> SafeString:
        return badge("info" if value in GAINS else "neutral", Entry.Change(value).label)

    def render_subject(self, record: Entry) -> SafeString:
        return self.subject_cell(record.subject_kind, record.subject)

    def render_namespace(self, record: Entry) -> str:
        uid = record.namespace_uid
        if uid and self.uids.get(record.namespace, uid) != uid:
            return format_html(
                '{}<span class="sub">an earlier one of that name</span>', record.namespace
            )
        return super().render_namespace(record)

    def render_role(self, record: Entry) -> str:
        return self.value_role(record)

    def value_role(self, record: Entry) -> str:
        return "Owner" if record.resource in (NAMESPACES.key, PROFILES.key) else record.role

    def render_object_name(self, record: Entry) -> str:
        return self.value_object_name(record)

    def value_object_name(self, record: Entry) -> str:
        what = record.role if record.resource == NAMESPACES.key else record.object_name
        return f"{KIND_OF[record.resource]} {what}"


def log_begins(viewer: Viewer) -> datetime | None:
    """From when the log is complete."""
    firsts = [viewer.cache.of(resource.key).first_listed for resource in LOGGED]
    kept = viewer.cache.now - settings.OWNERSHIP.change_log_kept
    return max([*filter(None, firsts), kept]) if any(firsts) else None


@require_safe
def changes(request: ViewerRequest) -> HttpResponseBase:
    viewer = request.viewer

    def context() -> dict[str, Any]:
        filters = ChangeFilter(request.GET, Entry.objects.visible_to(viewer), request=request)
        installed = [resource for resource in LOGGED if viewer.installed(resource.key)]
        return {
            "listing": Listing(request, ChangeTable, filters, what="changes"),
            "begins": log_begins(viewer),
            "nothing": "No owner or member has changed where you may look.",
            "gaps": [
                f"Changes to {scope.resource.kind}s"
                f"{' elsewhere' * bool(scope.resource.namespaced and scope.namespaces)}: "
                f"needs the right to list {scope.resource.key}"
                for scope in viewer.scopes(installed)
                if not scope.everywhere
            ],
        }

    return live_page(request, "ownership/changes.html", LOGGED, context)
