"""What the nodes of a Flyte workflow ask for."""

from typing import Any

from dashboard.kinds import common, demand
from dashboard.kinds.demand import UNKNOWN
from dashboard.kinds.devices import GpuResources
from dashboard.kinds.summary import Demand
from tenants import raw
from tenants.raw import Json

GPU = "gpu"
# Older versions write the names as numbers.
RESOURCE_NAMES = {"CPU": "cpu", 1: "cpu", "GPU": GPU, 2: GPU, "MEMORY": "memory", 3: "memory"}


class Tasks:
    def __init__(self, workflow: Json, gpu_resources: GpuResources) -> None:
        self.templates = raw.mapping(workflow, "tasks")
        self.gpu_resources = (*gpu_resources, GPU)
        self.known: dict[str, Demand | None] = {}
        self.overridden: dict[int, Demand] = {}
        defaults = raw.mapping(workflow, "executionConfig", "TaskResources", "Requests")
        gpus, cpus, memory = (demand.amount(defaults.get(k, "0")) for k in ("GPU", "CPU", "Memory"))
        self.defaults = Demand(gpus, cpus, memory)

    def name(self, node: Json) -> str:
        full = common.name(self.templates.get(task_key(node)), "id", "name")
        return full.rpartition(".")[2]

    def requests(self, node: Json) -> Demand | None:
        """None for a node that starts no pod itself. A launch plan is a workflow of its own."""
        if node.get("kind") in ("branch", "gate", "workflow"):
            return None
        key = task_key(node)
        if key not in self.known:
            self.known[key] = self.task_demand(raw.mapping(self.templates, key))
        base = self.known[key]
        if base is None or base is UNKNOWN:
            return base
        if not (node.get("resources") or node.get("podTemplate")):
            return base
        # Cached, since a subworkflow that is called many times repeats the same large node.
        if id(node) not in self.overridden:
            if template := raw.mapping(node, "podTemplate"):
                spec = raw.mapping(template, "pod_spec") or raw.mapping(template, "podSpec")
                base = (
                    _filled_in(demand.pod_demand(spec, self.gpu_resources), base) if spec else base
                )
            asked = demand.asked(node.get("resources"))
            self.overridden[id(node)] = demand.overridden(base, asked, self.gpu_resources)
        return self.overridden[id(node)]

    def task_demand(self, task: Json) -> Demand | None:
        # A plugin task can start any number of pods. So can map tasks and dynamic nodes,
        # which have no template and so end as unknown below.
        if task.get("custom"):
            return UNKNOWN
        if "k8sPod" in task:
            pod = raw.mapping(task, "k8sPod")
            asked = demand.pod_demand(
                raw.mapping(pod, "podSpec"), self.gpu_resources, pod.get("metadata")
            )
        elif "container" in task:
            asked = self.container_demand(raw.dig(task, "container", "resources"))
        else:
            return None if "sql" in task else UNKNOWN
        return _filled_in(asked, self.defaults)

    def container_demand(self, resources: Any) -> Demand:
        quantities = {}
        for entry in raw.records(resources, "limits") + raw.records(resources, "requests"):
            name, value = entry.get("name"), entry.get("value")
            if not isinstance(name, str | int):
                return UNKNOWN
            if name in RESOURCE_NAMES and demand.amount(value) != 0:  # zero means unset
                quantities[RESOURCE_NAMES[name]] = value
        return demand.demand_of(quantities, self.gpu_resources)


def _filled_in(asked: Demand, defaults: Demand) -> Demand:
    return Demand(*(d if a == 0 else a for a, d in zip(asked, defaults, strict=True)))


def task_key(node: Json) -> str:
    key = node.get("task")
    return key if isinstance(key, str) else ""
