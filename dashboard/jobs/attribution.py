"""Keeping each job's submitter in step with the people who are known."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson
from django.db import transaction
from django.db.models import QuerySet

from dashboard.jobs.known import KnownPeople, Recognized, read_known
from dashboard.jobs.ledger.models import Book, MonthSum
from dashboard.jobs.lock import writing_jobs
from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.sql import Listed
from dashboard.jobs.submitters.attribution import resolve
from dashboard.jobs.submitters.members import Members
from dashboard.jobs.submitters.people import KnownNames, People
from tenants.batches import batched
from tenants.clusters import MOST_CLUSTERS, Cluster
from tenants.redis import digest
from tenants.sync.bulk import insert
from tenants.sync.state import touch_each

RELOAD_SECONDS = 2
PART = 10_000  # deleted jobs that are read at once
COLUMNS = (
    "submitter",
    "submitter_username",
    "submitter_trust",
    "submitter_source",
    "submitter_folded",
)


class Attributor:
    """A label names only its namespace's own people, or a tenant could test who else is known."""

    def __init__(self, cluster: Cluster, known: KnownPeople, people: People) -> None:
        self.cluster, self.known, self.people = cluster, known, people
        self.recognized = set(known.recognized)
        members = Members(known.bound, known.signed_in)
        # A cached method would make a cycle, which keeps each outdated Attributor in memory.
        self.columns = lru_cache(50_000)(partial(_columns, people, members, self.recognized))

    def remembering(self, named: Iterable[tuple[str, str, str]]) -> "Attributor":
        """Stores each (evidence, namespace UID, username). Returns an Attributor with them."""
        rows = {(uid, digest(evidence), name) for evidence, uid, name in named if name}
        if not (new := rows - self.recognized):
            return self
        names = ("cluster_id", "namespace_uid", "evidence", "username")
        with transaction.atomic():
            values = ((self.cluster.id, *row) for row in sorted(new))
            insert(Recognized, names, values, "ON CONFLICT DO NOTHING")
        return current_attributor(self.cluster)


def _columns(
    people: People, members: Members, recognized: set[Any], evidence: str, namespace_uid: str
) -> dict[str, str]:
    def belongs(person: KnownNames) -> bool:
        if (namespace_uid, digest(evidence), person.username) in recognized:
            return True
        check = members.has_signed_in if person.subject else members.is_named
        return check(namespace_uid, person.username)

    own = people.among(belongs)
    vouched_for = people.among(lambda person: bool(person.subject) or belongs(person))
    found = resolve(orjson.loads(evidence), own, vouched_for)
    values = (found.name, found.username, str(found.trust), found.source, found.name.casefold())
    return dict(zip(COLUMNS, values, strict=True))


_latest: dict[int, Attributor] = {}  # by cluster id


def current_attributor(cluster: Cluster) -> Attributor:
    known, latest = read_known(cluster), _latest.get(cluster.id)
    if latest and (latest.cluster, latest.known) == (cluster, known):
        return latest
    if latest and (latest.cluster, latest.known.persons) == (cluster, known.persons):
        people = latest.people
    else:
        people = People(known.persons, cluster.settings.JOBS)
    latest = _latest[cluster.id] = Attributor(cluster, known, people)
    return latest


@lru_cache(maxsize=MOST_CLUSTERS)
def _attributor_during(cluster: Cluster, _period: int) -> Attributor:
    return current_attributor(cluster)


def recent_attributor(cluster: Cluster) -> Attributor:
    """Cheap enough to call for every object read."""
    return _attributor_during(cluster, int(time.monotonic() / RELOAD_SECONDS))


def history_in_parts(cluster: Cluster) -> Iterator[JobQuerySet]:
    """Deleted jobs. All at once, they would fill memory and hold up SQLite's checkpoints."""
    rest = deleted = Job.in_cluster(cluster).filter(deleted__isnull=False)
    while ends := list(rest.order_by("deleted").values_list("deleted", flat=True)[PART - 1 : PART]):
        yield rest.filter(deleted__lte=ends[0])
        rest = deleted.filter(deleted__gt=ends[0])
    yield rest


def correct_submitters(attributor: Attributor, jobs: JobQuerySet) -> None:
    cluster = attributor.cluster
    attributor, stale = _stale_rows(attributor, jobs, COLUMNS, "resource", "uid")
    for batch in batched(stale):
        with writing_jobs(cluster):
            for (evidence, namespace_uid), rows in groupby(batch, itemgetter(0, 1)):
                alike = Job.in_cluster(cluster).filter(uid__in=[row[-1] for row in rows])
                alike.filter(evidence=evidence).update(
                    **attributor.columns(evidence, namespace_uid)
                )
            touch_each(cluster, map(itemgetter(2, 1), batch))


def correct_ledger(attributor: Attributor, first_month: int = 0) -> None:
    """Closed months are corrected too: their evidence stays, and only the name changes."""
    sums = MonthSum.in_cluster(attributor.cluster).filter(month__gte=first_month)
    attributor, stale = _stale_rows(attributor, sums, COLUMNS[:2], "pk")
    for batch in batched(stale):
        with writing_jobs(attributor.cluster):
            Book.touch(attributor.cluster)
            for key, rows in groupby(batch, itemgetter(0, 1)):
                right = {name: attributor.columns(*key)[name] for name in COLUMNS[:2]}
                MonthSum.unscoped.filter(pk__in=[row[-1] for row in rows]).update(**right)


def _stale_rows(
    attributor: Attributor, rows: QuerySet[Any], columns: Sequence[str], *fields: str
) -> tuple[Attributor, list[tuple[Any, ...]]]:
    """The evidence, namespace UID and `fields` of each row whose `columns` are out of date.

    The returned Attributor also remembers the people whom the rows name now.
    """
    stored = list(rows.values_list("evidence", "namespace_uid", *columns).distinct())
    attributor = attributor.remembering(map(itemgetter(0, 1, 3), stored))
    right = itemgetter(*columns)
    stale = {row[:2] for row in stored if row[2:] != right(attributor.columns(*row[:2]))}
    if not stale:
        return attributor, []
    rows = rows.filter(evidence__in=Listed(sorted({evidence for evidence, _ in stale})))
    found = rows.values_list("evidence", "namespace_uid", *fields)
    return attributor, sorted(row for row in found if row[:2] in stale)
