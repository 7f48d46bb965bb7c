"""Whom a binding names."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tenants.identity import AUTHENTICATED
from tenants.kube.resources import CLUSTER_ROLES, ROLES, Resource
from tenants.models import Binding

ACCOUNT = "ServiceAccount"
ACCOUNT_PREFIX = "system:serviceaccount:"
KINDS = {"User": "User", "Group": "Group", ACCOUNT: "Service account"}


class Subject(NamedTuple):
    kind: str
    name: str  # for a service account, its username

    def __str__(self) -> str:
        return f"group {self.name}" if self.kind == "Group" else self.name

    @property
    def is_person(self) -> bool:
        """In an Istio policy, `*` stands for everyone."""
        return self.kind == "User" and self.name != "*" and not self.name.startswith("system:")

    @property
    def sort_key(self) -> tuple[bool, bool, str, str, str]:
        machinery = self.name.startswith("system:") and self not in EVERYONE
        return machinery, self.kind != "User", self.kind, self.name.lower(), self.name


Holdings = dict[Subject, list[Binding]]
RoleKey = tuple[str, str, str]  # a role's `namespace_uid`, `namespace` and `name`

EVERYONE = {
    Subject("Group", AUTHENTICATED): "everyone who can sign in",
    Subject("Group", "system:unauthenticated"): "anonymous users",
    Subject("User", "system:anonymous"): "anonymous users",
}


def subjects_of(binding: Binding) -> list[Subject]:
    """In the binding's own order, so that an index can go into a patch."""
    return [_subject(entry, binding.namespace) for entry in binding.subjects]


def as_bound(subject: Subject) -> Subject:
    """RBAC takes a user with a service account's username for that account."""
    is_account = subject.kind == "User" and subject.name.startswith(ACCOUNT_PREFIX)
    return Subject(ACCOUNT, subject.name) if is_account else subject


def _subject(entry: dict[str, str], namespace: str) -> Subject:
    kind, name = entry["kind"], entry["name"]
    if kind == ACCOUNT:
        return Subject(kind, f"{ACCOUNT_PREFIX}{entry['namespace'] or namespace}:{name}")
    return as_bound(Subject(kind, name))


def holdings_of(bindings: Iterable[Binding]) -> Holdings:
    """The bindings that name each user and group."""
    holdings = defaultdict(list)
    for binding in bindings:
        for subject in dict.fromkeys(subjects_of(binding)):
            if subject.kind in ("User", "Group"):
                holdings[subject].append(binding)
    return holdings


def role_of(binding: Binding) -> str:
    return f"{binding.role_kind} {binding.role_name}"


def role_resource(binding: Binding) -> Resource:
    return ROLES if binding.role_kind == "Role" else CLUSTER_ROLES


def role_key(binding: Binding) -> RoleKey:
    if binding.role_kind == "Role":
        return binding.namespace_uid, binding.namespace, binding.role_name
    return "", "", binding.role_name
