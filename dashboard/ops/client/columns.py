"""What the clients show of a job and of a row of usage. `-o json` has every field."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from dashboard.ops.client.output import Column, Row
from dashboard.ui import formats

# The CSV columns, by the API's names. Scripts count on their places, so add at the end.
JOB_FIELDS = (
    *("namespace", "name", "kind", "uid", "state", "submitter", "queue", "group", "labels"),
    *("created", "started", "finished", "deleted", "wait_seconds", "run_seconds"),
    *("gpus", "gpus_held", "gpu_type", "gpu_hours", "estimated", "gpu_utilization"),
    *("idle_gpu_hours", "cost", "cpus", "memory", "trouble", "waiting", "reason", "message"),
    *("usage_incomplete", "ended_by", "cluster", "team", "worker"),
)
USAGE_FIELDS = (
    *("gpu_hours", "estimated_gpu_hours", "idle_gpu_hours", "gpu_utilization", "cost"),
    *("cpu_hours", "jobs", "unknown_demand", "succeeded", "failed", "failure_rate", "median_wait"),
    *("measured_gpu_hours", "known_cost", "unpriced_gpu_hours"),
)
# After `previous_gpu_hours`.
LATER_USAGE_FIELDS = ("memory_gib_hours", "late_gpu_hours", "p90_wait")
TEAM_FIELDS = (
    *("name", "since", "until", "gpu_hours", "budget_gpu_hours", "remaining_gpu_hours"),
    *("cost", "known_cost", "budget_cost", "remaining_cost", "runs_out", "partial"),
    "usage_incomplete",
)
KEYS = ("key", "then_key")
# The columns that a narrow terminal can do without, those that it misses least last.
SPARE_OF_JOBS = ("AGE", "GPUS", "SUBMITTER", "KIND", "RUN", "GPU-HOURS", "COST", "UTIL", "WORKER")
HEADERS = {"gpu_hours": "GPU-HOURS", "gpu_utilization": "UTIL", "run_seconds": "RUN"}
SPARE_OF_USAGE = ("JOBS", "UTIL", "IDLE", "FAILED", "ESTIMATED", "MEDIAN-WAIT", "CPU-HOURS")


def job_columns(now: datetime, *, with_cluster: bool = False, sort: str = "") -> list[Column]:
    def age(job: Row) -> str:
        return formats.duration(now - datetime.fromisoformat(job["created"])).split()[0]

    def state(job: Row) -> str:
        return job["state"] + (" (deleted)" if job["deleted"] else "")

    def hours(job: Row) -> str:
        mark = ">=" if job.get("usage_incomplete") else "~" if job.get("estimated") else ""
        return (mark if job.get("gpu_hours") else "") + formats.number(job.get("gpu_hours"))

    def run_time(job: Row) -> str | None:
        return formats.duration(job.get("run_seconds")) if job["started"] else None

    columns = [
        *([_text("CLUSTER", "cluster")] if with_cluster else []),
        Column("WORKER", lambda job: job.get("worker"), needs="worker"),
        *(_text(name.upper(), name) for name in ("namespace", "name", "kind")),
        Column("STATE", state),
        _text("SUBMITTER", "submitter"),
        _amount("GPUS", "gpus"),
        Column("GPU-HOURS", hours, numeric=True),
        _amount("UTIL", "gpu_utilization", formats.percent, optional=True),
        _summed("COST", "cost", formats.money, optional=True),
        Column("RUN", run_time, numeric=True),
        Column("AGE", age, numeric=True),
        Column("REASON", lambda job: " ".join((job.get("why") or "").split()), prose=True),
    ]
    field = sort.strip("- ").replace("-", "_").lower()
    sorted_by = HEADERS.get(field, field.upper())
    return _with_spares(columns, tuple(one for one in SPARE_OF_JOBS if one != sorted_by))


def usage_columns(groupings: Mapping[str, str], currency: str | None) -> list[Column]:
    columns = [
        *(_text(by.upper(), key) for key, by in groupings.items()),
        _summed("GPU-HOURS", "gpu_hours"),
        Column("PREVIOUS", _previous_hours, numeric=True, needs="previous"),
        _amount("ESTIMATED", "estimated_gpu_hours"),
        _amount("IDLE", "idle_gpu_hours", optional=True),
        _amount("UTIL", "gpu_utilization", formats.percent, optional=True),
        *([_summed(f"COST-{currency}", "cost", formats.money)] if currency else []),
        _summed("CPU-HOURS", "cpu_hours"),
        _amount("JOBS", "jobs"),
        _amount("FAILED", "failed"),
        _amount("MEDIAN-WAIT", "median_wait", formats.duration),
    ]
    return _with_spares(columns, SPARE_OF_USAGE)


def team_columns(currency: str | None) -> list[Column]:
    def of_budget(header: str, field: str, measure: str, spell: Callable[[float], str]) -> Column:
        budget, column = f"budget_{measure}", _amount(header, field, spell)

        def text(row: Row) -> str | None:
            at_most = field != budget and row["usage_incomplete"] and row[field] is not None
            return None if row[budget] is None else f"{'<=' if at_most else ''}{column.text(row)}"

        return replace(column, text=text, needs=budget)

    columns = [
        Column("TEAM", lambda row: row["name"] + " (your part)" * row["partial"]),
        _text("SINCE", "since"),
        _summed("GPU-HOURS", "gpu_hours"),
        of_budget("BUDGET", "budget_gpu_hours", "gpu_hours", formats.number),
        of_budget("LEFT", "remaining_gpu_hours", "gpu_hours", formats.number),
        *([_summed(f"COST-{currency}", "cost", formats.money)] if currency else []),
        of_budget(f"BUDGET-{currency}", "budget_cost", "cost", formats.money),
        of_budget(f"LEFT-{currency}", "remaining_cost", "cost", formats.money),
        _text("RUNS-OUT", "runs_out"),
    ]
    return _with_spares(columns, ("SINCE", f"BUDGET-{currency}", "BUDGET"))


def team_cells(team: Row) -> list[Any]:
    days = {
        name: team[name] and date.fromisoformat(team[name])
        for name in ("since", "until", "runs_out")
    }
    return [(team | days)[name] for name in TEAM_FIELDS]


def job_cells(job: Row) -> list[Any]:
    flat = job | {name: (job.get(name) or {}).get("code") for name in ("trouble", "waiting")}
    flat["labels"] = ",".join(f"{key}={value}" for key, value in (job.get("labels") or {}).items())
    return [flat.get(name) for name in JOB_FIELDS]


def usage_cells(row: Row, groupings: Mapping[str, str]) -> list[Any]:
    keys = [
        # A day is meant to become a date in a spreadsheet, unlike a name that looks like one.
        date.fromisoformat(row[key]) if by.lower() in ("day", "week") and row[key] else row[key]
        for key, by in groupings.items()
    ]
    previous = (row.get("previous") or {}).get("gpu_hours")
    return [
        *keys,
        *(row.get(name) for name in USAGE_FIELDS),
        previous,
        *map(row.get, LATER_USAGE_FIELDS),
    ]


def _previous_hours(row: Row) -> str | None:
    return row.get("previous") and formats.number(row["previous"]["gpu_hours"])


def _with_spares(columns: list[Column], headers: tuple[str, ...]) -> list[Column]:
    ranks = {header: rank for rank, header in enumerate(headers, 1)}
    return [replace(column, spare=ranks.get(column.header, 0)) for column in columns]


def _text(header: str, field: str) -> Column:
    return Column(header, lambda row: row.get(field))


def _amount(
    header: str, field: str, spell: Callable[[float], str] = formats.number, optional: bool = False
) -> Column:
    def text(row: Row) -> str:
        return formats.UNKNOWN if row.get(field) is None else spell(row[field])

    return Column(header, text, numeric=True, needs=field if optional else "")


def _summed(header: str, field: str, *how: Any, **options: Any) -> Column:
    """An amount that is a lower bound where some job's usage is unknown."""
    column = _amount(header, field, *how, **options)

    def text(row: Row) -> str:
        partial = row.get(field) and (row.get("unknown_demand") or row.get("usage_incomplete"))
        return f"{'>=' if partial else ''}{column.text(row)}"

    return replace(column, text=text)
