"""Keeps one cluster's ledger: books changed jobs, fills it from old ones, and forgets old sums."""

import random
from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Max, Q

from dashboard.jobs.ledger import memberships, tariffs
from dashboard.jobs.ledger.booking import book_jobs
from dashboard.jobs.ledger.calendar import MONTHS, day_at, first_of, month_of
from dashboard.jobs.ledger.models import Book, Booking, DaySum, MonthSum
from dashboard.jobs.lock import writing_jobs
from dashboard.jobs.models import Job, JobAncestor
from dashboard.jobs.resources import ACCOUNTED
from dashboard.jobs.sql import Listed
from tenants.batches import BATCH
from tenants.clusters import Cluster
from tenants.sync.freshness import CacheState, first_sync_is_running
from tenants.sync.state import SyncState


def keep(cluster: Cluster, now: datetime) -> bool:
    """Books one batch of jobs. Says whether more may be waiting."""
    if not (basis := memberships.basis(cluster)):
        return False
    found = Book.in_cluster(cluster).first()
    if not (found and found.filled) and first_sync_is_running(cluster):
        return False
    due = Booking.in_cluster(cluster).filter(due__lte=now.timestamp())
    if found and found.teams_from == basis and not _must_fill(found) and not due.exists():
        return False
    with writing_jobs(cluster):
        book = book_of(cluster, now)
        if book.teams_from != basis:
            memberships.follow(book, now)
            book.teams_from = basis
        more = _must_fill(book) and _fill(book, now)
        # The first pass books every job, and nobody reads the sums before it ends.
        if book.filled or not more:
            if uids := list(due.order_by("due").values_list("uid", flat=True)[:BATCH]):
                book_jobs(book, uids, now)
            more |= len(uids) == BATCH
        if _must_fill(book) and not more:
            _end_filling(book, now)
        book.save_progress()
    return more


def book_of(cluster: Cluster, now: datetime) -> Book:
    """Opens the cluster's Book if it has none. The caller is `writing_jobs`."""
    return Book.in_cluster(cluster).first() or Book.unscoped.create(
        id=cluster.id,
        stamp=random.getrandbits(31),
        cluster_id=cluster.id,
        whole_from=_jobs_kept_from(cluster, now),
    )


def before_forgetting(cluster: Cluster, uids: Collection[str], now: datetime) -> None:
    """Leaves these jobs' hours in the ledger for good. The caller is `writing_jobs`."""
    book, bookings = book_of(cluster, now), Booking.in_cluster(cluster)
    # Children are booked too, while they still have an owner to be counted under.
    children = JobAncestor.objects.filter(owner__in=uids).values_list("job", flat=True)
    behind = {*uids, *children}
    if not _must_fill(book):
        current = bookings.filter(uid__in=Listed([*behind]), due=None)
        behind.difference_update(current.values_list("uid", flat=True))
    if behind:
        book_jobs(book, behind, now)
    bookings.filter(uid__in=uids).delete()


def forget_sums(cluster: Cluster, now: datetime) -> None:
    """Removes each month once all of it is older than PORTHOLE_LEDGER_DAYS."""
    if not (settings.LEDGER.days and Book.in_cluster(cluster).exists()):
        return
    first = month_of(day_at(now) - settings.LEDGER.days)
    old = MonthSum.in_cluster(cluster).filter(month__lt=first)
    with writing_jobs(cluster):
        book = book_of(cluster, now)
        book.first_day = max(book.first_day, first_of(first))
        book.whole_from = max(book.whole_from, MONTHS.start(first))
        book.save_progress()
    while ids := list(old.values_list("pk", flat=True)[:BATCH]):
        with writing_jobs(cluster):
            DaySum.objects.filter(of__in=ids).delete()
            old.filter(pk__in=ids).delete()
            Book.touch(cluster)


def _jobs_kept_from(cluster: Cluster, now: datetime) -> datetime:
    forgotten = SyncState.in_cluster(cluster).aggregate(at=Max("forgotten_until"))["at"]
    return max(filter(None, (now - timedelta(days=settings.JOBS.history_days), forgotten)))


def _must_fill(book: Book) -> bool:
    return not book.filled or book.labels.keys() != set(settings.JOBS.billing_labels)


def _fill(book: Book, now: datetime) -> bool:
    """Books one batch of a pass over every job. Oldest first, so that it changes few sums."""
    keys = sorted(settings.JOBS.billing_labels)
    if book.filling != keys:
        book.filling, book.last_created = keys, None
        book.labels = {key: since for key, since in book.labels.items() if key in keys}
    # With the cluster among its conditions, SQLite would not read this from one index.
    jobs = Job.unscoped.order_by("created", "uid")
    if last := book.last_created:
        jobs = jobs.filter(Q(created__gt=last) | Q(uid__gt=book.last_uid), created__gte=last)
    if batch := list(jobs.values_list("created", "uid", "cluster_id")[:BATCH]):
        book_jobs(book, [uid for _, uid, its in batch if its == book.cluster_id], now)
        book.last_created, book.last_uid, _ = batch[-1]
    return len(batch) == BATCH


def _end_filling(book: Book, now: datetime) -> None:
    # Months stay open until the first list is in, or the jobs and pods in it would count as late.
    first_list = CacheState(book.cluster).freshness([*settings.JOBS.resources, *ACCOUNTED])
    if book.filled or first_list.synced or first_list.problems:
        since = _jobs_kept_from(book.cluster, now) if book.filled else book.whole_from
        book.labels = {key: book.labels.get(key, since.timestamp()) for key in book.filling or ()}
        book.filled, book.filling = book.filled or now, None
        tariffs.record(now)
