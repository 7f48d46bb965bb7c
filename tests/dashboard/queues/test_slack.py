"""The slack queue's diagnosis, on the API server."""

import html
import re
from dataclasses import replace

import pytest
import yaml
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.demo.scenario import manifests as build
from dashboard.nodes.models import Node
from dashboard.ops.processes import wait_until
from dashboard.queues.config import QueuesConfig, ServiceAccount
from tenants.sync import follower
from tests.dashboard.queues.helpers import CLUSTER_QUEUES, items, poller
from tests.support.reading import exported, words
from tests.support.site import unique
from tests.support.tenancy import grant, new_namespace, reads

GPU = build.GPU
PAGE = "/queues/cluster/"
NODES = reads("nodes")
REVIEWS = reads("subjectaccessreviews.authorization.k8s.io", verbs=["create"])


@pytest.fixture
def operator(site, settings):
    account = ServiceAccount(new_namespace(site.admin, stem="operator"), "manager")
    settings.QUEUES = QueuesConfig(unique("slack"), account)
    grant(site.admin, "", NODES, groups=[f"system:serviceaccounts:{account.namespace}"])
    return account


@pytest.fixture
def slack(temporary, operator, settings):
    """Makes the slack queue, with 12 GPUs and this lending limit."""

    def create(limit=None):
        limits = None if limit is None else {GPU: limit}
        name = settings.QUEUES.slack_queue
        temporary(build.cluster_queue(name, cohort="all", quota={GPU: 12}, lending_limit=limits))
        return name

    return create


@pytest.fixture
def node(temporary):
    return lambda **facts: temporary(build.node(unique("node"), **facts))


def test_a_stale_limit_is_traced_to_the_operator_and_the_yaml_mends_it(
    site, root, slack, node, temporary
):
    name, cordoned, healthy = slack(), node(cordoned=True), node()
    site.sync()
    client = site.client(root)
    assert items(client, "clusterqueues")[name]["slack"] == [
        {
            "resource": GPU,
            "nominal": 12,
            "unavailable": 8,
            "expected": 4,
            "actual": None,
            "shortfall": 0,
        }
    ]
    assert "does not match the unavailable nodes" in words(client.get("/queues/"))
    page = client.get(PAGE)
    assert f"{cordoned['metadata']['name']} Cordoned" in words(page)
    assert healthy["metadata"]["name"] not in page.text
    assert exported(client, PAGE, table="lending-limits")[0]["Actual lending limit"] == "No limit"
    assert exported(client, PAGE, table="unavailable-nodes")[0]["Reason"] == "Cordoned"

    shown = re.search(r"<pre[^>]*><code>(.*?)</code>", page.text, re.DOTALL)[1]
    role, binding = yaml.safe_load_all(html.unescape(shown))
    assert role["rules"] == [
        CLUSTER_QUEUES | {"verbs": ["get", "list", "watch", "update", "patch"]},
        NODES | {"verbs": ["get", "list", "watch"]},  # which it has, perhaps from this same role
    ]
    changed = poller(client, PAGE)
    assert not changed()
    temporary(role)
    temporary(binding)
    site.sync()
    assert changed()
    assert "The operator has the rights that it needs" in words(client.get(PAGE))


def test_a_warm_page_asks_nothing(site, root, slack, node, operator, monkeypatch):
    monkeypatch.setattr("tenants.sync.freshness.CacheState.rbac_settling", False)
    slack(), node(cordoned=True)
    site.sync()
    client = site.client(root)

    def reviews():
        events = site.cluster.audit_events()
        return sum("subjectaccessreviews" in event["requestURI"] for event in events)

    client.get(PAGE)
    before = reviews()
    assert "The operator lacks rights" in words(client.get(PAGE))
    assert reviews() == before


def test_a_matching_limit_still_shows_the_shortfall(site, root, slack, node):
    slack(0), node(cordoned=True), node(gpu_health="EVICT")
    leaving = node(cordoned=True)
    site.admin.patch(leaving, {"metadata": {"finalizers": ["example.org/hold"]}})
    site.admin.delete(leaving)
    site.sync()
    site.admin.patch(leaving, {"metadata": {"finalizers": None}})
    page = words(site.client(root).get(PAGE))
    assert "Its lending limit matches" in page and f"the slack covers: 4 {GPU}" in page
    assert "operator" not in page


def test_a_limit_of_the_whole_quota_is_no_alarm(site, root, slack):
    slack(12)
    site.sync()
    page = words(site.client(root).get(PAGE))
    assert "Its lending limit matches" in page and "Differs" not in page
    assert page.index("Cluster queues") < page.index("Slack queue")


def test_limits_that_round_alike_are_shown_exactly(site, root, operator, node, temporary, settings):
    quota, limit = {"memory": 3114}, {"memory": 2089}
    name = settings.QUEUES.slack_queue
    temporary(build.cluster_queue(name, cohort="all", quota=quota, lending_limit=limit))
    node(cordoned=True, memory_gib=1024)
    site.sync()
    page = words(site.client(root).get(PAGE))
    assert "2090Gi 2089Gi Differs" in page and "Set the lendingLimit of memory to 2090Gi" in page


def test_a_limit_that_an_earlier_release_would_set_is_recognised(site, root, slack, node):
    slack(4), node(gpu_health="ERR")
    site.sync()
    assert "what AppWrapper up to v1.0.3 sets" in words(site.client(root).get(PAGE))


def test_each_step_needs_the_viewers_own_right(site, allow, slack, node, operator, settings):
    name, cordoned = slack(), node(cordoned=True)["metadata"]["name"]
    everything = build.rule("*", "*", verbs=["*"])
    users = {
        "tenant": allow(new_namespace(site.admin), everything),
        "nodes": allow("", NODES, REVIEWS),
        "queues": allow("", CLUSTER_QUEUES, REVIEWS, NODES | {"resourceNames": [cordoned]}),
        "both": allow("", CLUSTER_QUEUES, NODES),
        "all": allow("", CLUSTER_QUEUES, NODES, REVIEWS),
    }
    site.sync()
    clients = {who: site.client(user) for who, user in users.items()}
    pages = {who: words(client.get(PAGE)) for who, client in clients.items()}

    def told(text):
        return {who for who, page in pages.items() if text in page}

    assert told(name) == {"queues", "both", "all"}
    assert told(cordoned) == {"both", "all"}
    assert told(operator.namespace) == {"all"}
    assert told("needs the right to list nodes") == {"queues"}
    assert told("right to create subjectaccessreviews") == {"both"}
    assert items(clients["queues"], "clusterqueues")[name]["slack"] is None
    assert items(clients["tenant"], "clusterqueues") == {}
    assert "slack" not in words(clients["tenant"].get("/queues/"))
    assert clients["queues"].get(PAGE + "?format=csv&table=unavailable-nodes").status_code == 422

    settings.QUEUES = replace(settings.QUEUES, operator=None)
    assert "Set PORTHOLE_OPERATOR_SERVICE_ACCOUNT" in words(clients["all"].get(PAGE))


def test_node_heartbeats_write_nothing(site, node, monkeypatch):
    monkeypatch.setattr(follower, "WATCH_SECONDS", 1)
    gpu_node = node()
    site.sync("nodes")

    def writes_for(change):
        """While the events are applied. The end of a watch always renews its lease."""
        nodes, writes, applied = site.follower("nodes"), [], []
        apply = nodes.apply

        def spy(observations):
            with CaptureQueriesContext(connection) as queries:
                apply(observations)
            applied.extend(observations)
            writes.extend(q for q in queries if re.match("INSERT|UPDATE|DELETE", q["sql"]))

        nodes.apply = spy
        change()
        wait_until(lambda: nodes.watch() or applied, "the event")
        return writes

    status = gpu_node["status"]
    status["conditions"][0]["lastHeartbeatTime"] = "2030-01-01T00:00:00Z"
    status["images"] = [{"names": ["trainer:2"], "sizeBytes": 1}]
    assert not writes_for(lambda: site.admin.set_status(gpu_node, status))
    assert writes_for(lambda: site.admin.patch(gpu_node, {"spec": {"unschedulable": True}}))
    assert Node.unscoped.get(uid=gpu_node["metadata"]["uid"]).cordoned
