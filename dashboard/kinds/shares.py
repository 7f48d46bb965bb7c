"""The parts of cards that HAMi, Volcano and KAI give a pod. One function reads each way."""

import re
from collections.abc import Iterable, Mapping
from math import ceil, floor
from typing import NamedTuple

from dashboard.kinds.units import MIB
from tenants import raw
from tenants.raw import Json

MOST_SHARES = 64


class Scheme(NamedTuple):
    """HAMi's way, which Volcano has under other names."""

    cards: str  # the resource that counts the cards which a container touches
    memory: str  # in MiB, of each card
    memory_percent: str
    cores_percent: str
    allocated: str  # the pod's annotation
    register: str  # the node's annotation


HAMI = Scheme(
    "nvidia.com/gpu",
    "nvidia.com/gpumem",
    "nvidia.com/gpumem-percentage",
    "nvidia.com/gpucores",
    "hami.io/vgpu-devices-allocated",
    "hami.io/node-nvidia-register",
)
VOLCANO = Scheme(
    "volcano.sh/vgpu-number",
    "volcano.sh/vgpu-memory",
    "volcano.sh/vgpu-memory-percentage",
    "volcano.sh/vgpu-cores",
    "volcano.sh/vgpu-ids-new",
    "volcano.sh/node-vgpu-register",
)
SCHEMES = (HAMI, VOLCANO)
SIZES = frozenset(name for scheme in SCHEMES for name in scheme[1:4])  # resources, but no devices
KAI_GROUP = "runai-gpu-group"
KAI_CONTAINER_MEMORY = re.compile(r"nvidia\.com/container\.(.+)\.gpu-memory\.(request|limit)")


class Card(NamedTuple):
    memory: float | None = None  # in MiB
    cores: float = 100  # more if they are oversold
    healthy: bool = True


class Share(NamedTuple):
    """The same part of each of a number of cards. A field is None if it cannot be read."""

    cards: float | None
    fraction: float | None = 0
    memory: float | None = 0  # in MiB
    cores: float | None = 0  # in percent
    card: str = ""  # the card's UUID, once that is known

    def of(self, card: Card) -> float | None:
        """The larger of the parts of a card's memory and cores, which is what other pods lose."""
        if self.fraction is None or self.memory is None or self.cores is None:
            return None
        if self.memory and not card.memory:
            return None
        memory = _percent(self.memory, card.memory) if card.memory else 0
        return min(1.0, max(self.fraction, memory, self.cores / card.cores))


def _percent(memory: float, whole: float) -> float:
    """The scheduler rounds a percentage down to whole MiB, which this undoes."""
    percent = ceil(100 * min(memory, whole) / whole)
    return percent / 100 if floor(whole * percent / 100) == memory else memory / whole


def total(shares: Iterable[Share], cards: Mapping[str, Card], usual: Card) -> float | None:
    parts = [(share.cards, share.of(cards.get(share.card, usual))) for share in shares]
    known = [count * part for count, part in parts if count is not None and part is not None]
    return sum(known) if len(known) == len(parts) else None


def asked_by_container(quantities: Json) -> Share | None:
    """The share that a container asks for. Without a size for memory, it gets all of it."""
    for scheme in SCHEMES:
        if any(name in quantities for name in scheme[1:4]):
            cards, memory, percent, cores = (
                raw.quantity(quantities.get(name, int(name == scheme.cards))) for name in scheme[:4]
            )
            fraction = None if percent is None else percent / 100 if percent or memory else 1
            return Share(cards, fraction, memory, cores)
    return None


def allocated(pod: Json) -> list[Share]:
    """From an annotation: `UUID,type,MiB,cores`, with `:` after a card and `;` a container."""
    annotations = raw.mapping(pod, "metadata", "annotations")
    text = "".join(raw.text(annotations, scheme.allocated, limit=16_384) for scheme in SCHEMES)
    groups = text.removesuffix(";").split(";")
    inits = raw.records(pod, "spec", "initContainers")
    if len(groups) == len(inits) + len(raw.records(pod, "spec", "containers")):
        # Later releases list init containers first. Only sidecars keep their shares.
        ended = {at for at, one in enumerate(inits) if one.get("restartPolicy") != "Always"}
        lasting = [group for at, group in enumerate(groups) if at not in ended]
        groups = lasting if any(lasting) else groups
    entries = [entry.split(",") for group in groups for entry in group.split(":")]
    return [
        Share(1, 0, raw.quantity(fields[2]), raw.quantity(fields[3]), fields[0].split("[")[0][:64])
        for fields in entries[: 2 * MOST_SHARES]
        if len(fields) >= 4
    ]


def annotated(metadata: Json) -> list[Share]:
    """The shares that KAI and Run:ai take from annotations, and not from a resource."""
    annotations = raw.mapping(metadata, "annotations")
    cards = raw.quantity(annotations.get("gpu-fraction-num-devices", 1))
    if "gpu-fraction" in annotations:
        return [Share(cards, fraction=raw.quantity(annotations["gpu-fraction"]))]
    if "gpu-memory" in annotations:
        in_mib = raw.text(annotations, "gpu-memory")
        return [Share(cards, memory=raw.quantity(in_mib) if in_mib.isdecimal() else None)]
    # By container. `request` sorts after `limit`, and so replaces it.
    keys = filter(None, map(KAI_CONTAINER_MEMORY.fullmatch, sorted(annotations)))
    sizes = {key[1]: raw.quantity(annotations[key[0]]) or 0 for key in keys}
    return [
        Share(cards, memory=size / MIB if size >= MIB else None)
        for size in list(sizes.values())[:MOST_SHARES]
    ]


def reserved(pod: Json) -> list[Share]:
    """KAI's shares, on the cards that the pod's labels name. The default scheduler gives none."""
    metadata = raw.mapping(pod, "metadata")
    labels = raw.mapping(metadata, "labels")
    groups = [raw.text(labels, key, limit=64) for key in labels if key.split("/")[0] == KAI_GROUP]
    bound = groups or "received-resource-type" in raw.mapping(metadata, "annotations")
    if raw.dig(pod, "spec", "schedulerName") == "default-scheduler" and not bound:
        return []
    shares, groups = annotated(metadata), sorted(set(groups))[:MOST_SHARES]
    if len(shares) == 1 and shares[0].cards == len(groups):
        return [shares[0]._replace(cards=1, card=group) for group in groups]
    return shares
