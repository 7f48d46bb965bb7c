"""What the templates of an Argo workflow ask for, with pod patches and parameters applied."""

import re
from typing import Any

import orjson
import yaml

from dashboard.kinds import common, demand
from dashboard.kinds.demand import MOST_CONTAINERS, UNKNOWN
from dashboard.kinds.devices import GpuResources, is_gpu
from dashboard.kinds.summary import Demand
from tenants import raw
from tenants.raw import Json

POD_TEMPLATES = frozenset({"container", "script", "containerSet", "resource", "data"})
EXPRESSION = re.compile(r"\{\{([^{}]*)\}\}")
# Tenants write the templates and patches, so one workflow gets a fixed allowance of work.
CONTAINER_ALLOWANCE = 100_000
PATCH_ALLOWANCE = 8_000_000
YAML_ALLOWANCE = 16_000  # YAML is slow


class Unreadable(Exception):
    pass


class Templates:
    def __init__(self, spec: Json, status: Json, gpu_resources: GpuResources) -> None:
        self.spec, self.gpu_resources = spec, gpu_resources
        self.by_key = {common.name(t, "name"): t for t in raw.records(spec, "templates")}
        stored = raw.mapping(status, "storedTemplates")
        self.by_key |= {key: raw.mapping(template) for key, template in stored.items()}
        self.parameters = parameters("workflow", spec.get("arguments"))
        self.known: dict[tuple[str, ...], Demand] = {}
        self.patch_allowance, self.yaml_allowance = PATCH_ALLOWANCE, YAML_ALLOWANCE
        self.container_allowance = CONTAINER_ALLOWANCE

    def key_of(self, node: Json) -> str:
        if reference := raw.mapping(node, "templateRef"):
            scope = "cluster" if reference.get("clusterScope") else "namespaced"
            return f"{scope}/{common.name(reference, 'name')}/{common.name(reference, 'template')}"
        name = common.name(node, "templateName")
        scoped = f"{common.name(node, 'templateScope')}/{name}"
        return scoped if scoped in self.by_key else name

    def planned(self) -> dict[str, Demand]:
        """Every template that starts a pod, as far as it is known before it runs."""
        found = {}
        for key, template in self.by_key.items():
            if not POD_TEMPLATES.isdisjoint(template):
                found[key] = self.requests(key, template.get("inputs"))
            elif "dag" in template or "steps" in template:
                for call in calls(template):
                    if "templateRef" in call and self.key_of(call) not in self.by_key:
                        found[self.key_of(call)] = UNKNOWN
        return found

    def requests(self, key: str, inputs: Any) -> Demand:
        if not (template := self.by_key.get(key)):
            return UNKNOWN
        written = (self.spec.get("podSpecPatch"), template.get("podSpecPatch"))
        try:
            patches = [self.fill(patch, inputs) for patch in written if patch]
        except Unreadable:
            return UNKNOWN
        if (key, *patches) not in self.known:
            self.known[key, *patches] = self.patched_demand(template, patches)
        return self.known[key, *patches]

    def fill(self, patch: Any, inputs: Any) -> str:
        if not isinstance(patch, str):
            raise Unreadable
        self.spend(patch)
        values = parameters("inputs", inputs)

        def value_of(found: re.Match[str]) -> str:
            name = found[1].strip()
            return self.spend(values.get(name, self.parameters.get(name, "unresolved")))

        return EXPRESSION.sub(value_of, patch)

    def spend(self, text: str) -> str:
        self.patch_allowance -= len(text)
        if self.patch_allowance < 0:
            raise Unreadable
        return text

    def parse(self, patch: str) -> Json:
        try:
            parsed = orjson.loads(patch or "{}")
        except ValueError:
            self.yaml_allowance -= len(patch)
            try:
                parsed = yaml.load(patch, yaml.BaseLoader) if self.yaml_allowance >= 0 else None
            except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
                parsed = None
        if not isinstance(parsed, dict):
            raise Unreadable
        return parsed

    def patched_demand(self, template: Json, patches: list[str]) -> Demand:
        if self.container_allowance < 0:
            return UNKNOWN
        try:
            layers = [_workflow_wide(self.spec)]
            layers += [pod_of(self.spec.get("templateDefaults")), pod_of(template)]
            layers += map(self.parse, patches)
            pod: Json = {
                part: self.merge(layers, part) for part in ("containers", "initContainers")
            }
        except Unreadable:
            return UNKNOWN
        for key in ("resources", "resourceClaims"):
            pod[key] = next(filter(None, (layer.get(key) for layer in reversed(layers))), None)
        marks = (self.spec.get("podMetadata"), template.get("metadata"))
        workflow_wide, own = (raw.mapping(one, "annotations") for one in marks)
        return demand.pod_demand(pod, self.gpu_resources, {"annotations": workflow_wide | own})

    def merge(self, layers: list[Json], part: str) -> list[Json]:
        """Containers merge by name, and their amounts one by one."""
        merged: dict[str, Json] = {}
        for layer in layers:
            containers = listed(layer, part)
            self.container_allowance -= len(containers)
            for container in containers:
                resources = container.get("resources") or {}
                if not isinstance(resources, dict):
                    raise Unreadable
                name = common.word(container, "name")
                into = merged.setdefault(name, {"requests": {}, "limits": {}})
                for side, amounts in into.items():
                    given = raw.mapping(resources, side)
                    self.container_allowance -= len(given) // 4
                    amounts |= {
                        name: value
                        for name, value in given.items()
                        if name in ("cpu", "memory")
                        or "gpu" in name
                        or is_gpu(name, self.gpu_resources)
                    }
        return [{"resources": resources} for resources in merged.values()]


def listed(parent: Any, key: str) -> list[Json]:
    found = raw.dig(parent, key)
    if isinstance(found, list) and len(found) > MOST_CONTAINERS:
        raise Unreadable
    return raw.records(found)


def _workflow_wide(spec: Json) -> Json:
    return {"resources": spec.get("podResources"), "resourceClaims": spec.get("resourceClaims")}


def pod_of(template: Any) -> Json:
    if not isinstance(template, dict):
        return {}
    main = template.get("container") or template.get("script")
    containers = listed(template.get("containerSet"), "containers") or [
        {"name": "main", "resources": raw.dig(main, "resources")}
    ]
    return {
        "containers": containers + listed(template, "sidecars"),
        "initContainers": template.get("initContainers"),
        "resources": template.get("podResources"),
        "resourceClaims": template.get("resourceClaims"),
    }


def calls(template: Json) -> list[Json]:
    groups = template.get("steps")
    steps = (
        [step for group in groups for step in raw.records(group)] if type(groups) is list else []
    )
    return steps + raw.records(template, "dag", "tasks")


def parameters(scope: str, parent: Any) -> dict[str, str]:
    found = {}
    for parameter in raw.records(parent, "parameters"):
        value = parameter.get("value", parameter.get("default"))
        if type(value) in (str, int, float):
            found[f"{scope}.parameters.{common.name(parameter, 'name')}"] = str(value)
    return found
