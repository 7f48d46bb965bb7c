"""The namespaces table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponseBase
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from ninja import Field, Router, Schema

from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.ownership.audit.checks import AUDITED
from dashboard.ownership.audit.coverage import NEEDS_DOMAINS, Coverage, needing
from dashboard.ownership.audit.rules import RULES, SEVERITIES, Severity
from dashboard.ownership.history.owners import ONLY_TODAY, past_overviews
from dashboard.ownership.history.past import Past
from dashboard.ownership.overview import Overview, add_jobs, overviews
from dashboard.ownership.pages.choices import AnyDayChoice, NameChoice
from dashboard.ownership.pages.dates import DatedFilter, date_form, since_field, until_field
from dashboard.ownership.pages.tables import DatedTable, unchecked
from dashboard.ownership.resources import POLICIES
from dashboard.ui import formats
from dashboard.ui.api import as_json, list_route
from dashboard.ui.cluster_lists import ClusterList, each_cluster
from dashboard.ui.clusters import address
from dashboard.ui.components import NOTHING, ago, badge, link
from dashboard.ui.figures import Figure
from dashboard.ui.filters import Choice, Search, url_with
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, NumberColumn, TimeColumn
from tenants.access.cluster_viewer import ClusterRequest, one_cluster
from tenants.kube.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES, PROFILES, ROLE_BINDINGS

router = Router(tags=["ownership"])

JOB_COLUMNS = ("running_jobs", "gpus", "gpus_held", "last_activity")
FEWEST_SUMMED = 5  # fewer rows are read at a glance
NEEDS_BINDINGS = needing(ROLE_BINDINGS)
NEEDS_JOBS = "needs the right to list some kind of job"
JOINED = [*(resource for resource in AUDITED if resource != NAMESPACES), *JOB_RESOURCES]


class NamespaceFacts(Schema):
    name: str = Field(description="The namespace's name.")
    uid: str = Field(description="Tells it from earlier namespaces of that name.")
    owner: str | None = Field(description="Null if nothing that you may read names one.")
    owner_source: str | None = Field(description="The Profile, or an annotation or label.")
    members: list[str] | None = Field(
        description="The users and groups that its bindings and Istio policies name. Null without "
        "the right to list RoleBindings."
    )
    external_members: list[str] | None = Field(
        description="Those outside the member domains. Null also if no domains are set."
    )
    running_jobs: int | None = Field(description="Of the kinds that you may read.")
    gpus: float | None = Field(description="Requested by those jobs.")
    gpus_held: float | None = Field(description="Now, by jobs of those kinds in any state.")
    last_activity: datetime | None = Field(
        description="Of those kinds. The present while one runs."
    )
    managed_by: str | None = Field(description="The Argo CD application.")
    labels: dict[str, str] = Field(description="Its labels, less the one that repeats its name.")
    worst_finding: Severity | None = Field(description="Of the open findings that you may see.")
    not_checked: str | None = Field(description="Why some rules were not checked here.")
    terminating: bool | None = Field(description="Whether it is being deleted. Null with `at`.")
    created: datetime = Field(description="When it was created.")
    since: datetime | None = since_field()
    until: datetime | None = until_field()


class Among(NameChoice):
    """Over a list that is None where the viewer may not know it."""

    def values_of(self, row: object) -> Iterable[str]:
        return self.value_of(row) or ()


class LabelChoice(AnyDayChoice):
    """`key=value`, or a key alone."""

    def known(self) -> Mapping[str, str]:
        pairs = super().known()
        return {**pairs, **{key: key for key in {pair.partition("=")[0] for pair in pairs}}}

    def filter(self, rows: list[Overview], value: list[str]) -> list[Overview]:
        return [row for row in rows if not set(value).isdisjoint([*row.labels, *row.label_pairs])]


class FindingChoice(Choice):
    def read_all(self, typed: list[str]) -> list[str]:
        if self.parent.past:
            raise forms.ValidationError(f"{ONLY_TODAY}.")
        return super().read_all(typed)


class NamespaceFilter(DatedFilter):
    q = Search("name", "owner", label="Search namespaces", help_text="Words in the name or owner.")
    owner = NameChoice(label="Owner", partial=True)
    member = Among("members", label="Member", partial=True, help_text="One of its `members`.")
    label = LabelChoice("label_pairs", label="Label", help_text="`key=value`, or a key.")
    finding = FindingChoice(
        "finding_terms",
        label="Finding",
        help_text="A severity or a rule.",
        choices={
            **{severity: f"{severity.capitalize()} severity" for severity in SEVERITIES},
            **{name: rule.title for name, rule in RULES.items()},
        },
    )

    @classmethod
    def of(cls, request: ClusterRequest, coverage: Coverage) -> "NamespaceFilter":
        def rows(past: Past | None) -> list[Overview]:
            return past_overviews(past) if past else overviews(coverage)

        filters = cls(request.GET, rows, request=request)
        filters.filters["finding"].hidden = bool(filters.past)
        return filters


class NamespaceTable(DatedTable):
    keyed_by = ("uid", "since")
    during_follows = "owner"
    only_today = (*JOB_COLUMNS, "held", "managed_by", "worst_finding", "rules", "not_checked")

    name = Column("Namespace", css="name")
    owner = Column(css="wrap owner")
    owner_source = Column("Owner from", visible=False)
    members = Column(css="number", order_by="member_count", initial_sort_descending=True)
    external_members = Column(
        "External", css="number", order_by="external_count", initial_sort_descending=True
    )
    running_jobs = NumberColumn("Running")
    gpus = NumberColumn("GPUs", visible=False)
    gpus_held = NumberColumn("GPUs held", exclude_from_export=True)
    last_activity = TimeColumn("Last activity")
    managed_by = Column("Argo CD", css="wrap", default=NOTHING)
    worst_finding = Column("Worst finding", order_by="rank", labelled=False)
    rules = Column("Findings", visible=False, orderable=False)
    not_checked = Column("Not checked", visible=False)
    label_pairs = Column("Labels", visible=False, orderable=False)
    created = TimeColumn(visible=False)
    held = NumberColumn("GPUs held", accessor="gpus_held", visible=False, orderable=False)

    class Meta:
        order_by = "name"

    def prepare(self, records: list[Overview]) -> None:
        add_jobs(self.request.viewer, records)

    def unreadable(self, records: list[Overview]) -> list[str]:
        shown = {
            ("members",): _most(row.members is not None for row in records),
            ("external_members",): _most(row.external_members is not None for row in records),
            ("managed_by",): any(row.managed_by for row in records),
            JOB_COLUMNS: any(row.running_jobs is not None for row in records),
            ("worst_finding",): any(row.findings or not row.not_checked for row in records),
        }
        return [name for names, known in shown.items() if not known for name in names]

    def render_name(self, record: Overview) -> SafeString:
        note = badge("neutral", "Being deleted") if record.terminating else ""
        return format_html("{} {}", self.namespace_link(record.name), note)

    def render_owner(self, record: Overview) -> SafeString:
        owner = self.subject_link(record.owner_kind, record.owner)
        return format_html('{}<span class="sub">{}</span>', owner, record.owner_source)

    def render_members(self, record: Overview) -> SafeString:
        return unchecked(NEEDS_BINDINGS) if record.members is None else _count(record.members)

    def value_members(self, record: Overview) -> list[str] | str:
        return f"Not checked: {NEEDS_BINDINGS}" if record.members is None else record.members

    def render_external_members(self, record: Overview) -> SafeString:
        if record.external_members is None:
            return unchecked(_why_no_externals(record))
        return _count(record.external_members)

    def value_external_members(self, record: Overview) -> list[str] | str:
        if record.external_members is None:
            return f"Not checked: {_why_no_externals(record)}"
        return record.external_members

    def render_running_jobs(self, record: Overview) -> SafeString:
        if record.running_jobs is None:
            return unchecked(NEEDS_JOBS)
        if not record.running_jobs:
            return _count([])
        running = address(self.request.viewer, "jobs", namespace=record.name, state="running")
        return link(running, formats.number(record.running_jobs))

    def value_running_jobs(self, record: Overview) -> int | str:
        return f"Not checked: {NEEDS_JOBS}" if record.running_jobs is None else record.running_jobs

    def render_gpus_held(self, record: Overview) -> str:
        nothing = record.gpus_held == 0 or record.running_jobs is None
        return NOTHING if nothing else formats.number(record.gpus_held)

    def render_last_activity(self, record: Overview) -> str:
        return "now" if record.running_jobs else ago(record.last_activity)

    def render_worst_finding(self, record: Overview) -> SafeString:
        if record.worst_finding:
            worst, *others = record.rules
            return format_html(
                '<a href="{}#findings">{}</a>{}',
                self.namespace_address(record.name),
                badge(record.worst_finding, f"{record.worst_finding.capitalize()}: {worst}"),
                format_html('<span class="sub">and {}</span>', ", ".join(others)) if others else "",
            )
        if record.not_checked:
            return unchecked(record.not_checked, "Not fully checked")
        return SafeString('<span class="unknown">No findings</span>')


def _most(known: Iterable[bool]) -> bool:
    """A column of padlocks says less than one sentence."""
    counts = Counter(known)
    return counts[True] >= counts[False]


def _count(names: list[str]) -> SafeString:
    if not names:
        return SafeString('<span class="unknown">0</span>')
    return format_html(
        '<span title="{}">{}</span>', ", ".join(names[:20]), formats.number(len(names))
    )


def _why_no_externals(row: Overview) -> str:
    return NEEDS_BINDINGS if settings.OWNERSHIP.member_domains else NEEDS_DOMAINS


def _gaps(rows: list[Overview], coverage: Coverage) -> list[str]:
    """In full, why cells of these rows say "not checked", or their column is left out."""
    gaps = []
    if any(not coverage.reads(PROFILES, row.uid, row.name) for row in rows):
        gaps.append(f"The Profile’s owner: {needing(PROFILES)}")
    if any(row.members is None for row in rows):
        gaps.append(f"Members: {NEEDS_BINDINGS}")
    if any(not coverage.reads(POLICIES, row.uid, "") for row in rows if row.members is not None):
        gaps.append(f"Members whom only Istio admits: {needing(POLICIES)}")
    if rows and not settings.OWNERSHIP.member_domains:
        gaps.append(f"External members: {NEEDS_DOMAINS}")
    if any(row.since for row in rows):
        return gaps
    if any(row.running_jobs is None for row in rows):
        gaps.append(f"Jobs: {NEEDS_JOBS}")
    reasons = sorted({row.not_checked for row in rows} - {""}, key=len)
    return gaps + [f"Some rules: {reason}" for reason in reasons[:3]]


def _figures(request: ClusterRequest, rows: list[Overview]) -> list[Figure]:
    """Only where every namespace's members were read: a count of some would mislead."""
    if len(rows) < FEWEST_SUMMED or any(row.members is None for row in rows):
        return []

    def with_finding(severity: str, tone: str) -> Figure:
        count = sum(severity in row.finding_terms for row in rows)
        those = url_with(request.GET, finding=severity)
        return Figure(f"With a {severity} finding", count, "in what was checked", those, tone)

    figures = [Figure("Namespaces", len(rows))]
    if settings.OWNERSHIP.member_domains:
        count = sum(bool(row.external_members) for row in rows)
        first = url_with(request.GET, sort="-external_members")
        figures.append(Figure("With external members", count, address=first))
    return [*figures, with_finding("high", "error"), with_finding("medium", "warning")]


@require_safe
@one_cluster
def namespaces(request: ClusterRequest) -> HttpResponseBase:
    coverage = Coverage(request.viewer)

    def context() -> dict[str, Any]:
        filters = NamespaceFilter.of(request, coverage)
        if request.GET.get("sort", "").strip().lower().removeprefix("-") in JOB_COLUMNS:
            add_jobs(request.viewer, filters.qs)
        listing = filters.listing(NamespaceTable, what="namespaces")
        add_jobs(request.viewer, listing.records)
        return {
            "listing": listing,
            "summary": [] if filters.past else _figures(request, filters.qs),
            "audits": any(request.viewer.scopes([ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS])),
            "has_members": any(row.members is not None for row in listing.records),
            "has_jobs": any(row.running_jobs is not None for row in listing.records),
            "gaps": _gaps(listing.records, coverage),
            "when": date_form(request, filters.past),
        }

    template = "ownership/namespaces.html"
    return live_page(
        request,
        template,
        [NAMESPACES],
        context,
        also=JOINED,
        counted=ACCOUNTED,
        stamp=coverage.stamp(),
    )


@router.get("/namespaces", **list_route(NamespaceFacts, NamespaceFilter))
@each_cluster(NAMESPACES)
def list_namespaces(request: ClusterRequest) -> ClusterList:
    """By name. A fact that takes a right which you lack is null.

    With `at`, a namespace has a row for each owner in that time, without jobs or findings.
    """

    def items(rows: list[Overview]) -> list[dict[str, Any]]:
        add_jobs(request.viewer, rows)
        return [as_json(row, NamespaceFacts.model_fields) for row in rows]

    filters = NamespaceFilter.of(request, Coverage(request.viewer))
    return ClusterList([NAMESPACES], filters, items, ACCOUNTED)
