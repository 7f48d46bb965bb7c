"""`porthole jobs`, `usage` and `teams`. Rows go to stdout, and caveats to stderr."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from dashboard.ops.client import columns, credentials
from dashboard.ops.client.api import Json
from dashboard.ops.client.output import (
    NO_ACCESS,
    note,
    note_caveats,
    print_csv,
    print_table,
    writing,
)
from dashboard.ui import formats


def jobs(output: str, **options: Any) -> int:
    answer = _read("jobs", ("uid",), **options)
    items = answer["items"]

    def as_csv() -> None:
        print_csv(columns.JOB_FIELDS, map(columns.job_cells, items), answer["caveats"])

    def as_table() -> None:
        several = len({item.get("cluster") for item in items}) > 1
        sort = options.get("sort") or ""
        print_table(columns.job_columns(datetime.now(UTC), with_cluster=several, sort=sort), items)

    return _show(output, answer, as_table, as_csv)


def usage(output: str, **options: Any) -> int:
    answer = _read("usage", columns.KEYS, **options)
    items, total = answer["items"], answer["total"]
    asked = (options["by"] or "submitter", options["then_by"])
    groupings = {key: by.strip() for key, by in zip(columns.KEYS, asked, strict=True) if by}
    if unknown := total["unknown_demand"]:
        note(f"Jobs whose hours are unknown, wholly or in part, and so not counted: {unknown}.")

    def as_csv() -> None:
        header = [*groupings.values(), *columns.USAGE_FIELDS, "previous_gpu_hours"]
        header += columns.LATER_USAGE_FIELDS
        print_csv(
            header, (columns.usage_cells(item, groupings) for item in items), answer["caveats"]
        )

    def as_table() -> None:
        since, until = (
            answer[name] and formats.timestamp(datetime.fromisoformat(answer[name]))
            for name in ("since", "until")
        )
        print(f"Usage from {since or 'the first record'} to {until}\n")
        before = (answer.get("previous") or {}).get("total")
        last = total | {"key": "TOTAL", "then_key": " ", "previous": before}
        print_table(columns.usage_columns(groupings, answer.get("currency")), [*items, last])

    return _show(output, answer, as_table, as_csv)


def teams(output: str, **options: Any) -> int:
    answer = _read("teams", ("name",), **options)
    items = answer["items"]

    def as_csv() -> None:
        print_csv(columns.TEAM_FIELDS, map(columns.team_cells, items), answer["caveats"])

    def as_table() -> None:
        print_table(columns.team_columns(answer["currency"]), items)

    return _show(output, answer, as_table, as_csv)


def _read(
    route: str,
    identity: tuple[str, ...],
    *,
    url: str | None,
    token_file: str | None,
    ca_file: str | None,
    limit: int | None,
    q: list[str],
    **filters: Any,
) -> Json:
    api = credentials.connect(url, token_file, ca_file)
    answer, steady = api.rows(route, filters | {"q": " ".join(q) or None}, limit, identity)
    note_caveats(answer["caveats"])
    if answer["access"] == "none":
        note(NO_ACCESS)
    elif not answer["count"]:
        note(f"No {'team' if route == 'teams' else 'job'} that you may see matches.")
    elif not steady:
        note("The list changed while it was read, so a row may be missing.")
    elif len(answer["items"]) < answer["count"]:
        note(f"These are the first {len(answer['items'])} of {answer['count']} rows.")
    return answer


def _show(
    output: str, answer: Json, as_table: Callable[[], None], as_csv: Callable[[], None]
) -> int:
    def write() -> None:
        if output == "json":
            print(json.dumps(answer, indent=2))
        elif output == "csv":
            as_csv()
        elif answer["items"]:
            as_table()

    return writing(write)
