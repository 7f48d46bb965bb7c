"""Rights that come from a webhook authorizer, as on managed clusters, and leave no bindings."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dashboard.demo.crds import install_crds
from tenants import tasks
from tenants.clusters import FIRST
from tenants.models import NamedNamespace
from tests.support.cluster import LocalCluster
from tests.support.site import unique
from tests.support.tenancy import new_namespace, visible_jobs


@pytest.fixture(scope="module")
def iam():
    """The (user, namespace) pairs that the cloud lets read AppWrappers. "" is every namespace."""
    return set()


@pytest.fixture(scope="module")
def managed_cluster(iam, tmp_path_factory):
    class Authorizer(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            user, asked = review["spec"]["user"], review["spec"].get("resourceAttributes", {})
            allowed = asked.get("group") == "workload.codeflare.dev" and bool(
                iam & {(user, asked.get("namespace", "")), (user, "")}
            )
            review["status"] = {"allowed": allowed, "reason": "cloud IAM" if allowed else ""}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Authorizer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        folder = tmp_path_factory.mktemp("managed")
        with LocalCluster(folder, webhook=url, controllers=False) as cluster:
            install_crds(cluster.admin)
            yield cluster
        server.shutdown()


@pytest.fixture
def site(make_site, managed_cluster):
    return make_site(managed_cluster)


@pytest.fixture
def tenant(site, iam):
    namespace, user = new_namespace(site.admin, "train"), unique("ada")
    new_namespace(site.admin, "not-theirs")
    iam.add((user, namespace))
    site.sync()
    return namespace, user


def test_a_cluster_wide_right_needs_no_naming(site, iam, tenant):
    admin = unique("omar")
    iam.add((admin, ""))
    assert {"train", "not-theirs"} == {name for _, name in visible_jobs(site.viewer(admin))}


def test_a_new_right_shows_within_a_minute(site, iam, tenant, later):
    admin = unique("omar")
    assert visible_jobs(site.viewer(admin)) == set()
    iam.add((admin, ""))
    later(55)
    assert {"train", "not-theirs"} == {name for _, name in visible_jobs(site.viewer(admin))}


def test_a_named_namespace_is_asked_about_and_remembered(site, tenant, redis):
    namespace, user = tenant
    client = site.client(user)
    assert client.get("/api/v1/jobs").json()["access"] == "none"
    assert client.get("/api/v1/jobs", {"namespace": namespace}).json()["count"] == 1
    redis.client.flushall()
    assert visible_jobs(site.viewer(user)) == {(namespace, "train")}
    assert "cloud IAM" in client.get("/access/").text


def test_remembering_grants_nothing(site, iam, tenant, redis):
    namespace, user = tenant
    site.client(user).get("/access/", {"namespace": namespace})
    iam.remove((user, namespace))
    redis.client.flushall()
    assert NamedNamespace.unscoped.filter(username=user).exists()
    assert visible_jobs(site.viewer(user)) == set()


def test_the_sweep_finds_namespaces_without_being_told(site, tenant, monkeypatch):
    namespace, user = tenant
    monkeypatch.setattr(tasks, "SWEEP_PAUSE_SECONDS", 0)
    tasks.sweep(FIRST, user, [], "")
    assert visible_jobs(site.viewer(user)) == {(namespace, "train")}
