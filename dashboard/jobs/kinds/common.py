"""The parts of a summary that all kinds keep in the same place."""

import re
from datetime import datetime
from typing import Any

from dashboard.jobs.kinds.summary import (
    LONGEST_MESSAGE,
    LONGEST_NAME,
    LONGEST_WORD,
    MOST_CONDITIONS,
    Condition,
    State,
    Summary,
)
from tenants import raw
from tenants.raw import Json

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
MOST_CONDITIONS_READ = 1000
# A job is listed under its owner. Each of these can own only later kinds, so that no circle of
# owner references can hide jobs.
OWNING_KINDS = {
    "Workflow": "argo",
    "FlyteWorkflow": "flyte",
    "AppWrapper": "appwrapper",
    "RayJob": "rayjob",
}


def word(value: Any, *path: str) -> str:
    return raw.text(value, *path, limit=LONGEST_WORD)


def name(value: Any, *path: str) -> str:
    return raw.text(value, *path, limit=LONGEST_NAME)


def message(value: Any, *path: str) -> str:
    return raw.text(value, *path, limit=LONGEST_MESSAGE)


def count(value: Any, *path: str) -> int:
    """A counter that the engine leaves out while it is zero."""
    return max(0, raw.integer(value, *path) or 0)


def selector(label: str, value: Any) -> str:
    return f"{label}={value}" if isinstance(value, str) and LABEL_VALUE.fullmatch(value) else ""


def begin(obj: Json, pod_label: str) -> Summary:
    metadata = raw.mapping(obj, "metadata")
    labels = raw.mapping(metadata, "labels")
    owners = [one for one in raw.records(metadata, "ownerReferences") if _rank(one) < _rank(obj)]
    controllers = [owner for owner in owners if owner.get("controller") is True] or owners
    return Summary(
        queue=name(labels.get(QUEUE_LABEL)),
        priority=word(labels.get(PRIORITY_LABEL)),
        owner_uid=word(controllers[0], "uid") if controllers else "",
        owner_kind=OWNING_KINDS[controllers[0]["kind"]] if controllers else "",
        pod_selector=selector(pod_label, metadata.get("name")),
    )


def _rank(obj: Json) -> int:
    kind = word(obj, "kind")
    return [*OWNING_KINDS, kind].index(kind)


def read_conditions(status: Json, time_key: str = "lastTransitionTime") -> list[Condition]:
    return [
        Condition(
            word(item.get("type")),
            word(item.get("status")),
            word(item.get("reason")),
            message(item.get("message")),
            raw.moment(item.get(time_key)),
        )
        for item in raw.records(status, "conditions")[-MOST_CONDITIONS_READ:]
    ]


class Conditions:
    """The last condition of each type."""

    def __init__(self, listed: list[Condition]) -> None:
        self.by_type = {condition.type: condition for condition in listed}
        self.kept = tuple(self.by_type.values())[-MOST_CONDITIONS:]

    def get(self, type: str, status: str = "True") -> Condition | None:
        condition = self.by_type.get(type)
        return condition if condition and condition.status == status else None

    def since(self, type: str, status: str = "True") -> datetime | None:
        condition = self.get(type, status)
        return condition.changed if condition else None


def explain(summary: Summary, condition: Condition | None) -> None:
    if condition:
        summary.reason, summary.message = condition.reason, condition.message


def suspended_state(summary: Summary) -> State:
    """Kueue holds a job back by suspending it. With no queue, a person did."""
    return State.QUEUED if summary.queue else State.PAUSED
