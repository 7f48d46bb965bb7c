"""A backup holds sessions that were signed out after it was made."""

import os
from copy import deepcopy

import pytest
from django.contrib.sessions.models import Session
from django.core.cache import cache

from tenants import tasks
from tenants.redis import key
from tenants.signin import ended


@pytest.mark.parametrize("lost", ["Redis", "the data folder"])
def test_restoring_a_backup_revives_no_sign_in(site, redis, settings, tmp_path, lost):
    settings.DATA_DIR = tmp_path if lost == "Redis" else tmp_path / "absent"
    leaver, stayer = site.client("leaver"), site.client("stayer")
    backup, cookies = list(Session.objects.all()), deepcopy(leaver.cookies)
    assert leaver.get("/api/v1/me").status_code == 200
    leaver.post("/sign-out/")
    if lost == "Redis":
        redis.client.flushall()
    Session.objects.all().delete()
    Session.objects.bulk_create(backup)
    leaver.cookies = cookies
    assert leaver.get("/api/v1/me").status_code == 401
    assert stayer.get("/api/v1/me").status_code == 200


def test_only_old_records_are_forgotten(db, redis, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    ended.record("old")
    [path] = (tmp_path / "signed-out").iterdir()
    os.utime(path, (0, 0))
    ended.record("new")
    redis.client.flushall()
    tasks.forget_sessions()
    assert (ended.has_ended("old"), ended.has_ended("new")) == (False, True)


def test_the_cache_holds_json_under_portholes_prefix(redis):
    cache.set("name", {"a": [1]})
    assert redis.client.get(key("name")) == b'{"a":[1]}'
