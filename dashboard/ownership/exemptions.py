"""Findings that someone has accepted, each for a reason and until a date."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase

import yaml

from dashboard.ownership.audit.rules import RULES
from tenants.env import Env

CLUSTER = "(cluster)"  # no namespace can be spelt like this
REQUIRED = ("rule", "namespace", "reason", "until")
KEYS = (*REQUIRED, "subject")


@dataclass(frozen=True)
class Exemption:
    rule: str
    namespace: str  # a pattern
    reason: str
    until: date  # the last day on which it holds
    subject: str = ""

    def covers(self, rule: str, namespace: str, subject: str) -> bool:
        # `*` does not reach cluster-wide findings: accepting one takes saying so.
        here = fnmatchcase(namespace, self.namespace) if namespace else self.namespace == CLUSTER
        return here and rule == self.rule and self.subject in ("", subject)


def longest(
    exemptions: Iterable[Exemption], rule: str, namespace: str, subject: str
) -> Exemption | None:
    covering = (one for one in exemptions if one.covers(rule, namespace, subject))
    return max(covering, key=lambda one: one.until, default=None)


def read_exemptions(env: Env, name: str) -> tuple[Exemption, ...]:
    if not (path := env.file(name)):
        return ()
    try:
        # Every value stays text, so that a namespace named `no` or `007` is read as written.
        entries = yaml.load(path.read_bytes(), yaml.BaseLoader) or []
    except yaml.YAMLError as error:
        env.refuse(name, f"is not valid YAML: {' '.join(str(error).split())}")
    if not isinstance(entries, list):
        env.refuse(name, f"must hold a list of entries, each with {', '.join(REQUIRED)}.")
    exemptions = []
    for number, entry in enumerate(entries, 1):
        try:
            exemptions.append(_exemption(entry))
        except ValueError as problem:
            env.refuse(name, f"entry {number} {problem}")
    return tuple(exemptions)


def _exemption(entry: object) -> Exemption:
    if not (isinstance(entry, dict) and all(isinstance(text, str) for text in entry.values())):
        raise ValueError(f"must give one value for each of {', '.join(REQUIRED)}.")
    values = {key: text.strip() for key, text in entry.items()}
    if unknown := [key for key in values if key not in KEYS]:
        raise ValueError(f"has the key {unknown[0]!r}. Use {', '.join(KEYS)}.")
    if missing := [key for key in REQUIRED if not values.get(key)]:
        raise ValueError(f"lacks {', '.join(missing)}.")
    if values["rule"] not in RULES:
        raise ValueError(f"names the rule {values['rule']!r}. Use one of {', '.join(RULES)}.")
    try:
        until = date.fromisoformat(values["until"])
    except ValueError:
        raise ValueError(f"ends on {values['until']!r}. Write the date as 2027-03-31.") from None
    return Exemption(
        values["rule"], values["namespace"], values["reason"], until, values.get("subject", "")
    )
