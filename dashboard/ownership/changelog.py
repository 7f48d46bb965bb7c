"""Turns observed changes of owners and bindings into log entries."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from django.conf import settings

from dashboard.ownership.marks import owner_of
from dashboard.ownership.models import Entry
from dashboard.ownership.subjects import Subject, role_of, subjects_of
from tenants.models import Binding, Namespace, Profile
from tenants.sync.store import Change

Logged = Namespace | Profile | Binding


def record(changes: Iterable[Change], observed: datetime) -> None:
    Entry.objects.bulk_create(entry for change in changes for entry in _entries(change, observed))


def _entries(change: Change, observed: datetime) -> Iterator[Entry]:
    row, before, after = change.after, _holders(change.before), _holders(change.after)
    if isinstance(row, Binding):
        gain, loss, namespace = Entry.Change.GAINED, Entry.Change.LOST, row.namespace
    else:
        gain, loss, namespace = Entry.Change.OWNS, Entry.Change.OWNED, row.name
    events = [(loss, holder) for holder in before.items() if holder[0] not in after]
    events += [(gain, holder) for holder in after.items() if holder[0] not in before]
    if row.deleted:  # it then holds its last state, which one batch may have both made and ended
        events += [(loss, holder) for holder in after.items()]
    for what, (subject, role) in events:
        yield Entry(
            observed=observed,
            change=what,
            subject_kind=subject.kind,
            subject=subject.name,
            role=role,
            namespace=namespace,
            namespace_uid=row.namespace_uid,
            resource=row.resource,
            object_name=row.name,
            object_uid=row.uid,
        )


def _holders(row: Logged | None) -> dict[Subject, str]:
    if row is None:
        return {}
    if isinstance(row, Binding):
        return dict.fromkeys(subjects_of(row), role_of(row))
    namespace, profile = (row, None) if isinstance(row, Namespace) else (None, row)
    owner = owner_of(namespace, profile, settings.OWNERSHIP)
    return {Subject(owner.kind, owner.name): owner.source} if owner.name else {}
