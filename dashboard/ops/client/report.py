"""`porthole job`: one job, as the top of its page tells it."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from urllib.parse import urljoin

from dashboard.ops.client import credentials
from dashboard.ops.client.api import Api, Json
from dashboard.ops.client.finding import place, uid_of
from dashboard.ops.client.output import (
    Column,
    note,
    note_caveats,
    print_table,
    printable,
    wrapped,
    writing,
)
from dashboard.ops.processes import CommandError
from dashboard.ui import formats

MOST_ATTEMPTS = 10


def job(
    name: str,
    output: str,
    url: str | None,
    token_file: str | None,
    ca_file: str | None,
    **where: list[str] | None,
) -> int:
    api = credentials.connect(url, token_file, ca_file)
    found = api.get(f"jobs/{uid_of(api, name, where)}", {}, "verdict")
    note_caveats(found["caveats"])
    never_ran = found["state"] == "queued" and not (found["started"] or found["trouble"])
    found["position"] = _read_live(api, found, "position", "text") if found["waiting"] else None
    found["log"] = None if never_ran else _read_live(api, found, "log", "lines")
    if output == "json":
        return writing(lambda: print(json.dumps(found, indent=2)))
    return writing(lambda: _print(found, urljoin(api.site, found["page"])))


def _read_live(api: Api, job: Json, part: str, expected: str) -> Json | None:
    """The rest of the report is worth having while the cluster does not answer."""
    try:
        return api.get(f"jobs/{job['uid']}/{part}", {}, expected)
    except CommandError as error:
        note(f"Its {part} could not be read: {error}")
        return None


def _print(job: Json, address: str) -> None:
    print(printable(place(job)), printable(job["verdict"]["headline"]), sep="\n", end="\n\n")
    _print_paragraphs(job["verdict"]["paragraphs"])
    if job["position"] and job["position"]["text"]:
        _print_paragraphs([f"Position in the queue: {job['position']['text']}"])
    if job["log"]:
        _print_log(job["log"])
    for label, value in _facts(job):
        if value:
            print(f"{label + ':':<13}{printable(value)}")
    if len(attempts := job["attempts"]) > 1:
        print()
        numbered = [one | {"number": number} for number, one in enumerate(attempts, 1)]
        print_table(ATTEMPT_COLUMNS, numbered[-MOST_ATTEMPTS:])
    print(f"\n{printable(address)}")


def _print_paragraphs(paragraphs: Iterable[str | None]) -> None:
    for paragraph in filter(None, paragraphs):
        print(wrapped(paragraph), end="\n\n")


def _print_log(log: Json) -> None:
    _print_paragraphs(log["paragraphs"])
    for heading, lines in (
        ("A guess at the cause, from the text of the log:", log["guess"]),
        (f"Last lines of {log['pod']}:", log["lines"]),
    ):
        if lines:
            shown = (f"  {printable(line.expandtabs())}" for line in lines)
            print(printable(heading), *shown, sep="\n", end="\n\n")
    _print_paragraphs([log["note"], f"{log['pod']} has printed nothing." * (log["lines"] == [])])
    if log["command"] or (log["note"] and log["log_store"]):
        more = (
            f"Whole log: {log['command']}" if log["command"] else f"Log store: {log['log_store']}"
        )
        print(printable(more), end="\n\n")


def _facts(job: Json) -> Iterator[tuple[str, str | None]]:
    trust = job["submitter_trust"].replace("admission", "set at admission")
    yield "Submitter", f"{job['submitter']} ({trust})" if job["submitter"] else "Unattributed"
    yield "Title", job["title"]
    yield "Queue", job["queue"]
    yield "Submitted", _time(job["created"])
    for name in ("started", "finished", "deleted"):
        yield name.capitalize(), _time(job[name])
    state = None if job["deleted"] else job["state"]
    for label, seconds in (
        ("Waiting for" if state == "queued" else "Waited", job["wait_seconds"]),
        ("Running for" if state == "running" else "Ran for", job["run_seconds"]),
    ):
        yield label, None if seconds is None else formats.duration(seconds)
    amounts = (f"{name} {formats.number(job[name.lower()])}" for name in ("GPUs", "CPUs"))
    yield "Requested", ", ".join([*amounts, f"memory {formats.size(job['memory'])}"])
    yield "GPUs held", None if job["gpus_held"] == 0 else formats.number(job["gpus_held"])
    yield "GPU type", job["gpu_type"]
    bound = "at least " if job["usage_incomplete"] else "about " if job["estimated"] else ""
    if job["gpu_hours"] != 0:
        yield "GPU-hours", (bound if job["gpu_hours"] else "") + formats.number(job["gpu_hours"])
    if job["gpu_utilization"] is not None:
        yield "GPU use", formats.percent(job["gpu_utilization"])
    if job["cost"]:
        yield "Cost", f"{bound}{formats.money(job['cost'])} {job['currency']}"


def _time(text: str | None) -> str | None:
    return text and formats.timestamp(datetime.fromisoformat(text))


ATTEMPT_COLUMNS = [
    Column("ATTEMPT", lambda one: str(one["number"]), numeric=True),
    Column("STARTED", lambda one: _time(one["started"])),
    Column("ENDED", lambda one: _time(one["ended"])),
    Column("GPU-HOURS", lambda one: formats.number(one["gpu_hours"]), numeric=True),
    Column("ENDED-BY", lambda one: one["ended_by"]),
]
