"""The commands that end all of one person's direct access, from what the viewer may read."""

from collections import defaultdict
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q

from dashboard.ownership.audit import commands
from dashboard.ownership.audit.chain import header_prefix
from dashboard.ownership.audit.checks import AUDITED
from dashboard.ownership.audit.coverage import Coverage
from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.audit.problem import listed
from dashboard.ownership.audit.revoking import revoke
from dashboard.ownership.istio import naming
from dashboard.ownership.marks import argo_application, is_kubeflow, owner_of
from dashboard.ownership.models import Policy
from dashboard.ownership.subjects import Subject, subjects_of
from tenants import models
from tenants.models import Binding, Namespace, Profile
from tenants.sync.rows import WithMetadata


class Offboarding(NamedTuple):
    command: str
    notes: list[str]
    in_git: str  # the Argo CD applications that manage any of it


def offboard(coverage: Coverage, person: Subject, places: set[str]) -> Offboarding:
    """`places` are the namespaces that name them in any way."""
    dossiers = _dossiers(coverage, person, places)
    revocations = [revoke(dossier, person) for dossier in dossiers]
    steps = (step for one in revocations for step in one.steps)
    command = commands.together(coverage.viewer.cluster, [commands.each_alone(steps)])
    notes = list(dict.fromkeys(note for one in revocations for note in one.notes))
    if not commands.printable(command):
        command, notes = "", [commands.UNPRINTABLE]
    notes += filter(None, (_still_owned(dossier, person) for dossier in dossiers))
    touched = (row for dossier in dossiers for row in _naming(dossier, person))
    applications = sorted({argo_application(row, settings.OWNERSHIP) for row in touched} - {""})
    return Offboarding(command, notes, listed(applications) if applications else "")


def _still_owned(dossier: Dossier, person: Subject) -> str:
    """Outside Kubeflow no command follows, since only a person can choose who answers for it."""
    namespace = dossier.namespace
    if not namespace or is_kubeflow(namespace):
        return ""
    if dossier.profile and dossier.profile.owner == person.name:
        return ""
    if (owner := owner_of(namespace, None, dossier.config)).name != person.name:
        return ""
    return (
        f"They still own {namespace.name}, by its {owner.source}. That grants nothing, so no "
        "command changes it: name a successor there."
    )


def _dossiers(coverage: Coverage, person: Subject, places: set[str]) -> list[Dossier]:
    viewer = coverage.viewer
    config = viewer.cluster.settings.OWNERSHIP
    theirs = (
        models.Subject.in_cluster(viewer.cluster)
        .filter(kind=person.kind, name=person.name)
        .values("binding")
    )
    wanted = Q(uid__in=theirs) | Q(namespace__in=places - {""})
    bindings, policies = defaultdict(list), defaultdict(list)
    for binding in Binding.visible_to(viewer).filter(wanted).order_by("name"):
        bindings[binding.namespace].append(binding)
    for policy in Policy.visible_to(viewer).filter(namespace__in=places).order_by("name"):
        policies[policy.namespace].append(policy)
    # While a list is under way a name can have two rows. The newer one wins.
    namespaces = Namespace.visible_to(viewer).filter(name__in=places).order_by("created")
    profiles = Profile.visible_to(viewer).filter(name__in=places).order_by("created")
    namespace_of = {row.name: row for row in namespaces}
    profile_of = {row.name: row for row in profiles}
    dossiers = [Dossier(viewer.cluster, "", config, coverage.absent, cluster_bindings=bindings[""])]
    for name in sorted(places - {""}):
        rows = filter(None, [namespace_of.get(name), *bindings[name], *policies[name]])
        uid = next((row.namespace_uid for row in rows), "")
        unread = [resource for resource in AUDITED if not viewer.cache.of(resource.key).synced]
        dossiers.append(
            Dossier(
                viewer.cluster,
                name,
                config,
                coverage.absent,
                namespace=namespace_of.get(name),
                profile=profile_of.get(name),
                bindings=bindings[name],
                policies=policies[name],
                withheld=frozenset([*coverage.lacking(AUDITED, uid, name), *unread]),
            )
        )
    return dossiers


def _naming(dossier: Dossier, person: Subject) -> list[WithMetadata]:
    prefix = header_prefix(dossier)
    rows: list[WithMetadata] = [p for p in dossier.policies if naming(p, [person.name], prefix)]
    rows += [b for b in (*dossier.bindings, *dossier.cluster_bindings) if person in subjects_of(b)]
    namespace, profile = dossier.namespace, dossier.profile
    if namespace and is_kubeflow(namespace) and namespace.annotations.get("owner") == person.name:
        rows.append(namespace)
    return [*rows, profile] if profile and profile.owner == person.name else rows
