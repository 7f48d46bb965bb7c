"""What a node says of its GPUs, and so how many a pod on it holds."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from dashboard.kinds import devices, shares
from dashboard.kinds.devices import NEURON_CORE, SHARED, GpuResources
from dashboard.kinds.shares import HAMI, SCHEMES, Card, Share
from tenants import raw
from tenants.raw import Json

MOST_CARDS = 64
# The same chips under three names, so a node's total takes only the first that it has.
NEURON = ("aws.amazon.com/neuron", "aws.amazon.com/neurondevice", NEURON_CORE)
TPU = "google.com/tpu"
CLOUD_COUNTS = ("karpenter.k8s.aws/instance-gpu-count", "eks.amazonaws.com/instance-gpu-count")

Counts = Mapping[str, float | None]


class Hardware(NamedTuple):
    """The defaults describe a node that is not known."""

    weights: Mapping[str, float | None] = {}  # of each GPU resource that the node offers
    replicas: int = 1  # the most pods that time-slicing puts on one device
    cards: Mapping[str, Card] = {}  # by UUID, where HAMi or Volcano hands out parts of them
    memory: float | None = None  # of one card, in MiB
    short: bool = False  # the node offers fewer cards than its labels count

    @classmethod
    def from_json(cls, stored: Sequence[Any] | None) -> "Hardware":
        found = cls(*stored or ())
        return found._replace(cards={uuid: Card(*card) for uuid, card in found.cards.items()})

    def to_json(self) -> list[Any]:
        cards = {uuid: list(card) for uuid, card in self.cards.items()}
        return [dict(self.weights), self.replicas, cards, self.memory, self.short]

    def weight(self, name: str, gpu_resources: GpuResources) -> float | None:
        if (given := devices.set_weight(name, gpu_resources)) is not None:
            return None if devices.is_unfamiliar(name, gpu_resources) else given
        return self.weights[name] if name in self.weights else devices.weight(name, gpu_resources)

    def shares_cards(self, gpu_resources: GpuResources) -> bool:
        """Whether HAMi or Volcano hands out parts of cards, and no setting overrides that."""
        return bool(self.cards) and all(
            devices.set_weight(name, gpu_resources) is None for name in self.weights
        )

    def offered(self, gpu_resources: GpuResources) -> dict[str, float | None]:
        """The weights of the resources that add up to the node's total."""
        repeated = [name for name in NEURON if name in self.weights][1:]
        return {
            name: self.weight(name, gpu_resources) for name in self.weights if name not in repeated
        }

    def total(self, capacity: Counts, gpu_resources: GpuResources) -> float | None:
        if self.shares_cards(gpu_resources):
            return len(self.cards)
        found = devices.weighed(capacity, self.offered(gpu_resources))
        overridden = any(devices.set_weight(name, gpu_resources) for name in self.weights)
        return None if found is None or (self.short and not overridden) else round(found, 6)

    def counted(self, counts: Counts, parts: Sequence[Share], gpu_resources: GpuResources) -> bool:
        """Whether a pod's shares count, in place of its devices.

        Anyone can write the annotations, so beside devices they count only where cards are shared.
        """
        return bool(parts) and (not counts or not self.weights or self.shares_cards(gpu_resources))

    def held(
        self, counts: Counts, parts: Sequence[Share], gpu_resources: GpuResources
    ) -> float | None:
        if self.counted(counts, parts, gpu_resources):
            return shares.total(parts, self.cards, self.usual_card)
        return devices.weighed(counts, {name: self.weight(name, gpu_resources) for name in counts})

    @property
    def usual_card(self) -> Card:
        sizes = {card._replace(healthy=True) for card in self.cards.values()}
        return sizes.pop() if len(sizes) == 1 else Card(None if sizes else self.memory)

    def for_pod(self, parts: Sequence[Share]) -> "Hardware":
        """A copy with only the cards that one pod uses, so that the pod's row stays small."""
        own = {one.card: self.cards[one.card] for one in parts if one.card in self.cards}
        return self._replace(cards=own or ({"": self.usual_card} if self.cards else {}))


def read_hardware(
    labels: Json, annotations: Json, capacity: Counts, gpu_resources: GpuResources
) -> Hardware:
    offered = {
        name: count or 0 for name, count in capacity.items() if devices.is_gpu(name, gpu_resources)
    }
    weights = {name: devices.weight_on_node(name, labels) for name in offered}
    replicas = max((devices.replicas(name, labels) for name in offered), default=1)
    memory = devices.number(labels, ["nvidia.com/gpu.memory"])
    # The annotation outlasts the device plugin that wrote it.
    cards = dict(_registered(annotations, offered)) if replicas == 1 else {}
    if cards:
        return Hardware(weights, 1, {uuid: card for uuid, (card, _) in cards.items()}, memory)
    chips = next((offered[name] for name in NEURON[:2] if offered.get(name)), 0)
    if chips and offered.get(NEURON_CORE):
        weights[NEURON_CORE] = chips / offered[NEURON_CORE]
    for name, count in offered.items():
        if offered.get(name + SHARED):  # only the renamed devices are time-sliced
            weights[name] = devices.part_of_card(name, labels)
        elif _is_unexplained(name, count, labels):
            weights[name] = None
    return Hardware(weights, replicas, {}, memory, _is_short(offered, labels, weights))


def _own_count(name: str, labels: Json) -> int | None:
    """How many of these devices the node says that it has, before any is time-sliced."""
    name = name.removesuffix(SHARED)
    whole = name == HAMI.cards and devices.part_of_card(name, labels) == 1
    return devices.number(labels, [f"{name}.count", *CLOUD_COUNTS * whole])


def _is_unexplained(name: str, offered: float, labels: Json) -> bool:
    """Whether the node shares its cards in a way that no rule knows."""
    count, replicas = _own_count(name, labels), devices.replicas(name, labels)
    return bool(count and (offered > count * replicas or offered % replicas))


def _is_short(offered: Counts, labels: Json, weights: Counts) -> bool:
    """Whether the node offers fewer cards than it counts. MIG profiles need not fill a card."""
    count, part = _own_count(HAMI.cards, labels), devices.part_of_card(HAMI.cards, labels)
    if not (count and part) or any(map(devices.MIG_PROFILE.search, offered)):
        return False
    return round(devices.weighed(offered, weights) or 0, 6) < round(count * part, 6)


def node_type(labels: Json, annotations: Json, capacity: Counts) -> str:
    """The node's GPU type, from its labels or else from whatever names its devices."""
    if labelled := devices.gpu_type(labels):
        return labelled
    if capacity.get(TPU):
        return "TPU"
    if any(capacity.get(name) for name in NEURON):
        # Every size of one instance family has the same chip.
        family = raw.text(labels, "node.kubernetes.io/instance-type", limit=63).split(".")
        return family[-2] if len(family) > 1 else "Neuron"
    products = (product for _, (_, product) in _registered(annotations, capacity))
    return as_label(next(products, "").removeprefix("NVIDIA-"))


def as_label(product: str) -> str:
    """A name from nvidia-smi, as NVIDIA's label spells it."""
    return "-".join(raw.text(product, limit=63).split())


def _registered(annotations: Json, capacity: Counts) -> Iterator[tuple[str, tuple[Card, str]]]:
    for scheme in SCHEMES:
        text = raw.text(annotations, scheme.register, limit=2**17)
        for one in (
            _entries(text, scheme is HAMI)[:MOST_CARDS] if capacity.get(scheme.cards) else ()
        ):
            memory, cores = (raw.quantity(one, key) for key in ("devmem", "devcore"))
            card = Card(memory, cores or 100, one.get("health") in (True, "true"))
            yield raw.text(one, "id", limit=64), (card, raw.text(one, "type"))


def _entries(text: str, hami: bool) -> list[Json]:
    """HAMi writes JSON since 2.8. Before, and for Volcano, `:` follows each card's fields."""
    with suppress(ValueError):
        return raw.records(orjson.loads(text))
    keys = "id count devmem devcore type numa health" if hami else "id count devmem type health"
    fields = (entry.split(",") for entry in text.split(":"))
    return [dict(zip(keys.split(), one, strict=False)) for one in fields if len(one) >= 5]
