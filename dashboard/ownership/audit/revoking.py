"""Commands that take all of one subject's direct access to one place away."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from dashboard.ownership.audit import commands, handover
from dashboard.ownership.audit.chain import ADMIN_BINDING, OWNER_POLICY, header_prefix, named
from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.audit.problem import Remedy, listed
from dashboard.ownership.istio import Admission, admissions_of, all_admissions_of, naming
from dashboard.ownership.marks import is_kubeflow
from dashboard.ownership.models import Policy
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.subjects import ACCOUNT_PREFIX, Subject, role_of, subjects_of
from tenants.kube.resources import NAMESPACES, PROFILES
from tenants.raw import Json
from tenants.redis import digest

POLICY_RIGHTS = "Kubeflow lets only a cluster admin change Istio policies."


class Revocation(NamedTuple):
    steps: list[str]  # each stands alone
    notes: list[str]  # what else the steps do, and what they leave


def revoke(dossier: Dossier, subject: Subject) -> Revocation:
    bindings = dossier.bindings if dossier.name else dossier.cluster_bindings
    bindings = [one for one in bindings if subject in subjects_of(one)]
    policies = list(dossier.policies) if dossier.name and subject.kind == "User" else []
    ownership = _disown(dossier, subject)
    if ownership:
        bindings = [one for one in bindings if one.name != ADMIN_BINDING]
        policies = [one for one in policies if one.name != OWNER_POLICY]
    steps = [commands.remove_subjects(binding, [subject]) for binding in bindings]
    notes = []
    if dossier.name and subject.kind == "User" and POLICIES in dossier.withheld - dossier.absent:
        notes.append("Istio policies were not read, and one may still let them in.")
    elif shut_out := unadmit(dossier, policies, [subject.name]):
        steps += shut_out
        notes.append(POLICY_RIGHTS)
    notes += _doubts(dossier, subject.name) if subject.kind == "User" else []
    ownership = ownership or _unmark(dossier, subject)
    return Revocation([*steps, *ownership.steps], [*ownership.notes, *notes])


def remedy(opening: str, closing: str, subject: Subject, dossier: Dossier) -> Remedy:
    steps, notes = revoke(dossier, subject)
    advice = " ".join([opening] * any(steps) + [*notes, closing])
    return Remedy(advice.strip(), commands.together(dossier.cluster, [commands.each_alone(steps)]))


def _disown(dossier: Dossier, subject: Subject) -> Revocation | None:
    """The controller restores an owner's binding and policy, so an owner must be replaced."""
    if not dossier.name or PROFILES in dossier.absent:
        return None
    admin = named(dossier.bindings, ADMIN_BINDING)
    namespace, profile = dossier.namespace, dossier.profile
    owns = (
        (admin is not None and subjects_of(admin) == [subject])
        or (profile is not None and (profile.owner_kind or "User", profile.owner) == subject)
        or (namespace is not None and is_kubeflow(namespace) and _is_named(dossier, subject))
    )
    if owns and {PROFILES, NAMESPACES, POLICIES} & (dossier.withheld - dossier.absent):
        note = (
            f"They own {dossier.name}, and Kubeflow restores an owner’s rights. "
            "A cluster admin must give its Profile another owner."
        )
        return Revocation([], [note])
    if not (owns and profile):
        return None
    heir = handover.successor(dossier, subject)
    notes = [f"They own {dossier.name}, so it goes to {handover.spoken(heir)}."]
    bindings, admins = _keep_admins(dossier, subject, heir)
    policy, guests = _keep_guests(dossier, subject, heir)
    if others := [*admins, *guests]:
        notes.append(
            f"Kubeflow then resets {ADMIN_BINDING} and {OWNER_POLICY} there to the owner alone, so "
            f"what these give {listed(others)} is first copied."
        )
    steps = [bindings, policy, *handover.hand_over(dossier, profile, heir, subject)]
    return Revocation([commands.AND.join(filter(None, steps))], notes)


def _keep_admins(dossier: Dossier, leaver: Subject, heir: Subject) -> tuple[str, list[Subject]]:
    """A command that gives the others in the owner's binding one each, and who they are."""
    if not (admin := named(dossier.bindings, ADMIN_BINDING)):
        return "", []
    alike = (one for one in dossier.bindings if one != admin and role_of(one) == role_of(admin))
    spared = {leaver, heir, *(subject for one in alike for subject in subjects_of(one))}
    manifests = {
        one: commands.binding_manifest(
            dossier.name,
            f"co-admin-{digest(*one)[:10]}",
            (admin.role_kind, admin.role_name),
            commands.as_served(entry),
            {"user": one.name, "role": "admin"} if one.is_person else {},
        )
        for entry, one in zip(admin.subjects, subjects_of(admin), strict=True)
        if one not in spared
    }
    if not manifests:
        return "", []
    # Someone who has been taken out since must not get a binding of their own.
    create = commands.create(dossier.cluster, *manifests.values())
    return commands.if_unchanged(admin, create), list(manifests)


def _keep_guests(dossier: Dossier, leaver: Subject, heir: Subject) -> tuple[str, list[Subject]]:
    """A command that copies the owner's policy for the others in it, and who they are."""
    if not (policy := named(dossier.policies, OWNER_POLICY)):
        return "", []
    prefix = header_prefix(dossier)
    owners = naming(policy, [leaver.name, heir.name], prefix)
    others = [one.subject for one in all_admissions_of(policy) if one not in owners]
    if not others:
        return "", []
    name = f"kept-access-{digest(policy.uid, policy.generation)[:10]}"
    # Without a `user` annotation, a header of another name than the usual would not be read.
    steps = _without(policy, naming(policy, [leaver.name], prefix))
    return commands.copy_policy(policy, name, {"user": others[0].name}, steps), others


def _unmark(dossier: Dossier, subject: Subject) -> Revocation:
    """A Profile made later for the annotation's owner would let them back in."""
    namespace = dossier.namespace
    if not (namespace and is_kubeflow(namespace) and _is_named(dossier, subject)):
        return Revocation([], [])
    note = f"They own {dossier.name}, so it goes to {handover.TO_YOU}."
    return Revocation([commands.name_owner(namespace, commands.NEW_OWNER)], [note])


def _is_named(dossier: Dossier, subject: Subject) -> bool:
    annotations = dossier.namespace.annotations if dossier.namespace else {}
    return subject.kind == "User" and annotations.get("owner") == subject.name


def unadmit(dossier: Dossier, policies: Iterable[Policy], usernames: Collection[str]) -> list[str]:
    # Istio lets everyone in where no ALLOW policy is left, and nobody past one without rules.
    guarded = named(dossier.policies, OWNER_POLICY) is not None
    prefix = header_prefix(dossier)
    steps = (
        _unadmit(policy, naming(policy, usernames, prefix), usernames, may_delete=guarded)
        for policy in policies
    )
    return list(filter(None, steps))


def _doubts(dossier: Dossier, username: str) -> list[str]:
    """A note on each value that is this user only if Kubeflow's header has a certain prefix."""
    if header_prefix(dossier) is not None:
        return []
    return [
        f"The Istio policy {policy.name} in {dossier.name} keeps {one.value}, which may be someone "
        f"else. If Kubeflow’s header prefix is “{one.value.removesuffix(username)}”, remove it too."
        for policy in dossier.policies
        for one in admissions_of(policy)
        if username in one.names - {one.user, one.value} and not one.user.startswith(ACCOUNT_PREFIX)
    ]


def _unadmit(
    policy: Policy, theirs: list[Admission], usernames: Collection[str], *, may_delete: bool
) -> str:
    if not theirs:
        return ""
    contributor = policy.annotations.get("user") in usernames and policy.name != OWNER_POLICY
    if may_delete and contributor and len(_emptied(policy, theirs)) == policy.rule_count:
        return commands.delete(policy)
    return commands.patch(policy, "json", _without(policy, theirs))


def _emptied(policy: Policy, theirs: list[Admission]) -> dict[str, Json]:
    """The rules in which a condition has only their values, each with a test that it still has."""
    conditions = defaultdict(list)
    for one in admissions_of(policy):
        conditions[one.path.rpartition("/")[0]].append(one)
    return {
        values[0].rule: commands.testing(path, [one.value for one in values])
        for path, values in conditions.items()
        if set(values) <= set(theirs)
    }


def _without(policy: Policy, theirs: list[Admission]) -> list[Json]:
    """A condition without values would be refused, and a rule without its condition would admit
    all. So the rule goes with its last value."""
    emptied = _emptied(policy, theirs)
    tests = [commands.testing(one.path, one.value) for one in theirs if one.rule not in emptied]
    doomed = dict.fromkeys(one.rule if one.rule in emptied else one.path for one in theirs)
    return [*emptied.values(), *tests, *map(commands.removing, reversed(doomed))]
