"""Whom an Istio AuthorizationPolicy lets in."""

from typing import NamedTuple

from dashboard.ownership.models import Policy

GOOGLE_PREFIX = "accounts.google.com:"  # Kubeflow's header prefix behind Google's IAP


class Admission(NamedTuple):
    """One header value that a policy accepts."""

    user: str  # the value without Kubeflow's prefix, where that is known; it may be a pattern
    value: str
    path: str  # a JSON pointer
    names: frozenset[str]  # every username that the value may stand for


def admissions_of(policy: Policy) -> list[Admission]:
    return admissions(policy.users, policy.annotations)


def admissions(users: list[dict[str, str]], annotations: dict[str, str]) -> list[Admission]:
    return [_admission(one["name"], one["path"], annotations.get("user", "")) for one in users]


def _admission(value: str, path: str, marked: str) -> Admission:
    """The prefix is a setting of Kubeflow's. Only a `user` annotation shows where it ends."""
    endings = {value, *(value[at + 1 :] for at, letter in enumerate(value) if letter == ":")}
    if marked and marked in endings:
        return Admission(marked, value, path, frozenset({value, marked}))
    return Admission(value.removeprefix(GOOGLE_PREFIX) or value, value, path, frozenset(endings))


def naming(policy: Policy, username: str) -> list[Admission]:
    return [one for one in admissions_of(policy) if username in one.names]


def is_pattern(user: str) -> bool:
    return user.startswith("*") or user.endswith("*")


def matches(pattern: str, username: str) -> bool:
    """Istio knows `*`, `*suffix` and `prefix*`."""
    if pattern.startswith("*"):
        return username.endswith(pattern[1:])
    return pattern.endswith("*") and username.startswith(pattern[:-1])
