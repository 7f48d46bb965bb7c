"""Which namespaces a ClusterQueue takes jobs from."""

from collections.abc import Mapping

from tenants import raw
from tenants.raw import Json

NAME_LABEL = "kubernetes.io/metadata.name"  # the API server puts this label on every namespace
Selector = list[Json] | None  # the requirements. None selects no namespace


def read_selector(obj: Json) -> Selector:
    if raw.dig(obj, "spec", "namespaceSelector") is None:
        return None
    selector = raw.mapping(obj, "spec", "namespaceSelector")
    labels = raw.text_map(selector, "matchLabels")
    return [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()] + [
        {
            "key": raw.text(one, "key"),
            "operator": raw.text(one, "operator"),
            "values": raw.texts(one, "values"),
        }
        for one in raw.records(selector, "matchExpressions")
    ]


def selects(selector: Selector, name: str, labels: Mapping[str, str] | None) -> bool | None:
    """`labels` is None if the viewer may not read them. The answer is None if it rests on them."""
    if selector is None:
        return False
    known = {**(labels or {}), NAME_LABEL: name}
    decided = [one for one in selector if labels is not None or one["key"] == NAME_LABEL]
    if not all(_meets(one, known.get(one["key"])) for one in decided):
        return False
    return len(decided) == len(selector) or None


def _meets(requirement: Json, value: str | None) -> bool:
    listed = value in requirement["values"]
    return {
        "In": listed,
        "NotIn": not listed,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }.get(requirement["operator"], False)
