"""Everyone Porthole knows, indexed by every label that an engine could make of their names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from dashboard.jobs.config import JobsConfig
from dashboard.jobs.submitters.encodings import ENCODINGS


@dataclass(frozen=True)
class Person:
    """Someone who signed in or, with only a username, the subject of a binding."""

    username: str
    email: str = ""
    subject: str = ""
    preferred_username: str = ""
    email_verified: bool = False


class Claim(IntEnum):
    """How firmly a name belongs to a person. A weaker claim never displaces a stronger one."""

    ASSIGNED = 0  # by the cluster, the identity provider or an admin
    CHOSEN = 1  # many providers let people edit these


class People:
    def __init__(self, persons: Iterable[Person], config: JobsConfig) -> None:
        self.config = config
        self.canonical = {
            alias: username for username, aliases in config.aliases.items() for alias in aliases
        }
        self.owners: dict[tuple[str, str, Claim], set[str]] = defaultdict(set)
        # The webhook's label is always made from a Kubernetes username, and from nothing else.
        self.by_username: dict[tuple[str, str], set[str]] = defaultdict(set)
        aliased = [Person(name) for name in (*config.aliases, *self.canonical)]
        for person in {*persons, *aliased}:
            owner = self.owner_of(person.username)
            for encoding, encoders in ENCODINGS.items():
                for encode in encoders:
                    self.by_username[encoding, encode(person.username)].add(owner)
                    for name, claim in names_of(person):
                        self.owners[encoding, encode(name), claim].add(owner)

    def owner_of(self, username: str) -> str:
        return self.canonical.get(username, username)

    def matching(self, value: str, encoding: str, claim: Claim) -> set[str]:
        return self.owners.get((encoding, value, claim), set())

    def with_username(self, value: str, encoding: str) -> set[str]:
        return self.by_username.get((encoding, value), set())


def names_of(person: Person) -> Iterator[tuple[str, Claim]]:
    yield person.username, Claim.ASSIGNED
    if person.subject:
        yield person.subject, Claim.ASSIGNED
    if person.email:
        yield person.email, Claim.ASSIGNED if person.email_verified else Claim.CHOSEN
    if person.preferred_username:
        yield person.preferred_username, Claim.CHOSEN
