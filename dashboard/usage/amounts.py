"""The figures that usage sums, as SQL over a job's stored totals, its spans and its uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, F, When
from django.db.models.functions import Coalesce

from dashboard.jobs import costs
from dashboard.jobs.ledger.tariffs import InForce
from dashboard.nodes.gpu_names import ModelOf

GPU_TYPE, ENDING = ModelOf("gpu_type"), F("ended_by")


def _type_of(part: str, column: type[F], **own: Any) -> Case:
    own_type = When(several_types=True, **own, then=column(f"{part}__gpu_type"))
    return Case(own_type, default=column("gpu_type"))


# A span's or a use's GPU type, as stored and as its model. Time in which a job held no GPU counts
# under the type that the job used most.
SPAN_TYPES = tuple(_type_of("spans", column, spans__gpus__gt=0) for column in (F, ModelOf))
USE_TYPES = tuple(_type_of("uses", column) for column in (F, ModelOf))
# What a span adds to each total in every second.
RATES = {
    "gpu_seconds": F("spans__gpus"),
    "cpu_seconds": F("spans__cpus"),
    "estimated_gpu_seconds": Case(When(spans__estimated=True, then="spans__gpus"), default=0.0),
}
USES = {f"{name}_gpu_seconds": F(f"uses__{name}") for name in ("measured", "busy", "idle")}


@dataclass(frozen=True)
class Amounts:
    """Which figures to sum. Each slows the query, so those that cannot be known are left out."""

    tariffs: Sequence[InForce] = ()  # those of the period
    measured: bool = False
    gpu_types: tuple[str, ...] = ()  # for a job that held several types, count only these
    endings: tuple[str, ...] = ()  # count only the attempts that ended in these ways

    @property
    def need_spans(self) -> bool:
        """Whether a job's stored totals are too coarse: they mix endings and prices."""
        spot = any(one.tariff.has_spot for one in self.tariffs)
        return bool(self.endings) or len(self.tariffs) > 1 or spot

    def of_jobs(self) -> dict[str, Any]:
        names = ("gpu_seconds", "cpu_seconds", "memory_seconds")
        stored = {name: F(name) for name in (*RATES, *(USES if self.measured else ()))}
        return stored | self._memory_and_cost(names, "")

    def of_spans(self) -> dict[str, Any]:
        """What a span adds in each second, with costs under the first tariff."""
        columns = ("spans__gpus", "spans__cpus", "spans__memory")
        return RATES | self._memory_and_cost(columns, "spans__")

    def _memory_and_cost(self, columns: Sequence[str], of: str) -> dict[str, Any]:
        gpus, cpus, memory = columns
        found = {
            "memory_seconds": Coalesce(memory, 0.0),
            "unknown_memory_seconds": costs.lacking_memory(gpus, cpus, memory),
        }
        if self.tariffs:
            found |= costs.parts(self.tariffs[0].tariff, gpus, cpus, memory, of=of)
        return found
