"""The taints of nodes and flavors."""

import re
from collections.abc import Iterable

from tenants import raw
from tenants.raw import Json

# Kubernetes has no taint for maintenance, so each site and health checker words its own.
_UPKEEP = re.compile(
    r"(?<![a-z])(?:(?:maint|repair|drain|quarantin|cordon|decommission|reboot|upgrad)[a-z]*"
    "|unhealthy|faulty?|broken|bad|degraded|failed|failure|error|rma|uninitialized|unready"
    "|not-?ready|out-?of-?service)(?![a-z])"
)
_OWNERSHIP = re.compile("dedicated|reserved|team|tenant|pool")


def read_taints(taints: Iterable[Json]) -> list[str]:
    """Each taint as kubectl writes it: `key=value:effect`."""
    parts = ([raw.text(taint, part) for part in ("key", "value", "effect")] for taint in taints)
    return [f"{key}{value and '='}{value}:{effect}" for key, value, effect in parts]


def taint_key(taint: str) -> str:
    return taint.rpartition(":")[0].partition("=")[0]


def is_for_upkeep(taint: str) -> bool:
    """Whether a taint's words say that the node is out of order, and not that it is reserved."""
    pair, _, effect = taint.rpartition(":")
    key, _, value = re.sub("(?<=[a-z])(?=[A-Z])", "-", pair).lower().partition("=")
    domain, _, name = key.rpartition("/")
    if effect == "PreferNoSchedule" or domain == "node.kubernetes.io":
        return False  # Kubernetes' own only repeat the node's conditions
    # A team may be called `fault-tolerance`.
    in_value = _UPKEEP.fullmatch(value) if _OWNERSHIP.search(name) else _UPKEEP.search(value)
    return bool(in_value or _UPKEEP.search(name))
