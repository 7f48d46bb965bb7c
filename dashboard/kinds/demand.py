"""What pods ask for, added up the way the scheduler does."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

from dashboard.kinds import shares
from dashboard.kinds.devices import GpuResources, gpus_in, is_gpu, is_unfamiliar, set_weight
from dashboard.kinds.summary import LONGEST_WORD, Component, Demand, Summary
from tenants import raw
from tenants.raw import Json

UNKNOWN = Demand()
NOTHING = Demand(0.0, 0.0, 0.0)
LONGEST_QUANTITY = 40
# Far beyond any real job. Past them the answer is unknown, which keeps the work bounded.
MOST_CONTAINERS = 100
MOST_POD_SETS = 100
MOST_TASKS = 16  # a workflow keeps only its heaviest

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


def demand_of(quantities: Json, gpu_resources: GpuResources) -> Demand:
    counts = {
        name: amount(value) for name, value in quantities.items() if is_gpu(name, gpu_resources)
    }
    gpus = gpus_in(counts, gpu_resources)
    return Demand(gpus, amount(quantities.get("cpu", "0")), amount(quantities.get("memory", "0")))


def container_demand(container: Json, gpu_resources: GpuResources) -> Demand:
    resources = container.get("resources")
    if resources is None:
        return NOTHING
    if not isinstance(resources, dict):
        return UNKNOWN
    demand = demand_of(quantities := asked(resources), gpu_resources)
    if not gpu_resources:
        return demand
    weighed = any(set_weight(scheme.cards, gpu_resources) for scheme in shares.SCHEMES)
    if not weighed and (share := shares.asked_by_container(quantities)):
        return demand._replace(gpus=shares.total([share], {}, shares.Card()))
    if not demand.gpus and any(
        amount(quantities[one]) for one in unfamiliar(quantities, gpu_resources)
    ):
        return demand._replace(gpus=None)
    return demand


def unfamiliar(names: Iterable[str], gpu_resources: GpuResources) -> list[str]:
    return [
        name for name in names if name not in shares.SIZES and is_unfamiliar(name, gpu_resources)
    ]


def device_count(spec: Json, name: str) -> float | None:
    """A pod's plain count of one resource."""

    def count(container: Json) -> Demand:
        return Demand(amount(asked(container.get("resources")).get(name, 0)), 0, 0)

    return _containers_demand(spec, count).gpus


def pod_demand(spec: Json, gpu_resources: GpuResources, metadata: Any = None) -> Demand:
    """What one pod asks for. Its `metadata` may ask for a share of a GPU."""
    demand = _containers_demand(spec, partial(container_demand, gpu_resources=gpu_resources))
    if demand.gpus == 0 and (parts := shares.annotated(raw.mapping(metadata))):
        demand = demand._replace(gpus=shares.total(parts, {}, shares.Card()))
    if whole_pod := raw.mapping(spec, "resources"):
        # A pod's limit stands in for its request only where no container asks for anything.
        limits = raw.mapping(whole_pod, "limits")
        unasked = (("cpu", demand.cpus == 0), ("memory", demand.memory == 0))
        defaults = {name: limits[name] for name, unset in unasked if unset and name in limits}
        demand = overridden(demand, defaults | raw.mapping(whole_pod, "requests"), gpu_resources)
    if overhead := raw.mapping(spec, "overhead"):
        demand = plus(demand, demand_of(overhead, gpu_resources))
    if spec.get("resourceClaims") and not demand.gpus:
        return demand._replace(gpus=None)  # only a claim's allocation says what it holds
    return demand


def _containers_demand(spec: Json, demand_of_one: Callable[[Json], Demand]) -> Demand:
    containers, inits = raw.records(spec, "containers"), raw.records(spec, "initContainers")
    if not containers or len(containers) + len(inits) > MOST_CONTAINERS:
        return UNKNOWN
    # Init containers run one at a time, beside the sidecars that started before them.
    running = starting = NOTHING
    for container in inits:
        together = plus(running, demand_of_one(container))
        starting = larger(starting, together)
        if container.get("restartPolicy") == "Always":
            running = together
    for container in containers:
        running = plus(running, demand_of_one(container))
    return larger(running, starting) if inits else running


def overridden(demand: Demand, quantities: Json, gpu_resources: GpuResources) -> Demand:
    """Replace only the amounts that `quantities` names."""
    given = demand_of(quantities, gpu_resources)
    return Demand(
        given.gpus if any(is_gpu(name, gpu_resources) for name in quantities) else demand.gpus,
        given.cpus if "cpu" in quantities else demand.cpus,
        given.memory if "memory" in quantities else demand.memory,
    )


def replica_count(parent: Json, key: str = "replicas", default: int | None = 1) -> int | None:
    if parent.get(key) is None:
        return default
    count = raw.integer(parent, key)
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
    summary.memory = demand.memory
    summary.gpus = None if demand.gpus is None else round(demand.gpus, 9)
    # Three times 100m must read 0.3, not 0.30000000000000004.
    summary.cpus = None if demand.cpus is None else round(demand.cpus, 6)
    summary.components = tuple(components[:MOST_POD_SETS])


def set_gang_demand(summary: Summary, components: Sequence[Component]) -> None:
    """Sums the components' demand, for a job whose pods all run at once."""
    known = 0 < len(components) <= MOST_POD_SETS
    set_demand(summary, total(components) if known else UNKNOWN, components)


def set_workflow_demand(summary: Summary, tasks: dict[str, Demand]) -> None:
    """Tasks need not overlap, so a sum would mean nothing: take the most that one asks for."""
    most = NOTHING if tasks else UNKNOWN
    for demand in tasks.values():
        most = larger(most, demand)
    heaviest = sorted(tasks, key=lambda name: -(tasks[name].gpus or 0))[:MOST_TASKS]
    set_demand(summary, most, [component(name, 1, tasks[name]) for name in heaviest])
