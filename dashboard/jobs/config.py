"""Settings for reading jobs, naming their submitters and linking to other consoles."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from dashboard.jobs.aliases import read_aliases
from dashboard.jobs.prices import Prices, read_prices
from tenants import raw
from tenants.env import Env

if TYPE_CHECKING:
    from dashboard.jobs.kinds import Kind

GPU_RESOURCES = (
    *("nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-*", "amd.com/gpu"),
    *("gpu.intel.com/i915", "gpu.intel.com/xe", "habana.ai/gaudi"),
)
FLYTE_ANNOTATION_PREFIX = "flyte.org"
DNS_NAME = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
QUALIFIED_NAME = re.compile(rf"({DNS_NAME}/)?[A-Za-z0-9]([-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII)
WEIGHT = re.compile(r"\d{1,4}(\.\d{1,9})?|\.\d{1,9}|\d{1,4}/[1-9]\d{0,3}", re.ASCII)
PLACEHOLDER = re.compile(r"\{(\w+)\}")
JOB_FIELDS = ("namespace", "name", "uid")
LOG_FIELDS = (*JOB_FIELDS, "kind", "pod", "container", "from", "to", "from_ms", "to_ms")


@dataclass(frozen=True)
class UrlTemplate:
    """An address with `{field}` placeholders. Other braces, as in a JSON query, stay as written."""

    template: str = ""

    def fill(self, **values: object) -> str:
        """Empty when no template is set. A field that is not given becomes empty."""
        return PLACEHOLDER.sub(
            lambda found: quote(str(values.get(found[1], "")), safe="", errors="replace"),
            self.template,
        )

    def __bool__(self) -> bool:
        return bool(self.template)


@dataclass(frozen=True)
class JobsConfig:
    history_days: int = 90
    # Patterns of resource names, those with a set weight (`pattern=0.5`) first.
    gpu_resources: tuple[str, ...] = GPU_RESOURCES
    flyte_annotation_prefix: str = FLYTE_ANNOTATION_PREFIX
    submitter_keys: tuple[str, ...] = ()
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    username_prefix: str = ""
    appwrapper_webhook: bool = True
    stamp_policy_installed: bool = False
    stamp_policy_since: datetime | None = None
    flyte_console_url: UrlTemplate = UrlTemplate()
    argo_console_url: UrlTemplate = UrlTemplate()
    log_store_url: UrlTemplate = UrlTemplate()
    disabled_kinds: tuple[str, ...] = ()
    # Workers list everything again when the repr changes, and no stored row depends on a price.
    prices: Prices | None = field(default=None, repr=False)

    @property
    def kinds(self) -> dict[str, "Kind"]:
        """Those that are turned on."""
        return {key: kind for key, kind in _all_kinds().items() if key not in self.disabled_kinds}

    @classmethod
    def from_env(cls, env: Env) -> "JobsConfig":
        return cls(
            history_days=env.number("HISTORY_DAYS", 90, least=0, most=3650),
            gpu_resources=_read_weights(env, "GPU_WEIGHTS")
            + (read_keys(env, "GPU_RESOURCES", patterns=True) or GPU_RESOURCES),
            flyte_annotation_prefix=read_prefix(env, "FLYTE_ANNOTATION_PREFIX"),
            submitter_keys=read_keys(env, "SUBMITTER_KEYS"),
            aliases=read_aliases(env, "ALIAS_FILE"),
            username_prefix=env.text("OIDC_USERNAME_PREFIX"),
            appwrapper_webhook=env.flag("APPWRAPPER_WEBHOOK", True),
            stamp_policy_installed=env.flag("STAMP_POLICY_INSTALLED"),
            stamp_policy_since=read_time(env, "STAMP_POLICY_SINCE"),
            flyte_console_url=read_template(
                env, "FLYTE_CONSOLE_URL", (*JOB_FIELDS, "project", "domain")
            ),
            argo_console_url=read_template(env, "ARGO_CONSOLE_URL", JOB_FIELDS),
            log_store_url=read_template(env, "LOG_STORE_URL", LOG_FIELDS),
            disabled_kinds=_read_kinds(env, "DISABLED_KINDS"),
            prices=read_prices(env, "PRICES_FILE"),
        )


def read_keys(env: Env, name: str, *, patterns: bool = False) -> tuple[str, ...]:
    keys = tuple(dict.fromkeys(env.words(name)))
    for key in keys:
        if not QUALIFIED_NAME.fullmatch(key.replace("*", "x") if patterns else key):
            env.refuse(name, f"must list names such as example.org/name, not {key!r}.")
    return keys


def _read_weights(env: Env, name: str) -> tuple[str, ...]:
    weights: dict[str, float] = {}
    for entry in re.sub(r"\s*=\s*", "=", env.text(name)).replace(",", " ").split():
        pattern, _, weight = entry.partition("=")
        if not (QUALIFIED_NAME.fullmatch(pattern.replace("*", "x")) and WEIGHT.fullmatch(weight)):
            env.refuse(name, f"must list pairs such as nvidia.com/gpu.shared=0.25, not {entry!r}.")
        if weights.setdefault(pattern, float(Fraction(weight))) != float(Fraction(weight)):
            env.refuse(name, f"gives {pattern} two weights.")
    return tuple(f"{pattern}={weight}" for pattern, weight in weights.items())


def _all_kinds() -> dict[str, "Kind"]:
    from dashboard.jobs.kinds import KINDS  # the readers import this module

    return KINDS


def _read_kinds(env: Env, name: str) -> tuple[str, ...]:
    """Each by its key, or by its kind or plural as kubectl spells them."""
    keys = {
        spelling.lower(): kind.key
        for kind in _all_kinds().values()
        for resource in kind.resources
        for spelling in (kind.key, resource.kind, resource.plural, resource.key)
    }
    for word in env.words(name):
        if word.lower() not in keys:
            env.refuse(name, f"has no kind {word!r}. Choose from {', '.join(_all_kinds())}.")
    return tuple(sorted({keys[word.lower()] for word in env.words(name)}))


def read_prefix(env: Env, name: str) -> str:
    prefix = env.text(name, FLYTE_ANNOTATION_PREFIX).removesuffix("/")
    if not re.fullmatch(DNS_NAME, prefix):
        env.refuse(name, f"must be a domain such as flyte.org, not {prefix!r}.")
    return prefix


def read_time(env: Env, name: str) -> datetime | None:
    value = env.text(name)
    time = raw.moment(value)
    if value and not time:
        env.refuse(name, f"must be a time such as 2026-03-01T12:00:00Z, not {value!r}.")
    return time


def read_template(env: Env, name: str, fields: tuple[str, ...]) -> UrlTemplate:
    template = env.url(name)
    for found in PLACEHOLDER.findall(template):
        if found not in fields:
            env.refuse(name, f"has no field {{{found}}}. Choose from {', '.join(fields)}.")
    # Tenants name their jobs, so they must not be able to choose where a link leads.
    if "{" in urlsplit(template).netloc:
        env.refuse(name, "must not have a field in its host name.")
    return UrlTemplate(template)
