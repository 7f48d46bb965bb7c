"""Every check, with the resources that it reads.

A check is handed only the objects of the resources it `needs`, and its findings go only to those
who may read all of them. A rule has several checks where its parts take different rights.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

from dashboard.ownership.audit import member_checks, profile_checks, role_checks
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
MOST_PROBLEMS = 100  # of one check in one place: a tenant can put 20,000 subjects in a binding


@dataclass(frozen=True)
class Check:
    rule: str
    find: Callable[[Dossier], Iterator[Problem]]
    needs: tuple[Resource, ...]
    part: str = ""  # which part of the rule, if it has several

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
        return not (PROFILES in absent and PROFILES in self.needs) or self.rule == "no-owner"


def _by_role(rule: str, find: Callable[[str, Dossier], Iterator[Problem]]) -> list[Check]:
    local, shared = partial(find, "Role"), partial(find, "ClusterRole")
    return [
        Check(rule, local, (ROLE_BINDINGS, ROLES), "bindings to Roles"),
        Check(rule, shared, (ROLE_BINDINGS, CLUSTER_ROLES), "bindings to ClusterRoles"),
        Check(rule, shared, (CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES), "cluster-wide bindings"),
    ]


CHECKS = [
    Check("owner-drift", profile_checks.owner_drift, (*KUBEFLOW, ROLE_BINDINGS, POLICIES)),
    Check("namespace-not-owned", profile_checks.namespace_not_owned, KUBEFLOW),
    Check("namespace-missing", profile_checks.namespace_missing, KUBEFLOW),
    Check("profile-missing", profile_checks.profile_missing, KUBEFLOW),
    Check("no-owner", profile_checks.no_owner, KUBEFLOW),
    Check("quota-drift", profile_checks.quota_drift, (*KUBEFLOW, QUOTAS)),
    Check("case-twin", member_checks.case_twin, (ROLE_BINDINGS,), "within a namespace"),
    Check(
        "case-twin",
        member_checks.distant_case_twin,
        (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS),
        "across namespaces",
    ),
    Check(
        "hidden-access",
        member_checks.hidden_access,
        (NAMESPACES, ROLE_BINDINGS),
        "namespaces that Kubeflow has marked",
    ),
    Check(
        "hidden-access",
        member_checks.hidden_access_unmarked,
        (*KUBEFLOW, ROLE_BINDINGS),
        "unmarked namespaces of Profiles",
    ),
    Check(
        "external-member",
        member_checks.external_member,
        (NAMESPACES, ROLE_BINDINGS),
        "within a namespace",
    ),
    Check(
        "external-member",
        member_checks.external_member,
        (CLUSTER_ROLE_BINDINGS,),
        "cluster-wide bindings",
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
            for problem in islice(check.find(replace(dossier, **check.withheld)), MOST_PROBLEMS):
                yield check, problem
