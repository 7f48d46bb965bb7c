"""What the ownership tables share."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.functional import cached_property
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django_tables2.columns import BoundColumn

from dashboard.ownership.audit.coverage import needing
from dashboard.ownership.history.past import Past
from dashboard.ownership.sign_ins import SignIns
from dashboard.ownership.subjects import KINDS, Subject
from dashboard.ui.clusters import address
from dashboard.ui.components import NOTHING, badge, breakable, icon, link, minute
from dashboard.ui.tables import Column, Table
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.scope import Scope
from tenants.kube.resources import CLUSTER_ROLES, ROLES, Resource
from tenants.models import Namespace

CLUSTER_WIDE = "Cluster-wide"
NEVER_SIGNED_IN = "People who never signed in to Porthole are not known."


def everyone() -> SafeString:
    return badge("error", "Everyone")


def unchecked(why: str, label: str = "Not checked") -> SafeString:
    """For a narrow cell. The page gives the reason in full under its table."""
    markup = '<span class="not-checked nowrap" title="{0}: {1}">{2} {0}</span>'
    return format_html(markup, label, why, icon("lock"))


def whole(name: str) -> SafeString:
    """A name that goes to the next line rather than break, or else breaks after a colon."""
    return format_html('<span class="whole">{}</span>', breakable(name))


def joined(pieces: Iterable[SafeString]) -> SafeString:
    return SafeString(" ".join(pieces)) or NOTHING


def gaps(viewer: ClusterViewer, *resources: Resource) -> list[str]:
    installed = [resource for resource in resources if viewer.installed(resource.key)]
    found = [
        f"{_left_out(scope)}: {needing(scope.resource)}"
        for scope in viewer.scopes(installed)
        if not scope.everywhere
    ]
    unread = (resource for resource in resources if not viewer.cache.of(resource.key).synced)
    return found + [f"{one.kind} objects: Porthole has not read {one.key}" for one in unread]


def _left_out(scope: Scope) -> str:
    kind = scope.resource.kind
    if scope.resource in (ROLES, CLUSTER_ROLES):
        return f"What {'other ' * bool(scope)}{kind}s allow"
    return f"{'Other ' * bool(scope)}{kind} objects"


def seen_at(sign_ins: SignIns, subject: Subject, moment: datetime | None) -> datetime | str:
    """A person's last sign-in or job, for an export."""
    if not subject.is_person:
        return ""
    if not sign_ins.shows(subject.name):
        return f"Not checked: {sign_ins.obstacle}"
    return moment or "None recorded"


def pages_among(viewer: ClusterViewer, names: Iterable[str]) -> set[str]:
    """Those of these namespaces whose page the viewer can open."""
    rows = Namespace.visible_to(viewer).filter(name__in=set(names))
    return set(rows.values_list("name", flat=True))


class OwnershipTable(Table):
    at = ""  # as typed. Links stay at that date

    @cached_property
    def _namespace_address(self) -> tuple[str, str, str]:
        """Resolves the route once, for speed."""
        return address(self.request.viewer, "namespace", "_", at=self.at).rpartition("/_/")

    @cached_property
    def _person_path(self) -> str:
        return reverse("person")

    def namespace_address(self, name: str) -> str:
        before, _, after = self._namespace_address
        return f"{before}/{name}/{after}"

    def namespace_link(self, name: str) -> SafeString:
        return link(self.namespace_address(name), name)

    def subject_link(self, kind: str, name: str) -> SafeString:
        if kind not in ("User", "Group") or not name:
            return format_html("{}", name) or NOTHING
        query = address(self.request.viewer, **{kind.lower(): name, "at": self.at})
        return link(self._person_path + query, name)

    def subject_cell(self, kind: str, name: str) -> SafeString:
        external = settings.OWNERSHIP.is_external(kind, name)
        return format_html(
            "{} {}{}",
            self.subject_link(kind, name),
            ""
            if kind == "User"
            else format_html('<span class="tag">{}</span>', KINDS.get(kind, kind)),
            badge("warning", "External") if external else "",
        )


class PlacedTable(OwnershipTable):
    """For rows whose namespace may be gone, hidden from the viewer, or empty for cluster-wide."""

    with_page: set[str]

    def prepare(self, records: list[Any]) -> None:
        self.with_page = pages_among(self.request.viewer, (row.namespace for row in records))

    def render_namespace(self, record: Any) -> str:
        name = record.namespace
        return self.namespace_link(name) if name in self.with_page else name or CLUSTER_WIDE

    def value_namespace(self, record: Any) -> str:
        return record.namespace or CLUSTER_WIDE


class DatedTable(OwnershipTable):
    """Its records have `since` and `until` when they are of the past."""

    past: Past | None = None
    during_follows = "namespace"
    only_today: tuple[str, ...] = ()
    appended: tuple[str, ...] = ()  # last in the CSV, so that 0.2.0's columns keep their places

    during = Column("When", visible=False, orderable=False, exclude_from_export=True, css="during")
    since = Column("From", visible=False, orderable=False)
    until = Column("Until", visible=False, orderable=False)

    def show_past(self, past: Past) -> None:
        self.past, self.at = past, self.request.GET["at"].strip()
        for name in self.only_today:
            self.columns.hide(name)
        if not past.instant:
            names = [name for name in self.columns.names() if name != "during"]
            names.insert(names.index(self.during_follows) + 1, "during")
            self.sequence = names
            self.columns.show("during")

    def exported(self) -> list[BoundColumn]:
        last = (*self.appended, "since", "until")
        left_out = self.only_today if self.past else ("since", "until")
        columns = (one for one in super().exported() if one.name not in left_out)
        return sorted(columns, key=lambda one: one.name in last)

    def render_during(self, record: Any) -> SafeString:
        assert self.past
        ends = [("From", record.since, self.past.start), ("Until", record.until, self.past.end)]
        inside = [(word, minute(moment)) for word, moment, edge in ends if moment != edge]
        lines = format_html_join("", '<div class="nowrap">{} {}</div>', inside)
        return lines or SafeString('<span class="unknown">Throughout</span>')
