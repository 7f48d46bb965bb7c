"""All that one user or group owns or can reach."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.http import HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from dashboard.ownership.audit.chain import is_header_of
from dashboard.ownership.models import Policy
from dashboard.ownership.near_misses import difference
from dashboard.ownership.pages.people import SOURCES, Mention, everyone, gaps, ownerships
from dashboard.ownership.pages.tables import GrantTable, PlacedTable
from dashboard.ownership.pages.why import may_ask
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.subjects import Subject
from dashboard.ownership.who_can import grants
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column
from tenants import models, raw
from tenants.identity import LONGEST_NAME
from tenants.viewer import Viewer, ViewerRequest

MOST_LOOKALIKES = 10


class MentionTable(PlacedTable):
    namespace = Column()
    what = Column("Named as", css="wrap")


class HeldTable(GrantTable):
    subject = Column(visible=False)

    class Meta:
        sequence = ("subject", "kind", "...")


@require_safe
def person(request: ViewerRequest) -> HttpResponseBase:
    """Names are taken to the letter, as RBAC takes them. Near ones are offered as links."""
    viewer, kind = request.viewer, "Group" if "group" in request.GET else "User"
    subject = Subject(kind, raw.text(request.GET.get(kind.lower()), limit=LONGEST_NAME))
    if not subject.name.strip():
        return HttpResponseRedirect(reverse("people"))

    def context() -> dict[str, Any]:
        owned = list(ownerships(viewer))
        mentions = [mention for owner, mention in owned if owner == subject]
        named = models.Subject.objects.filter(kind=subject.kind, name=subject.name)
        held = [
            g for g in grants(viewer, Q(uid__in=named.values("binding"))) if g.subject == subject
        ]
        typed = Subject(kind, subject.name.strip())
        others = (Subject(one.kind, one.name) for one in everyone(viewer, owned))
        alike = [
            one for one in others if one != subject and (one == typed or difference(one, typed))
        ]
        return {
            "held": Listing(request, HeldTable, held, what="bindings"),
            "mentions": Listing(
                request,
                MentionTable,
                sorted([*mentions, *_admissions(viewer, subject)]),
                what="mentions",
                prefix="named_",
            ),
            "subject": subject,
            "external": settings.OWNERSHIP.is_external(*subject),
            "lookalikes": alike[:MOST_LOOKALIKES],
            "gaps": gaps(viewer, *SOURCES, POLICIES),
            "may_ask": may_ask(viewer),
        }

    return live_page(request, "ownership/person.html", SOURCES, context, also=[POLICIES])


def _admissions(viewer: Viewer, subject: Subject) -> Iterator[Mention]:
    """Istio policies open notebooks to a person, whatever RBAC says."""
    if subject.kind == "User":
        policies = Policy.objects.visible_to(viewer).values_list("namespace", "name", "users")
        for namespace, name, users in policies.iterator():
            if any(is_header_of(subject.name, user["name"]) for user in users):
                yield Mention(namespace, f"Allowed user in AuthorizationPolicy {name}")
