"""Counts that are kept between requests equal a plain count, whatever changes in between."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.job_list import kept
from dashboard.job_list.choices import UNATTRIBUTED
from dashboard.job_list.list_filter import JobListFilter
from dashboard.job_list.tallies import MOST_SUMS_KEPT, Tallies, grouped
from dashboard.jobs.indexes import GROUPED
from dashboard.jobs.models import WATCHED, Job, JobStamp
from dashboard.jobs.sql import NotAmong
from dashboard.jobs.tasks import forget_history
from dashboard.kinds.summary import Trouble
from dashboard.usage.filters import UsageFilter
from tenants.compiled import prepare
from tenants.models import Namespace
from tenants.sync.tasks import create_states
from tests.dashboard.kinds.watching import job, watch
from tests.dashboard.usage.test_scopes import EARLIER, PEOPLE, filtered, play, rights
from tests.support.served import first_cluster

pytestmark = pytest.mark.database
__all__ = ["rights"]

STATES = ("running", "failed", "succeeded")
QUERIES = [
    {"include_deleted": deleted, **others}
    for deleted in ("true", "false")
    for others in (
        *({}, {"mine": "true"}, {"state": "failed"}, {"kind": "pytorchjob", "state": "running"}),
        *({"q": "ld-1"}, {"q": "APOLLO ada"}, {"q": "1", "state": "succeeded"}, {"q": "b_1"}),
    )
]


def listed(jobs, sees, username, *, include_deleted, q="", mine="", **chosen):
    seen = [row for row in jobs if sees(row)]
    rows = {row.uid: row for row in seen if include_deleted == "true" or not row.deleted}

    def shown(row):
        owner = rows.get(row.owner_uid)
        return not owner or (owner.deleted and not row.deleted)

    def found(row):
        children = (one.name for one in seen if one.owner_uid == row.uid)
        text = " ".join([row.search, row.submitter_folded, *children])
        return all(term in text for term in q.lower().split())

    return [
        row
        for row in rows.values()
        if shown(row) and found(row) and (not mine or row.submitter_username == username)
        if all(getattr(row, name) == value for name, value in chosen.items())
    ]


def change(dice, places, usernames):
    """As any writer might, and none of these tells anyone."""
    jobs = list(Job.unscoped.order_by("name"))
    one, someone = dice.choice(jobs), dice.choice([*usernames, *PEOPLE])
    row = Job.unscoped.filter(uid=one.uid)
    family = row | Job.unscoped.filter(owner_uid=one.uid)
    namespace, uid = dice.choice(places)
    match dice.randrange(8):
        case 0:
            row.update(state=dice.choice(STATES))
        case 1:
            row.update(deleted=None if one.deleted else timezone.now())
        case 2:
            row.update(submitter=someone, submitter_username=someone, submitter_folded=someone)
        case 3:
            row.update(trouble=dice.choice(["", Trouble.IDLE.value]))
        case 4:
            row.update(search=dice.choice(["", "project=apollo"]))
        case 5 if not one.owner_uid:
            family.update(namespace=namespace, namespace_uid=uid)
        case 6 if not one.owner_uid:
            family.delete()
        case _:
            name = f"new-{dice.randrange(10**6)}"
            watch(job("argo", namespace=namespace, name=name), namespace_uid=uid)


@pytest.mark.parametrize("seed", range(2))
def test_counts_and_searches_equal_the_jobs_that_each_viewer_sees(site, rights, settings, seed):
    site.sync()
    Job.unscoped.all().delete()  # those of other tests, in the shared cluster
    dice, (namespaces, viewers) = random.Random(seed), rights
    play(dice, namespaces, settings, forget=False)
    places = Namespace.unscoped.filter(name__in=namespaces).values_list("name", "uid")
    places = [*sorted(places), (namespaces[0], EARLIER)]
    asked = [(username, query) for username in viewers for query in QUERIES][seed::3]
    for _ in range(5):
        jobs = list(Job.unscoped.all())
        for username, query in asked:
            address = "&".join(map("=".join, query.items()))
            filters = filtered(JobListFilter, site.viewer(username), address)
            rows = listed(jobs, viewers[username], username, **query)
            assert sorted(filters.qs.values_list("uid", flat=True)) == sorted(r.uid for r in rows)
            assert filters.total() == len(rows)
            for name in ("namespace", "submitter", "trouble", "state", "kind"):
                others = {key: value for key, value in query.items() if key != name}
                if name == "submitter":
                    others.pop("mine", None)
                blank = UNATTRIBUTED * (name == "submitter")
                rows = listed(jobs, viewers[username], username, **others)
                expected = Counter(getattr(row, name) or blank for row in rows)
                assert filters.counts(name) == dict(expected), (name, query)
        for _ in range(dice.choice((1, 3, 8))):
            change(dice, places, viewers)


@pytest.mark.parametrize("query", ["", "include_deleted=true", "label=project", "q=job"])
def test_only_the_namespaces_that_changed_are_counted_again(site, rights, query):
    site.sync()
    (home, lab), (root, *_) = rights
    for name in (home, lab):
        watch(job("argo", namespace=name, labels={"project": "x"}), namespace_uid=f"uid-{name}")

    def counting():
        with CaptureQueriesContext(connection) as captured:
            filtered(JobListFilter, site.viewer(root), query).total()
        return [one["sql"] for one in captured if "GROUP BY" in one["sql"]]

    counting()
    Job.unscoped.update(progress_done=3)
    assert not counting()
    Job.unscoped.filter(namespace=lab).update(state="failed")
    [sql] = counting()
    assert sql.endswith(f"namespace_uid IN ('uid-{lab}')")


def test_a_query_that_reads_what_has_no_stamp_is_not_kept(db):
    create_states(first_cluster())
    watch(job("argo"))
    for gpus in (0, 1):
        Job.unscoped.update(gpus=gpus)
        assert len(tallied(Job.unscoped.filter(gpus=1))) == gpus


def tallied(jobs):
    return kept.kept(prepare(grouped(jobs)), every_stamp(), Tallies.read, Tallies.updated)


def every_stamp():
    return frozenset(JobStamp.unscoped.values_list("namespace_uid", "namespace", "stamp"))


def test_a_change_counts_again_in_the_namesakes_of_other_clusters(db):
    """A copy is left out for as long as its original is listed."""
    create_states(first_cluster())
    original = watch(job("argo", name="original"), namespace_uid="east")
    copy = watch(job("argo", name="copy"), namespace_uid="west")
    Job.unscoped.filter(uid=copy.uid).update(cluster_id=2, original_uid=original.uid)
    live = Job.unscoped.live()
    once = live.filter(NotAmong(live.copies))
    assert tallied(once).by("namespace_uid") == {"east": 1}
    Job.unscoped.filter(uid=original.uid).update(deleted=timezone.now())
    assert tallied(once).by("namespace_uid") == {"west": 1}


def test_what_is_kept_stays_within_its_limit(db, monkeypatch):
    monkeypatch.setattr(kept, "MOST_ROWS_KEPT", 200)
    for name in "abcdefgh":
        tallied(Job.unscoped.filter(name=name))
    rows = [one.rows for one in kept._store.entries.values()]
    assert 100 < sum(rows) == kept._store.rows <= 200


def test_each_watched_column_changes_the_stamp(db):
    """This also fails if a migration has lost the triggers."""
    create_states(first_cluster())
    watch(job("argo"))
    other = {"SmallIntegerField": 2, "DateTimeField": timezone.now(), "JSONField": {"a": "b"}}
    for name in sorted(WATCHED, key="uid".__eq__):
        before, kind = every_stamp(), Job._meta.get_field(name).get_internal_type()
        Job.unscoped.update(**{name: F(name)})
        assert every_stamp() == before
        Job.unscoped.update(**{name: other.get(kind, "other")})
        assert every_stamp() != before, name
    Job.unscoped.update(uid=job("argo")["metadata"]["uid"])  # which its spans name


def test_a_stamp_goes_with_the_last_job_of_its_namespace(db, redis):
    create_states(first_cluster())
    for name in ("old", "live"):
        watch(job("argo", "succeeded", 0, 0, 1, namespace=name), gone=name == "old")
    Job.unscoped.update(active_until=timezone.now() - timedelta(days=999))
    forget_history()
    assert [one.namespace for one in JobStamp.unscoped.all()] == ["live"]


@pytest.mark.parametrize("path", ["/", "/api/v1/jobs", "/usage/"])
def test_a_period_may_end_now(site, rights, path):
    site.sync()
    (home, _), (root, *_) = rights
    watch(job("argo", namespace=home), namespace_uid="u")
    assert site.client(root).get(f"{path}?since=7d&until=now&kind=argo").status_code == 200


def test_only_so_many_sums_are_kept():
    tallies = Tallies([(*["running"] * len(GROUPED), 1)])
    for number in range(2 * MOST_SUMS_KEPT):
        assert tallies.by("kind", ["running", f"state-{number}"]) == {"running": 1}
    assert len(tallies._sums) == MOST_SUMS_KEPT


def test_usage_follows_a_copy_in_a_cluster_that_the_viewer_lacks(site, rights):
    site.sync()
    (home, _), (root, *_) = rights
    originals = [watch(job("argo", namespace=home, name=n), namespace_uid="east") for n in "ab"]
    copies = [watch(job("argo", namespace=home, name=n), namespace_uid="west") for n in "cd"]
    Job.unscoped.filter(namespace_uid="west").update(cluster_id=2)
    left = []
    for original, copy in zip(originals, copies, strict=True):
        Job.unscoped.filter(uid=copy.uid).update(original_uid=original.uid)
        usage = filtered(UsageFilter, site.viewer(root), "state=running")
        left.append(usage.counts("namespace").get(home))
    assert left == [1, None]
