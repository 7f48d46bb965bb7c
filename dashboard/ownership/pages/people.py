"""Everyone who owns a namespace, holds a binding or is let in by Istio."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Q
from django.http import HttpResponseBase
from django.utils.functional import cached_property
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from dashboard.ownership.audit.coverage import NEEDS_DOMAINS, needing
from dashboard.ownership.istio import ANYONE
from dashboard.ownership.marks import owner_of
from dashboard.ownership.pages.review import ReviewTable
from dashboard.ownership.pages.tables import OwnershipTable, gaps, seen_at, unchecked
from dashboard.ownership.pages.why import may_ask
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.review import access_review, admitted
from dashboard.ownership.sign_ins import NEEDS_REVIEWER, SignIns
from dashboard.ownership.subjects import ACCOUNT_PREFIX, Subject
from dashboard.ui.components import NOTHING, ago
from dashboard.ui.filters import Choice, FilterSet, Flag, Search
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, NumberColumn, TimeColumn
from tenants.access.cluster_viewer import ClusterRequest, ClusterViewer, one_cluster
from tenants.identity import AUTHENTICATED
from tenants.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    NAMESPACES,
    PROFILES,
    RBAC,
    ROLE_BINDINGS,
)
from tenants.models import Binding, Namespace, Profile

SOURCES = (NAMESPACES, PROFILES, *RBAC)
MOST_GROUPS_SHOWN = 3


class Mention(NamedTuple):
    namespace: str
    what: str


@dataclass
class PersonRow:
    kind: str
    name: str
    owned: set[str]
    bound_in: set[str]
    cluster_wide: int
    admitted_in: set[str] = field(default_factory=set)  # by an Istio policy, without a binding
    # Only for those who may see everyone's sign-ins.
    groups: list[str] = field(default_factory=list)  # those that a binding names
    last_sign_in: datetime | None = None
    last_job: datetime | None = None

    @property
    def istio_only(self) -> int:
        return len(self.admitted_in)

    @property
    def owns(self) -> int:
        return len(self.owned)

    @property
    def member_of(self) -> int:
        return len(self.bound_in)

    @property
    def external(self) -> bool:
        return bool(settings.OWNERSHIP.is_external(self.kind, self.name))


def ownerships(viewer: ClusterViewer) -> Iterator[tuple[Subject, Mention]]:
    """Both a Profile's owner and its namespace's: after a handover they differ."""
    config = settings.OWNERSHIP
    profiles = Profile.visible_to(viewer).values_list("name", "owner_kind", "owner")
    for name, kind, owner in profiles.exclude(owner=""):
        yield Subject(kind or "User", owner), Mention(name, "Owner in the Profile")
    for namespace in Namespace.visible_to(viewer).only("name", "labels", "annotations"):
        if (found := owner_of(namespace, None, config)).name:
            what = f"Owner in the namespace’s {found.source}"
            yield Subject(found.kind, found.name), Mention(namespace.name, what)


def everyone(viewer: ClusterViewer, owners: list[tuple[Subject, Mention]]) -> list[PersonRow]:
    owned, bound = defaultdict(set), defaultdict(list)
    for subject, mention in owners:
        owned[subject].add(mention.namespace)
    bindings = Binding.visible_to(viewer)
    for namespace, kind, name in bindings.values_list("namespace", "named__kind", "named__name"):
        if name and not name.startswith(ACCOUNT_PREFIX):
            bound[Subject(kind, name)].append(namespace)
    places = {(*one, at) for one, namespaces in bound.items() for at in namespaces}
    unbound = defaultdict(set)
    listed = viewer.scope(ROLE_BINDINGS)
    for namespace, uid, _, one in admitted(viewer, Q()):
        if one.user != ANYONE and all(
            (one.kind, name, namespace) not in places for name in one.names
        ):
            # Without the bindings there, they are listed, but not counted as Istio-only.
            unbound[one.subject].update([namespace] if listed.lists(uid) else [])
    return [
        PersonRow(*one, owned[one], set(bound[one]) - {""}, bound[one].count(""), unbound[one])
        for one in sorted({*owned, *bound, *unbound}, key=lambda subject: subject.sort_key)
    ]


def _with_sign_ins(found: list[PersonRow], sign_ins: SignIns) -> list[PersonRow]:
    """Adds everyone who has signed in, since most hold all their rights through a group."""
    by_subject = {Subject(one.kind, one.name): one for one in found}
    bound = {one.name for one in found if one.kind == "Group"} - {AUTHENTICATED}
    for name, signed_in in sign_ins.people.items():
        one = by_subject.setdefault(Subject("User", name), PersonRow("User", name, set(), set(), 0))
        one.groups, one.last_sign_in = sorted(bound & signed_in.groups.keys()), signed_in.last
    return [by_subject[key] for key in sorted(by_subject, key=lambda subject: subject.sort_key)]


def _add_last_jobs(rows: list[PersonRow], sign_ins: SignIns) -> None:
    users = [one for one in rows if one.kind == "User"]
    jobs = sign_ins.last_jobs([one.name for one in users])
    for one in users:
        one.last_job = jobs.get(one.name)


class PersonFilter(FilterSet):
    q = Search("name", label="Search people and groups")
    kind = Choice(label="Kind", choices={"User": "User", "Group": "Group"})
    external = Flag(label="External only")


def _namespaces(count: int) -> str:
    return f"{count:,} namespace{'s' * (count != 1)}" if count else NOTHING


class PersonTable(OwnershipTable):
    keyed_by = ("kind", "name")
    name = Column("Person or group", css="wrap")
    kind = Column(visible=False)
    external = Column(visible=False)
    owns = NumberColumn("Named as owner of", spell=_namespaces)
    member_of = NumberColumn("Bound in", spell=_namespaces)
    cluster_wide = NumberColumn("Cluster-wide bindings")
    istio_only = NumberColumn("Istio only in")

    def render_name(self, record: PersonRow) -> SafeString:
        return self.subject_cell(record.kind, record.name)

    def value_external(self, record: PersonRow) -> bool | str:
        return (
            record.external
            if settings.OWNERSHIP.member_domains
            else f"Not checked: {NEEDS_DOMAINS}"
        )

    def render_member_of(self, record: PersonRow) -> str:
        if self._may_be_bound(record):
            return unchecked(needing(ROLE_BINDINGS))
        return _namespaces(record.member_of)

    def unreadable(self, records: list[PersonRow]) -> list[str]:
        unread = {
            "member_of": all(map(self._may_be_bound, records)),
            "cluster_wide": not self.request.viewer.scope(CLUSTER_ROLE_BINDINGS).everywhere,
            "istio_only": bool(self.why_no_policies),
        }
        return [name for name, is_unread in unread.items() if is_unread]

    def value_member_of(self, record: PersonRow) -> int | str:
        unknown = f"Not checked: {needing(ROLE_BINDINGS)}"
        return unknown if self._may_be_bound(record) else record.member_of

    def _may_be_bound(self, record: PersonRow) -> bool:
        """Having found no binding proves nothing unless all were read."""
        return not (record.member_of or self.request.viewer.scope(ROLE_BINDINGS).everywhere)

    def render_istio_only(self, record: PersonRow) -> str:
        if why := self.why_no_policies:
            return unchecked(why)
        return _namespaces(record.istio_only)

    def value_istio_only(self, record: PersonRow) -> int | str:
        return f"Not checked: {self.why_no_policies}" if self.why_no_policies else record.istio_only

    @cached_property
    def why_no_policies(self) -> str:
        viewer = self.request.viewer
        needed = [POLICIES, ROLE_BINDINGS] if viewer.installed(POLICIES.key) else []
        lacking = [scope.resource for scope in viewer.scopes(needed) if not scope]
        return needing(*lacking) if lacking else ""

    def render_cluster_wide(self, record: PersonRow) -> str:
        if not self.request.viewer.scope(CLUSTER_ROLE_BINDINGS).everywhere:
            return unchecked(needing(CLUSTER_ROLE_BINDINGS))
        return str(record.cluster_wide) if record.cluster_wide else NOTHING

    def value_cluster_wide(self, record: PersonRow) -> int | str:
        if not self.request.viewer.scope(CLUSTER_ROLE_BINDINGS).everywhere:
            return f"Not checked: {needing(CLUSTER_ROLE_BINDINGS)}"
        return record.cluster_wide


class ReviewedPersonTable(PersonTable):
    groups = Column("Bound groups", css="wrap", orderable=False)
    last_sign_in = TimeColumn("Last sign-in")
    last_job = TimeColumn("Last job")

    @cached_property
    def sign_ins(self) -> SignIns:
        return SignIns(self.request.viewer)

    def prepare(self, records: list[PersonRow]) -> None:
        if "format" in self.request.GET:
            self.sign_ins.confirm()
        _add_last_jobs(records, self.sign_ins)

    def render_groups(self, record: PersonRow) -> SafeString:
        links = (self.subject_link("Group", group) for group in record.groups[:MOST_GROUPS_SHOWN])
        more = len(record.groups) - MOST_GROUPS_SHOWN
        return SafeString(", ".join(links) + f" and {more:,} more" * (more > 0)) or NOTHING

    def render_last_sign_in(self, record: PersonRow) -> SafeString:
        return _last(record, record.last_sign_in)

    def value_last_sign_in(self, record: PersonRow) -> datetime | str:
        return seen_at(self.sign_ins, Subject(record.kind, record.name), record.last_sign_in)

    def render_last_job(self, record: PersonRow) -> SafeString:
        return _last(record, record.last_job)

    def value_last_job(self, record: PersonRow) -> datetime | str:
        return seen_at(self.sign_ins, Subject(record.kind, record.name), record.last_job)


def _last(record: PersonRow, moment: datetime | None) -> SafeString:
    unseen = not moment and Subject(record.kind, record.name).is_person
    return SafeString('<span class="unknown">none recorded</span>') if unseen else ago(moment)


@require_safe
@one_cluster
def people(request: ClusterRequest) -> HttpResponseBase:
    viewer, sign_ins = request.viewer, SignIns(request.viewer)

    def context() -> dict[str, Any]:
        if request.GET.get("table") == "access-review" and "format" in request.GET:
            rows = access_review(sign_ins)
            return {"all": Listing(request, ReviewTable, rows, what="access review")}
        found, table = everyone(viewer, list(ownerships(viewer))), PersonTable
        missing = gaps(viewer, NAMESPACES, PROFILES, ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS, POLICIES)
        if sign_ins.of_everyone:
            found, table = _with_sign_ins(found, sign_ins), ReviewedPersonTable
            if "last_job" in request.GET.get("sort", "").lower():
                _add_last_jobs(found, sign_ins)
        else:
            missing.append(f"People’s groups, sign-ins and last jobs: {NEEDS_REVIEWER}")
        filters = PersonFilter(request.GET, found, request=request)
        return {
            "listing": Listing(request, table, filters, what="people"),
            "gaps": missing,
            "sign_ins": sign_ins,
            "reads_bindings": viewer.access([ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS]) != "none",
            "may_ask": may_ask(viewer),
        }

    template, stamp = "ownership/people.html", sign_ins.stamp()
    return live_page(request, template, SOURCES, context, also=[POLICIES], stamp=stamp)
