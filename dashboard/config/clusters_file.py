"""PORTHOLE_CLUSTERS_FILE: the clusters to serve, and the settings that each has of its own."""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from dashboard.config.yaml_file import YamlFile
from tenants.clusters import MOST_CLUSTERS, ClusterConfig
from tenants.env import PREFIX, Env

SETTING = "CLUSTERS_FILE"
EXAMPLE = "- {name: east, kubeconfig: /etc/porthole/east}"
KEYS = ("name", "kubeconfig", "context", "uid", "settings")
# A cluster's name goes into addresses, the names of Deployments, and `west/namespace`.
NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,28}[a-z0-9])?")
MAY_DIFFER = (
    *("IMPERSONATE", "SWEEP_NAMESPACES", "PROMETHEUS_*", "EXEMPTIONS_FILE"),
    *("OIDC_USERNAME_*", "OIDC_GROUPS_*", "OIDC_REQUIRED_CLAIMS"),
    *("APPWRAPPER_WEBHOOK", "STAMP_POLICY_*", "SLACK_QUEUE", "OPERATOR_SERVICE_ACCOUNT"),
    *("*_CONSOLE_URL", "LOG_STORE_URL", "GRAFANA_URL", "TRACKER_URL", "NOTEBOOK_URL"),
    "RAY_DASHBOARD_URL",
)

ReadSettings = Callable[[Env], dict[str, Any]]  # gives the Django settings that can differ


def read_clusters(env: Env, read_settings: ReadSettings) -> tuple[ClusterConfig, ...]:
    file = YamlFile(env, SETTING, if_empty=f"List clusters, each like {EXAMPLE}.")
    if not (file.root and (path := env.file(SETTING))):
        return ()
    if not (isinstance(file.root, SequenceNode) and file.root.value):
        file.refuse(file.root, f"must list clusters, each like {EXAMPLE}.")
    found: list[ClusterConfig] = []
    for node in file.root.value:
        if len(found) == MOST_CLUSTERS:
            file.refuse(node, f"lists more than {MOST_CLUSTERS} clusters.")
        config = _entry(file, node, path.parent, read_settings)
        for earlier in found:
            if problem := _clash(earlier, config):
                file.refuse(node, problem)
        found.append(config)

    common = read_settings(env)

    def differing(own: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in own.items() if value != common[name]}

    return tuple(replace(one, overrides=differing(one.overrides)) for one in found)


def _entry(file: YamlFile, node: Node, folder: Path, read_settings: ReadSettings) -> ClusterConfig:
    if not isinstance(node, MappingNode):
        file.refuse(node, f"has an entry that is not like {EXAMPLE}.")
    entries = file.entries(node, if_repeated="Begin each cluster with a dash.")
    for key, _ in node.value:
        if file.name(key) not in KEYS:
            file.refuse(key, f"has no key {key.value!r}. Choose from {', '.join(KEYS)}.")
    if "name" not in entries:
        file.refuse(node, "has a cluster without a name.")
    texts = {key: file.name(value) for key, value in entries.items() if key != "settings"}
    if not NAME.fullmatch(name := texts["name"]):
        rule = "at most 30 lower-case letters, digits and hyphens. Give a longer one as its context"
        file.refuse(entries["name"], f"names a cluster {name!r}, but a name has {rule}.")
    if "kubeconfig" in texts:
        texts["kubeconfig"] = str(folder / Path(texts["kubeconfig"]).expanduser())
    nodes = _own_settings(file, entries.get("settings"))
    typed = {variable: value.value.strip() for variable, value in nodes.items()}
    try:
        own = Env(ChainMap(typed, dict(file.env.values)))
        overrides = read_settings(own)
    except ImproperlyConfigured as error:
        at_fault = nodes.get(str(error).split()[0], node)
        file.refuse(at_fault, f"has a wrong setting for {name}: {error}")
    for variable in nodes.keys() - own.asked:
        file.refuse(nodes[variable], _unknown(variable, own.asked))
    line = node.start_mark.line + 1
    return ClusterConfig(**texts, line=line, typed=typed, overrides=overrides)


def _own_settings(file: YamlFile, node: Node | None) -> dict[str, Node]:
    if node is None or (isinstance(node, ScalarNode) and not node.value):
        return {}
    if not isinstance(node, MappingNode):
        file.refuse(node, f"must give settings like {{{PREFIX}SLACK_QUEUE: slack}}.")
    entries = file.entries(node, if_repeated="Keep one.")
    for variable, value in entries.items():
        if not isinstance(value, ScalarNode):
            file.refuse(value, f"must give {variable} one value. Put it in quotes.")
        if variable in file.env.asked and not _may_differ(variable):
            file.refuse(value, f"sets {variable}, which is the same for all clusters.")
        if not _may_differ(variable):
            file.refuse(value, _unknown(variable, file.env.asked))
    return entries


def _may_differ(variable: str) -> bool:
    return any(fnmatchcase(variable, PREFIX + pattern) for pattern in MAY_DIFFER)


def _unknown(variable: str, known: set[str]) -> str:
    meant = PREFIX + variable.upper().removeprefix(PREFIX)
    close = get_close_matches(meant, filter(_may_differ, known), 1, 0.85)
    hint = f" Did you mean {close[0]}?" if close else ""
    return f"sets {variable}, which is no setting that can differ by cluster.{hint}"


def _clash(earlier: ClusterConfig, config: ClusterConfig) -> str:
    both = f"{earlier.name} and {config.name}"
    if earlier.name == config.name:
        return f"lists {config.name} twice."
    if earlier.kubeconfig == config.kubeconfig:
        return f"gives {both} {'the same' if config.kubeconfig else 'no'} kubeconfig."
    if (earlier.context or earlier.name) == (config.context or config.name):
        return f"gives {both} the same context, so a copied command would reach only one."
    one, other = (each.overrides["MEASURED"] for each in (earlier, config))
    same = one.queries == other.queries or one.pod_queries == other.pod_queries
    if one.url and (one.url, one.headers) == (other.url, other.headers) and same:
        # Samples are matched by a pod's name, which the clusters may share.
        return (
            f"has {both} read the same series from Prometheus. Give each its own "
            f"{PREFIX}PROMETHEUS_URL or {PREFIX}PROMETHEUS_MATCHERS in its settings."
        )
    return ""
