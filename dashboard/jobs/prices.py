"""The prices file: what an hour of each GPU type, of a CPU core and of a GiB of memory costs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from yaml import MappingNode, Node, SequenceNode

from dashboard.config.yaml_file import YamlFile
from tenants.env import Env

GPUS, SPOT, CPU, MEMORY = PRICED = "gpus", "spot", "cpu", "memory"
SPELLINGS = {"gpu": GPUS, "cpus": CPU}
TOP_KEYS = ("currency", *PRICED, "clusters", "changes")
MOST_TYPES = 100
MOST_CHANGES = 60
LONGEST_CURRENCY = 12
HIGHEST_PRICE = 1e9


class Item(NamedTuple):
    what: str  # one of PRICED
    gpu_type: str = ""
    cluster: str = ""  # empty for all


PriceList = dict[Item, float]


@dataclass(frozen=True)
class Prices:
    """Hourly prices. CPU and memory are not charged for unless they have a price."""

    currency: str
    gpus: dict[str, float] = field(default_factory=dict)
    cpu: float = 0
    memory: float = 0
    special: PriceList = field(default_factory=dict)  # on spot nodes, or in one cluster
    changes: dict[date, PriceList] = field(default_factory=dict)  # each from its day on
    # The line that names each cluster, for a check once the clusters file has been read.
    cluster_lines: dict[str, int] = field(default_factory=dict, compare=False)

    @property
    def listed(self) -> PriceList:
        gpus = {Item(GPUS, name): price for name, price in self.gpus.items()}
        return gpus | {Item(CPU): self.cpu, Item(MEMORY): self.memory} | self.special


def read_prices(env: Env, name: str) -> Prices | None:
    file = YamlFile(env, name, if_empty="Give a currency and prices, or unset it.")
    if file.root is None:
        return None
    reader = _Reader(file)
    found = reader.fields(file.root, TOP_KEYS, "the file")
    if "currency" not in found:
        file.refuse(file.root, "has no currency. Add a line such as `currency: USD`.")
    if len(found) == 1:
        file.refuse(file.root, "has no price. Add gpus, cpu or memory.")
    currency = file.name(found["currency"], if_several="Give one currency.")
    if len(currency) > LONGEST_CURRENCY or re.search(r"\d", currency):
        file.refuse(found["currency"], f"must give a currency such as USD, not {currency!r}.")
    listed = reader.price_list(found)
    gpus = [item for item in listed if item.what == GPUS and not item.cluster]
    return Prices(
        currency,
        {item.gpu_type: listed.pop(item) for item in gpus},
        listed.pop(Item(CPU), 0),
        listed.pop(Item(MEMORY), 0),
        listed,
        reader.changes(found["changes"]) if "changes" in found else {},
        reader.cluster_lines,
    )


class _Reader:
    def __init__(self, file: YamlFile) -> None:
        self.file = file
        self.cluster_lines: dict[str, int] = {}
        self.spellings: dict[str, str] = {}  # so that a change replaces a price in any letter case

    def fields(self, node: Node, keys: Sequence[str], of: str) -> dict[str, Node]:
        return self.file.fields(node, keys, of, SPELLINGS, "Indent GPU types under gpus.")

    def price_list(self, found: dict[str, Node], cluster: str = "") -> PriceList:
        listed: PriceList = {}
        for what, node in found.items():
            if what in (GPUS, SPOT):
                prices = self._gpu_prices(what, node).items()
                listed |= {Item(what, name, cluster): price for name, price in prices}
            elif what in (CPU, MEMORY):
                listed[Item(what, "", cluster)] = self._price(what, node)
            elif what == "clusters":
                listed |= self._clusters(node)
        return listed

    def changes(self, node: Node) -> dict[date, PriceList]:
        file, example = self.file, "`- {from: 2027-01-01, gpus: {NVIDIA-L4: 0.70}}`"
        if not isinstance(node, SequenceNode):
            file.refuse(node, f"must list each change on a line such as {example}.")
        if len(node.value) > MOST_CHANGES:
            file.refuse(node, f"lists over {MOST_CHANGES} changes. Closed months keep old ones.")
        changes = {}
        for entry in node.value:
            found = self.fields(entry, ("from", *PRICED, "clusters"), "a change")
            if "from" not in found or len(found) == 1:
                file.refuse(entry, f"must give each change a day and a price, as {example}.")
            if (day := file.day(found["from"])) in changes:
                file.refuse(entry, f"has two changes from {day}. Make them one.")
            changes[day] = self.price_list(found)
        return changes

    def _clusters(self, node: Node) -> PriceList:
        if not isinstance(node, MappingNode):
            self.file.refuse(node, "must list each cluster's prices under its name, indented.")
        listed: PriceList = {}
        entries = self.file.entries(node, if_repeated="Keep one entry.").items()
        for (name, own), (key, _) in zip(entries, node.value, strict=True):
            self.cluster_lines.setdefault(name, key.start_mark.line + 1)
            listed |= self.price_list(self.fields(own, PRICED, f"the cluster {name}"), name)
        return listed

    def _gpu_prices(self, what: str, node: Node) -> dict[str, float]:
        file = self.file
        if not isinstance(node, MappingNode):
            file.refuse(
                node, f"must list each GPU type under {what}, indented, as `NVIDIA-L4: 0.80`."
            )
        if len(node.value) > MOST_TYPES:
            file.refuse(node, f"lists over {MOST_TYPES} GPU types.")
        prices: dict[str, float] = {}
        for key, value in node.value:
            # nvidia-smi writes spaces where the node's label has dashes.
            gpu_type = "-".join(file.name(key).split())
            # A flavor may well be called `spot`, and then has a number.
            nested = isinstance(value, MappingNode | SequenceNode)
            if gpu_type.lower() in (*TOP_KEYS, *SPELLINGS) and (gpu_type.lower() != SPOT or nested):
                file.refuse(key, f"has {gpu_type} among the GPU types. Remove its indentation.")
            if "*" in gpu_type:
                file.refuse(key, f"has the pattern {gpu_type!r}. Give each GPU type's whole name.")
            if (known := self.spellings.setdefault(gpu_type.lower(), gpu_type)) in prices:
                file.refuse(key, f"lists {gpu_type!r} twice. Keep one price.")
            prices[known] = self._price(gpu_type, value)
        return prices

    def _price(self, what: str, node: Node) -> float:
        must = f"give {what} a price for one hour such as 2.50"
        return self.file.number(node, must, HIGHEST_PRICE)
