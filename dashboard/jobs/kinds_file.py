"""The kinds file: an install's own kinds of job."""

from typing import Any

from yaml import MappingNode, Node, SequenceNode

from dashboard.config.yaml_file import YamlFile, as_list
from dashboard.kinds import KINDS
from dashboard.kinds.declaration import BadDeclaration, Declarations, Place
from dashboard.kinds.kind import Kind
from tenants.env import Env

MOST_KINDS = 50
DEEPEST = 4  # an entry, its pods, one of those, and a list of expressions
# Porthole follows these for other purposes, and a resource has one follower.
RESERVED = (
    *(".rbac.authorization.k8s.io", ".resource.k8s.io", ".kueue.x-k8s.io", ".security.istio.io"),
    *(".profiles.kubeflow.org", ".podgroups.scheduling.volcano.sh"),
)


def read_kinds(env: Env, name: str) -> dict[str, Kind]:
    file = YamlFile(env, name, if_empty="Declare a kind, or unset it.")
    if (root := file.root) is None:
        return {}
    if isinstance(root, MappingNode) and [key.value for key, _ in root.value] == ["kinds"]:
        root = root.value[0][1]  # as in the chart's values
    if len(entries := as_list(root)) > MOST_KINDS:
        file.refuse(root, f"lists over {MOST_KINDS} kinds.")
    declarations = Declarations({key: kind for key, kind in KINDS.items() if kind.built_in})
    kinds = {}
    for node in entries:
        entry = _plain(file, node, DEEPEST)
        try:
            kind = declarations.add(entry)
            if f".{kind.resources[0].key}".endswith(RESERVED):
                raise BadDeclaration(("plural",), "is no job: Porthole reads it already.")
        except BadDeclaration as bad:
            key = entry.get("key") if isinstance(entry, dict) else None
            whose = f"has the kind {key!r}, which " if isinstance(key, str) else ""
            file.refuse(_at(node, bad.place), whose + bad.problem)
        kinds[kind.key] = kind
    return kinds


def _plain(file: YamlFile, node: Node, depth: int) -> Any:
    if node.tag.startswith("!"):
        file.refuse(node, "has a value that begins with !, which YAML drops. Put it in quotes.")
    if isinstance(node, MappingNode | SequenceNode) and not depth:
        file.refuse(node, "nests too deeply. Put an expression that begins with { or [ in quotes.")
    if isinstance(node, MappingNode):
        entries = file.entries(node, if_repeated="Begin each kind with a dash.")
        return {key: _plain(file, value, depth - 1) for key, value in entries.items()}
    if isinstance(node, SequenceNode):
        return [_plain(file, value, depth - 1) for value in node.value]
    return node.value.strip()


def _at(node: Node, place: Place) -> Node:
    """The node at this place, or the nearest one above: a value may come from `like`."""
    for step in place:
        if isinstance(node, MappingNode):
            node = next((value for key, value in node.value if key.value == step), node)
        elif isinstance(node, SequenceNode) and isinstance(step, int):
            node = node.value[step]
    return node
