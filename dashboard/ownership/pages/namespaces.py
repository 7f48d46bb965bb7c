"""Namespaces and their owners."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe
from ninja import Router, Schema

from dashboard.ownership.marks import owner_of
from dashboard.ownership.pages.tables import OwnershipTable, as_json
from dashboard.ui.api import list_response, list_route
from dashboard.ui.filters import FilterSet, Search
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column
from tenants.kube.resources import NAMESPACES, PROFILES
from tenants.models import Namespace, Profile
from tenants.viewer import ViewerRequest

router = Router(tags=["ownership"])


class NamespaceFacts(Schema):
    name: str
    owner: str | None


@dataclass
class NamespaceRow:
    name: str
    owner: str


class NamespaceFilter(FilterSet):
    q = Search("name", "owner", label="Search namespaces")


class NamespaceTable(OwnershipTable):
    name = Column("Namespace")
    owner = Column()


def _filters(request: ViewerRequest) -> NamespaceFilter:
    profiles = {row.name: row for row in Profile.objects.visible_to(request.viewer)}
    rows = [
        NamespaceRow(row.name, owner_of(row, profiles.get(row.name), settings.OWNERSHIP).name)
        for row in Namespace.objects.visible_to(request.viewer).order_by("name")
    ]
    return NamespaceFilter(request.GET, rows, request=request)


@require_safe
def namespaces(request: ViewerRequest) -> HttpResponseBase:
    def context() -> dict[str, Any]:
        return {"listing": Listing(request, NamespaceTable, _filters(request), what="namespaces")}

    return live_page(request, "ownership/namespaces.html", [NAMESPACES], context, also=[PROFILES])


@router.get("/namespaces", **list_route(NamespaceFacts, NamespaceFilter))
def list_namespaces(request: ViewerRequest) -> HttpResponse:
    def items(rows: list[NamespaceRow]) -> list[dict[str, Any]]:
        return [as_json(row, NamespaceFacts) for row in rows]

    return list_response(request, [NAMESPACES], _filters(request), items)
