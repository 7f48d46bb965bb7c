"""From verified claims to a Kubernetes user, by kube-apiserver's rules. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from tenants import raw
from tenants.clusters import Cluster
from tenants.identity import AUTHENTICATED, Identity, InvalidIdentity, check_name
from tenants.raw import Json
from tenants.redis import digest
from tenants.signin.config import OidcConfig

MOST_GROUPS_NAMED = 5
OVERAGE = (
    "Your sign-in provider left your groups out of the token, as Entra ID does for people in more "
    "than 200 groups (group overage). Access that you have through a group is missing here. "
    "Ask an administrator to send only the groups assigned to this application."
)


@dataclass(frozen=True)
class SignIn:
    identities: Mapping[int, Identity]  # by cluster id, where the person is accepted
    display_name: str
    expires: datetime
    notices: tuple[str, ...] = ()  # why this person may see less than they expect

    @property
    def username(self) -> str:
        """The name in the first cluster that accepts the person."""
        return next(iter(self.identities.values())).username

    @property
    def fingerprint(self) -> str:
        """Tells this sign-in from the next one in the same browser. It is no secret."""
        return digest(self.username, self.expires.isoformat())


def sign_in_with(claims: Json, clusters: Sequence[Cluster], expires: datetime) -> SignIn:
    """Each cluster maps the claims by its own settings. At least one must accept them."""
    identities, notices, refusals = {}, [], []
    for cluster in clusters:
        try:
            identities[cluster.id], own = map_claims(claims, cluster.settings.OIDC)
            notices += own
        except InvalidIdentity as error:
            refusals.append(error)
            notices.append(f"The cluster {cluster.name} does not accept your sign-in. {error}")
    if not identities:
        raise refusals[0]
    names = (raw.text(claims, key, limit=100) for key in ("name", "preferred_username", "email"))
    username = next(iter(identities.values())).username
    display_name = next((name for name in names if name.strip()), username)
    return SignIn(identities, display_name, expires, tuple(dict.fromkeys(notices)))


def map_claims(claims: Json, config: OidcConfig) -> tuple[Identity, list[str]]:
    """The identity in one cluster, and notices of why it may lack groups."""
    for claim, value in config.required_claims:
        if claims.get(claim) != value:
            raise InvalidIdentity(f"Only accounts whose {claim} claim is {value!r} may sign in.")
    username = map_username(claims, config)
    groups, dropped = split_groups(claimed_groups(claims, config))
    notices = [describe_dropped(dropped)] if dropped else []
    if groups_are_elsewhere(claims, config):
        notices.append(OVERAGE)
    return Identity(username, tuple(groups)), notices


def map_username(claims: Json, config: OidcConfig) -> str:
    claim = config.username_claim
    if claim not in claims:
        raise InvalidIdentity(
            f"The token has no {claim} claim, which gives your username. An administrator can "
            "check PORTHOLE_OIDC_USERNAME_CLAIM, PORTHOLE_OIDC_SCOPES and, for browser sign-in, "
            "PORTHOLE_OIDC_USE_USERINFO."
        )
    name = claims[claim]
    if not isinstance(name, str):
        raise InvalidIdentity(f"The {claim} claim, which gives your username, is not a string.")
    # A prefix would otherwise turn everybody without a name into one shared user.
    if not name:
        raise InvalidIdentity(f"The {claim} claim, which gives your username, is empty.")
    unverified = claim == "email" and claims.get("email_verified", True) is not True
    if unverified and not config.allow_unverified_email:
        raise InvalidIdentity(
            "Your sign-in provider has not verified your e-mail address (email_verified is not "
            "true), so it cannot be your username. Verify it there, or ask an administrator."
        )
    username = username_prefix(config) + name
    check_name(username, "username")  # Identity would let a ServiceAccount's name pass
    return username


def username_prefix(config: OidcConfig) -> str:
    if config.username_prefix == "-":
        return ""
    if config.username_prefix or config.username_claim == "email":
        return config.username_prefix
    return f"{config.issuer}#"


def claimed_groups(claims: Json, config: OidcConfig) -> list[str]:
    found = claims.get(config.groups_claim) if config.groups_claim else None
    if found is None:
        return []
    names = [found] if isinstance(found, str) else found
    if not (isinstance(names, list) and all(isinstance(name, str | None) for name in names)):
        raise InvalidIdentity(
            f"The {config.groups_claim} claim is neither a string nor a list of strings."
        )
    # Go reads a null in a list of strings as an empty string.
    return [config.groups_prefix + (name or "") for name in names]


def split_groups(groups: list[str]) -> tuple[list[str], list[str]]:
    """The usable groups and the rest. RBAC only adds rights, so dropping one gives none away."""
    usable, dropped = [], []
    for group in sorted(set(groups) - {AUTHENTICATED}):
        try:
            check_name(group, "group")
        except InvalidIdentity:
            dropped.append(group)
        else:
            usable.append(group)
    return usable, dropped


def describe_dropped(groups: list[str]) -> str:
    named = ", ".join(repr(group[:80]) for group in groups[:MOST_GROUPS_NAMED])
    if len(groups) > MOST_GROUPS_NAMED:
        named += f" and {len(groups) - MOST_GROUPS_NAMED} more"
    return (
        "Porthole ignores these groups of yours, because their names are reserved for Kubernetes, "
        f"empty, too long, or have outer spaces or control characters: {named}."
    )


def groups_are_elsewhere(claims: Json, config: OidcConfig) -> bool:
    if not config.groups_claim or config.groups_claim in claims:
        return False
    pointed_to = config.groups_claim in raw.mapping(claims, "_claim_names")
    return pointed_to or claims.get("hasgroups") in (True, "true")


def add_userinfo(claims: Json, userinfo: Json) -> Json:
    """Fill the gaps of a thin ID token. What the token says stands."""
    if userinfo.get("sub") != claims["sub"]:
        raise InvalidIdentity("The provider's userinfo is about someone other than its ID token.")
    merged = userinfo | claims
    # A verdict applies only to the address that it came with.
    if userinfo.get("email") != claims.get("email"):
        source = claims if "email" in claims else userinfo
        for verdict in ("email_verified", "xms_edov"):
            merged.pop(verdict, None)
            if verdict in source:
                merged[verdict] = source[verdict]
    return merged


def email_is_verified(claims: Json) -> bool:
    """Entra ID never sends `email_verified`. Its `xms_edov` vouches for the address's domain."""
    return claims.get("email_verified", claims.get("xms_edov")) is True
