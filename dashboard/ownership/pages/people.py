"""Everyone who owns a namespace or holds a binding."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Q
from django.http import HttpResponseBase
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from dashboard.ownership.audit.coverage import needing
from dashboard.ownership.marks import owner_of
from dashboard.ownership.pages.tables import GrantTable, OwnershipTable, unchecked
from dashboard.ownership.pages.why import may_ask
from dashboard.ownership.subjects import ACCOUNT_PREFIX, Subject
from dashboard.ownership.who_can import grants
from dashboard.ui.components import NOTHING
from dashboard.ui.filters import Choice, FilterSet, Flag, Search
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, NumberColumn
from tenants.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    NAMESPACES,
    PROFILES,
    RBAC,
    ROLE_BINDINGS,
    Resource,
)
from tenants.models import Binding, Namespace, Profile
from tenants.viewer import Viewer, ViewerRequest

SOURCES = (NAMESPACES, PROFILES, *RBAC)


class Mention(NamedTuple):
    namespace: str
    what: str


@dataclass
class Person:
    kind: str
    name: str
    owned: set[str]
    bound_in: set[str]
    cluster_wide: int

    @property
    def owns(self) -> int:
        return len(self.owned)

    @property
    def member_of(self) -> int:
        return len(self.bound_in)

    @property
    def external(self) -> bool:
        return bool(settings.OWNERSHIP.is_external(self.kind, self.name))


def ownerships(viewer: Viewer) -> Iterator[tuple[Subject, Mention]]:
    """Both a Profile's owner and its namespace's: after a handover they differ."""
    config = settings.OWNERSHIP
    profiles = Profile.objects.visible_to(viewer).values_list("name", "owner_kind", "owner")
    for name, kind, owner in profiles.exclude(owner=""):
        yield Subject(kind or "User", owner), Mention(name, "Owner in the Profile")
    for namespace in Namespace.objects.visible_to(viewer).only("name", "labels", "annotations"):
        if (found := owner_of(namespace, None, config)).name:
            what = f"Owner in the namespace’s {found.source}"
            yield Subject(found.kind, found.name), Mention(namespace.name, what)


def everyone(viewer: Viewer, owners: list[tuple[Subject, Mention]]) -> list[Person]:
    owned, bound = defaultdict(set), defaultdict(list)
    for subject, mention in owners:
        owned[subject].add(mention.namespace)
    bindings = Binding.objects.visible_to(viewer)
    for namespace, kind, name in bindings.values_list("namespace", "named__kind", "named__name"):
        if name and not name.startswith(ACCOUNT_PREFIX):
            bound[Subject(kind, name)].append(namespace)
    return [
        Person(*subject, owned[subject], set(bound[subject]) - {""}, bound[subject].count(""))
        for subject in sorted({*owned, *bound}, key=lambda subject: subject.sort_key)
    ]


def gaps(viewer: Viewer, *resources: Resource) -> list[str]:
    installed = [resource for resource in resources if viewer.installed(resource.key)]
    return [
        f"{'Other ' * bool(scope)}{scope.resource.kind} objects: {needing(scope.resource)}"
        for scope in viewer.scopes(installed)
        if not scope.everywhere
    ]


class PersonFilter(FilterSet):
    q = Search("name", label="Search people and groups")
    kind = Choice(label="Kind", choices={"User": "User", "Group": "Group"})
    external = Flag(label="External only")


class PersonTable(OwnershipTable):
    name = Column("Person or group", css="wrap")
    kind = Column(visible=False)
    external = Column(visible=False)
    owns = NumberColumn("Named as owner of")
    member_of = NumberColumn("Bound in")
    cluster_wide = NumberColumn("Cluster-wide bindings")

    def key(self, record: Person) -> str:
        return f"{record.kind}/{record.name}"

    def render_name(self, record: Person) -> SafeString:
        return self.subject_cell(record.kind, record.name)

    def render_owns(self, value: int) -> str:
        return _namespaces(value)

    def render_member_of(self, value: int) -> str:
        return _namespaces(value)

    def render_cluster_wide(self, record: Person) -> str:
        if not self.request.viewer.scope(CLUSTER_ROLE_BINDINGS).everywhere:
            return unchecked(needing(CLUSTER_ROLE_BINDINGS))
        return str(record.cluster_wide) if record.cluster_wide else NOTHING

    def value_cluster_wide(self, record: Person) -> int | str:
        if not self.request.viewer.scope(CLUSTER_ROLE_BINDINGS).everywhere:
            return f"Not checked: {needing(CLUSTER_ROLE_BINDINGS)}"
        return record.cluster_wide


def _namespaces(count: int) -> str:
    return f"{count:,} namespace{'s' * (count != 1)}" if count else NOTHING


@require_safe
def people(request: ViewerRequest) -> HttpResponseBase:
    viewer = request.viewer

    def context() -> dict[str, Any]:
        if request.GET.get("table") == "access-review" and "format" in request.GET:
            return {"all": Listing(request, GrantTable, grants(viewer, Q()), what="access review")}
        found = everyone(viewer, list(ownerships(viewer)))
        filters = PersonFilter(request.GET, found, request=request)
        return {
            "listing": Listing(request, PersonTable, filters, what="people"),
            "gaps": gaps(viewer, NAMESPACES, PROFILES, ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS),
            "reads_bindings": viewer.access([ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS]) != "none",
            "may_ask": may_ask(viewer),
        }

    return live_page(request, "ownership/people.html", SOURCES, context)
