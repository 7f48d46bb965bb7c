"""Every check, with the resources that it reads.

A check is handed only the objects of the resources it `needs`, and its findings go only to those
who may read all of them. A rule has several checks where its parts take different rights.
A command often needs more than the finding does, so a check may have `wider` sets of resources.
Each gives a better remedy, for those who may read those too.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from django.utils.functional import cached_property

from dashboard.ownership.audit import (
    drift_check,
    handover,
    hidden_checks,
    istio_checks,
    member_checks,
    profile_checks,
    role_checks,
    twin_checks,
)
from dashboard.ownership.audit.dossier import PARTS, Dossier
from dashboard.ownership.audit.problem import Problem
from dashboard.ownership.resources import POLICIES, QUOTAS
from tenants.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    PROFILES,
    ROLE_BINDINGS,
    ROLES,
    Resource,
)

KUBEFLOW = (PROFILES, NAMESPACES)
WITH_POLICIES = ((*KUBEFLOW, POLICIES), (POLICIES,))
WITH_OWNER = ((*KUBEFLOW, POLICIES, ROLES, CLUSTER_ROLES), (*KUBEFLOW, POLICIES))
MOST_PROBLEMS = 100  # of one check in one place: a tenant can put 20,000 subjects in a binding


@dataclass(frozen=True)
class Check:
    rule: str
    find: Callable[[Dossier], Iterator[Problem]]
    needs: tuple[Resource, ...]
    part: str = ""  # which part of the rule, if it has several
    wider: tuple[tuple[Resource, ...], ...] = ()  # widest first
    istio: bool = False  # there is nothing to check without it
    personal: bool = False  # it tells of sign-ins, so only `sign_ins.is_reviewer` gets its findings

    @cached_property
    def name(self) -> str:
        return f"{self.rule}: {self.part}" if self.part else self.rule

    @cached_property
    def cluster_wide(self) -> bool:
        return CLUSTER_ROLE_BINDINGS in self.needs

    @cached_property
    def withheld(self) -> dict[str, Any]:
        """Blanks for the parts of a dossier that this check has not declared."""
        return {part: blank for part, (source, blank) in PARTS.items() if source not in self.needs}

    def applies(self, absent: frozenset[Resource]) -> bool:
        """Without Kubeflow there is no Profile to compare, though a namespace can lack an owner."""
        if self.istio and POLICIES in absent:
            return False
        return not (PROFILES in absent and PROFILES in self.needs) or self.rule == "no-owner"

    def limited(self, dossier: Dossier, also: tuple[Resource, ...] = ()) -> Dossier:
        """With only what this check needs, and `also`."""
        blanks = {part: v for part, v in self.withheld.items() if PARTS[part][0] not in also}
        withheld = dossier.withheld | {PARTS[part][0] for part in blanks}
        absences = dossier.absences if self.personal else {}
        return replace(dossier, **blanks, withheld=withheld, absences=absences)


def _by_role(rule: str, find: Callable[[str, Dossier], Iterator[Problem]]) -> list[Check]:
    local, shared = partial(find, "Role"), partial(find, "ClusterRole")
    return [
        Check(rule, local, (ROLE_BINDINGS, ROLES), "bindings to Roles"),
        Check(rule, shared, (ROLE_BINDINGS, CLUSTER_ROLES), "bindings to ClusterRoles"),
        Check(rule, shared, (CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES), "cluster-wide bindings"),
    ]


CHECKS = [
    Check(
        "owner-drift",
        drift_check.owner_drift,
        (*KUBEFLOW, ROLE_BINDINGS, POLICIES),
        wider=((ROLES, CLUSTER_ROLES),),
    ),
    Check("namespace-not-owned", profile_checks.namespace_not_owned, KUBEFLOW),
    Check("namespace-missing", profile_checks.namespace_missing, KUBEFLOW),
    Check("profile-missing", profile_checks.profile_missing, KUBEFLOW),
    Check("no-owner", profile_checks.no_owner, KUBEFLOW),
    Check("quota-drift", profile_checks.quota_drift, (*KUBEFLOW, QUOTAS)),
    Check(
        "case-twin", twin_checks.case_twin, (ROLE_BINDINGS,), "within a namespace", WITH_POLICIES
    ),
    Check(
        "case-twin",
        twin_checks.distant_case_twin,
        (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS),
        "across namespaces",
        WITH_POLICIES,
    ),
    Check(
        "hidden-access",
        hidden_checks.hidden_access,
        (NAMESPACES, ROLE_BINDINGS),
        "namespaces that Kubeflow has marked",
        WITH_OWNER,
    ),
    Check(
        "hidden-access",
        hidden_checks.hidden_access_unmarked,
        (*KUBEFLOW, ROLE_BINDINGS),
        "unmarked namespaces of Profiles",
        WITH_OWNER,
    ),
    Check(
        "external-member",
        member_checks.external_member,
        (NAMESPACES, ROLE_BINDINGS),
        "within a namespace",
        WITH_POLICIES,
    ),
    Check(
        "external-member",
        member_checks.external_admitted,
        (NAMESPACES, ROLE_BINDINGS, POLICIES),
        "Istio policies",
        (KUBEFLOW,),
        istio=True,
    ),
    Check(
        "external-member",
        member_checks.external_member,
        (CLUSTER_ROLE_BINDINGS,),
        "cluster-wide bindings",
    ),
    Check(
        "istio-only-access",
        member_checks.istio_only,
        (ROLE_BINDINGS, POLICIES),
        "contributors’ and other policies",
        istio=True,
    ),
    Check(
        "istio-only-access",
        member_checks.istio_only_without_profile,
        (PROFILES, ROLE_BINDINGS, POLICIES),
        "owners’ policies",
        istio=True,
    ),
    Check("istio-admits-everyone", istio_checks.admits_everyone, (POLICIES,), istio=True),
    Check(
        "istio-policy-missing", istio_checks.policy_missing, (ROLE_BINDINGS, POLICIES), istio=True
    ),
    Check(
        "dormant-access",
        member_checks.dormant_access,
        (ROLE_BINDINGS,),
        "within a namespace",
        WITH_POLICIES,
        personal=True,
    ),
    Check(
        "dormant-access",
        member_checks.dormant_access,
        (CLUSTER_ROLE_BINDINGS,),
        "cluster-wide bindings",
        personal=True,
    ),
    *_by_role("dangling-binding", role_checks.dangling_binding),
    *_by_role("open-to-everyone", role_checks.open_to_everyone),
]


def needs_of(checks: Iterable[Check]) -> list[Resource]:
    return list(dict.fromkeys(resource for check in checks for resource in check.needs))


AUDITED = needs_of(CHECKS)


def examine(dossier: Dossier, checks: list[Check]) -> Iterator[tuple[Check, Problem]]:
    if dossier.namespace and dossier.namespace.terminating:
        return  # its objects go in any order, and there is nothing left to mend
    for check in checks:
        if check.cluster_wide != bool(dossier.name) and check.applies(dossier.absent):
            for problem in _problems(check, dossier):
                yield check, problem


def _problems(check: Check, dossier: Dossier) -> list[Problem]:
    found = check.find(own := check.limited(dossier))
    problems = [_mended(one, check, dossier, own) for one in islice(found, MOST_PROBLEMS)]
    if omitted := sum(not handover.is_exempt(own, check.rule, one.subject) for one in found):
        # The count goes on an open finding, since exempt ones are not usually listed.
        problems.sort(key=lambda one: not handover.is_exempt(own, check.rule, one.subject))
        problems[-1] = replace(problems[-1], omitted=omitted)
    return problems


def _mended(problem: Problem, check: Check, whole: Dossier, own: Dossier) -> Problem:
    if not problem.mend:
        return problem
    plain = problem.mend(own)
    wider = [(also, problem.mend(check.limited(whole, also))) for also in check.wider]
    remedies = wider if any(remedy != plain for _, remedy in wider) else []
    return replace(problem, advice=plain.advice, command=plain.command, remedies=remedies)
