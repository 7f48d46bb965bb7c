"""The images that a job or a pod names. They are the only text of a spec that is stored."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from dashboard.kinds import common
from dashboard.kinds.pod_status import MOST_CONTAINERS, main_container
from tenants import raw
from tenants.raw import Json

MOST_IMAGES = 16
MOST_VALUES_READ = 5000
DEEPEST = 20
DIGEST_DIGITS = 12
# Anything else is left out, such as `user:password@registry/image` or a workflow's `{{parameter}}`.
REFERENCE = re.compile(r"\w[\w.:/-]{0,254}(@sha256:[0-9a-f]{64})?", re.ASCII)
_DIGEST = re.compile(rf"@sha256:([0-9a-f]{{{DIGEST_DIGITS}}})")
_CONTAINERS = frozenset(
    {"containers", "initContainers", "sidecars", "container", "script", "trainer", "model"}
)
# These hold no container, and may be large or have keys of the user's choice.
_SKIPPED = frozenset(
    {
        *("metadata", "data", "stringData", "binaryData", "volumes", "affinity"),
        *("arguments", "inputs", "outputs", "dag", "steps", "nodes", "interface"),
    }
)


def of_job(obj: Json) -> list[str]:
    """The images in a job's manifest, also in Flyte's tasks and Argo's stored templates.

    Spark names its image at the top of the spec.
    """
    stored = ("storedTemplates", "storedWorkflowTemplateSpec")
    roots = [obj.get("spec"), obj.get("tasks"), *(raw.dig(obj, "status", key) for key in stored)]
    values = islice(_values(roots, "", DEEPEST), MOST_VALUES_READ)
    images = (_image(value) for key, value in values if not key or key in _CONTAINERS)
    return list(dict.fromkeys(filter(None, images)))[:MOST_IMAGES]


def of_pod(obj: Json) -> list[list[str]]:
    """Each image and the start of the digest that the node pulled, the main container's first."""
    spec, status, main = raw.mapping(obj, "spec"), raw.mapping(obj, "status"), main_container(obj)
    reports = raw.records(status, "containerStatuses") + raw.records(
        status, "initContainerStatuses"
    )
    pulled = {common.word(one, "name"): raw.text(one, "imageID") for one in reports}
    containers = raw.records(spec, "containers") + raw.records(spec, "initContainers")
    found: dict[str, str] = {}
    for one in sorted(containers[:MOST_CONTAINERS], key=lambda one: one.get("name") != main):
        if (image := _image(one)) and not found.get(image):
            digest = _DIGEST.search(pulled.get(common.word(one, "name"), ""))
            found[image] = digest[1] if digest else ""
    return [list(pair) for pair in found.items()][:MOST_IMAGES]


def repository(image: str) -> str:
    """The image without its tag and digest."""
    return re.sub(r"(:[^/@]*)?(@.*)?$", "", image, count=1)


def _image(container: Any) -> str:
    image = raw.text(container, "image")
    return image if REFERENCE.fullmatch(image) else ""


def _values(value: Any, key: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Every list and mapping down to the containers, with the key above it."""
    yield key, value
    if depth and isinstance(value, list):
        for item in value:
            yield from _values(item, key, depth - 1)
    elif depth and isinstance(value, dict) and key not in _CONTAINERS:
        for name, item in value.items():
            if isinstance(item, list | dict) and name not in _SKIPPED:
                yield from _values(item, name, depth - 1)
