"""How access and ownership at one moment differ from those at another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q

from dashboard.ownership import role_changes
from dashboard.ownership.abilities import ABILITIES
from dashboard.ownership.history.access import admitted_then, bound_then
from dashboard.ownership.history.owners import past_owners
from dashboard.ownership.history.past import Past
from dashboard.ownership.models import Entry
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.subjects import Subject
from dashboard.ownership.who_can import Grant
from tenants.kube.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES, PROFILES, ROLE_BINDINGS

Change = Entry.Change


class Tie(NamedTuple):
    """A subject that a binding, policy or owner field names. The object's UID plays no part."""

    subject: Subject
    namespace: str
    namespace_uid: str
    resource: str
    object_name: str
    role: str


@dataclass(frozen=True, slots=True)
class Difference:
    """It has the fields of an `Entry` that a table shows."""

    shown_change: str
    subject_kind: str
    subject: str
    namespace: str
    namespace_uid: str
    resource: str
    object_name: str
    role: str
    detail: str
    abilities: list[str] | None  # gained or lost; None if the role may not be read
    matters_in_namespaces: bool


def differences(earlier: Past, later: Past) -> list[Difference]:
    before, after = _ties(earlier), _ties(later)
    found = []
    for tie in sorted(before | after, key=lambda tie: (tie.subject.sort_key, tie)):
        old, new = before.get(tie), after.get(tie)
        if old or new:
            events = list(_of_binding(old, new))
        elif (tie in before) == (tie in after):
            continue
        elif tie.resource == POLICIES.key:
            events = [(Change.GAINED if tie in after else Change.LOST, "", [])]
        else:
            events = [(Change.OWNS if tie in after else Change.OWNED, "", [])]
        matters = any(grant.matters_in_namespaces for grant in (old, new) if grant)
        found += [
            Difference(change.value, *tie.subject, *tie[1:], detail, abilities, matters)
            for change, detail, abilities in events
        ]
    return found


def _ties(past: Past) -> dict[Tie, Grant | None]:
    ties: dict[Tie, Grant | None] = {}
    for grant in (one.what for one in bound_then(past, Q())):
        resource = ROLE_BINDINGS if grant.namespace else CLUSTER_ROLE_BINDINGS
        place = grant.namespace, grant.namespace_uid
        ties[Tie(grant.subject, *place, resource.key, grant.binding, grant.role)] = grant
    for namespace, uid, policy, admission in (one.what for one in admitted_then(past, Q())):
        ties[Tie(admission.subject, namespace, uid, POLICIES.key, policy, "")] = None
    for owner in past_owners(past, Q()):
        resource, name = NAMESPACES if owner.namespace_uid else PROFILES, owner.namespace
        ties[Tie(owner.subject, name, owner.namespace_uid, resource.key, name, owner.source)] = None
    return ties


def _of_binding(
    old: Grant | None, new: Grant | None
) -> Iterator[tuple[Entry.Change, str, list[str] | None]]:
    if new and not old:
        yield Change.GAINED if _has_role(new) else Change.BOUND, "", _beyond(new, None)
    elif old and not new:
        yield Change.LOST if _has_role(old) else Change.UNBOUND, "", _beyond(old, None)
    elif old and new and _has_role(old) != _has_role(new):
        if _has_role(new):
            yield Change.GAINED, "The role was created.", _beyond(new, None)
        else:
            yield Change.LOST, "The role was deleted.", _beyond(old, None)
    elif old and new and old.rules != new.rules:
        for change, detail in role_changes.described(old.rules, new.rules):
            yield (
                change,
                detail,
                _beyond(new, old) if change == Change.WIDENED else _beyond(old, new),
            )


def _has_role(grant: Grant) -> bool:
    """For all that the viewer knows."""
    return grant.reaches is not None or bool(grant.hidden)


def _beyond(grant: Grant, other: Grant | None) -> list[str] | None:
    """The abilities in which one grant reaches something that the other does not."""
    if grant.hidden:
        return None
    ours, theirs = grant.reaches or {}, (other and other.reaches) or {}
    return [name for name in ABILITIES if ours.get(name) and ours[name].exceeds(theirs.get(name))]
