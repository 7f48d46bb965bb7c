"""The header: which sections it offers, and the cluster's name."""

import re
from html import unescape

from dashboard.config.clusters import ClustersConfig, OtherCluster
from dashboard.demo.scenario import manifests as build
from dashboard.jobs.models import Job
from dashboard.ownership.tasks import audit
from tenants.access.decisions import reviewed
from tests.dashboard.queues.helpers import JOBS, LOCAL_QUEUES
from tests.support.site import unique
from tests.support.tenancy import grant, new_namespace, reads

BINDINGS = reads("rolebindings.rbac.authorization.k8s.io")
NAMESPACE = build.rule("", "namespaces", verbs=["get"])


def sections(client, path="/access/"):
    [nav] = re.findall(r'<nav aria-label="Main">(.*?)</nav>', client.get(path).text, re.DOTALL)
    return re.findall(">([^<>]+)</a>", nav)


def test_only_sections_with_something_to_see_are_offered(site, allow):
    team, workspace = new_namespace(site.admin, "train"), unique("workspace")
    site.create(
        build.namespace(workspace, labels={"app.kubernetes.io/part-of": "kubeflow-profile"})
    )
    everything = ["Jobs", "Queues", "Usage", "Capacity", "Namespaces", "Profiles"]
    everything += ["Access review", "Findings"]
    expected = {
        "nobody": [],
        allow(team, JOBS): ["Jobs", "Usage"],
        allow(team, reads("appwrappers.workload.codeflare.dev", names=["train"])): [
            "Jobs",
            "Usage",
        ],
        allow(team, LOCAL_QUEUES): ["Queues"],
        allow(team, NAMESPACE): ["Namespaces"],
        allow(workspace, NAMESPACE): ["Namespaces", "Profiles"],
        allow(team, NAMESPACE, BINDINGS): ["Namespaces", "Access review"],
        allow("", build.rule("*", "*", verbs=["*"])): everything,
    }
    site.sync()
    for user, offered in expected.items():
        found = sections(site.client(user))
        found.remove("My access")
        assert found == offered
        if "Namespaces" in offered:
            tabs = site.client(user).get("/namespaces/").text
            assert ("By person" in tabs) == ("Access review" in offered)
            assert ("Compare dates" in tabs) == ("Findings" in offered)
    assert sections(site.client("nobody"), "/findings/") == ["My access", "Findings"]


def test_a_researcher_is_offered_findings_and_changes_once_there_are_some(site, allow):
    team, other = new_namespace(site.admin), new_namespace(site.admin)
    client = site.client(allow(team, NAMESPACE, BINDINGS))
    site.sync()

    def offered_after_opening(namespace):
        site.create(build.binding(namespace, "twins", "view", users=["zed", "Zed"]))
        site.sync()
        audit()
        return "Findings" in sections(client), "Compare dates" in client.get("/namespaces/").text

    assert offered_after_opening(other) == (False, False)
    assert offered_after_opening(team) == (True, True)


def test_the_header_takes_no_review_for_each_namespace(site):
    one, many = unique("one"), unique("many")
    for users in ([one, many], *[[many]] * 4):
        grant(site.admin, new_namespace(site.admin), JOBS, LOCAL_QUEUES, NAMESPACE, users=users)
    site.sync()

    def reviews(user):
        asked = []

        def note(decisions, **_):
            asked.extend(decisions)

        reviewed.connect(note)
        assert "Queues" in sections(site.client(user), "/notifications/")
        return len(asked)

    assert 0 < reviews(one) == reviews(many) <= 5


def test_the_clusters_name_and_the_same_page_elsewhere(site, allow, settings):
    client = site.client(allow(new_namespace(site.admin, "train"), JOBS))
    site.sync()
    assert "Cluster: " not in client.get("/").text
    settings.CLUSTERS = ClustersConfig("R&D <east>", (OtherCluster("west", "https://w.test/p"),))

    def elsewhere(path):
        return unescape(re.search('href="https://w.test/p([^"]*)"', client.get(path).text)[1])

    page = client.get("/").text
    assert "<title>Jobs · R&amp;D &lt;east&gt; · Porthole</title>" in page
    assert "<east>" not in page
    assert elsewhere("/usage/?by=day&since=7d") == "/usage/?by=day&since=7d"
    assert elsewhere(Job.unscoped.get(name="train").get_absolute_url()) == "/"
