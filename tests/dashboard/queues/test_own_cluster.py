"""What needs a cluster to itself: no Kueue at all, and Kueue's aggregated visibility API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from dashboard.demo.crds import CRDS, install_crds
from dashboard.demo.scenario import manifests as build
from dashboard.ops.processes import LOOPBACK, wait_until
from dashboard.queues import visibility
from dashboard.queues.models import Workload
from tests.dashboard.queues.helpers import JOBS, WORKLOADS, items, submit
from tests.support.cluster import LocalCluster
from tests.support.provider import server_context
from tests.support.reading import words
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import grant, new_namespace

GROUP = "visibility.kueue.x-k8s.io"
PENDING = build.rule(GROUP, "localqueues/pendingworkloads", verbs=["get"])


class Visibility(BaseHTTPRequestHandler):
    """Stands in for Kueue behind the real API server, which authorizes and proxies."""

    def do_GET(self):
        address, status, body = urlsplit(self.path), 200, {}
        if address.path.endswith("/localqueues/main/pendingworkloads"):
            query = dict(parse_qsl(address.query))
            listed = self.server.summary["items"][int(query["offset"]) :][: int(query["limit"])]
            status, body = self.server.status, self.server.summary | {"items": listed}
        elif address.path.count("/") == 3:
            version = address.path.removeprefix("/apis/")
            body = {"kind": "APIResourceList", "groupVersion": version, "resources": []}
        else:
            status = 404
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("bare"), controllers=False, audit=True) as cluster:
        install_crds(cluster.admin, CRDS[:1])
        yield cluster


@pytest.fixture
def kueue_crds(bare):
    crds = tuple(crd for crd in CRDS if crd.kind == "Workload")
    install_crds(bare.admin, crds)
    yield
    manifest = crds[0].manifest()
    bare.admin.delete(manifest)
    wait_until(
        lambda: bare.admin.request("GET", "/apis/kueue.x-k8s.io/v1beta2").status == 404,
        "the CRD to go",
    )


@pytest.fixture
def serve(bare, upstream):
    """Registers the stand-in for one version. It lists upstream's sample."""
    server = ThreadingHTTPServer((LOOPBACK, 0), Visibility)
    server.socket = server_context(bare.certificates).wrap_socket(server.socket, server_side=True)
    sample = upstream / "samples/kueue-workload/visibility-pending-summary.json"
    server.summary, server.status = json.loads(sample.read_text()), 200
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = {"namespace": "default", "name": unique("visibility")}
    spec = {"type": "ExternalName", "externalName": LOOPBACK}
    bare.admin.create({"apiVersion": "v1", "kind": "Service", "metadata": address, "spec": spec})
    registered = {}

    def await_status(version, status):
        path = f"/apis/{GROUP}/{version}"
        wait_until(lambda: bare.admin.request("GET", path).status == status, f"{status} at {path}")

    def register(version):
        registered[version] = bare.admin.create(
            {
                "apiVersion": "apiregistration.k8s.io/v1",
                "kind": "APIService",
                "metadata": {"name": f"{version}.{GROUP}"},
                "spec": {
                    "group": GROUP,
                    "version": version,
                    "groupPriorityMinimum": 100,
                    "versionPriority": 100,
                    "service": address | {"port": server.server_port},
                    "insecureSkipTLSVerify": True,
                },
            }
        )
        await_status(version, 200)
        return server

    yield register
    for version, service in registered.items():
        bare.admin.delete(service)
        await_status(version, 404)
    server.shutdown()
    server.server_close()


def test_without_kueue_the_queue_parts_stay_out_of_the_way(bare, make_site):
    site = make_site(bare)
    team = new_namespace(site.admin)
    site.create(build.job("appwrapper", team, "train", state="queued", queue="main"))
    grant(site.admin, team, JOBS, users=["ada"])
    site.sync()
    client = site.client("ada")
    job = items(client, "jobs")["train"]
    assert (job["state"], job["waiting"], job["waiting_note"]) == ("queued", None, None)
    page = client.get("/")
    assert "/queues/" not in page.text and "workloads" not in words(page).lower()
    for path in ("/queues/", "/queues/cluster/"):
        assert "Not installed here" in words(client.get(path))
    assert items(client, "localqueues") == items(client, "clusterqueues") == {}


def waiting_third(site):
    """A reader, and the address of the place of a Workload that is third in upstream's sample."""
    team, user = new_namespace(site.admin), unique("user")
    job, _ = submit(site.admin, team, "train")
    manifest = build.workload(job)
    manifest["metadata"]["name"] = "job-sample-job-t9b8m-4e770"
    uid = site.admin.create(manifest)["metadata"]["uid"]
    grant(site.admin, team, WORKLOADS, PENDING, users=[user])
    grant(site.admin, team, WORKLOADS, users=["reader"])
    grant(site.admin, team, JOBS, PENDING, users=["outsider"])
    site.sync()
    return user, f"/queues/workloads/{uid}/place/"


@pytest.mark.parametrize(("version", "impersonate"), [("v1beta2", True), ("v1beta1", False)])
def test_the_place_is_read_for_those_who_may(
    bare, kueue_crds, serve, make_site, monkeypatch, version, impersonate
):
    monkeypatch.setattr(visibility, "PAGE", 2)
    serve(version).summary["items"][2]["positionInClusterQueue"] = 6
    site = make_site(bare, impersonate)
    user, path = waiting_third(site)
    page = words(site.client(user).get(path))
    assert "Number 3 in main, and 7 in its ClusterQueue" in page and "jrjfr" not in page
    events = [e for e in bare.audit_events() if "pendingworkloads" in e["requestURI"]]
    assert any(e.get("impersonatedUser", {}).get("username") == user for e in events) == impersonate

    refused = words(site.client("reader").get(path))
    assert f"You need the right to get localqueues.{GROUP}/pendingworkloads" in refused
    assert site.client("outsider").get(path).status_code == 404


def test_the_api_gives_the_position_that_the_page_does(bare, kueue_crds, serve, make_site):
    serve("v1beta2").summary["items"][2]["positionInClusterQueue"] = 6
    site = make_site(bare)
    user, path = waiting_third(site)
    workload = Workload.unscoped.get(uid=path.split("/")[3])
    grant(site.admin, workload.namespace, JOBS, users=[user, "reader"])
    site.sync()

    def position(who):
        return site.client(who).get(f"/api/v1/jobs/{workload.owner_uid}/position")

    numbers, text = (3, 7), "Number 3 in main, and 7 in its ClusterQueue."
    assert tuple(position(user).json().values()) == (*numbers, text)
    local, cluster, refusal = position("reader").json().values()
    assert local is cluster is None and "You need the right to get" in refusal
    assert set(position("outsider").json().values()) == {None}  # who may not read the Workload
    assert position("stranger").status_code == 404


def test_no_place_says_why(bare, kueue_crds, serve, make_site, monkeypatch):
    site = make_site(bare)
    user, path = waiting_third(site)

    def place():
        return words(site.client(user).get(path, headers={"HX-Request": "true"}))

    assert "is not served" in place()
    server = serve("v1beta2")
    with monkeypatch.context() as patch:
        patch.setattr(visibility, "PAGE", 1)
        patch.setattr(visibility, "MOST_PAGES", 2)
        assert "not among the first 2" in place()
    server.summary["items"].pop()
    assert "does not have it in line" in place()
    server.status = 500
    assert "does not answer" in place()
    assert not first_cluster().breaker.problem
