"""Checks the declaration of a kind, and makes a Kind of it. Every plain value arrives as text."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

import orjson

from dashboard.kinds.declared import AMOUNTS, TESTS, DeclaredPods, Reader
from dashboard.kinds.expressions import Expression
from dashboard.kinds.kind import STAMP_HINT, Kind
from tenants.kube.names import DNS_NAME, QUALIFIED_NAME
from tenants.kube.resources import Resource
from tenants.raw import Json

Place = tuple[str | int, ...]  # the keys and indexes that lead to a value

QUOTES = "'\"`"
WORD = "[a-z][a-z0-9-]{0,62}"
# The keys that hold a name, each with its pattern and an example. The first five are required.
NAMES = {
    "key": (WORD, "experiment"),
    "group": (DNS_NAME, "lab.example.org"),
    "version": (r"v\d+((alpha|beta)\d+)?", "v1"),
    "plural": (WORD, "experiments"),
    "kind": ("[A-Z][A-Za-z0-9]{0,62}", "Experiment"),
    "pod_label": (QUALIFIED_NAME.pattern, "lab.example.org/experiment"),
    "suspend": (r"spec(\.\w+)+", "spec.suspend"),
    "label": (".{1,40}", "Experiment"),
    "title_label": (".{1,40}", "Model"),
}
REQUIRED = tuple(NAMES)[:5]
EXPRESSIONS = (
    *(state.value for state in TESTS),
    *("phase", "reason", "message", "started", "finished", "retries", "queue", "priority"),
    *("title", "submitter", "run_of", "pod_label_value"),
)
FLAGS = ("kueue", "service", "stamped", "start_moves", "request_in_child")
KEYS = (*NAMES, *EXPRESSIONS, *FLAGS, "like", "owns", "runs_as", "pods")
POD_EXPRESSIONS = ("each", "name", "replicas", "template", "resources", *AMOUNTS)
NOT_INHERITED = (*REQUIRED, "label", "stamped")
# What most controllers write, for a declaration that does not say how its jobs end.
USUAL = {
    "succeeded": "met.Succeeded || met.Complete || met.Completed"
    " || contains(['Succeeded', 'Complete', 'Completed'], status.phase)",
    "failed": "met.Failed || status.phase == 'Failed'",
    # Only if none of the two above, nor `running`, is declared: other words may mean anything.
    "queued": "!status || !(status.phase) && status.conditions"
    " || contains(['Pending', 'Queued', 'Created', 'Starting', 'Running'], status.phase)",
    "phase": "status.phase",
    "started": "status.startTime",
    "finished": "status.completionTime",
}
# An install's own kind may own any built-in one, but for AppWrappers and workflows, which own it.
OWN_RANK = 10
UNSTAMPED_HINT = (
    "An admin can name the field that holds one, as `submitter` in PORTHOLE_KINDS_FILE, "
    "or add this kind to the admission policy."
)


class BadDeclaration(Exception):
    def __init__(self, place: Place, problem: str) -> None:
        self.place, self.problem = place, problem


class Declarations:
    """Adds kinds to `kinds`. Each may refer to those before it."""

    def __init__(self, kinds: dict[str, Kind], *, built_in: bool = False) -> None:
        self.kinds, self.built_in = kinds, built_in

    def add(self, entry: Any) -> Kind:
        _check_keys(entry, KEYS, ())
        if "like" in entry:
            if not (model := self._known(entry["like"], ("like",)).declaration):
                raise BadDeclaration(("like",), f"cannot be like {entry['like']}, which is code.")
            entry = {key: model[key] for key in model if key not in NOT_INHERITED} | entry
        if missing := [key for key in REQUIRED if key not in entry]:
            raise BadDeclaration((), f"lacks {', '.join(missing)}.")
        names = {key: _name(key, entry[key]) for key in NAMES if key in entry and key != "version"}
        versions = tuple(_name("version", one) for one in _listed(entry["version"]) or [""])
        resource = Resource(names["group"], names["plural"], names["kind"], versions)
        self._check_is_new(names["key"], resource)
        flags = {key: _flag(key, entry.get(key, "false")) for key in FLAGS}
        usual = {} if self.built_in or flags["service"] else dict(USUAL)
        if entry.keys() & {"succeeded", "failed", "running"}:
            usual.pop("queued", None)
        _check_paths(entry)
        reader = Reader(
            _expressions(usual | entry, EXPRESSIONS, ()),
            tuple(self._pods(*pair) for pair in enumerate(_listed(entry.get("pods", [])))),
            names.get("pod_label", ""),
            tuple(filter(None, names.get("suspend", "").split("."))),
            *(flags["kueue"], flags["service"], flags["start_moves"]),
        )
        owned = [
            self._known(one, (key,))
            for key in ("runs_as", "owns")
            for one in _listed(entry.get(key, []))
        ]
        stamped = self.built_in or flags["stamped"]
        hint = f"Its controller records no submitter. {STAMP_HINT if stamped else UNSTAMPED_HINT}"
        kind = self.kinds[names["key"]] = Kind(
            key=names["key"],
            label=names.get("label", resource.kind),
            resources=(resource,),
            read=reader,
            pod_labels=tuple(filter(None, [reader.pod_label])),
            submitter_hint=hint,
            submitter_fields=reader.submitter_fields,
            pod_sets=reader.pod_sets,
            queued_whole=reader.kueue,
            rank=max([0 if self.built_in else OWN_RANK, *(one.rank + 1 for one in owned)]),
            delegates_to=owned[0].key if entry.get("runs_as") else "",
            request_in_child=flags["request_in_child"],
            optional=True,
            title_label=names.get("title_label", "Title"),
            run_of=reader.run_of,
            service=reader.service,
            suspend_field=reader.suspend_field,
            stamped=stamped,
            declaration=entry,
            built_in=self.built_in,
        )
        return kind

    def _known(self, key: Any, place: Place) -> Kind:
        if not isinstance(key, str) or key.lower() not in self.kinds:
            choices = f"Choose from {', '.join(self.kinds)}, or declare it further up."
            raise BadDeclaration(place, f"names the unknown kind {key!r}. {choices}")
        return self.kinds[key.lower()]

    def _check_is_new(self, key: str, resource: Resource) -> None:
        for kind in self.kinds.values():
            whose = "a built-in kind" if kind.built_in else "an earlier entry"
            if kind.key == key:
                raise BadDeclaration(("key",), f"has the key of {whose}. Choose another.")
            in_group = (one for one in kind.resources if one.group == resource.group)
            if any(one.plural == resource.plural or one.kind == resource.kind for one in in_group):
                problem = f"has the resource of {whose}, {kind.key}. Remove it."
                raise BadDeclaration(("plural",), problem)

    def _pods(self, index: int, entry: Any) -> DeclaredPods:
        place = ("pods", index)
        _check_keys(entry, (*POD_EXPRESSIONS, "kind"), place)
        if not entry.keys() & {"template", "resources", *AMOUNTS}:
            raise BadDeclaration(place, "has pods with no template, resources or gpus.")
        kind = self._known(entry["kind"], (*place, "kind")).key if "kind" in entry else ""
        if "name" in entry and "each" not in entry:  # one set of pods, so its name is plain text
            entry = entry | {"name": f"'{str(entry['name']).strip(QUOTES)}'"}
        return DeclaredPods(_expressions(entry, POD_EXPRESSIONS, place), kind)


def fingerprint(kinds: Iterable[Kind]) -> str:
    """A text that changes with an install's own declarations."""
    return "".join(orjson.dumps(one.declaration).decode() for one in kinds if not one.built_in)


def _check_keys(entry: Any, known: Collection[str], place: Place) -> None:
    if not isinstance(entry, dict):
        raise BadDeclaration(place, "must be a list of entries, each with lines of `key: value`.")
    for key in entry:
        if key not in known:
            close = get_close_matches(key.lower(), known, 1)
            advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
            raise BadDeclaration((*place, key), f"has the unknown key {key!r}. {advice}")


def _check_paths(entry: Json) -> None:
    """Kubernetes' fields begin with a small letter, so `failed: Broken` would never be true."""
    for key in filter(entry.get, EXPRESSIONS):
        first = entry[key][0] if isinstance(entry[key], list) else entry[key]
        if re.match(r"(?!(?i:true|false)$)[A-Z]|self\.", str(first)):
            problem = (
                f"has a value for {key} that begins with no field of the object. Begin as "
                "status.phase does, and put text in single quotes: status.phase == 'Done'."
            )
            raise BadDeclaration((key,), problem)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return value if isinstance(value, list) else [value]


def _name(key: str, value: Any) -> str:
    pattern, example = NAMES[key]
    # Letter case means nothing in these, and kubectl ignores it too.
    if isinstance(value, str) and key in REQUIRED and key != "kind":
        value = value.lower()
    if not (isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII)):
        raise BadDeclaration((key,), f"must have a {key} such as {example}, not {value!r}.")
    return value


def _flag(key: str, value: Any) -> bool:
    if str(value).lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise BadDeclaration((key,), f"must have true or false for {key}, not {value!r}.")
    return value.lower() in ("true", "yes", "on")


def _expressions(entry: Json, keys: Iterable[str], place: Place) -> dict[str, Expression]:
    found = {}
    for key in filter(entry.__contains__, keys):
        try:
            found[key] = Expression(key, _as_text(entry[key]))
        except ValueError as error:
            raise BadDeclaration((*place, key), f"has a value for {key} that {error}") from None
    return found


def _as_text(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(one, str) for one in value):
        return f"[{', '.join(map(_as_text, value))}]"
    if value == "":
        raise ValueError("is empty. Remove the line, or give an expression.")
    if not isinstance(value, str):
        raise ValueError("is no expression. Put one that begins with { or ! in quotes.")
    # JMESPath would take these for fields, or refuse them.
    if re.fullmatch(r"\d+(\.\d+)?|true|false", value, re.IGNORECASE):
        return f"`{value.lower()}`"
    return f"'{value}'" if re.fullmatch(r"\d+[A-Za-z]{1,2}", value) else value
