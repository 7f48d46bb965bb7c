"""Commands that give a Kubeflow namespace to one owner, in every place that records it."""

from django.utils import timezone

from dashboard.ownership.audit import commands
from dashboard.ownership.audit.chain import (
    ADMIN_BINDING,
    OWNER_POLICY,
    header_prefix,
    named,
    owner_subject,
)
from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.exemptions import longest
from dashboard.ownership.istio import admissions_of, is_header_of, naming, value_for
from dashboard.ownership.models import Policy
from dashboard.ownership.subjects import ACCOUNT, Subject, subjects_of
from tenants.models import Binding, Profile

YOU = Subject("User", commands.NEW_OWNER)
TO_YOU = "you (to choose someone else, change the first line)"


def is_exempt(dossier: Dossier, rule: str, subject: str) -> bool:
    exemption = longest(dossier.config.exemptions, rule, dossier.name, subject)
    return exemption is not None and exemption.until >= timezone.now().date()


def is_unwanted(dossier: Dossier, subject: Subject) -> bool:
    """Whether `external-member` would take away what a command gave them."""
    external = dossier.config.is_external(*subject)
    return external and not is_exempt(dossier, "external-member", subject.name)


def successor(dossier: Dossier, leaving: Subject | None = None) -> Subject:
    """The Profile's owner, else the namespace's, else whoever runs the command."""
    candidates = [owner_subject(dossier.profile)] if dossier.profile else []
    if dossier.namespace:
        candidates.append(Subject("User", dossier.namespace.annotations.get("owner", "")))
    gone = ("", leaving.name if leaving else "")
    fit = (one for one in candidates if one.name not in gone and not is_unwanted(dossier, one))
    return next(fit, YOU)


def spoken(owner: Subject) -> str:
    return TO_YOU if owner == YOU else str(owner)


def hand_over(
    dossier: Dossier, profile: Profile, owner: Subject, leaver: Subject | None = None
) -> list[str]:
    """The owner takes the place of the `leaver` or, given none, of everyone else.

    The controller sets to work once the Profile and the annotation agree, and would make the
    other patches fail. So the step that makes them agree comes last.
    """
    rename = [_rename(profile, owner)] * (owner_subject(profile) != owner)
    if not (namespace := dossier.namespace):
        return rename
    binding, policy = named(dossier.bindings, ADMIN_BINDING), named(dossier.policies, OWNER_POLICY)
    rights = [
        _rebind(binding, profile, owner, leaver),
        _readmit(policy, owner.name, leaver, header_prefix(dossier)) if policy else "",
    ]
    if namespace.annotations.get("owner") == owner.name:
        return [*rights, *rename]
    return [*rename, *rights, commands.name_owner(namespace, owner.name)]


def _rename(profile: Profile, owner: Subject) -> str:
    if not profile.owner:
        return commands.patch(profile, "merge", {"spec": {"owner": owner._asdict()}})
    replace = {"op": "replace", "path": "/spec/owner", "value": owner._asdict()}
    test = commands.testing("/spec/owner/name", profile.owner)
    return commands.patch(profile, "json", [test, replace])


def _rebind(
    binding: Binding | None, profile: Profile, owner: Subject, leaver: Subject | None
) -> str:
    subject = {**owner._asdict(), "namespace": profile.name if owner.kind == ACCOUNT else ""}
    marks = {"user": owner.name, "role": "admin"}
    if not binding:
        role, served = ("ClusterRole", "kubeflow-admin"), commands.as_served(subject)
        manifest = commands.binding_manifest(profile.name, ADMIN_BINDING, role, served, marks)
        return commands.create(profile.cluster, manifest)
    entries = zip(binding.subjects, subjects_of(binding), strict=True)
    subjects = [
        subject,
        *(entry for entry, one in entries if leaver and one not in (leaver, owner)),
    ]
    # The controller mends the subjects, but never the annotation that Kubeflow goes by.
    if subjects == binding.subjects and binding.annotations.get("user") == owner.name:
        return ""
    body = {"metadata": {"annotations": marks}, "subjects": [*map(commands.as_served, subjects)]}
    return commands.if_unchanged(binding, commands.patch(binding, "merge", body))


def _readmit(policy: Policy, owner: str, leaver: Subject | None, prefix: str | None) -> str:
    steps = []
    for old in naming(policy, [leaver.name], prefix) if leaver else admissions_of(policy):
        if not is_header_of(owner, old.value):
            steps += commands.replacing(old.path, old.value, value_for(owner, old, policy))
    if steps and "user" in policy.annotations:
        steps.append({"op": "replace", "path": "/metadata/annotations/user", "value": owner})
    return commands.patch(policy, "json", steps) if steps else ""
