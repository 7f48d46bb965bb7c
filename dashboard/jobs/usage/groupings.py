"""What usage can be grouped by, and which filters lead from a group back to its jobs."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Case, F, Q, TextField, Value, When
from django.db.models.functions import Concat

from dashboard.jobs.filters import NO_QUEUE, UNATTRIBUTED
from dashboard.jobs.usage.figures import Period
from tenants.models import Namespace

EARLIER = " (earlier namespace)"


@dataclass(frozen=True)
class Grouping:
    label: str
    key: Any  # an SQL expression over a job; None for days, of which a job can have several
    filters: Callable[[Any, Period], dict[str, str]]
    nameless: str = ""  # what to call the group with an empty key


def _namespace_key() -> Case:
    """The history of an earlier namespace is kept apart from today's of the same name."""
    known = Namespace.objects.all()
    earlier = Q(deleted__isnull=False, namespace__in=known.values("name"))
    earlier &= ~Q(namespace_uid__in=known.values("uid"))
    return Case(When(earlier, then=_joined("namespace", Value(EARLIER))), default="namespace")


def _queue_key() -> Case:
    """Queues of one name in two namespaces are two queues."""
    return Case(When(queue="", then="queue"), default=_joined("namespace", Value("/"), "queue"))


def _joined(*parts: Any) -> Concat:
    return Concat(*parts, output_field=TextField())


def _submitter_filters(key: str, _period: Period) -> dict[str, str]:
    return {"submitter": key or UNATTRIBUTED}


def _namespace_filters(key: str, _period: Period) -> dict[str, str]:
    return {"q": key.removesuffix(EARLIER)} if key.endswith(EARLIER) else {"namespace": key}


def _queue_filters(key: str, _period: Period) -> dict[str, str]:
    namespace, _, queue = key.partition("/")
    return {"namespace": namespace, "queue": queue} if key else {"queue": NO_QUEUE}


def _day_filters(day: date, period: Period) -> dict[str, str]:
    """The period can begin or end within a day."""
    start = datetime.combine(day, time(), UTC)
    since = period.since if period.since and period.since > start else day
    until = period.until if period.until < start + timedelta(days=1) else day
    return {"since": since.isoformat(), "until": until.isoformat()}


GROUPINGS = {
    "submitter": Grouping("Submitter", F("submitter"), _submitter_filters, "Unattributed"),
    "namespace": Grouping("Namespace", _namespace_key(), _namespace_filters),
    "queue": Grouping("Queue", _queue_key(), _queue_filters, "No queue"),
    "day": Grouping("Day", None, _day_filters),
}
