"""What the pods on one node hold."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import ceil

from dashboard.kinds.devices import GpuResources
from dashboard.kinds.hardware import Counts, Hardware
from dashboard.kinds.shares import Share


@dataclass
class Load:
    """None is unknown."""

    pods: int = 0
    cpus: float | None = 0
    memory: float | None = 0
    gpus: float | None = 0
    devices: Counter[str] = field(default_factory=Counter)  # of the pods that hold no share
    shared: dict[str, float] = field(default_factory=dict)  # by card, the part that is held

    def add_devices(
        self,
        pods: Iterable[tuple[Counts, list[Share]]],
        hardware: Hardware,
        gpu_resources: GpuResources,
    ) -> None:
        """One share may be large in memory and the next in cores, yet a card is held only once."""
        by_card: dict[str, float] = {}
        for counts, parts in pods:
            if not hardware.counted(counts, parts, gpu_resources):
                self.devices.update({name: count or 0 for name, count in counts.items()})
                continue
            for part in parts:
                held = hardware.held({}, [part], gpu_resources) or 0
                by_card[part.card] = by_card.get(part.card, 0) + held
        # Shares that name no card are taken to fill one card after another.
        unnamed = round(by_card.pop("", 0), 6)
        self.shared = {card: min(1.0, held) for card, held in by_card.items()}
        if self.gpus is not None:
            self.gpus -= sum(by_card.values()) - sum(self.shared.values())
        self.shared |= {f" {at}": min(1.0, unnamed - at) for at in range(min(ceil(unnamed), 64))}
