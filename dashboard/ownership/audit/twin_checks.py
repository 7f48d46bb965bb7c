"""Checks of names that differ only in letter case."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from dashboard.ownership.audit import commands
from dashboard.ownership.audit.chain import ADMIN_BINDING, header_prefix, owner_subject
from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.audit.problem import Problem, Remedy, giving
from dashboard.ownership.audit.revoking import POLICY_RIGHTS
from dashboard.ownership.istio import naming
from dashboard.ownership.models import Policy
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.subjects import Holdings, Subject, holdings_of, subjects_of
from tenants.kube.resources import PROFILES
from tenants.models import Binding

OWNER_CAUTION = f" The controller restores {ADMIN_BINDING}, so change the Profile’s owner too."


def case_twin(dossier: Dossier) -> Iterator[Problem]:
    for usual, odd, holdings in _twins(dossier.bindings):
        yield _problem(usual, odd, holdings[usual], holdings[odd])


def distant_case_twin(dossier: Dossier) -> Iterator[Problem]:
    for usual, odd, holdings in _twins([*dossier.bindings, *dossier.cluster_bindings]):
        # Twins within one namespace are reported there.
        shared = {binding.namespace for binding in holdings[usual]} - {""}
        if apart := [binding for binding in holdings[odd] if binding.namespace not in shared]:
            yield _problem(usual, odd, holdings[usual], apart)


def _twins(bindings: Iterable[Binding]) -> Iterator[tuple[Subject, Subject, Holdings]]:
    """The likelier spelling is the one in lower case, or else the one bound first."""
    holdings, spellings = holdings_of(bindings), defaultdict(list)
    for subject in holdings:
        spellings[subject.kind, subject.name.lower()].append(subject)
    for (_, lower), twins in spellings.items():
        twins.sort(key=lambda t: (t.name != lower, min(b.created for b in holdings[t]), t.name))
        for odd in twins[1:]:
            yield twins[0], odd, holdings


def _problem(
    usual: Subject, odd: Subject, with_usual: list[Binding], with_odd: list[Binding]
) -> Problem:
    return Problem(
        "medium",
        f"Only letter case tells {odd} from {usual}.",
        [*(giving(one, odd) for one in with_odd), *(giving(one, usual) for one in with_usual[:3])],
        touches=with_odd,
        subject=odd.name,
        key=odd.kind,
        mend=partial(_respell, odd, usual, with_odd),
    )


def _respell(odd: Subject, usual: Subject, bindings: list[Binding], dossier: Dossier) -> Remedy:
    """In the order of `handover.hand_over`: the Profile first and the annotation last."""
    bound_in = {binding.namespace for binding in bindings}
    profiles = [dossier.profile] if dossier.name else dossier.twin_profiles
    namespaces = [dossier.namespace] if dossier.name else dossier.twin_namespaces
    owned = [one for one in profiles if one and one.name in bound_in and owner_subject(one) == odd]
    owners = [
        commands.patch(one, "merge", {"spec": {"owner": {"name": usual.name}}}) for one in owned
    ]
    annotations = [
        commands.annotate(one, owner=usual.name)
        for one in namespaces
        if one and one.name in bound_in and one.annotations.get("owner") == odd.name
    ]
    prefix = header_prefix(dossier)
    policies = [
        _respell_policy(policy, odd.name, usual.name, prefix)
        for policy in dossier.policies
        if odd.kind == "User" and policy.namespace in bound_in
    ]
    advice = (
        f"This gives {usual} what {odd} holds{', ownership included' * bool(owned)}. "
        "First ask for the spelling that their My access page shows."
    )
    hidden = dossier.withheld - dossier.absent
    if PROFILES in hidden and any(binding.name == ADMIN_BINDING for binding in bindings):
        advice += OWNER_CAUTION
    if POLICIES in hidden and odd.kind == "User":
        advice += " Istio policies were not read, and one may keep the old spelling."
    advice += f" {POLICY_RIGHTS}" * any(policies)
    rebinding = [_respell_binding(binding, odd, usual) for binding in bindings]
    return Remedy(
        advice, commands.together(dossier.cluster, [*owners, *rebinding, *policies, *annotations])
    )


def _respell_binding(binding: Binding, odd: Subject, usual: Subject) -> str:
    paths = [f"/subjects/{i}/name" for i, one in enumerate(subjects_of(binding)) if one == odd]
    if binding.annotations.get("user") == odd.name:
        paths.append("/metadata/annotations/user")
    steps = [step for path in paths for step in commands.replacing(path, odd.name, usual.name)]
    return commands.patch(binding, "json", steps)


def _respell_policy(policy: Policy, odd: str, usual: str, prefix: str | None) -> str:
    steps = []
    for one in naming(policy, [odd], prefix):
        steps += commands.replacing(one.path, one.value, one.value.removesuffix(odd) + usual)
    if steps and policy.annotations.get("user") == odd:
        steps += commands.replacing("/metadata/annotations/user", odd, usual)
    return commands.patch(policy, "json", steps) if steps else ""
