from typing import Any

from celery.beat import ScheduleEntry, Scheduler
from redis import RedisError

from tenants.redis import key, redis

QUEUE = "periodic"


class PatientScheduler(Scheduler):
    """Sends nothing while earlier ticks wait unread, so no backlog grows with workers down."""

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        try:
            waiting = redis().llen(key(QUEUE))
        except RedisError:
            return
        if waiting < 2 * len(self.schedule):
            super().apply_entry(entry, producer)
