"""How far each rule was checked for one viewer, in words."""

from collections import defaultdict
from typing import NamedTuple

from dashboard.ownership.audit.checks import Check
from dashboard.ownership.audit.coverage import Coverage, needing
from dashboard.ownership.audit.rules import RULES, Rule
from dashboard.ownership.sign_ins import NEEDS_REVIEWER


class RuleCoverage(NamedTuple):
    """How far one rule was checked."""

    name: str
    rule: Rule
    checked: bool  # in part, at least
    gaps: list[str]


def rule_coverage(coverage: Coverage, uid: str = "", name: str = "") -> list[RuleCoverage]:
    """In one namespace or, given none, across the cluster."""
    by_rule: dict[str, list[Check]] = {rule: [] for rule in RULES}
    for check in coverage.checks:
        if not (name and check.cluster_wide):
            by_rule[check.rule].append(check)
    return [_of_rule(coverage, checks, uid, name) for checks in by_rule.values() if checks]


def _of_rule(coverage: Coverage, checks: list[Check], uid: str, name: str) -> RuleCoverage:
    parts, checked = defaultdict(list), False
    for check in checks:
        lacking = coverage.lacking(check.needs, uid, name)
        elsewhere = lacking and not name and not coverage.area(check).empty
        refused = NEEDS_REVIEWER if check.personal and not coverage.reviewer else ""
        if why := refused or coverage.obstacle(check):
            parts[why].append(check.part)
            continue
        checked = checked or not lacking or bool(elsewhere)
        if lacking:
            # Istio's part of a rule takes more rights than the rest, so it gets a line of its own.
            apart = check.istio and not checks[0].istio
            others = f"{check.part} in other namespaces" if apart else "other namespaces"
            parts[needing(*lacking)].append(others if elsewhere else check.part)
    gaps = [
        f"{' and '.join(dict.fromkeys(filter(None, which))) or 'all of it'}: {why}"
        if checked or len(parts) > 1
        else why
        for why, which in parts.items()
    ]
    return RuleCoverage(checks[0].rule, RULES[checks[0].rule], checked, gaps)
