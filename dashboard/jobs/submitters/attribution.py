"""Decides whose job it is. The answer labels and filters rows; it never grants access."""

import re
from enum import StrEnum
from typing import NamedTuple

from dashboard.jobs.submitters import evidence
from dashboard.jobs.submitters.encodings import LONGEST_LABEL
from dashboard.jobs.submitters.evidence import Evidence
from dashboard.jobs.submitters.people import Firmness, People
from dashboard.kinds.kind import BY_CLIENT, BY_POLICY

# As it is written, or as any of the encodings leaves it.
SERVICE_ACCOUNT = re.compile(r"system([:_-])serviceaccount\1")
UNDERSCORED = re.compile("system_serviceaccount_([a-z0-9-]+)_([a-z0-9.-]+)")
USER_ID = evidence.APPWRAPPER + "userid"
PREFERRED_USERNAME = evidence.ARGO + "creator-preferred-username"


class Trust(StrEnum):
    ADMISSION = "admission"
    SELF_DECLARED = "self-declared"
    AMBIGUOUS = "ambiguous"
    SERVICE_ACCOUNT = "service-account"
    UNKNOWN = "unknown"


class Attribution(NamedTuple):
    name: str = ""  # a username, or else the value just as the object has it
    trust: Trust = Trust.UNKNOWN
    source: str = ""
    username: str = ""  # whose "Mine" it is; empty unless exactly one person matches


class Clue(NamedTuple):
    source: str
    value: str
    encoding: str
    voucher: str


def resolve(found: Evidence, people: People, vouched_for: People | None = None) -> Attribution:
    """`vouched_for` may hold more people, for the labels that no tenant can choose."""
    clues = [Clue(*item) for item in found]
    machines = [clue for clue in clues if is_machine(clue)]
    # If the user label names a service account, the userid label is that account's too.
    skipped = USER_ID if any(c.source == evidence.APPWRAPPER + "user" for c in machines) else None
    human = [clue for clue in clues if clue not in machines and clue.source != skipped]
    # What admission wrote outranks anything the caller wrote, even if it matches no one.
    if admitted := [clue for clue in human if is_admitted(clue, people)]:
        return from_admission(admitted, vouched_for or people)
    if human:
        return from_declaration(human, people)
    if machines:
        return Attribution(
            as_kubernetes_spells(machines[0].value), Trust.SERVICE_ACCOUNT, machines[0].source
        )
    return Attribution()


def as_kubernetes_spells(label: str) -> str:
    """A ServiceAccount's name. Only `_` can be turned back into `:`, as `-` is also in names."""
    if not (parts := UNDERSCORED.fullmatch(label)):
        return label
    return f"system:serviceaccount:{parts[1]}:{parts[2]}" + "…" * (len(label) == LONGEST_LABEL)


def is_machine(clue: Clue) -> bool:
    return clue.voucher == BY_CLIENT or bool(SERVICE_ACCOUNT.match(clue.value))


def is_admitted(clue: Clue, people: People) -> bool:
    if clue.voucher == BY_POLICY:
        return people.config.stamp_policy_installed
    if people.config.appwrapper_webhook is None:
        return clue.voucher == evidence.BY_SEEN_WEBHOOK
    return people.config.appwrapper_webhook and clue.voucher in evidence.WEBHOOK_VOUCHERS


def from_admission(clues: list[Clue], people: People) -> Attribution:
    first = clues[0]
    if first.source == evidence.STAMP:
        owner = people.owner_of(first.value)
        return Attribution(owner, Trust.ADMISSION, first.source, owner)
    matches = [
        people.matching(clue.value, clue.encoding, Firmness.ASSIGNED)
        if clue.source == USER_ID
        else people.with_username(clue.value, clue.encoding)
        for clue in clues
    ]
    return decide(clues, matches, Trust.ADMISSION)


def from_declaration(clues: list[Clue], people: People) -> Attribution:
    # Without the admission policy, trust the engine's own record before the stamp.
    clues = sorted(clues, key=lambda clue: clue.source == evidence.STAMP)
    # People can set preferred_username to someone else's name, so it is the last resort.
    clues = [clue for clue in clues if clue.source != PREFERRED_USERNAME] or clues
    matches = [people.matching(clue.value, clue.encoding, Firmness.ASSIGNED) for clue in clues]
    if not any(matches):
        matches = [people.matching(clue.value, clue.encoding, Firmness.CHOSEN) for clue in clues]
    return decide(clues, matches, Trust.SELF_DECLARED)


def decide(clues: list[Clue], matches: list[set[str]], trust: Trust) -> Attribution:
    """The first clue that fits anyone decides. Later ones can only break its tie."""
    found = [(clue, owners) for clue, owners in zip(clues, matches, strict=True) if owners]
    if not found:
        return Attribution(clues[0].value, trust, clues[0].source)
    clue, owners = found[0]
    for _, others in found[1:]:
        owners = owners & others or owners
    if len(owners) > 1:
        return Attribution(clue.value, Trust.AMBIGUOUS, clue.source)
    (owner,) = owners
    return Attribution(owner, trust, clue.source, owner)
