"""A person as the API server knows them."""

import unicodedata
from dataclasses import dataclass

AUTHENTICATED = "system:authenticated"
MOST_GROUPS = 1000
LONGEST_NAME = 512


class InvalidIdentity(ValueError):
    """The message is safe to show to the person signing in."""


def check_name(name: str, what: str) -> None:
    """Refuse what an impersonation header would drop or alter on the way."""
    if not name:
        raise InvalidIdentity(f"The {what} is empty.")
    if len(name) > LONGEST_NAME:
        raise InvalidIdentity(f"The {what} is longer than {LONGEST_NAME} characters.")
    if name != name.strip() or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InvalidIdentity(f"The {what} {name!r} has outer spaces or control characters.")
    if name.startswith("system:"):
        raise InvalidIdentity(f"The {what} {name!r} is reserved for Kubernetes itself.")


@dataclass(frozen=True)
class Identity:
    """Always safe to review and to impersonate. Groups are sorted and distinct."""

    username: str
    groups: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", tuple(sorted(set(self.groups))))
        if len(self.groups) > MOST_GROUPS:
            raise InvalidIdentity(f"The sign-in lists more than {MOST_GROUPS} groups.")
        check_name(self.username, "username")
        for group in self.groups:
            check_name(group, "group")

    @property
    def reviewed_groups(self) -> tuple[str, ...]:
        """A review adds no group by itself, whereas sign-in and impersonation add this one."""
        return (*self.groups, AUTHENTICATED)
