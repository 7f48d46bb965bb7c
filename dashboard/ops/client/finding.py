"""Which job is meant by a name as people type it."""

import re
from difflib import get_close_matches

from dashboard.ops.client.api import PAGE, Api, BadValue, Json
from dashboard.ops.client.output import NO_ACCESS, note, printable
from dashboard.ops.processes import CommandError

UID = re.compile(r"(?:https?://\S+/)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:/\S*)?")
MOST_NAMED = 5


def uid_of(api: Api, typed: str, where: Json) -> str:
    typed = typed.strip().lower()  # as Kubernetes' names are
    if given := UID.fullmatch(typed):
        return given[1]
    prefix, _, name = typed.rpartition("/")
    if not name or "://" in prefix:
        raise CommandError("Give a job's name, its UID or the URL of its page.")
    where, answer = _narrowed(api, name, prefix, where)
    named = [one for one in answer["items"] if one["name"] == name]
    # Jobs shows a Flyte execution under its workflow's name.
    titled = (one for one in answer["items"] if (one["title"] or "").lower() == name)
    if not (named := named or [one | {"name": name} for one in titled]):
        raise CommandError(printable(_not_found(api, name, where, answer)))
    places = list(dict.fromkeys(map(place, named)))
    if len(places) > 1:
        choices = "; ".join(places[:MOST_NAMED])
        problem = f"Several jobs have that name: {choices}. Add -n, --kind or --cluster."
        raise CommandError(printable(problem))
    if len(named) > 1:
        note(f"This is the newest of {len(named)} jobs of that name.")
    return named[0]["uid"]


def place(job: Json) -> str:
    parts = filter(None, (job["cluster"], job["namespace"], job["name"]))
    return f"{'/'.join(parts)} ({job['kind']})"


def _search(api: Api, text: str, where: Json) -> Json:
    return api.get("jobs", where | {"q": text, "include_deleted": "true", "limit": PAGE}, "items")


def _narrowed(api: Api, name: str, prefix: str, where: Json) -> tuple[Json, Json]:
    """The filters and their answer. `prefix` is a namespace, or kubectl's kind or kind.group."""
    kind, dot, _ = prefix.partition(".")
    readings: list[Json] = [{"kind": kind}, {}] if dot else [{"namespace": prefix}, {"kind": kind}]
    refusals = []
    for reading in readings if prefix else [{}]:
        try:
            return where | reading, _search(api, name, where | reading)
        except BadValue as refusal:
            refusals.append(refusal)
    raise refusals[-1 if dot else 0]


def _not_found(api: Api, name: str, where: Json, answer: Json) -> str:
    if answer["access"] == "none":
        return NO_ACCESS
    if answer["count"] > len(answer["items"]):
        return f"Too many jobs have {name!r} in their names. Add -n, or give its UID."
    alike = list(dict.fromkeys(one["name"] for one in answer["items"])) or _near(api, name, where)
    hint = [f"Did you mean {', '.join(alike[:MOST_NAMED])}?"] if alike else []
    if doubts := [one["message"] for one in answer["caveats"] if one["code"] != "history"]:
        return " ".join([f"No job named {name!r} was found, but it may exist.", *doubts, *hint])
    return " ".join([f"No job that you may see is named {name!r}.", *hint])


def _near(api: Api, name: str, where: Json) -> list[str]:
    """A slip leaves one half of a name whole, and so does the ending of a pod's name."""
    halves = filter(None, (name[: len(name) // 2], name[len(name) // 2 :]))
    names = {one["name"] for half in halves for one in _search(api, half, where)["items"]}
    return get_close_matches(name, names, cutoff=0.7)
