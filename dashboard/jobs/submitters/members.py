"""Who belongs to each namespace. A job's labels are compared with those people alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

EVERY_NAMESPACE = "*"


class BoundSubject(NamedTuple):
    """A user or group that a binding names."""

    namespace_uid: str
    kind: str
    name: str
    since: float


class SignedIn(NamedTuple):
    username: str
    groups: tuple[str, ...]
    at: float


class Members:
    def __init__(self, bound: Iterable[BoundSubject], signed_in: Iterable[SignedIn]) -> None:
        self.since = {one[:3]: one.since for one in sorted(bound, reverse=True)}  # the earliest
        self.sign_ins = defaultdict(list)
        for one in signed_in:
            self.sign_ins[one.username].append(one)

    def is_named(self, namespace_uid: str, username: str) -> bool:
        places = (namespace_uid, EVERY_NAMESPACE)
        return any((place, "User", username) in self.since for place in places)

    def has_signed_in(self, namespace_uid: str, username: str) -> bool:
        """Only a sign-in after the binding counts, or an admin could bind a group to probe it."""
        return any(
            self.since.get((place, *subject), float("inf")) <= one.at
            for one in self.sign_ins.get(username, ())
            for subject in (("User", username), *(("Group", group) for group in one.groups))
            for place in (namespace_uid, EVERY_NAMESPACE)
        )
