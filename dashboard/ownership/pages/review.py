"""The access review: one row for each subject and way in."""

from datetime import datetime
from typing import Any, Literal

from django.conf import settings
from django.db.models import Q
from django.http import HttpResponseBase
from django.views.decorators.http import require_safe
from ninja import Field, Router, Schema

from dashboard.ownership.abilities import ABILITIES
from dashboard.ownership.history.access import past_grants
from dashboard.ownership.history.past import Past
from dashboard.ownership.pages.choices import NameChoice, ReachedPlace, WithoutClusterWide
from dashboard.ownership.pages.dates import (
    NO_GROUPS,
    DatedFilter,
    date_form,
    since_field,
    until_field,
)
from dashboard.ownership.pages.grant_tables import GrantTable
from dashboard.ownership.pages.tables import NEVER_SIGNED_IN, gaps, seen_at
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.review import access_review
from dashboard.ownership.sign_ins import NEEDS_REVIEWER, SignIns
from dashboard.ownership.subjects import EVERYONE, KINDS
from dashboard.ownership.who_can import Grant
from dashboard.ui.api import as_json, list_route
from dashboard.ui.cluster_lists import ClusterList, each_cluster
from dashboard.ui.figures import Figure
from dashboard.ui.filters import Choice, Flag, Search, url_with
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column
from tenants.access.cluster_viewer import ClusterRequest, one_cluster
from tenants.kube.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES, RBAC, ROLE_BINDINGS

router = Router(tags=["ownership"])

WAYS_IN = (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS, POLICIES)
THROUGH = {"binding": "Their own binding", "group": "A group", "policy": "An Istio policy"}
Extent = Literal["yes", "some", "no"] | None
EXTENT = (
    "`some` is some kinds or named objects. Null if you may not read the role, or the bindings."
)
PERSONAL = "Null also unless it is yours, or you may list all bindings and create access reviews."


class GrantFacts(Schema):
    subject: str = Field(description="A username, a group's name or an Istio policy's pattern.")
    subject_kind: str = Field(description="`User`, `Group` or `ServiceAccount`.")
    external: bool | None = Field(description="Outside the member domains. Null if none are set.")
    namespace: str = Field(description="Empty if cluster-wide.")
    namespace_uid: str | None = Field(description="Tells namespaces of one name apart.")
    through: Literal["binding", "group", "policy"] = Field(description="What lets them in.")
    binding: str | None = Field(description="The binding's name. Null for an Istio policy.")
    role: str | None = Field(description="The bound role's kind and name.")
    policies: list[str] = Field(description="The Istio policies that admit them there.")
    istio_only: bool | None = Field(description="No binding there names them. Null if not known.")
    pattern: str | None = Field(description="The policy's pattern that their name matches.")
    group: str | None = Field(description="The group that the binding names.")
    membership_seen: datetime | None = Field(description="When a sign-in last listed that group.")
    read_jobs: Extent = Field(description=f"Whether the role reads jobs. {EXTENT}")
    read_logs: Extent = Field(description=f"Whether the role reads pods' logs. {EXTENT}")
    enter_pods: Extent = Field(
        description="By exec, attach, port-forward, an ephemeral container or nodes/proxy. "
        f"{EXTENT}"
    )
    submit_jobs: Extent = Field(description=f"Whether the role creates jobs. {EXTENT}")
    read_secrets: Extent = Field(description=f"Whether the role reads Secrets. {EXTENT}")
    change_access: Extent = Field(description=f"Whether it changes roles or bindings. {EXTENT}")
    last_sign_in: datetime | None = Field(description=f"To Porthole. {PERSONAL}")
    last_job: datetime | None = Field(description=f"When one last ran or was submitted. {PERSONAL}")
    since: datetime | None = since_field()
    until: datetime | None = until_field()


class GrantList(Schema):
    not_checked: list[str] = Field(description="What your rights leave out.")


class ReviewFilter(DatedFilter):
    q = Search(
        "subject.name",
        "namespace",
        "binding",
        "role",
        "group",
        "policy_names",
        label="Search the review",
        help_text="Words in the subject, namespace, binding, role, group or policy.",
    )
    subject = NameChoice("subject__name", label="Who", partial=True)
    kind = Choice("subject__kind", label="Kind", choices=KINDS, help_text="The subject's kind.")
    namespace = ReachedPlace(
        label="Namespace", help_text="A name, or `Cluster-wide` for only those."
    )
    through = Choice(label="Through", choices=THROUGH)
    external = Flag(label="External only", help_text="Only users outside the member domains.")
    without_cluster_wide = WithoutClusterWide()

    @classmethod
    def of(cls, request: ClusterRequest, sign_ins: SignIns) -> "ReviewFilter":
        def rows(past: Past | None) -> list[Grant]:
            return past_grants(past, Q()) if past else access_review(sign_ins)

        return cls(request.GET, rows, request=request)


class ReviewTable(GrantTable):
    group = Column(visible=False)
    membership_seen = Column("Membership last seen", visible=False)
    last_sign_in = Column("Last sign-in", visible=False, orderable=False)
    last_job = Column("Last job", visible=False, orderable=False)
    note = Column(visible=False, orderable=False)

    def __init__(self, rows: Any, **options: Any) -> None:
        super().__init__(rows, **options)
        self.sign_ins = SignIns(self.request.viewer)
        self.last_jobs: dict[str, datetime] | None = None

    def prepare(self, records: list[Grant]) -> None:
        super().prepare(records)
        if "format" not in self.request.GET:
            return
        if self.last_jobs is None:
            self.last_jobs = self.sign_ins.last_jobs(_people(self.data.data))
        else:
            self.sign_ins.confirm()

    def render_binding(self, record: Grant) -> str:
        return self.binding_cell(record, with_group=True)

    def value_last_sign_in(self, record: Grant) -> datetime | str:
        last = self.sign_ins.last_sign_in(record.subject.name)
        return seen_at(self.sign_ins, record.subject, last)

    def value_last_job(self, record: Grant) -> datetime | str:
        last = (self.last_jobs or {}).get(record.subject.name)
        return seen_at(self.sign_ins, record.subject, last)

    def value_note(self, record: Grant) -> str:
        if record.subject in EVERYONE:
            return f"This is {EVERYONE[record.subject]}."
        if record.admits_everyone:
            return "This is everyone who gets past the gateway."
        if record.subject.kind != "Group":
            return "No binding here names them." if record.istio_only else ""
        if self.past:
            return "Who was in it then is not recorded."
        if not self.sign_ins.of_everyone:
            return f"Members not checked: {NEEDS_REVIEWER}."
        count = len(self.sign_ins.members.get(record.subject.name, ()))
        return f"Known members: {count}. {NEVER_SIGNED_IN}"


def _people(rows: list[Grant]) -> set[str]:
    return {row.subject.name for row in rows if row.subject.is_person}


def _not_checked(sign_ins: SignIns, past: Past | None) -> list[str]:
    if past:
        return [*gaps(sign_ins.viewer, *RBAC, POLICIES), NO_GROUPS]
    personal = [f"Other people’s groups, sign-ins and last jobs: {NEEDS_REVIEWER}"]
    return gaps(sign_ins.viewer, *RBAC, POLICIES) + personal * (not sign_ins.of_everyone)


def _figures(request: ClusterRequest, grants: list[Grant]) -> list[Figure]:
    """Each counts subjects, and is left out unless it is known of every row."""

    def able(ability: str) -> Figure:
        subjects = {g.subject for g in grants if g.reaches and g.reaches.get(ability)}
        people, label = sum(one.is_person for one in subjects), ABILITIES[ability].label.lower()
        others = len(subjects) - people
        note = f"Groups and accounts: {others:,}" if others else ""
        return Figure(f"People who can {label}", people, note)

    figures = [Figure("People", len(_people(grants)), "that these rows name")]
    if settings.OWNERSHIP.member_domains:
        external = len({grant.subject for grant in grants if grant.external})
        those = url_with(request.GET, external="true")
        figures.append(Figure("External", external, "outside your domains", those, "warning"))
    if not any(grant.hidden for grant in grants):
        figures += [able("enter_pods"), able("change_access")]
    return figures if grants else []


@require_safe
@one_cluster
def review(request: ClusterRequest) -> HttpResponseBase:
    sign_ins = SignIns(request.viewer)

    def context() -> dict[str, Any]:
        filters = ReviewFilter.of(request, sign_ins)
        return {
            "listing": filters.listing(ReviewTable, what="grants"),
            "summary": _figures(request, filters.qs),
            "when": date_form(request, filters.past),
            "nothing": "No binding or Istio policy that you may read names anyone.",
            "whole": not gaps(request.viewer, *WAYS_IN),
            "sign_ins": sign_ins,
            "gaps": _not_checked(sign_ins, filters.past),
        }

    also, template = [*RBAC, NAMESPACES], "ownership/review.html"
    return live_page(request, template, WAYS_IN, context, also=also, stamp=sign_ins.stamp())


@router.get("/access-review", **list_route(GrantFacts, ReviewFilter, GrantList))
@each_cluster(*WAYS_IN)
def list_grants(request: ClusterRequest) -> ClusterList:
    """Each subject and way in, people first. Group members who never signed in are not known."""
    sign_ins = SignIns(request.viewer)

    def items(rows: list[Grant]) -> list[dict[str, Any]]:
        jobs = sign_ins.last_jobs(_people(rows))
        return [
            {
                "subject": row.subject.name,
                "subject_kind": row.subject.kind,
                "external": row.external if settings.OWNERSHIP.member_domains else None,
                "namespace": row.namespace,
                "through": row.through,
                **as_json(
                    row, ("namespace_uid", "binding", "role", "pattern", "group", "since", "until")
                ),
                "policies": row.policies,
                "istio_only": row.istio_only,
                "membership_seen": row.membership_seen,
                **{ability: _extent(row, ability) for ability in ABILITIES},
                "last_sign_in": sign_ins.last_sign_in(row.subject.name)
                if row.subject.is_person
                else None,
                "last_job": jobs.get(row.subject.name) if row.subject.is_person else None,
            }
            for row in rows
        ]

    filters = ReviewFilter.of(request, sign_ins)
    more = {"not_checked": _not_checked(sign_ins, filters.past)}
    return ClusterList(WAYS_IN, filters, items, more=more)


def _extent(grant: Grant, ability: str) -> Extent:
    if grant.hidden:
        return None
    reach = (grant.reaches or {}).get(ability)
    return "no" if not reach else "yes" if reach.complete else "some"
