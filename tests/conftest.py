import gc
import os
import shutil
import subprocess
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest
from django.conf import settings as django_settings
from django.core.signals import setting_changed
from django.db import connection
from django.dispatch import receiver
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from dashboard.config.postgresql.base import IDLE_SETTING
from dashboard.demo.crds import install_crds
from dashboard.ops.frames import call_with_room
from tenants.access.prepared import forget_prepared
from tests.support import migrated
from tests.support.cluster import LocalCluster
from tests.support.etcd import removing_new_objects
from tests.support.provider import Provider
from tests.support.servers import Postgres, Redis
from tests.support.site import Site, keep_syncs_current, unique
from tests.support.tenancy import grant

pytest_plugins = ["tests.support.browser", "tests.support.tiers"]
pytest.register_assert_rewrite("tests.faults.drill")

NAMED_UPSTREAM = os.environ.get("UPSTREAM_SAMPLES")
UPSTREAM = Path(NAMED_UPSTREAM or Path(__file__).parents[2] / "shared/upstream")
# The only reason to skip in CI, since these files are not part of the repository.
NO_UPSTREAM = "No upstream CRDs and samples: set UPSTREAM_SAMPLES to their folder."

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    # As in the web and worker processes, the collector need not rescan all that was imported.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """As the web server calls the application."""
    test = pyfuncitem.obj
    pyfuncitem.obj = lambda **fixtures: call_with_room(test, **fixtures)
    try:
        return (yield)
    finally:
        pyfuncitem.obj = test


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and NO_UPSTREAM not in report.longreprtext:
        report.outcome, report.longrepr = (
            "failed",
            f"CI does not allow this skip: {report.longrepr}",
        )
    return report


@receiver(setting_changed)
def _compile_queries_anew(**_):
    forget_prepared()  # they hold prices and kinds, which only a test changes


@pytest.fixture(scope="session")
def upstream():
    """A folder of upstream projects' CRDs (crds/) and sample objects (samples/)."""
    if not (UPSTREAM / "samples").is_dir():
        assert not NAMED_UPSTREAM, f"UPSTREAM_SAMPLES is {UPSTREAM}, which has no samples/."
        pytest.skip(NO_UPSTREAM)
    return UPSTREAM


@pytest.fixture(scope="session")
def npm(tmp_path_factory):
    """A copy of tests/npm, with its packages installed."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Install Node.js and npm to test with oidc-provider and axe-core.")
    folder = shutil.copytree(Path(__file__).with_name("npm"), tmp_path_factory.mktemp("npm") / "it")
    install = ["npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=folder, check=True, timeout=300)
    return folder


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, tmp_path_factory):
    folder, database = tmp_path_factory.mktemp("database"), django_settings.DATABASES["default"]
    with ExitStack() as servers:
        if django_settings.TEST_DATABASE == "postgresql":
            postgres = servers.enter_context(Postgres(folder))
            migrated.copy_to_postgresql(postgres.url)
            database["PORT"] = postgres.port
        else:
            database["NAME"] = str(folder / "test.sqlite3")
            migrated.copy_to_sqlite(database["NAME"])
        yield


@pytest.fixture
def db(db):
    """A whole test runs in one transaction, which must outlive its waits for other servers."""
    if connection.vendor == "postgresql" and connection.in_atomic_block:
        connection.cursor().execute(f"SET LOCAL {IDLE_SETTING} = 0")


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    with Provider(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("cluster")
    with LocalCluster(folder, oidc=provider.trust(), audit=True) as cluster:
        install_crds(cluster.admin)
        # Made now, to outlast every module: this process's client keeps its token.
        for impersonate in (True, False):
            cluster.porthole_kubeconfig(impersonate=impersonate)
        cluster.shared = True
        yield cluster


@pytest.fixture(scope="module")
def cluster(shared_cluster):
    """Change nothing that other modules rely on. What this one adds is removed after it."""
    with removing_new_objects(shared_cluster):
        yield shared_cluster


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis(redis_server, settings):
    """An empty Redis for the product's code in this process."""
    redis_server.client.flushall()
    settings.REDIS_URL = redis_server.url
    return redis_server


@pytest.fixture
def make_site(db, redis, settings, monkeypatch):
    """A Site with an empty cache in front of any cluster, under Porthole's least rights."""
    keep_syncs_current(monkeypatch)

    def make(cluster, impersonate=True):
        settings.IMPERSONATE = impersonate
        monkeypatch.setenv("KUBECONFIG", str(cluster.porthole_kubeconfig(impersonate=impersonate)))
        return Site(cluster)

    return make


@pytest.fixture
def site(make_site, cluster):
    """What a test adds to the shared cluster is removed, or each later sync would be slower."""
    site = make_site(cluster)
    with removing_new_objects(cluster) if hasattr(cluster, "shared") else nullcontext():
        yield site


@pytest.fixture
def allow(site):
    """Names a new user who has these rules in a namespace, or cluster-wide if it is empty."""

    def new_user(namespace, *rules):
        user = unique("user")
        grant(site.admin, namespace, *rules, users=[user])
        return user

    return new_user
