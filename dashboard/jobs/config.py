"""Settings for reading jobs, naming their submitters and linking to other consoles."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import quote, urlsplit

from dashboard.jobs.aliases import read_aliases
from tenants import raw
from tenants.env import Env

GPU_RESOURCES = ("nvidia.com/gpu", "amd.com/gpu", "gpu.intel.com/i915", "habana.ai/gaudi")
FLYTE_ANNOTATION_PREFIX = "flyte.org"
DNS_NAME = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
QUALIFIED_NAME = re.compile(rf"({DNS_NAME}/)?[A-Za-z0-9]([-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII)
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

    @classmethod
    def from_env(cls, env: Env) -> "JobsConfig":
        return cls(
            history_days=env.number("HISTORY_DAYS", 90, least=0, most=3650),
            gpu_resources=read_keys(env, "GPU_RESOURCES") or GPU_RESOURCES,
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
        )


def read_keys(env: Env, name: str) -> tuple[str, ...]:
    keys = tuple(dict.fromkeys(env.words(name)))
    for key in keys:
        if not QUALIFIED_NAME.fullmatch(key):
            env.refuse(name, f"must list names such as example.org/name, not {key!r}.")
    return keys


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
