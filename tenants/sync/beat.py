from typing import Any

from celery.beat import ScheduleEntry, Scheduler
from redis import RedisError

from tenants.redis import key, redis

QUEUE = "periodic"


class PatientScheduler(Scheduler):
    """Skips a tick while earlier ones are still queued, so an outage leaves no backlog."""

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        try:
            waiting = redis().llen(key(QUEUE))
        except RedisError:
            return
        if waiting < 2 * len(self.schedule):
            super().apply_entry(entry, producer)
