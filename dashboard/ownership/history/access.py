"""Who could get in during a past period. Who was in a group then is not recorded."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from django.db.models import Q

from dashboard.ownership.history.past import Past
from dashboard.ownership.history.timeline import Dated, merged, stretches
from dashboard.ownership.istio import all_admissions_of
from dashboard.ownership.models import Policy
from dashboard.ownership.review import Admitted, in_order, with_policies
from dashboard.ownership.subjects import Subject, as_bound, role_key, subjects_of
from dashboard.ownership.who_can import Allowed, Grant, Granter
from tenants.models import Binding, Role

WayIn = Grant | Admitted


def past_grants(past: Past, where: Q, only: Subject | None = None) -> list[Grant]:
    """One for each subject, way in and stretch of time in which it gave the same abilities."""
    every: list[Dated[WayIn]] = [
        *bound_then(past, where, only and as_bound(only)),
        *admitted_then(past, where),
    ]
    ways: dict[tuple[str, str], list[Dated[WayIn]]] = defaultdict(list)
    for way in every:
        ways[way.what.namespace_uid, "" if only else _bare_name(way.what)].append(way)
    steady: list[WayIn] = []
    changing: list[Dated[Grant]] = []
    for own in ways.values():
        if all((way.since, way.until) == (past.start, past.end) for way in own):
            steady += (way.what for way in own)
        else:
            changing += (
                Dated(grant, stretch.since, stretch.until)
                for stretch in stretches(own)
                for grant in _joined(past, stretch.what, only)
            )
    found = [Dated(grant, past.start, past.end) for grant in _joined(past, steady, only)]
    found += merged(changing, _merge_key)
    return in_order(replace(one.what, **past.times(one)) for one in found)


def bound_then(past: Past, where: Q, only: Subject | None = None) -> Iterator[Dated[Grant]]:
    granter, roles = Granter(past.viewer, past=True), defaultdict(list)
    for role in past.versions(Role, where | Q(namespace="") if where else where):
        key = role.what.namespace_uid, role.what.namespace, role.what.name
        roles[key].append(Dated(granter.allowed(role.what.rules), role.since, role.until))
    for binding in past.versions(Binding, where):
        if only and only not in subjects_of(binding.what):
            continue
        both: list[Dated[Binding | Allowed]] = [binding, *roles[role_key(binding.what)]]
        for stretch in stretches(both):
            if stretch.what[0] is binding.what:
                allowed = next((one for one in stretch.what if isinstance(one, Allowed)), None)
                for grant in granter.grants(binding.what, allowed):
                    if only in (None, grant.subject):
                        yield Dated(grant, stretch.since, stretch.until)


def admitted_then(past: Past, where: Q) -> Iterator[Dated[Admitted]]:
    for version in sorted(past.versions(Policy, where), key=lambda one: one.what.name):
        policy = version.what
        for admission in all_admissions_of(policy):
            admitted = Admitted(policy.namespace, policy.namespace_uid, policy.name, admission)
            yield Dated(admitted, version.since, version.until)


def _bare_name(way: WayIn) -> str:
    """The name without any prefix, so that a binding and a policy of one person stay together."""
    name = way.subject.name if isinstance(way, Grant) else way.admission.value
    return name.rpartition(":")[2]


def _joined(past: Past, ways: list[WayIn], only: Subject | None) -> list[Grant]:
    bound = [way for way in ways if isinstance(way, Grant)]
    admitted = [way for way in ways if isinstance(way, Admitted)]
    return with_policies(past.viewer, bound, admitted, only)


def _merge_key(grant: Grant) -> Hashable:
    abilities = None if grant.reaches is None else tuple(grant.reaches.values())
    return replace(grant, reaches=None, rules=()), abilities
