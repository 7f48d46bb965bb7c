"""The five places in which Kubeflow records a namespace's owner."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.istio import admissions_of, is_header_of
from dashboard.ownership.marks import profile_references
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.subjects import Subject, subjects_of
from tenants.kube.resources import NAMESPACES, PROFILES, ROLE_BINDINGS, Resource
from tenants.models import Profile
from tenants.sync.rows import Cached

ADMIN_BINDING = "namespaceAdmin"
OWNER_POLICY = "ns-owner-access-istio"
PROFILE_QUOTA = "kf-resource-quota"
Row = TypeVar("Row", bound=Cached)


class Link(NamedTuple):
    title: str
    resource: Resource
    says: list[str]  # empty if the object or its field is missing
    agrees: bool

    def __str__(self) -> str:
        return f"{self.title}: {', '.join(self.says) or 'missing'}"


class Chain(NamedTuple):
    profile: Link
    annotation: Link
    reference: Link
    binding: Link
    policy: Link


def named(rows: Iterable[Row], name: str) -> Row | None:
    return next((row for row in rows if row.name == name), None)


def owner_subject(profile: Profile) -> Subject:
    return Subject(profile.owner_kind or "User", profile.owner)


def chain_of(dossier: Dossier) -> Chain:
    """Each link against the Profile or, without one, against the namespace's annotation."""
    namespace, profile = dossier.namespace, dossier.profile
    annotation = namespace.annotations.get("owner", "") if namespace else ""
    owner = profile.owner if profile else annotation
    references = profile_references(namespace) if namespace else []
    binding, policy = named(dossier.bindings, ADMIN_BINDING), named(dossier.policies, OWNER_POLICY)
    admins = subjects_of(binding) if binding else []
    users = [user["name"] for user in policy.users] if policy else []

    def is_owner(admin: Subject) -> bool:
        if admin.kind == "ServiceAccount" and admin.name.endswith(f":{owner}"):
            return not profile or profile.owner_kind == admin.kind
        return admin.name == owner and (not profile or admin.kind == owner_subject(profile).kind)

    def is_ours(reference: dict[str, str]) -> bool:
        return reference["uid"] == profile.uid if profile else reference["name"] == dossier.name

    def described(reference: dict[str, str]) -> str:
        earlier = reference["name"] == dossier.name and not is_ours(reference)
        return f"{'an earlier ' * earlier}Profile {reference['name']}"

    def link(title: str, resource: Resource, says: list[str], verdicts: Iterable[bool]) -> Link:
        says = list(filter(None, says))
        return Link(title, resource, says, bool(says) and all(verdicts))

    return Chain(
        link("Profile owner", PROFILES, [profile.owner] if profile else [], []),
        link("Namespace annotation", NAMESPACES, [annotation], [annotation == owner]),
        link("ownerReference", NAMESPACES, [*map(described, references)], map(is_ours, references)),
        link(ADMIN_BINDING, ROLE_BINDINGS, [*map(str, admins)], map(is_owner, admins)),
        link(OWNER_POLICY, POLICIES, users, (is_header_of(owner, user) for user in users)),
    )


def header_prefix(dossier: Dossier) -> str | None:
    """What Kubeflow puts before a username, if one of its own policies shows that."""
    profiles = filter(None, [dossier.profile, *dossier.twin_profiles])
    namespaces = filter(None, [dossier.namespace, *dossier.twin_namespaces])
    owners = {one.owner for one in profiles} | {one.annotations.get("owner") for one in namespaces}
    prefixes = (
        one.value.removesuffix(name)
        for policy in dossier.policies
        for name in (owners if policy.name == OWNER_POLICY else [policy.annotations.get("user")])
        for one in admissions_of(policy)
        if name and name in one.names
    )
    return min(prefixes, key=len, default=None)
