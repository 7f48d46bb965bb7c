"""Which resources are GPUs, and what share of a whole GPU one device is."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from dashboard.kinds.options import GPU_RESOURCES
from tenants import raw
from tenants.raw import Json

# Patterns of resource names. An entry `pattern=0.25` also gives the weight.
GpuResources = tuple[str, ...]

SHARED = ".shared"
GPU_DRIVER = re.compile(r"(^|\.)gpu\.")  # of DRA, such as gpu.nvidia.com
NEURON_CORE = "aws.amazon.com/neuroncore"
TYPE_LABELS = (
    "nvidia.com/gpu.product",
    "amd.com/gpu.product-name",
    "gpu.intel.com/product",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "cloud.google.com/gke-tpu-accelerator",
    "karpenter.k8s.aws/instance-accelerator-name",
    "eks.amazonaws.com/instance-accelerator-name",
)
GKE_PARTITION = "cloud.google.com/gke-gpu-partition-size"
# What NVIDIA's and GKE's labels add to the name of a GPU that is sliced or shared.
PART_OF_GPU = ("-mig-", "-shared")
REPLICA_LABELS = ("nvidia.com/gpu.replicas", "cloud.google.com/gke-max-shared-clients-per-gpu")

# A compute instance (`1c.3g.20gb`) has fewer slices than the GPU instance that holds it.
MIG_PROFILE = re.compile(r"\bmig-(?:(\d)c\.?)?(\d)g\.?(?:(\d+)gb)?", re.IGNORECASE | re.ASCII)
# A card has 7 slices, but these models have 4. If the model is unknown, some profiles tell.
FOUR_SLICES = re.compile(r"\bA30\b|PRO[- ]6000", re.IGNORECASE)
SLICES_BY_PROFILE = {"1g6": 4, "2g12": 4, "4g24": 4, "2g48": 4, "4g96": 4, "1g24": None}
AMD_PARTITION = "amd.com/compute-memory-partition"
AMD_MODE = re.compile(r"([sdtqc])px_nps(\d)")
AMD_PARTS = {"s": 1, "d": 2, "t": 3, "q": 4}
AMD_DIES = {"MI300A": 6, "MI300X": 8, "MI325X": 8, "MI350X": 8, "MI355X": 8}  # the parts under CPX


@lru_cache(maxsize=4096)
def weight(name: str, gpu_resources: GpuResources) -> float | None:
    """GPUs per device on any node: 0 if the resource is no GPU, None if only its node can tell."""
    given = set_weight(name, gpu_resources)
    return weight_on_node(name, {}) if given is None else given


@lru_cache(maxsize=4096)
def set_weight(name: str, gpu_resources: GpuResources) -> float | None:
    """What the settings say: 0 if it is no GPU, None if they leave its weight to the rules."""
    entries = (entry.partition("=") for entry in gpu_resources)
    given = next((given for pattern, _, given in entries if fnmatchcase(name, pattern)), "0")
    return float(given) if given else None


def is_gpu(name: str, gpu_resources: GpuResources) -> bool:
    return set_weight(name, gpu_resources) != 0


def is_unfamiliar(name: str, gpu_resources: GpuResources) -> bool:
    """Whether it is named like a GPU, and known neither to Porthole nor to the settings."""
    return "gpu" in name.partition("/")[2].lower() and not any(
        fnmatchcase(name, entry.partition("=")[0]) for entry in (*gpu_resources, *GPU_RESOURCES)
    )


def gpus_in(devices: Mapping[str, float | None], gpu_resources: GpuResources) -> float | None:
    """Whole GPUs in these counts of devices, or None if any of them cannot be counted."""
    return weighed(devices, {name: weight(name, gpu_resources) for name in devices})


def weighed(
    counts: Mapping[str, float | None], weights: Mapping[str, float | None]
) -> float | None:
    total = 0.0
    for name, each in weights.items():
        if each == 0 or (count := counts.get(name, 0)) == 0:
            continue
        if each is None or count is None:
            return None
        total += each * count
    return total


def weight_on_node(name: str, labels: Json) -> float | None:
    """A node may offer a card in parts, and each part to several pods, under the plain name."""
    part, sharers = part_of_card(name, labels), replicas(name, labels)
    if part is None or name == NEURON_CORE or (name.endswith(SHARED) and sharers == 1):
        return None
    return part / sharers


def part_of_card(name: str, labels: Json) -> float | None:
    product = gpu_type(labels)
    if name.startswith("amd.com/"):
        mode = AMD_MODE.search(name) or AMD_MODE.search(raw.text(labels, AMD_PARTITION))
        return _amd_partition(mode, product) if mode else 1.0
    return mig_slice(name if MIG_PROFILE.search(name) else product, product)


def mig_slice(name: str, product: str) -> float | None:
    """The share of a card that the MIG profile in this name has, or 1 without a profile."""
    if not (profile := MIG_PROFILE.search(name)):
        return 1.0
    compute, slices, memory = profile.groups()
    by_model = 4 if FOUR_SLICES.search(product) else 7
    whole = SLICES_BY_PROFILE.get(f"{slices}g{memory}", by_model) or (product and by_model)
    return int(compute or slices) / int(whole) if whole else None


def claimed_device(name: str, product: str) -> float | None:
    """A DRA device's weight, by its name. Early drivers left a MIG slice's profile out of it."""
    return None if "mig-" in name and not MIG_PROFILE.search(name) else mig_slice(name, product)


def _amd_partition(mode: re.Match[str], product: str) -> float | None:
    dies = next((count for model, count in AMD_DIES.items() if model in product.upper()), None)
    if not product and mode[2] != "1":
        dies = 8  # the MI300A cannot split its memory
    parts = AMD_PARTS.get(mode[1], dies)
    return 1 / parts if parts else None


def replicas(name: str, labels: Json) -> int:
    """How many pods the node lets share one device. Each MIG profile has a label of its own."""
    own = (f"{name.removesuffix(SHARED)}.replicas",)
    return number(labels, own if MIG_PROFILE.search(name) else own + REPLICA_LABELS) or 1


def number(labels: Json, keys: Sequence[str]) -> int | None:
    """The first number above zero among these labels."""
    counts = (raw.text(labels, key, limit=16) for key in keys)
    return next((int(count) for count in counts if count.isdecimal() and int(count)), None)


def gpu_types(labels: Any) -> list[str]:
    """Each name that a node's labels, or a node selector, give its GPUs. The best is first."""
    partition = raw.text(labels, GKE_PARTITION, limit=63)
    found = filter(None, (raw.text(labels, key, limit=63) for key in TYPE_LABELS))
    return [f"{one}-mig-{partition}" if partition else one for one in found]


def gpu_type(labels: Any) -> str:
    return next(iter(gpu_types(labels)), "")


def model_of(gpu_type: str) -> str:
    """The type without what says that its GPUs are sliced or shared."""
    return re.split("|".join(PART_OF_GPU), gpu_type, maxsplit=1, flags=re.IGNORECASE)[0] or gpu_type
