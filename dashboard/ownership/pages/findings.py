"""Findings, grouped by rule, and what each rule could be checked against."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from django.db.models import F, QuerySet, Sum, Window
from django.db.models.functions import RowNumber
from django.http import HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe
from ninja import Field, Router, Schema

from dashboard.ownership.audit.checks import AUDITED
from dashboard.ownership.audit.coverages import Coverages
from dashboard.ownership.audit.rule_coverage import rule_coverage
from dashboard.ownership.audit.rules import RULES, SEVERITIES, Rule, Severity
from dashboard.ownership.models import Finding
from dashboard.ownership.pages.choices import PlaceChoice
from dashboard.ownership.pages.tables import CLUSTER_WIDE, pages_among
from dashboard.ui.api import as_json, cluster_name, list_response, list_route
from dashboard.ui.caveats import ASK_AN_ADMIN, Caveat, Code
from dashboard.ui.components import look
from dashboard.ui.filters import Choice, FilterSet, Flag, Search, switched_on, url_with
from dashboard.ui.listing import Listing
from dashboard.ui.pages import live_page
from dashboard.ui.tables import Column, Table
from tenants.access.viewer import ViewerRequest
from tenants.clusters import Cluster, several_clusters

router = Router(tags=["ownership"])

WORST_FIRST = ("rank", "cluster_id", "namespace", "rule", "subject", "pk")
SHOWN_PER_RULE = 5


class FindingFacts(Schema):
    rule: str = Field(description="The rule's name, such as `owner-drift`.")
    severity: Severity = Field(description="How much it matters.")
    namespace: str = Field(description="Empty if cluster-wide.")
    subject: str | None = Field(description="The person or binding that an exemption can name.")
    summary: str = Field(description="What is wrong, in one sentence.")
    evidence: list[str] = Field(description="What the objects behind it say, one fact to a line.")
    advice: str = Field(description="What the command does, and what to weigh first.")
    command: str | None = Field(description="For a POSIX shell. Porthole never runs it.")
    in_git: list[str] = Field(description="The objects concerned that Argo CD manages.")
    first_seen: datetime = Field(description="When the audit first raised it.")
    exempt: bool = Field(description="Whether an exemption holds for it today.")
    exempt_reason: str | None = Field(description="The reason that its exemption gives.")
    exempt_until: date | None = Field(description="The last day of its exemption, in UTC.")


class FindingList(Schema):
    not_checked: dict[str, list[str]] = Field(description="By rule, what was left out and why.")
    omitted: int = Field(description="Further findings, past a rule's cap of 100 in one place.")


class FindingFilter(FilterSet):
    behind: Sequence[Cluster] = ()  # those whose audit has fallen behind

    q = Search("summary", "namespace", "subject", "evidence", label="Search findings")
    rule = Choice(label="Rule", choices={name: rule.title for name, rule in RULES.items()})
    severity = Choice(label="Severity", choices={name: name.capitalize() for name in SEVERITIES})
    namespace = PlaceChoice(label="Namespace", help_text="A name, or `Cluster-wide`.")
    include_exempt = Flag(
        label="Include exempt", method="unchanged", help_text="Adds findings that were accepted."
    )

    @classmethod
    def of(cls, request: ViewerRequest, coverage: Coverages) -> "FindingFilter":
        exempt = switched_on(request.GET, "include_exempt")
        rows = coverage.findings() if exempt else coverage.open_findings()
        filters = cls(request.GET, rows.order_by(*WORST_FIRST), request=request)
        shown = coverage.open or coverage.parts
        filters.behind = [part.viewer.cluster for part in shown if part.behind]
        return filters

    @property
    def caveats(self) -> list[Caveat]:
        detail = f"Findings may be missing or already mended. {ASK_AN_ADMIN}"
        lead = "The audit has fallen behind."
        return [Caveat(Code.STALE, cluster.named(lead), detail) for cluster in self.behind]


class FindingTable(Table):
    """For the export: the page draws each finding in full."""

    rule = Column()
    severity = Column(order_by="rank")
    namespace = Column()
    subject = Column()
    summary = Column()
    evidence = Column(orderable=False)
    advice = Column()
    command = Column()
    in_git = Column("Managed in Git", orderable=False)
    first_seen = Column("First seen")
    exempt_until = Column("Exempt until")
    exempt_reason = Column("Exempt because")
    cluster = Column(accessor="cluster__name", orderable=False)

    def __init__(self, rows: Any, **options: Any) -> None:
        super().__init__(rows, exclude=() if several_clusters() else ["cluster"], **options)

    def prepare(self, records: list[Finding]) -> None:
        Coverages(self.request.viewer).advised(records)

    def value_namespace(self, record: Finding) -> str:
        return record.namespace or CLUSTER_WIDE

    def value_evidence(self, value: list[str]) -> str:
        return "\n".join(value)


class Group(NamedTuple):
    name: str
    rule: Rule
    total: int
    findings: list[Finding]
    address: str
    omitted: int = 0  # past the cap, and so not among the `total`


def _omitted(rows: QuerySet[Finding], by: str) -> Counter[str]:
    capped = rows.filter(omitted__gt=0).order_by()
    return Counter(dict(capped.values_list(by).annotate(Sum("omitted"))))


def _groups(listing: Listing, filters: FindingFilter, coverage: Coverages) -> list[Group]:
    """One rule is paged. Several show their worst few each, so that none buries another."""
    totals = filters.filters["rule"].tally(filters.qs)
    findings: Iterable[Finding]
    if len(totals) == 1:
        findings = listing.records
    else:
        place = Window(RowNumber(), partition_by=F("rule"), order_by=WORST_FIRST)
        firsts = filters.qs.annotate(place=place).filter(place__lte=SHOWN_PER_RULE)
        findings = firsts if totals else []
    by_rule = defaultdict(list)
    omitted = _omitted(filters.qs, "rule")
    for finding in coverage.advised(findings):
        by_rule[finding.rule].append(finding)
    return [
        Group(
            name,
            RULES[name],
            totals[name],
            by_rule[name],
            url_with(filters.data, rule=name),
            omitted[name],
        )
        for name in sorted(
            (name for name in RULES if name in by_rule), key=lambda name: by_rule[name][0].rank
        )
    ]


def _find_pages(coverage: Coverages, findings: list[Finding]) -> None:
    for viewer in (part.viewer for part in coverage.parts):
        own = [one for one in findings if one.cluster_id == viewer.cluster.id]
        names = pages_among(viewer, (one.namespace for one in own)) if own else ()
        for finding in own:
            finding.has_page = finding.namespace in names


def _not_checked(coverage: Coverages) -> dict[str, list[str]]:
    gaps = defaultdict(list)
    for part in coverage.parts:
        for one in rule_coverage(part):
            for gap in one.gaps:
                gaps[one.name].append(part.viewer.cluster.named(gap))
    for cluster in coverage.viewer.unreachable:
        for rule in RULES:
            gaps[rule].append(cluster.named("it cannot be reached"))
    return dict(gaps)


def _severities(filters: FindingFilter) -> list[dict[str, Any]]:
    counts, chosen = Counter(filters.counts("severity")), filters.values.get("severity", [])
    counts += _omitted(filters.without("severity"), "severity")
    return [
        {
            "label": severity.capitalize(),
            "count": counts[severity],
            "address": url_with(filters.data, severity=None if chosen == [severity] else severity),
            "current": severity in chosen,
            "look": look(severity),
        }
        for severity in SEVERITIES
    ]


@require_safe
def findings(request: ViewerRequest) -> HttpResponseBase:
    coverage = Coverages(request.viewer)

    def context() -> dict[str, Any]:
        filters = FindingFilter.of(request, coverage)
        listing = Listing(request, FindingTable, filters, what="findings")
        groups = _groups(listing, filters, coverage)
        _find_pages(coverage, [finding for group in groups for finding in group.findings])
        exempt = coverage.findings().filter(exempt_until__gte=filters.now.date())
        return {
            "listing": listing,
            "groups": groups,
            "total": sum(group.total + group.omitted for group in groups),
            "severities": _severities(filters),
            "exempt": exempt.count(),
            "with_exempt": url_with(filters.data, include_exempt="true"),
            "coverage": coverage,
            "not_checked": _not_checked(coverage),
            "checked": [
                (part.viewer.cluster, rule_coverage(part))
                for part in coverage.open or coverage.parts[:1]
            ],
            "unchecked": [
                part.viewer.cluster.name
                for part in coverage.parts
                if coverage.open and part not in coverage.open
            ],
        }

    return live_page(request, "ownership/findings.html", AUDITED, context, stamp=coverage.stamp())


@router.get("/findings", **list_route(FindingFacts, FindingFilter, FindingList))
def list_findings(request: ViewerRequest) -> HttpResponse:
    """Worst first. No items means healthy only where `not_checked` is empty."""

    def items(page: QuerySet[Finding]) -> list[dict[str, Any]]:
        return [
            as_json(row, FindingFacts.model_fields)
            | {"namespace": row.namespace, "cluster": cluster_name(row)}
            for row in coverage.advised(page)
        ]

    coverage = Coverages(request.viewer)
    filters = FindingFilter.of(request, coverage)
    return list_response(
        request,
        AUDITED,
        filters,
        items,
        omitted=_omitted(filters.qs, "rule").total(),
        access=coverage.access,
        not_checked=_not_checked(coverage),
    )
