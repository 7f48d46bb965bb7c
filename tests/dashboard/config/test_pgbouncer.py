"""Porthole's processes behind a stock PgBouncer in transaction mode."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from dashboard.config.postgresql.migrating import LOCK
from dashboard.demo.scenario import manifests as build
from dashboard.ops.commands.up import PORTHOLE
from dashboard.ops.processes import PYTHON, wait_until
from tests.dashboard.ops.commands.watching import job_names
from tests.support.etcd import removing_new_objects
from tests.support.servers import PgBouncer, Postgres, pgbouncer_program
from tests.support.stack import Stack
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, person, reads

LOCKS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
# Holds a row's lock and goes quiet, as a paused worker does.
PAUSED_WORKER = """
import sys, django
django.setup()
from django.db import Error, connection, transaction
from dashboard.config.postgresql import base
base.IDLE_SECONDS = 1
try:
    with transaction.atomic():
        connection.cursor().execute("UPDATE contested SET n = 1")
        print("holding", flush=True)
        sys.stdin.read()
except Error:
    print("ended")
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory, cluster, provider):
    if not pgbouncer_program():
        pytest.skip("No PgBouncer: install it (apt install pgbouncer).")
    folder = tmp_path_factory.mktemp("pooled")
    with (
        removing_new_objects(cluster),
        Postgres(folder / "postgres") as postgres,
        psycopg.connect(postgres.url, autocommit=True) as direct,
        PgBouncer(folder / "pgbouncer", postgres) as pooler,
    ):
        # Django then sets each connection's time zone, which the pooler has to carry along.
        direct.execute("ALTER DATABASE postgres SET timezone = 'Asia/Tokyo'")
        ada = person("ada") | {"team": new_namespace(cluster.admin, "first", "second")}
        grant(cluster.admin, ada["team"], reads(APPWRAPPERS), users=[ada["email"]])
        env = {"DATABASE_URL": pooler.url, "COLUMNS": "500"}
        with Stack(folder, cluster, provider, env=env, database="sqlite") as stack:
            stack.pooler, stack.direct, stack.ada = pooler, direct, ada
            yield stack.wait_synced()


def porthole(stack, command, **env):
    done = subprocess.run([*PORTHOLE, command], env=stack.env | env, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_the_sync_usage_and_downloads_work(stack, cluster):
    browser, script = stack.signed_in(stack.ada), stack.api(stack.ada)
    made = cluster.admin.create(build.job("appwrapper", stack.ada["team"], "third"))
    wait_until(lambda: len(job_names(script)) == 3, "the new job")
    job = script.get(f"/api/v1/jobs/{made['metadata']['uid']}").json()
    assert job["created"] == made["metadata"]["creationTimestamp"]

    def jobs_counted(by):
        return stack.api(stack.ada["sub"]).get(f"/api/v1/usage?by={by}").json()["total"]["jobs"]

    wait_until(lambda: jobs_counted("day") == 3, "the ledger, which is a few seconds behind")
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(jobs_counted, ["submitter", "namespace", "day"] * 8)) == [3] * 24
    assert "third" in browser.get("/?format=csv").text

    # A second list finds what has gone, which took a server-side cursor.
    cluster.admin.delete(made)
    stack.direct.execute("UPDATE tenants_syncstate SET listed_with = '', epoch = epoch + 1")
    stack.direct.execute("UPDATE tenants_syncstate SET lease_until = NULL")
    relisted = f"SELECT listed_with FROM tenants_syncstate WHERE source = '{APPWRAPPERS}'"
    wait_until(lambda: stack.direct.execute(relisted).fetchone()[0], "the second list")
    assert sorted(job_names(script)) == ["first", "second"]
    assert "Traceback" not in stack.logs()


def test_migrations_take_turns_and_leave_no_lock(stack):
    assert stack.direct.execute(LOCKS).fetchone() == (0,)
    with stack.direct.transaction():
        stack.direct.execute(f"SELECT pg_advisory_xact_lock({LOCK})")
        second = stack.start("second", "migrate")
        second.wait_ready(lambda: "Waiting" in second.output())
        assert "up to date" not in second.output()
    second.wait_success()
    assert stack.direct.execute(LOCKS).fetchone() == (0,)


def test_a_paused_transaction_is_ended_and_the_pool_keeps_no_setting(stack):
    stack.direct.execute("CREATE TABLE contested AS SELECT 0 AS n")
    env = stack.env | {"DJANGO_SETTINGS_MODULE": "dashboard.settings"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PYTHON, "-c", PAUSED_WORKER], env=env, **pipes) as paused:
        assert paused.stdout.readline() == "holding\n"
        with stack.direct.transaction():
            stack.direct.execute("SET LOCAL lock_timeout = '30s'")
            assert stack.direct.execute("UPDATE contested SET n = n RETURNING n").fetchone() == (0,)
        assert paused.communicate()[0] == "ended\n"

    stack.pooler.order("RECONNECT")
    with psycopg.connect(stack.pooler.url) as pooled:
        assert pooled.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)
        jit = "SELECT setting, source FROM pg_settings WHERE name = 'jit'"
        assert pooled.execute(jit).fetchone() == ("off", "database user")
        assert pooled.execute("SHOW random_page_cost").fetchone() == ("1.1",)


def test_migrating_keeps_an_admins_own_page_cost(stack):
    stack.direct.execute("ALTER ROLE SESSION_USER IN DATABASE postgres SET random_page_cost = 2")
    stack.pooler.order("RECONNECT")
    assert "up to date" in porthole(stack, "migrate")
    stack.pooler.order("RECONNECT")
    with psycopg.connect(stack.pooler.url) as pooled:
        assert pooled.execute("SHOW random_page_cost").fetchone() == ("2",)


def test_doctor_names_a_leaked_lock_and_statement_mode(stack):
    def database_section(**env):
        return porthole(stack, "doctor", **env).partition("Database\n")[2].partition("Redis\n")[0]

    (healthy,) = database_section().splitlines()
    assert healthy.split()[:2] == ["ok", "PostgreSQL"]
    with psycopg.connect(stack.direct.info.dsn, autocommit=True) as leaking:
        leaking.execute(f"SELECT pg_advisory_lock({LOCK})")
        assert f"pg_terminate_backend({leaking.info.backend_pid})" in database_section()
    refusal = database_section(DATABASE_URL=stack.pooler.statement_url)
    assert "FAIL" in refusal
    assert "statement pooling mode" in refusal
