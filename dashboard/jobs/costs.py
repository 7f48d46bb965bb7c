"""Prices as SQL. Costs are worked out when read, from the tariff in force at each hour."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.conf import settings
from django.db.models import Case, F, FloatField, Func, Q, Value, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import GreaterThan, IsNull

from dashboard.jobs.ledger.tariffs import Tariff
from dashboard.jobs.prices import CPU, GPUS, MEMORY, SPOT, Item
from dashboard.kinds.devices import PART_OF_GPU
from tenants.clusters import clusters

UNKNOWN = Value(None, FloatField())


def gpu_price(tariff: Tariff, of: str = "", cluster: str = "cluster_id") -> Any:
    """A GPU's price, or null. `of` is the prefix of the columns `gpu_type` and `spot`.

    A spot price comes before any other, and a cluster's own before the common one.
    """
    found = list(_gpu_prices(tariff, of, cluster))
    return Coalesce(*found) if len(found) > 1 else found[0] if found else UNKNOWN


def _gpu_prices(tariff: Tariff, of: str, cluster: str) -> Iterator[Any]:
    places = [*((one.name, Q((cluster, one.id))) for one in clusters() if one.name), ("", Q())]
    for listed in tariff.lists:
        for what, kind in ((SPOT, Q((f"{of}spot", True))), (GPUS, Q())):
            for name, where in places:
                own = {
                    i.gpu_type: p for i, p in listed.items() if (i.what, i.cluster) == (what, name)
                }
                if own:
                    price = _ByType(own, tariff.models, f"{of}gpu_type")
                    yield Case(When(kind & where, then=price)) if kind or where else price


class _ByType(Func):
    """The price of the GPU type in a column. A type without a price has its model's.

    In plain SQL, since Django would take longer to build this than the database to run it.
    """

    output_field = FloatField()

    def __init__(self, prices: Mapping[str, float], models: Mapping[str, str], column: str) -> None:
        super().__init__(F(column))
        listed = sorted(prices.items(), key=lambda pair: -len(pair[0]))
        by_name = {name.lower(): price for name, price in listed}
        # Each is a test of the column, a name and a price. The first ones settle nearly every row.
        self.tests = [("{} = %s", name, price) for name, price in listed]
        for name, price in by_name.items():
            self.tests.append(("LOWER({}) = %s", name, price))
            for start in (name + part for part in PART_OF_GPU):
                self.tests.append((f"LOWER(SUBSTR({{}}, 1, {len(start)})) = %s", start, price))
        for name, model in models.items():
            if model.lower() in by_name:
                self.tests.append(("{} = %s", name, by_name[model.lower()]))

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> Any:
        column, _params = compiler.compile(self.get_source_expressions()[0])
        cases = (
            f"WHEN {test.format(column)} THEN {float(price)!r}" for test, _, price in self.tests
        )
        sql = f"CAST(CASE WHEN {column} = '' THEN NULL {' '.join(cases)} END AS double precision)"
        return sql, tuple(name for _, name, _ in self.tests)


def plain_price(tariff: Tariff, what: str, cluster: str = "cluster_id") -> Any:
    """The price of CPU or MEMORY."""
    own = (
        When(Q((cluster, one.id)), then=Value(float(tariff.listed[item])))
        for one in clusters()
        if one.name and (item := Item(what, "", one.name)) in tariff.listed
    )
    return Case(*own, default=Value(float(tariff.listed[Item(what)])), output_field=FloatField())


def parts(
    tariff: Tariff,
    gpus: str,
    cpus: str,
    memory: str,
    unknown_memory: Any = None,
    *,
    of: str = "",
) -> dict[str, Any]:
    """The known cost of the amounts in these columns, times 3600, and what it leaves out."""
    if tariff.currency != settings.JOBS.prices.currency:  # type: ignore[union-attr]
        nothing, everything = Value(0.0), F(gpus) + F(cpus)
        return {
            "cost_seconds": nothing,
            "unpriced_gpu_seconds": F(gpus),
            "unpriced_memory_seconds": everything,
        }
    price, for_memory = gpu_price(tariff, of), plain_price(tariff, MEMORY)
    if unknown_memory is None:
        unknown_memory = lacking_memory(gpus, cpus, memory)
    return {
        "cost_seconds": F(gpus) * Coalesce(price, 0.0)
        + F(cpus) * plain_price(tariff, CPU)
        + Coalesce(memory, 0.0) * for_memory,
        "unpriced_gpu_seconds": Case(When(IsNull(price, True), then=gpus), default=0.0),
        "unpriced_memory_seconds": Case(
            When(GreaterThan(for_memory, 0.0), then=unknown_memory), default=0.0
        ),
    }


def lacking_memory(gpus: str, cpus: str, memory: str) -> Case:
    """The GPUs and CPUs beside which an unknown amount of memory was held."""
    return Case(When(Q((memory, None)), then=F(gpus) + F(cpus)), default=0.0)


def cost_of(tariff: Tariff, gpus: str, cpus: str, memory: str, cluster: str = "cluster_id") -> Any:
    """The cost of an hour of the amounts in these columns. Null if a part of it is unknown."""
    if tariff.currency != settings.JOBS.prices.currency:  # type: ignore[union-attr]
        return UNKNOWN
    for_gpus = F(gpus) * gpu_price(tariff, cluster=cluster)
    cost: Any = Case(When(Q((gpus, 0)), then=0.0), default=for_gpus)
    for_memory = plain_price(tariff, MEMORY, cluster)
    known = Q(GreaterThan(for_memory, 0.0)) & ~Q((gpus, 0), (cpus, 0), (memory, None))
    cost += F(cpus) * plain_price(tariff, CPU, cluster)
    return cost + Case(When(known, then=F(memory) * for_memory), default=0.0)
