"""Stores what settling worked out, and writes only the rows that differ."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any

from dashboard.accounting.attempts import AttemptValues
from dashboard.accounting.models import Recheck
from dashboard.jobs.ledger.models import Booking
from dashboard.jobs.models import Attempt, Job, JobAncestor, Span
from dashboard.jobs.spans import SpanValues
from dashboard.jobs.sql import among
from dashboard.kinds.endings import Ending
from dashboard.kinds.intervals import OPEN
from dashboard.kinds.units import to_time
from dashboard.notifications import outbox
from tenants.batches import batched
from tenants.clusters import Cluster
from tenants.sync.bulk import insert, upsert
from tenants.sync.registry import Change
from tenants.sync.state import touch_each

_ATTEMPT = ("started", "ended", "ended_by", *Ending._fields[1:], "pod", "node")


@dataclass
class Results:
    """Each field is by job UID. A job that a field lacks keeps the rows that it has."""

    spans: dict[str, list[SpanValues]] = field(default_factory=dict)
    attempts: dict[str, list[AttemptValues]] = field(default_factory=dict)
    ancestors: dict[str, list[str]] = field(default_factory=dict)
    rechecks: dict[str, float] = field(default_factory=dict)  # when to settle it again

    def drop(self, uid: str) -> None:
        for by_job in vars(self).values():
            by_job.pop(uid, None)

    def save(
        self, cluster: Cluster, changes: list[Change], unused: list[Job], now: datetime
    ) -> None:
        """`changes` has every job that was settled. The `unused` are deleted."""
        if unused:
            Job.in_cluster(cluster).filter(uid__in=[job.uid for job in unused]).delete()
        jobs = {change.after.uid: change.after for change in changes}
        changed = [one.after for one in changes if one.after.values() != one.before.values()]
        upsert(Job, changed)
        spans = {uid: map(_span_row, its) for uid, its in self.spans.items()}
        attempts = {uid: map(_attempt_row, its) for uid, its in self.attempts.items()}
        others = _replace(Span, SpanValues._fields, spans) | _replace(Attempt, _ATTEMPT, attempts)
        _replace(JobAncestor, ("owner",), {uid: zip(its) for uid, its in self.ancestors.items()})
        self._plan_rechecks(cluster, now)
        touched = chain(changed, unused, map(jobs.__getitem__, others))
        touch_each(cluster, ((job.resource, job.namespace_uid) for job in touched))
        Booking.note(cluster, chain(jobs.values(), unused), now)
        outbox.note_changes(cluster, changes, now)

    def _plan_rechecks(self, cluster: Cluster, now: datetime) -> None:
        pending = Recheck.in_cluster(cluster).filter(what=Recheck.What.JOB, at__gt=now)
        planned = {(one.key, one.at) for one in among(pending, "key", self.rechecks)}
        wanted = {(uid, to_time(at)) for uid, at in self.rechecks.items()} - planned
        rows = ((cluster.id, Recheck.What.JOB.value, *one) for one in wanted)
        insert(Recheck, ("cluster_id", "what", "key", "at"), rows)


def _span_row(span: SpanValues) -> tuple[Any, ...]:
    return span.start, None if span.end == OPEN else span.end, *span[2:]


def _attempt_row(attempt: AttemptValues) -> tuple[Any, ...]:
    times = attempt.started, None if attempt.ended == OPEN else attempt.ended
    if not attempt.cause:
        return *times, "", None, "", "", None, "", "", ""
    return *times, *attempt.cause.ending, attempt.cause.pod, attempt.cause.node


def _replace(
    model: Any, fields: Sequence[str], wanted: Mapping[str, Iterable[Sequence[Any]]]
) -> set[str]:
    """Makes each job's rows the `wanted` ones. Returns the jobs whose rows changed."""
    stored: dict[tuple[Any, ...], list[int]] = {}
    for pk, *values in among(model.objects.values_list("pk", "job", *fields), "job", wanted):
        stored.setdefault(tuple(values), []).append(pk)
    new = []
    for uid, rows in wanted.items():
        for row in rows:
            if same := stored.get((uid, *row)):
                same.pop()
            else:
                new.append((uid, *row))
    for batch in batched(pk for pks in stored.values() for pk in pks):
        model.objects.filter(pk__in=batch).delete()
    insert(model, ("job", *fields), new)
    return {row[0] for row in new} | {values[0] for values, pks in stored.items() if pks}
