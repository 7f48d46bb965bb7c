"""The parts of a summary that all kinds keep in the same place."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from dashboard.kinds.kind import kind_of
from dashboard.kinds.summary import (
    LONGEST_MESSAGE,
    LONGEST_NAME,
    LONGEST_WORD,
    MOST_CONDITIONS,
    POD_TROUBLES,
    Condition,
    State,
    Step,
    Summary,
)
from tenants import raw
from tenants.kube.names import LABEL_VALUE
from tenants.raw import Json

UNDATED = datetime.min.replace(tzinfo=UTC)  # sorts before every real time
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
MOST_CONDITIONS_READ = 1000
MESSAGE_HEAD = 100


def word(value: Any, *path: str) -> str:
    return raw.text(value, *path, limit=LONGEST_WORD)


def name(value: Any, *path: str) -> str:
    return raw.text(value, *path, limit=LONGEST_NAME)


def message(value: Any, *path: str) -> str:
    return shortened(raw.dig(value, *path), LONGEST_MESSAGE)


def shortened(text: Any, limit: int) -> str:
    """Cuts the middle out of long text, since a traceback or log names the cause at its end."""
    if isinstance(text, str) and len(text) > limit:
        text = f"{text[:MESSAGE_HEAD]} … {text[MESSAGE_HEAD + 3 - limit :]}"
    return raw.text(text, limit=limit)


def count(value: Any, *path: str) -> int:
    """A counter that the engine leaves out while it is zero."""
    return max(0, raw.integer(value, *path) or 0)


def selector(label: str, value: Any) -> str:
    return f"{label}={value}" if isinstance(value, str) and LABEL_VALUE.fullmatch(value) else ""


def begin(obj: Json, pod_label: str) -> Summary:
    """A Summary with what every kind has in its metadata: queue, priority and owner."""
    metadata = raw.mapping(obj, "metadata")
    labels = raw.mapping(metadata, "labels")
    summary = Summary(
        queue=name(labels.get(QUEUE_LABEL)),
        priority=word(labels.get(PRIORITY_LABEL)),
        pod_selector=selector(pod_label, metadata.get("name")),
    )
    if references := owner_references(obj):
        rank = own.rank if (own := kind_of(obj)) else 0
        for reference in references:
            if (owner := kind_of(reference)) and owner.rank > rank:
                summary.owner_uid, summary.owner_kind = word(reference, "uid"), owner.key
                break
    return summary


def owner_references(obj: Json) -> list[Json]:
    """The object's ownerReferences, with its controller first."""
    references = raw.records(obj, "metadata", "ownerReferences")
    return sorted(references, key=lambda reference: reference.get("controller") is not True)


def owner_name(obj: Json, kind: str) -> str:
    names = (name(one, "name") for one in owner_references(obj) if one.get("kind") == kind)
    return next(names, "")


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


def conditions_of(status: Json) -> Conditions:
    return Conditions(read_conditions(status))


def explain(summary: Summary, condition: Condition | None) -> None:
    if condition:
        summary.reason, summary.message = condition.reason, condition.message


def note_pod_trouble(summary: Summary, reason: str, since: datetime | None) -> None:
    """Records a pod's trouble, for engines that repeat why a pod cannot start."""
    if reason in POD_TROUBLES and not summary.trouble:
        summary.trouble, summary.trouble_since = POD_TROUBLES[reason], since


def refine_running(summary: Summary, steps: Sequence[Step], *, suspended: bool = False) -> None:
    """Engines call a workflow Running while it is paused too, and before its first pod runs."""
    states = {step.state for step in steps if step.requests}
    summary.holding = State.RUNNING in states
    if suspended or (not summary.holding and any(step.state == State.PAUSED for step in steps)):
        summary.state = State.PAUSED
    elif states == {State.QUEUED}:
        summary.state = State.QUEUED


def suspend(summary: Summary) -> None:
    """Kueue holds a job back by suspending it. If the job has no queue, a person suspended it."""
    summary.state, summary.suspended = State.QUEUED if summary.queue else State.PAUSED, True
