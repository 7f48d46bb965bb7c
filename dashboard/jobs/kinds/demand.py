"""What pods ask for, added up the way the scheduler does."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from dashboard.jobs.kinds.summary import LONGEST_WORD, MOST_COMPONENTS, Component, Demand, Summary
from tenants import raw
from tenants.raw import Json

UNKNOWN = Demand()
NOTHING = Demand(0.0, 0.0, 0.0)
LONGEST_QUANTITY = 40
# Far beyond any real job. Past them the answer is unknown, which keeps the work bounded.
MOST_CONTAINERS = 100
MOST_POD_SETS = 100

GpuNames = Sequence[str]

parse_quantity = lru_cache(maxsize=4096)(raw.quantity)


def amount(value: Any) -> float | None:
    if isinstance(value, str):
        return parse_quantity(value) if len(value) <= LONGEST_QUANTITY else None
    return raw.quantity(value)


def plus(a: Demand, b: Demand) -> Demand:
    return Demand(
        None if a.gpus is None or b.gpus is None else a.gpus + b.gpus,
        None if a.cpus is None or b.cpus is None else a.cpus + b.cpus,
        None if a.memory is None or b.memory is None else a.memory + b.memory,
    )


def larger(a: Demand, b: Demand) -> Demand:
    return Demand(
        None if a.gpus is None or b.gpus is None else max(a.gpus, b.gpus),
        None if a.cpus is None or b.cpus is None else max(a.cpus, b.cpus),
        None if a.memory is None or b.memory is None else max(a.memory, b.memory),
    )


def asked(resources: Any) -> Json:
    """A limit stands in for a missing request, which is how GPUs are usually written."""
    return raw.mapping(resources, "limits") | raw.mapping(resources, "requests")


def demand_of(quantities: Json, gpu_names: GpuNames) -> Demand:
    gpus: float | None = 0.0
    for name in gpu_names:
        if name in quantities:
            count = amount(quantities[name])
            gpus = None if count is None or gpus is None else gpus + count
    return Demand(gpus, amount(quantities.get("cpu", "0")), amount(quantities.get("memory", "0")))


def container_demand(container: Json, gpu_names: GpuNames) -> Demand:
    resources = container.get("resources")
    if resources is None:
        return NOTHING
    return demand_of(asked(resources), gpu_names) if isinstance(resources, dict) else UNKNOWN


def pod_demand(spec: Json, gpu_names: GpuNames) -> Demand:
    containers, inits = raw.records(spec, "containers"), raw.records(spec, "initContainers")
    if not containers or len(containers) + len(inits) > MOST_CONTAINERS:
        return UNKNOWN
    # Init containers run one at a time, beside the sidecars that started before them.
    running = starting = NOTHING
    for container in inits:
        together = plus(running, container_demand(container, gpu_names))
        starting = larger(starting, together)
        if container.get("restartPolicy") == "Always":
            running = together
    for container in containers:
        running = plus(running, container_demand(container, gpu_names))
    demand = larger(running, starting) if inits else running
    if whole_pod := raw.mapping(spec, "resources", "requests"):
        demand = overridden(demand, whole_pod, gpu_names)
    return demand


def overridden(demand: Demand, quantities: Json, gpu_names: GpuNames) -> Demand:
    """Replace only the amounts that `quantities` names."""
    given = demand_of(quantities, gpu_names)
    return Demand(
        given.gpus if any(name in quantities for name in gpu_names) else demand.gpus,
        given.cpus if "cpu" in quantities else demand.cpus,
        given.memory if "memory" in quantities else demand.memory,
    )


def replica_count(holder: Json, key: str = "replicas", default: int | None = 1) -> int | None:
    if holder.get(key) is None:
        return default
    count = raw.integer(holder, key)
    return count if count is not None and count >= 0 else None


def component(name: str, replicas: int | None, demand: Demand) -> Component:
    return Component(raw.text(name, limit=LONGEST_WORD), replicas, *demand)


def total(components: Iterable[Component]) -> Demand:
    result = NOTHING
    for _, replicas, gpus, cpus, memory in components:
        scaled = Demand(times(replicas, gpus), times(replicas, cpus), times(replicas, memory))
        result = plus(result, scaled)
    return result


def times(replicas: int | None, each: float | None) -> float | None:
    if replicas == 0 or each == 0:
        return 0.0
    return None if replicas is None or each is None else replicas * each


def set_demand(summary: Summary, demand: Demand, components: Sequence[Component]) -> None:
    summary.gpus, summary.memory = demand.gpus, demand.memory
    # Three times 100m must read 0.3, not 0.30000000000000004.
    summary.cpus = None if demand.cpus is None else round(demand.cpus, 6)
    summary.components = tuple(components[:MOST_COMPONENTS])


def set_gang_demand(summary: Summary, components: Sequence[Component]) -> None:
    """For a job whose pods all run at once."""
    known = 0 < len(components) <= MOST_POD_SETS
    set_demand(summary, total(components) if known else UNKNOWN, components)


def set_workflow_demand(summary: Summary, tasks: dict[str, Demand]) -> None:
    """Tasks need not overlap, so a sum would mean nothing: take the most that one asks for."""
    most = NOTHING if tasks else UNKNOWN
    for demand in tasks.values():
        most = larger(most, demand)
    heaviest = sorted(tasks, key=lambda name: -(tasks[name].gpus or 0))[:MOST_COMPONENTS]
    set_demand(summary, most, [component(name, 1, tasks[name]) for name in heaviest])
