"""Whom an Istio AuthorizationPolicy lets in."""

from collections.abc import Collection
from typing import NamedTuple

from dashboard.ownership.models import Policy
from dashboard.ownership.subjects import Subject
from tenants.raw import Json

GOOGLE_PREFIX = "accounts.google.com:"  # Kubeflow's header prefix behind Google's IAP
ANYONE = "*"


class Admission(NamedTuple):
    """One value of a header or a claim that a policy accepts."""

    user: str  # the value without Kubeflow's prefix, where that is known; it may be a pattern
    value: str
    path: str  # a JSON pointer
    names: frozenset[str]  # every username that the value may stand for
    kind: str = "User"

    @property
    def subject(self) -> Subject:
        return Subject(self.kind, self.user)

    @property
    def rule(self) -> str:
        return self.path.partition("/when/")[0]


def admissions_of(policy: Policy) -> list[Admission]:
    """Of users, by name or by a pattern."""
    return admissions(policy.users, None, policy.annotations)


def all_admissions_of(policy: Policy) -> list[Admission]:
    """Also of groups. A rule that admits everyone counts as the pattern `*`."""
    return admissions(policy.users, policy.crowds, policy.annotations)


def admissions(users: list[Json], crowds: list[Json] | None, annotations: Json) -> list[Admission]:
    marked = annotations.get("user", "")
    spellings = (one["name"] for one in users if "claim" not in one)
    theirs = min((one for one in spellings if is_header_of(marked, one)), key=len, default=None)
    found = [_admission(one, marked if one["name"] == theirs else "") for one in users]
    for crowd in crowds or ():
        kind, name = ("Group", crowd["group"]) if crowd["group"] else ("User", ANYONE)
        found.append(Admission(name, name, crowd["path"], frozenset([name]), kind))
    return found


def _admission(user: Json, marked: str) -> Admission:
    """A header's prefix is a setting of Kubeflow's. `marked` is the user behind it, if known."""
    value, path = user["name"], user["path"]
    if "claim" in user or marked:
        name = value if "claim" in user else marked
        return Admission(name, value, path, frozenset({value, name}))
    endings = {value, *(value[at + 1 :] for at, letter in enumerate(value) if letter == ":")}
    return Admission(value.removeprefix(GOOGLE_PREFIX) or value, value, path, frozenset(endings))


def is_header_of(username: str, value: str) -> bool:
    """Kubeflow may put a prefix such as `accounts.google.com:` before the name."""
    return value == username or value.endswith(f":{username}")


def naming(policy: Policy, usernames: Collection[str], prefix: str | None) -> list[Admission]:
    """The values that surely mean these users. `ldap:kim` is `kim` only behind that `prefix`."""
    return [
        one
        for one in admissions_of(policy)
        if one.user in usernames
        or any(name in one.names and one.value == f"{prefix or ''}{name}" for name in usernames)
    ]


def value_for(username: str, like: Admission, policy: Policy) -> str:
    """The username with the prefix that another user's value has."""
    if like.user == policy.annotations.get("user"):
        return like.value.removesuffix(like.user) + username
    return username if ":" in username else like.value[: like.value.rfind(":") + 1] + username


def is_pattern(user: str) -> bool:
    return user.startswith("*") or user.endswith("*")


def matches(pattern: str, username: str) -> bool:
    """Istio knows `*`, `*suffix` and `prefix*`."""
    if pattern.startswith("*"):
        return username.endswith(pattern[1:])
    return pattern.endswith("*") and username.startswith(pattern[:-1])
