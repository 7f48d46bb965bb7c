"""Everyone Porthole knows, indexed by every label that an engine could make of their names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from enum import IntEnum
from typing import NamedTuple, Self

from dashboard.jobs.config import JobsConfig
from dashboard.jobs.submitters.encodings import ENCODINGS

# kube-apiserver puts the issuer before a username, unless that is an e-mail address.
ISSUER_PREFIX = re.compile(r"https?://[^#]*#")
SOMEONE_ELSE = ""


class KnownNames(NamedTuple):
    """Someone who signed in or, with only a username, the subject of a binding."""

    username: str
    email: str = ""
    subject: str = ""
    preferred_username: str = ""
    email_verified: bool = False


class Firmness(IntEnum):
    """How firmly a name belongs to a person. A weaker tie never displaces a stronger one."""

    ASSIGNED = 0  # by the cluster, the identity provider or an admin
    CHOSEN = 1  # many providers let people edit these


Matches = set[tuple[KnownNames, tuple[str, ...]]]  # each person, and whom their label may mean


class People:
    def __init__(self, persons: Iterable[KnownNames], config: JobsConfig) -> None:
        self.config = config
        self.canonical = {
            alias: username for username, aliases in config.aliases.items() for alias in aliases
        }
        self.owners: dict[tuple[str, str, Firmness], Matches] = defaultdict(set)
        # The webhook's label is always made from a Kubernetes username, and from nothing else.
        self.by_username: dict[tuple[str, str], Matches] = defaultdict(set)
        self.aliased = {KnownNames(name) for name in (*config.aliases, *self.canonical)}
        self.counts: Callable[[KnownNames], bool] = lambda _: True
        for person in {*persons, *self.aliased}:
            owner = self.owner_of(person.username)
            for encoding, encoders in ENCODINGS.items():
                for encode in encoders:
                    fits = fitting(owner, person.username, encode)
                    self.by_username[encoding, encode(person.username)].add((person, fits))
                    for name, firmness in names_of(person, config.username_prefix):
                        fits = fitting(owner, name, encode)
                        self.owners[encoding, encode(name), firmness].add((person, fits))

    def among(self, counts: Callable[[KnownNames], bool]) -> Self:
        """A view of only these people, and of those whom an admin has put in the alias file."""
        some = copy(self)
        some.counts = lambda person: person in self.aliased or counts(person)
        return some

    def owner_of(self, username: str) -> str:
        return self.canonical.get(username, username)

    def matching(self, value: str, encoding: str, firmness: Firmness) -> set[str]:
        return self._counted(self.owners.get((encoding, value, firmness), set()))

    def with_username(self, value: str, encoding: str) -> set[str]:
        return self._counted(self.by_username.get((encoding, value), set()))

    def _counted(self, fits: Matches) -> set[str]:
        return {owner for person, owners in fits if self.counts(person) for owner in owners}


def fitting(owner: str, name: str, encode: Callable[[str], str]) -> tuple[str, ...]:
    """A label cut off inside the issuer prefix matches every user, so it is ambiguous."""
    issuer = ISSUER_PREFIX.match(name)
    return (owner, SOMEONE_ELSE) if issuer and encode(issuer[0]) == encode(name) else (owner,)


def names_of(person: KnownNames, prefix: str) -> Iterator[tuple[str, Firmness]]:
    yield person.username, Firmness.ASSIGNED
    # Flyte and Argo record a claim as the token has it, without the cluster's prefix.
    issuer = ISSUER_PREFIX.match(person.username)
    bare = person.username.removeprefix(issuer[0] if issuer else prefix)
    if bare != person.username:
        yield bare, Firmness.CHOSEN
    if person.subject:
        yield person.subject, Firmness.ASSIGNED
    if person.email:
        yield person.email, Firmness.ASSIGNED if person.email_verified else Firmness.CHOSEN
    if person.preferred_username:
        yield person.preferred_username, Firmness.CHOSEN
