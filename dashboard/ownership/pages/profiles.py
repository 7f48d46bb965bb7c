"""Kubeflow Profiles. Stock users cannot read their own, so its Namespace speaks for it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from django.conf import settings
from django.http import HttpResponseBase
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from ninja import Field, Router, Schema

from dashboard.ownership.audit.coverage import needing
from dashboard.ownership.marks import argo_application, is_kubeflow
from dashboard.ownership.pages.choices import NameChoice
from dashboard.ownership.pages.tables import OwnershipTable, joined, unchecked
from dashboard.ui.api import as_json, list_route
from dashboard.ui.cluster_lists import ClusterList, each_cluster
from dashboard.ui.components import NOTHING
from dashboard.ui.filters import FilterSet, Search
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, TimeColumn
from tenants import raw
from tenants.access.cluster_viewer import ClusterRequest, ClusterViewer, one_cluster
from tenants.kube.resources import NAMESPACES, PROFILES, Resource
from tenants.models import Namespace, Profile

router = Router(tags=["ownership"])


class ProfileFacts(Schema):
    name: str = Field(description="The Profile's name, which is also its namespace's.")
    owner: str | None = Field(description="The owner's name, as `source` gives it.")
    owner_kind: str | None = Field(description="`User`, `Group` or `ServiceAccount`.")
    source: Literal["profile", "namespace"] = Field(
        description="`namespace` where you may not read the Profile, and its Namespace is quoted."
    )
    quota: dict[str, float | None] | None = Field(description="In cores, bytes or devices.")
    managed_by: str | None = Field(description="The Argo CD application.")
    created: datetime = Field(description="When the `source` object was created.")


@dataclass(frozen=True)
class ProfileRow:
    name: str
    owner: str
    owner_kind: str
    source: str
    quota: dict[str, str] | None
    managed_by: str
    created: datetime
    has_page: bool


def profile_rows(viewer: ClusterViewer) -> list[ProfileRow]:
    config = settings.OWNERSHIP
    scope, _ = viewer.scopes([PROFILES, NAMESPACES])
    namespaces = Namespace.visible_to(viewer)
    with_page = set(namespaces.values_list("name", flat=True))
    rows = [
        ProfileRow(
            name=profile.name,
            owner=profile.owner,
            owner_kind=profile.owner_kind,
            source="profile",
            quota=profile.quota,
            managed_by=argo_application(profile, config),
            created=profile.created,
            has_page=profile.name in with_page,
        )
        for profile in Profile.visible_to(viewer).defer("owners")
    ]
    if viewer.installed(PROFILES.key) and not scope.everywhere:
        rows += [
            ProfileRow(
                name=namespace.name,
                owner=namespace.annotations.get("owner", ""),
                owner_kind="",
                source="namespace",
                quota=None,
                managed_by="",
                created=namespace.created,
                has_page=True,
            )
            for namespace in namespaces
            if is_kubeflow(namespace) and not scope.shows("", namespace.name)
        ]
    return sorted(rows, key=lambda row: row.name)


class ProfileFilter(FilterSet):
    q = Search("name", "owner", label="Search Profiles", help_text="Words in the name or owner.")
    owner = NameChoice(label="Owner", partial=True)


class ProfileTable(OwnershipTable):
    keyed_by = ("name",)
    name = Column("Profile")
    owner = Column(css="wrap")
    source = Column("Read from", visible=False)
    quota = Column(orderable=False)
    managed_by = Column("Argo CD")
    created = TimeColumn()

    class Meta:
        order_by = "name"

    def unreadable(self, records: list[ProfileRow]) -> list[str]:
        quota = any(row.source == "profile" for row in records)
        return ["quota"] * (not quota) + ["managed_by"] * (not any(r.managed_by for r in records))

    def render_name(self, record: ProfileRow) -> str:
        return self.namespace_link(record.name) if record.has_page else record.name

    def render_owner(self, record: ProfileRow) -> SafeString:
        owner = self.subject_link(record.owner_kind or "User", record.owner)
        if record.source == "profile":
            return owner
        return format_html('{}<span class="sub">according to the namespace</span>', owner)

    def render_quota(self, record: ProfileRow) -> SafeString:
        if record.quota is None:
            return unchecked(needing(PROFILES))
        limits = sorted(record.quota.items())
        return joined(format_html('<span class="tag">{} {}</span>', *limit) for limit in limits)

    def render_managed_by(self, record: ProfileRow) -> str:
        if record.source != "profile":
            return unchecked(needing(PROFILES))
        return record.managed_by or NOTHING

    def value_quota(self, record: ProfileRow) -> list[str] | str:
        if record.quota is None:
            return f"Not checked: {needing(PROFILES)}"
        return [f"{name}={amount}" for name, amount in record.quota.items()]


def _resources(viewer: ClusterViewer) -> list[Resource]:
    """Namespaces count as a source only for those who see some Profile through one."""
    if viewer.installed(PROFILES.key) and not viewer.scope(PROFILES).everywhere:
        namespaces = Namespace.visible_to(viewer).only("labels", "owners")
        if any(map(is_kubeflow, namespaces)):
            return [PROFILES, NAMESPACES]
    return [PROFILES]


@require_safe
@one_cluster
def profiles(request: ClusterRequest) -> HttpResponseBase:
    def context() -> dict[str, Any]:
        filters = ProfileFilter(request.GET, profile_rows(request.viewer), request=request)
        listing = Listing(request, ProfileTable, filters, what="Profiles")
        second_hand = any(row.source == "namespace" for row in listing.records)
        gaps = [f"Quota and Argo CD application: {needing(PROFILES)}"] * second_hand
        return {"listing": listing, "gaps": gaps}

    resources = _resources(request.viewer)
    return live_page(request, "ownership/profiles.html", resources, context, also=[NAMESPACES])


@router.get("/profiles", **list_route(ProfileFacts, ProfileFilter))
@each_cluster(PROFILES, NAMESPACES)
def list_profiles(request: ClusterRequest) -> ClusterList:
    """Kubeflow Profiles by name."""

    def amounts(row: ProfileRow) -> object:
        return row.quota and {name: raw.quantity(amount) for name, amount in row.quota.items()}

    def items(rows: list[ProfileRow]) -> list[dict[str, Any]]:
        return [as_json(row, ProfileFacts.model_fields) | {"quota": amounts(row)} for row in rows]

    filters = ProfileFilter(request.GET, profile_rows(request.viewer), request=request)
    return ClusterList(_resources(request.viewer), filters, items)
