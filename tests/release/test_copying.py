"""`porthole migrate --from`, on what a release stored and today's code has migrated."""

import subprocess

import pytest
from django.apps import apps
from django.db import connection, connections

from dashboard.jobs.models import Job, JobStamp, Span
from dashboard.ops.commands.up import PORTHOLE
from tests.release.conftest import RELEASES
from tests.support.servers import Postgres
from tests.support.stack import clean_environment

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("release", RELEASES[-1:], indirect=True)]


def test_every_row_arrives_once_and_nothing_is_overwritten(migrated, tmp_path):
    if connection.vendor != "sqlite":
        pytest.skip("The source is SQLite.")
    file = connection.settings_dict["NAME"]
    (text := tmp_path / "notes.txt").write_text("Not a database. " * 100)
    (empty := tmp_path / "empty.sqlite3").touch()

    def migrate(source, url):
        env = clean_environment() | {"DATABASE_URL": url, "PORTHOLE_DATA_DIR": str(tmp_path)}
        command = [*PORTHOLE, "migrate", f"--from={source}"]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return done.returncode, done.stderr

    with Postgres(tmp_path / "postgres") as postgres:
        for source, url, complaint in (
            (file, "", "must lead there"),
            (text, postgres.url, "cannot be read as a SQLite database"),
            (empty, postgres.url, "not the database of this release"),
        ):
            status, message = migrate(source, url)
            assert status == 1 and complaint in message
        assert migrate(file, postgres.url) == (0, "")
        assert "already holds" in migrate(file, postgres.url)[1]

        address = {"HOST": "127.0.0.1", "PORT": postgres.port, "USER": "porthole", "OPTIONS": {}}
        address |= {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}
        connections.settings["copy"] = connection.settings_dict | address
        try:
            for model in apps.get_models():
                if model.__module__.startswith(("tenants", "dashboard")) and model != JobStamp:
                    rows = model._base_manager.values()
                    assert by_key(rows.using("copy")) == by_key(rows), model
            assert Job.unscoped.using("copy").count() > 10
            assert JobStamp.unscoped.using("copy").count() == JobStamp.unscoped.count() > 1
            span = Span.objects.using("copy").earliest("pk")
            last, span.pk = Span.objects.latest("pk").pk, None
            span.save()
            assert span.pk > last
        finally:
            connections["copy"].close()
            del connections["copy"], connections.settings["copy"]


def by_key(rows):
    return {row[rows.model._meta.pk.attname]: row for row in rows}
