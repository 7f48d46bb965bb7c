"""Brings jobs' lines in the ledger up to date. The caller is `writing_jobs`.

A job's lines and the sums change in one transaction, so a worker that dies loses nothing.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from math import inf
from typing import Any

import orjson
from django.conf import settings
from django.db.models import F, Sum
from django.db.models.functions import Floor

from dashboard.jobs.ledger import closing, memberships
from dashboard.jobs.ledger.calendar import DAY, day_at, first_of, first_open_month
from dashboard.jobs.ledger.closing import Booked
from dashboard.jobs.ledger.lines import OF_JOB, OF_SPAN, Facts, Line, id_of, life_of, lines_of
from dashboard.jobs.ledger.models import LASTING, Book, Booking, MonthSum
from dashboard.jobs.ledger.posting import Posting
from dashboard.jobs.models import Job, JobAncestor, Span, Use
from dashboard.jobs.sql import Listed
from tenants.sync.bulk import insert

logger = logging.getLogger(__name__)

MOST_DAYS = 3660  # anyone can write any start into a job's status
NEVER = 1e18  # the end of a job that is active. JSON has no infinity
_STORED = ("resource", "namespace_uid", "due", "began", "ended", "overnight", "booked")


def book_jobs(book: Book, uids: Collection[str], now: datetime) -> None:
    _Batch(book, uids, now).run()


def _by_job(rows: Iterable[tuple[Any, ...]]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for row in rows:
        found[row[0]].append(row[1:])
    return found


class _Batch:
    def __init__(self, book: Book, uids: Collection[str], now: datetime) -> None:
        self.book, self.uids, self.now, listed = book, uids, now, Listed(list(uids))
        today = day_at(now)
        self.days = range(max(book.first_day, today - MOST_DAYS), today + 1)
        self.closed_before = first_of(first_open_month(now)) if book.filled else 0
        self.label_keys = sorted(settings.JOBS.billing_labels)
        rows = Job.unscoped.filter(uid__in=listed).values_list(*OF_JOB, named=True)
        self.jobs: dict[str, Any] = {job.uid: job for job in rows}
        stored = Booking.unscoped.filter(uid__in=listed).values_list("uid", "booked")
        self.booked = {uid: Booked.from_json(text) for uid, text in stored}
        spans = Span.objects.filter(job__in=listed).order_by("job", "start")
        self.spans = _by_job(spans.values_list("job", *OF_SPAN))
        self.owners = _by_job(self._owners())
        self.uses = _by_job(self._uses())
        self.posting = Posting()
        self._load_facts({line[0] for one in self.booked.values() for line in one.lines})

    def _owners(self) -> Iterable[tuple[Any, ...]]:
        owned = [uid for uid, job in self.jobs.items() if job.owner_uid]
        links = JobAncestor.objects.filter(job__in=Listed(owned))
        return links.values_list("job", "owner__resource") if owned else ()

    def _uses(self) -> Iterable[tuple[Any, ...]]:
        if not (measured := [uid for uid, job in self.jobs.items() if job.measured_gpu_seconds]):
            return ()
        rows = Use.objects.filter(job__in=Listed(measured))
        days = rows.values_list("job", Floor(F("start") / float(DAY)), "gpu_type")
        return days.annotate(Sum("measured"), Sum("busy"), Sum("idle"))

    def _load_facts(self, ids: set[int]) -> None:
        if ids:
            rows = MonthSum.unscoped.filter(pk__in=Listed(list(ids), numbers=True))
            for id, *values in rows.values_list("pk", *Facts._fields):
                facts = Facts(*values)
                labels = tuple(sorted(dict(facts.labels).items()))
                self.posting.facts[id] = facts._replace(labels=labels)

    def run(self) -> None:
        rows = []
        for uid in self.uids:
            job, before = self.jobs.get(uid), self.booked.get(uid, Booked())
            # Lines without facts belong to sums that retention has removed.
            old = [line for line in before.lines if line[0] in self.posting.facts]
            before = before._replace(lines=old)
            try:
                after = self._rebooked(job, before) if job else self._withdrawn(before)
            except Exception:  # one tenant's odd job must not stop the books
                logger.exception("Cannot book the job %s", uid)
                after = before
            self.posting.replace(before.lines, after.lines)
            if job:
                rows.append((job.cluster_id, uid, *self._row(job, after)))
        facts = {id: self.posting.facts[id] for id in self.posting.months}
        self.posting.save(memberships.teams_of(self.book, facts, self.now))
        # A day early, since a reader's clock may be ahead.
        if any(
            one.month < first_open_month(self.now + timedelta(days=1)) for one in facts.values()
        ):
            Book.touch(self.book.cluster)
        updates = ", ".join(f"{name} = excluded.{name}" for name in _STORED)
        fields = ("cluster_id", "uid", *_STORED)
        insert(Booking, fields, rows, f"ON CONFLICT (uid) DO UPDATE SET {updates}")
        if gone := [uid for uid in self.uids if uid not in self.jobs]:
            Booking.unscoped.filter(uid__in=Listed(gone)).delete()

    def _row(self, job: Any, booked: Booked) -> tuple[Any, ...]:
        (began, ended), midnight = life_of(job), self.days.stop * DAY
        overnight = ended == inf or began // DAY != ended // DAY
        due = midnight if ended >= midnight else None
        text = orjson.dumps(tuple(booked)).decode()
        return job.resource, job.namespace_uid, due, began, min(ended, NEVER), overnight, text

    def _rebooked(self, job: Any, before: Booked) -> Booked:
        uid = job.uid
        owners = {resource for (resource,) in self.owners.get(uid, ())}
        if job.owner_uid and not owners.issuperset(before.owners):
            days = (day + 1 for _, day, away, *_ in before.lines if away != LASTING)
            before = before._replace(sealed=max(days, default=0))
        spans, uses = self.spans.get(uid, ()), self.uses.get(uid, ())
        lines = lines_of(job, owners, spans, uses, self.label_keys, self.days)
        fixed = max(self.closed_before, before.sealed)
        booked = self._lines(before, fixed)
        if any(line.day < fixed for line in (*booked, *lines)):
            added = set(self.label_keys).difference(before.label_keys)
            new_labels = {key: value for key, value in (job.labels or {}).items() if key in added}
            booked = [closing.with_new_facts(line, owners, new_labels) for line in booked]
            fixed_before = before.fixed_before(self.closed_before)
            lines = closing.with_closed_kept(booked, lines, fixed_before, self.closed_before)
        return Booked(self._stored(lines), self.label_keys, sorted(owners), before.sealed)

    def _withdrawn(self, before: Booked) -> Booked:
        """Takes back the lines of a job whose row is gone."""
        fixed_before = before.fixed_before(self.closed_before)
        kept = [line for line in self._lines(before, fixed_before) if line.day < fixed_before]
        return Booked(self._stored(closing.cancelled(kept)))

    def _lines(self, booked: Booked, fixed: int) -> list[Line]:
        """The booked lines before the day `fixed`, and any line that was LASTING by then."""
        return [
            Line(self.posting.facts[id], day, away, amounts, wait)
            for id, day, away, wait, *amounts in booked.lines
            if day - (away == LASTING) < fixed
        ]

    def _stored(self, lines: Iterable[Line]) -> list[list[Any]]:
        stored = []
        for facts, day, away, amounts, wait in lines:
            self.posting.facts.setdefault(id := id_of(facts), facts)
            stored.append([id, day, away, wait, *amounts])
        return stored
