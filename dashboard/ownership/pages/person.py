"""All that one user or group owns or can reach."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Q
from django.http import HttpResponseBase, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from dashboard.ownership.audit.coverage import Coverage
from dashboard.ownership.near_misses import difference
from dashboard.ownership.offboarding import offboard
from dashboard.ownership.pages.dates import asks_about_the_past, date_form
from dashboard.ownership.pages.grant_tables import GroupGrantTable, HeldTable
from dashboard.ownership.pages.past import person_then
from dashboard.ownership.pages.people import SOURCES, Mention, everyone, ownerships
from dashboard.ownership.pages.tables import OwnershipTable, PlacedTable, gaps, whole
from dashboard.ownership.pages.why import may_ask
from dashboard.ownership.pasted_groups import written
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.review import admitted, through_groups, with_policies
from dashboard.ownership.sign_ins import SignIns
from dashboard.ownership.subjects import ACCOUNT, Subject, as_bound
from dashboard.ownership.who_can import Grant, grants
from dashboard.ui.clusters import address
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, TimeColumn
from tenants import models, raw
from tenants.access.cluster_viewer import ClusterRequest, ClusterViewer, one_cluster
from tenants.identity import AUTHENTICATED, LONGEST_NAME, Identity, InvalidIdentity

MOST_LOOKALIKES = 10


class MentionTable(PlacedTable):
    namespace = Column()
    what = Column("Named as", css="wrap")

    def render_what(self, value: str) -> SafeString:
        words, _, name = value.rpartition(" ")
        return format_html("{} {}", words, whole(name))


class InheritedTable(GroupGrantTable):
    subject = Column(visible=False)

    class Meta:
        sequence = ("subject", "kind", "group", "...")


class Member(NamedTuple):
    name: str
    seen: datetime


class MemberTable(OwnershipTable):
    keyed_by = ("name",)
    name = Column("Person", css="wrap")
    seen = TimeColumn("Membership last seen")

    def render_name(self, record: Member) -> SafeString:
        return self.subject_cell("User", record.name)


@require_safe
@one_cluster
def person(request: ClusterRequest) -> HttpResponseBase:
    """Names are taken to the letter, as RBAC takes them. Near ones are offered as links."""
    viewer, kind = request.viewer, "Group" if "group" in request.GET else "User"
    subject = Subject(kind, raw.text(request.GET.get(kind.lower()), limit=LONGEST_NAME))
    if not subject.name.strip():
        return HttpResponseRedirect(address(request.viewer, "people"))
    if asks_about_the_past(request):
        return person_then(request, subject)
    sign_ins = SignIns(viewer)

    def context() -> dict[str, Any]:
        owned = list(ownerships(viewer))
        bound = _naming(viewer, kind, [subject.name])
        held = with_policies(viewer, bound, admitted(viewer, Q()), subject)
        mentions = sorted({*(one for owner, one in owned if owner == subject), *_admissions(held)})
        typed = Subject(kind, subject.name.strip())
        others = (Subject(one.kind, one.name) for one in everyone(viewer, owned))
        alike = [
            one for one in others if one != subject and (one == typed or difference(one, typed))
        ]
        places = {grant.namespace for grant in held} | {one.namespace for one in mentions}
        leaves = subject.is_person and subject.name != viewer.identity.username and places
        return {
            "held": Listing(request, HeldTable, held, what="bindings"),
            "mentions": Listing(request, MentionTable, mentions, what="mentions", prefix="named_"),
            **(_groups if kind == "User" else _members)(request, sign_ins, subject.name),
            "offboarding": offboard(Coverage(viewer), subject, places) if leaves else None,
            "patterns": sorted({grant.pattern for grant in held} - {""}),
            "subject": subject,
            "when": date_form(request),
            "external": settings.OWNERSHIP.is_external(*subject),
            "lookalikes": alike[:MOST_LOOKALIKES],
            "gaps": gaps(viewer, *SOURCES, POLICIES),
            "needs_reviewer": sign_ins.obstacle,
            "may_ask": may_ask(viewer) and kind == "User" and _can_be_reviewed(subject.name),
        }

    template, stamp = "ownership/person.html", sign_ins.stamp()
    return live_page(request, template, SOURCES, context, also=[POLICIES], stamp=stamp)


def _naming(viewer: ClusterViewer, kind: str, names: list[str]) -> list[Grant]:
    named = models.Subject.in_cluster(viewer.cluster).filter(kind=kind, name__in=names)
    wanted = {as_bound(Subject(kind, name)) for name in names}
    indexed = all(one.kind != ACCOUNT for one in wanted)
    found = grants(viewer, Q(uid__in=named.values("binding")) if indexed else Q())
    return [grant for grant in found if grant.subject in wanted]


def _can_be_reviewed(username: str) -> bool:
    """Bindings can name users that no review may, such as `system:kube-scheduler`."""
    try:
        Identity(username)
    except InvalidIdentity:
        return False
    return True


def _groups(request: ClusterRequest, sign_ins: SignIns, username: str) -> dict[str, Any]:
    if not sign_ins.shows(username):
        return {}
    signed_in = sign_ins.people.get(username)
    groups = dict(sorted(signed_in.groups.items())) if signed_in else {}
    bound = _naming(request.viewer, "Group", list(groups))
    policies = admitted(request.viewer, Q(crowds__0__isnull=False))
    theirs = (one for one in policies if one.admission.kind == "Group")
    rows = through_groups(with_policies(request.viewer, bound, theirs), sign_ins, username)
    groups.pop(AUTHENTICATED, None)
    return {
        "inherited": Listing(request, InheritedTable, rows, what="group grants", prefix="group_"),
        "signed_in": signed_in,
        "groups": list(groups),
        "groups_to_ask": written(groups),
        "last_job": sign_ins.last_jobs([username]).get(username),
    }


def _members(request: ClusterRequest, sign_ins: SignIns, group: str) -> dict[str, Any]:
    if not sign_ins.of_everyone:
        return {}
    rows = sorted(Member(*member) for member in sign_ins.members.get(group, {}).items())
    return {"members": Listing(request, MemberTable, rows, what="members", prefix="member_")}


def _admissions(held: list[Grant]) -> Iterator[Mention]:
    """Istio policies open notebooks to a person, whatever RBAC says."""
    for grant in held:
        for policy in () if grant.pattern else grant.policies:
            yield Mention(grant.namespace, f"Allowed user in AuthorizationPolicy {policy}")
