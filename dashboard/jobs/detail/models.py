"""How containers died, kept because controllers delete the pods soon after."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db import models

from dashboard.jobs.detail.pods import Attempt
from dashboard.jobs.kinds.summary import State
from tenants.sync.rows import Cached

MOST_EXITS = 10


class Reading(NamedTuple):
    selectors: list[str]
    owners: dict[str, str]
    failures: list[Attempt]


class FailedPod(Cached):
    """Only a pod that has had a failure gets a row."""

    keeps_history = True

    selectors = models.TextField(default="")  # its job labels as `label=value`, between spaces
    owners = models.JSONField(default=dict)  # kind -> UID
    exits = models.JSONField(default=list)  # the latest few, oldest first
    recorded = models.DateTimeField(null=True)  # when Porthole first saw it fail

    class Meta:
        indexes = [models.Index(fields=["namespace_uid", "created"])]

    def absorb(self, reading: Reading, now: datetime) -> None:
        self.selectors = f" {' '.join(reading.selectors)} "
        self.owners = reading.owners
        self.recorded = self.recorded or now
        exits = {(kept["container"], kept["number"]): kept for kept in self.exits}
        for failure in reading.failures:
            key = failure.container, failure.number
            exits[key] = _stored(failure, exits[key]["at"] if key in exits else now.isoformat())
        self.exits = sorted(exits.values(), key=lambda kept: kept["at"])[-MOST_EXITS:]

    def failures(self) -> list[Attempt]:
        return [
            Attempt(
                pod=self.name,
                state=State.FAILED,
                **kept | {"at": datetime.fromisoformat(kept["at"])},
            )
            for kept in self.exits
        ]


def _stored(failure: Attempt, first_seen: str) -> dict[str, Any]:
    return {
        "container": failure.container,
        "number": failure.number,
        "reason": failure.reason,
        "code": failure.code,
        "node": failure.node,
        "at": failure.at.isoformat() if failure.at else first_seen,
    }
