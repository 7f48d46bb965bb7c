"""Nothing that decides access depends on two machines' clocks agreeing."""

import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.jobs.models import Job
from tenants import clock
from tenants.kube.resources import NAMESPACES, RBAC
from tenants.models import Namespace
from tenants.sync import tasks
from tenants.sync.freshness import CacheState
from tenants.sync.state import SyncState
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, reads, visible_jobs
from tests.tenants.access.test_decisions import revoke

FOLLOWED = [NAMESPACES.key, *(resource.key for resource in RBAC), APPWRAPPERS]


@contextmanager
def machine_ahead(seconds):
    now = timezone.now
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timezone, "now", lambda: now() + timedelta(seconds=seconds))
        yield


def shift_confirmations(seconds):
    SyncState.unscoped.update(confirmed=F("confirmed") + timedelta(seconds=seconds))


@pytest.fixture
def tenant(site):
    namespace, user = new_namespace(site.admin, "train"), unique("ada")
    return user, grant(site.admin, namespace, reads(APPWRAPPERS), users=[user])


def test_a_dead_worker_that_ran_ahead_keeps_no_removed_right_alive(site, tenant, later):
    user, binding = tenant
    with machine_ahead(120):
        site.sync(*FOLLOWED)
    assert visible_jobs(site.viewer(user))
    revoke(site, binding, user)
    shift_confirmations(-55)
    later(55)
    assert visible_jobs(site.viewer(user)) == set()


@pytest.mark.parametrize(("worker", "web"), [(120, 0), (-120, 0), (0, 120), (0, -120)])
def test_a_working_follower_is_current_and_keeps_its_lease(site, monkeypatch, worker, web):
    with machine_ahead(worker):
        site.sync(NAMESPACES.key)
    restarted = []
    monkeypatch.setattr(tasks.follow, "apply_async", lambda given, **_: restarted.append(given[0]))
    with machine_ahead(web):
        assert CacheState(first_cluster()).freshness([NAMESPACES]).current
        tasks.restart_lapsed()
    assert APPWRAPPERS in restarted and NAMESPACES.key not in restarted


def test_times_from_before_the_clock_was_set_back_are_void(site, tenant, later, monkeypatch):
    user, binding = tenant
    site.sync(*FOLLOWED)
    later(120)
    for _ in range(2):  # the second request keeps its scope for later ones
        assert visible_jobs(site.viewer(user))
    revoke(site, binding, user)
    later(0)
    assert visible_jobs(site.viewer(user)) == set()
    shift_confirmations(120)
    assert not CacheState(first_cluster()).rbac.current
    SyncState.unscoped.update(lease_until=clock.now() + timedelta(seconds=120))
    restarted = []
    monkeypatch.setattr(tasks.follow, "apply_async", lambda given, **_: restarted.append(given[0]))
    tasks.restart_lapsed()
    assert APPWRAPPERS in restarted


def test_a_database_ahead_of_the_api_server_gives_no_job_to_an_earlier_namespace(site, monkeypatch):
    namespace = new_namespace(site.admin)
    site.sync(NAMESPACES.key)
    # The cache holds an earlier namespace of this name, and was confirmed before the job came.
    Namespace.unscoped.filter(name=namespace).update(uid="earlier", namespace_uid="earlier")
    shift_confirmations(120)
    monkeypatch.setattr("tenants.sync.placing.Now", lambda: F("confirmed") + timedelta(seconds=1))
    monkeypatch.setattr("tenants.sync.follower.move_survivors", lambda *_: None)
    site.create(build.job("appwrapper", namespace, "new"))
    site.sync(APPWRAPPERS)
    uid = site.admin.get("v1", "Namespace", namespace)["metadata"]["uid"]
    assert Job.unscoped.get(namespace=namespace).namespace_uid == uid


@pytest.mark.parametrize("seconds", [20, 20.25, 1e-7])
def test_a_time_to_store_counts_from_its_statement(db, seconds):
    SyncState.unscoped.create(id="any", cluster_id=first_cluster().id, source="any")
    later = clock.after(seconds)
    time.sleep(0.05)
    began = clock.now()
    SyncState.unscoped.update(lease_until=later)
    counted_from = SyncState.unscoped.get().lease_until - timedelta(seconds=seconds)
    assert began <= counted_from <= clock.now()
