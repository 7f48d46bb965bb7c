"""Settings for reading jobs, naming their submitters and linking to other consoles."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction

from dashboard.config.url_template import JOB_FIELDS, LOG_FIELDS, UrlTemplate, read_template
from dashboard.jobs.aliases import read_aliases
from dashboard.jobs.prices import Prices, read_prices
from dashboard.kinds import KINDS, declaration
from dashboard.kinds.kind import Kind
from dashboard.kinds.options import (
    FLYTE_ANNOTATION_PREFIX,
    GPU_RESOURCES,
    RESERVATION_NAMESPACES,
    ReadOptions,
)
from tenants import raw
from tenants.env import Env
from tenants.kube.names import DNS_NAME, QUALIFIED_NAME
from tenants.kube.resources import Resource

BILLING_LABELS = ("project", "team", "cost-center")
MOST_BILLING_LABELS = 8
WEIGHT = re.compile(r"\d{1,4}(\.\d{1,9})?|\.\d{1,9}|\d{1,4}/[1-9]\d{0,3}", re.ASCII)


@dataclass(frozen=True)
class JobsConfig(ReadOptions):
    history_days: int = 90
    billing_labels: tuple[str, ...] = BILLING_LABELS
    submitter_keys: tuple[str, ...] = ()
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    username_prefix: str = ""
    appwrapper_webhook: bool | None = None  # None if Porthole is to find out
    stamp_policy_installed: bool = False
    stamp_policy_since: datetime | None = None
    console_urls: dict[str, UrlTemplate] = field(default_factory=dict)  # by kind
    log_store_url: UrlTemplate = field(default_factory=UrlTemplate)
    disabled_kinds: tuple[str, ...] = ()
    declarations: str = ""  # a fingerprint of the kinds file, for the repr
    # Workers list everything again when the repr changes, and no stored row depends on a price.
    prices: Prices | None = field(default=None, repr=False)

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kinds that are turned on."""
        return {key: kind for key, kind in KINDS.items() if key not in self.disabled_kinds}

    @property
    def resources(self) -> list[Resource]:
        return [resource for kind in self.kinds.values() for resource in kind.resources]

    @classmethod
    def from_env(cls, env: Env) -> "JobsConfig":
        if env.flag("STAMP_POLICY_INSTALLED") and not env.text("STAMP_POLICY_SINCE"):
            env.refuse(
                "STAMP_POLICY_SINCE",
                "must say when the policy was applied, as anyone could write the stamp before. "
                "It is the creationTimestamp of the ValidatingAdmissionPolicy porthole-submitter.",
            )
        return cls(
            history_days=env.number("HISTORY_DAYS", cls.history_days, least=0, most=3650),
            billing_labels=_read_billing_labels(env, "BILLING_LABELS"),
            gpu_resources=_read_weights(env, "GPU_WEIGHTS")
            + (read_keys(env, "GPU_RESOURCES", patterns=True) or GPU_RESOURCES),
            reservation_namespaces=env.words("GPU_RESERVATION_NAMESPACES")
            or RESERVATION_NAMESPACES,
            flyte_annotation_prefix=_read_prefix(env, "FLYTE_ANNOTATION_PREFIX"),
            submitter_keys=read_keys(env, "SUBMITTER_KEYS"),
            aliases=read_aliases(env, "ALIAS_FILE"),
            username_prefix=env.text("OIDC_USERNAME_PREFIX"),
            appwrapper_webhook=env.flag("APPWRAPPER_WEBHOOK")
            if env.text("APPWRAPPER_WEBHOOK")
            else None,
            stamp_policy_installed=env.flag("STAMP_POLICY_INSTALLED"),
            stamp_policy_since=_read_time(env, "STAMP_POLICY_SINCE"),
            console_urls={
                "flyte": read_template(
                    env, "FLYTE_CONSOLE_URL", (*JOB_FIELDS, "project", "domain")
                ),
                "argo": read_template(env, "ARGO_CONSOLE_URL", JOB_FIELDS),
            },
            log_store_url=read_template(env, "LOG_STORE_URL", LOG_FIELDS),
            disabled_kinds=_read_kinds(env, "DISABLED_KINDS"),
            declarations=declaration.fingerprint(KINDS.values()),
            prices=read_prices(env, "PRICES_FILE"),
        )


def read_keys(env: Env, name: str, *, patterns: bool = False) -> tuple[str, ...]:
    keys = tuple(dict.fromkeys(env.words(name)))
    for key in keys:
        if not QUALIFIED_NAME.fullmatch(key.replace("*", "x") if patterns else key):
            env.refuse(name, f"must list names such as example.org/name, not {key!r}.")
    return keys


def _read_billing_labels(env: Env, name: str) -> tuple[str, ...]:
    if len(keys := read_keys(env, name)) > MOST_BILLING_LABELS:
        env.refuse(name, f"takes at most {MOST_BILLING_LABELS} keys.")
    return keys or BILLING_LABELS


def _read_weights(env: Env, name: str) -> tuple[str, ...]:
    weights: dict[str, float] = {}
    for entry in re.sub(r"\s*=\s*", "=", env.text(name)).replace(",", " ").split():
        pattern, _, weight = entry.partition("=")
        if not (QUALIFIED_NAME.fullmatch(pattern.replace("*", "x")) and WEIGHT.fullmatch(weight)):
            env.refuse(name, f"must list pairs such as nvidia.com/gpu.shared=0.25, not {entry!r}.")
        if weights.setdefault(pattern, float(Fraction(weight))) != float(Fraction(weight)):
            env.refuse(name, f"gives {pattern} two weights.")
    return tuple(f"{pattern}={weight}" for pattern, weight in weights.items())


def _read_kinds(env: Env, name: str) -> tuple[str, ...]:
    """A kind is named by its key, or by kind or plural as in kubectl. `Job` means batch's."""
    keys = {
        spelling.lower(): kind.key
        for kind in reversed(KINDS.values())
        for resource in kind.resources
        for spelling in (resource.kind, resource.plural, resource.key)
    } | {key: key for key in KINDS}
    for word in env.words(name):
        if word.lower() not in keys:
            env.refuse(name, f"has no kind {word!r}. Choose from {', '.join(KINDS)}.")
    return tuple(sorted({keys[word.lower()] for word in env.words(name)}))


def _read_prefix(env: Env, name: str) -> str:
    prefix = env.text(name, FLYTE_ANNOTATION_PREFIX).removesuffix("/")
    if not re.fullmatch(DNS_NAME, prefix):
        env.refuse(name, f"must be a domain such as flyte.org, not {prefix!r}.")
    return prefix


def _read_time(env: Env, name: str) -> datetime | None:
    value = env.text(name)
    time = raw.moment(value)
    if value and not time:
        env.refuse(name, f"must be a time such as 2026-03-01T12:00:00Z, not {value!r}.")
    return time
