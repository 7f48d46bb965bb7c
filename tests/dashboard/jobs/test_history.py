import gc
import random
import weakref
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.jobs import attribution
from dashboard.jobs.models import Job, Span
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.jobs.tasks import forget_history, reattribute
from tenants.clusters import FIRST
from tenants.kube.resources import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES
from tenants.signin.models import Person
from tenants.sync import store
from tenants.sync.registry import SOURCES
from tenants.sync.state import Status, SyncState
from tenants.sync.tasks import create_states
from tests.dashboard.kinds.watching import job, watch
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, reads


def ada_signs_in():
    """She may list jobs everywhere."""
    admins = build.binding("", "admins", "admin", users=["ada"])
    role = build.role("", "admin", [reads(APPWRAPPERS)])
    for resource, obj in ((CLUSTER_ROLES, role), (CLUSTER_ROLE_BINDINGS, admins)):
        obj["metadata"]["uid"], source = resource.plural, SOURCES[resource.key]
        store.save(first_cluster(), source, [store.observe(first_cluster(), source, obj)])
    Person.unscoped.create(cluster_id=FIRST, username="ada", sub="ada-sub")


def test_deleted_jobs_are_kept_for_the_configured_days_and_live_ones_for_ever(site, settings):
    settings.JOBS = replace(settings.JOBS, history_days=30)
    home = new_namespace(site.admin, "live", "recent", "ancient")
    site.sync(APPWRAPPERS)
    for name in ("recent", "ancient"):
        site.admin.delete(build.job("appwrapper", home, name))
    site.sync(APPWRAPPERS)
    jobs, now = Job.unscoped.filter(namespace=home), timezone.now()
    jobs.update(created=now - timedelta(days=400))
    jobs.filter(name="recent").update(deleted=now - timedelta(days=29))
    jobs.filter(name="ancient").update(deleted=now - timedelta(days=31))
    jobs.update(active_until=F("deleted"))
    spans = Span.objects.count()
    forget_history()
    assert set(jobs.values_list("name", flat=True)) == {"live", "recent"}
    assert Span.objects.count() == spans - 1


def test_a_child_is_listed_once_its_owner_is_forgotten(site, settings):
    settings.JOBS = replace(settings.JOBS, history_days=30)
    root, home = unique("root"), unique("team")
    grant(site.admin, "", *(reads(one.key) for one in JOB_RESOURCES), users=[root])
    site.sync()
    owner = job("appwrapper", namespace=home, name="owner")
    watch(owner, gone=True)
    watch(job("pytorchjob", namespace=home, name="child", owner=owner))

    def listed():
        rows = Job.visible_to(site.viewer(root), history=True).filter(namespace=home)
        return [row.name for row in rows]

    assert listed() == ["owner"]
    forget_history()
    assert listed() == ["child"]


def test_history_is_read_again_only_when_the_known_people_change(db, redis):
    create_states(first_cluster())
    labels = {"userid": "ada-sub"}
    watch(job("pytorchjob", name="old", labels=labels), gone=True)
    watch(job("pytorchjob", name="live", labels=labels))

    def submitters():
        cache.delete("attributed-to")  # as after RECHECK_SECONDS
        reattribute()
        return dict(Job.unscoped.values_list("name", "submitter"))

    assert submitters() == {"old": "ada-sub", "live": "ada-sub"}
    ada_signs_in()
    assert submitters() == {"old": "ada-sub", "live": "ada"}
    cache.delete("attributing-history")  # as after HISTORY_PAUSE_SECONDS
    assert submitters() == {"old": "ada", "live": "ada"}

    cache.delete("attributing-history")
    Job.unscoped.update(submitter="wrong")
    assert submitters() == {"old": "wrong", "live": "ada"}


def test_history_is_corrected_in_parts_that_miss_no_job(db, redis, monkeypatch):
    monkeypatch.setattr(attribution, "PART", 2)
    create_states(first_cluster())
    labels = {"userid": "ada-sub"}
    for name, days in zip("abcdefg", (9, 8, 8, 8, 7, 6, 5), strict=True):
        watch(job("pytorchjob", name=name, labels=labels), gone=True)
        Job.unscoped.filter(name=name).update(deleted=datetime(2020, 1, days, tzinfo=UTC))
    parts = [
        sorted(one.name for one in part) for part in attribution.history_in_parts(first_cluster())
    ]
    assert parts == [["f", "g"], ["b", "c", "d", "e"], ["a"]]
    ada_signs_in()
    reattribute()
    assert list(Job.unscoped.values_list("submitter", flat=True)) == ["ada"] * 7


def test_an_outdated_attributor_is_freed_without_the_garbage_collector(db, redis):
    create_states(first_cluster())
    outdated = weakref.ref(attribution.current_attributor(first_cluster()))
    outdated().columns("[]", "")
    gc.disable()
    try:
        ada_signs_in()
        attribution._attributor_during.cache_clear()
        attribution.current_attributor(first_cluster())
        assert outdated() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("lease_minutes", "listed_minutes_ago", "submitter"),
    [(1, 1, "ada-sub"), (1, 3, "ada"), (-1, 1, "ada")],
    ids=["listing", "a list that never ends", "a list that nobody follows"],
)
def test_submitters_are_corrected_after_the_first_sync_but_do_not_wait_for_ever(
    db, redis, lease_minutes, listed_minutes_ago, submitter
):
    create_states(first_cluster())
    watch(job("pytorchjob", labels={"userid": "ada-sub"}))
    ada_signs_in()
    now, minute = timezone.now(), timedelta(minutes=1)
    SyncState.unscoped.update(status=Status.PENDING, lease_until=now + lease_minutes * minute)
    listed = SyncState.unscoped.filter(source=APPWRAPPERS)
    listed.update(first_listed=now - listed_minutes_ago * minute)
    reattribute()
    assert Job.unscoped.get().submitter == submitter


def test_the_longest_texts_fit_the_indexes(db):
    create_states(first_cluster())
    noise = "".join(map(chr, random.Random(0).sample(range(0x20000, 0x2A000), 512)))
    labels = {"userid": noise[:253]}
    row = watch(job("argo", title=noise, queue=noise[::-1], labels=labels))
    assert (row.submitter, noise[:50] in row.search) == (noise[:253], True)


def plan_steps(statements):
    plans = (connection.connection.execute(f"EXPLAIN QUERY PLAN {sql}") for sql in statements)
    return [step for plan in plans for *_, step in plan]


@pytest.mark.parametrize("query", ["mine=false", "mine=true", "state=failed&q=x", "since=24h"])
@pytest.mark.parametrize("everywhere", [True, False], ids=["admin", "tenant"])
def test_the_list_of_live_jobs_reads_no_history(site, query, everywhere):
    root, home = unique("root"), new_namespace(site.admin, "x")
    rules = (reads(one.key) for one in JOB_RESOURCES)
    grant(site.admin, "" if everywhere else home, *rules, users=[root])
    site.sync()
    watch(job("argo", "failed", 99_000, submitter=root, name="x"))
    with CaptureQueriesContext(connection) as captured:
        assert site.client(root).get(f"/?{query}").status_code == 200
    statements = [one["sql"] for one in captured if 'FROM "jobs_job"' in one["sql"]]
    # A search reads the names of all children, which have an index of their own.
    wide = [sql for sql in statements if '"deleted" IS NULL' not in sql and "LIKE" not in sql]
    # So have idle jobs, and deleted ones that still hold something.
    indexed = ('WHERE "jobs_job"."idle_since" IS NOT NULL', '"active_until" IS NULL AND')
    assert statements and all(any(part in sql for part in indexed) for sql in wide)
    if connection.vendor == "sqlite":  # PostgreSQL's plans depend on how many rows there are
        steps = plan_steps(statements)
        scans = [step for step in steps if "SCAN jobs_job " in f"{step} "]
        assert all("live_jobs" in step or "queued_jobs" in step for step in scans)
        of_live_jobs = plan_steps(sql for sql in statements if '"deleted" IS NULL' in sql)
        assert not [step for step in of_live_jobs if "INDEX jobs_grouped" in step]
        # Most jobs have no owner, so looking that up reads all history too.
        assert not [step for step in steps if "jobs_by_owner (owner_uid=?)" in step]
