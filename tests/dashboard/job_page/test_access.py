"""Who sees which part of a job's page, on the real API server."""

import logging
import socket
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.demo.scenario import manifests as build
from dashboard.ops.processes import wait_until
from tests.dashboard.job_page.support import HTMX, JOB_RULES, PARTS, address, read
from tests.support.reading import words
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, grant, reads

LAST_WORDS = "ValueError: <b>bad</b> batch"
LOG = "logs/train-0/main/"


@pytest.fixture(scope="module")
def crash(cluster, new_team):
    team = new_team()
    job = team.job(state="failed", image="example.org/trainer:7")
    pod = team.pod(job, state="OOMKilled", log=f"step 1\n{LAST_WORDS}\n")
    cluster.admin.create(build.event(pod, "Killing", "Stopping the trainer"))
    cluster.admin.create(build.event(job, "Preempted", "Made room for another"))
    return SimpleNamespace(**vars(team) | {"job": job, "pod": pod})


@pytest.fixture(params=[True, False], ids=["impersonating", "own account"])
def either_site(request, make_site, cluster, crash):
    site = make_site(cluster, impersonate=request.param)
    site.sync()
    return site


def test_a_member_reads_every_part(either_site, crash, kubelet):
    client = either_site.client(crash.member)
    assert f"train-0 ran out of memory and was killed on node {kubelet.node}" in read(
        client, crash.job
    )
    assert "OOMKilled exit code 137" in read(client, crash.job, "pods/")
    assert "image: example.org/trainer:7" in read(client, crash.job, "manifest/")
    events = read(client, crash.job, "events/")
    assert "Stopping the trainer" in events and "Made room for another" in events
    for part in ("cause/", "logs/", LOG):
        assert LAST_WORDS in read(client, crash.job, part)
    assert "<b>bad" not in client.get(address(crash.job) + LOG).text


def test_the_apis_log_takes_the_rights_that_the_pages_does(either_site, crash):
    watcher = unique("watcher")
    grant(either_site.admin, crash.namespace, *JOB_RULES, reads("pods"), users=[watcher])
    either_site.sync()

    def log(user, uid=crash.job["metadata"]["uid"]):
        return either_site.client(user).get(f"/api/v1/jobs/{uid}/log")

    assert log(crash.member).json()["lines"] == ["step 1", LAST_WORDS]
    for user, right in {watcher: "get pods/log", crash.guest: "list pods"}.items():
        answer = log(user)
        assert right in answer.json()["note"] and answer.json()["lines"] is None
        assert "batch" not in answer.text
    assert "train-0" not in log(crash.guest).text
    hidden, missing = log(unique("outsider")), log(crash.member, "0" * 32)
    assert (hidden.status_code, hidden.content) == (404, missing.content)


def test_a_refused_part_names_the_right_and_the_rest_works(either_site, crash, kubelet):
    client = either_site.client(crash.guest)
    pages = {part: read(client, crash.job, part) for part in (*PARTS, LOG)}
    assert "because it ran out of memory" in pages[""]
    assert "needs the right to list pods" in pages[""]
    assert "example.org/trainer:7" in pages["manifest/"]
    for part, right in {"pods/": "list pods", "events/": "list events", LOG: "get pods"}.items():
        assert f"You need the right to {right} in {crash.namespace}." in pages[part]
    everything = " ".join(pages.values())
    for fact in ("train-0", "OOMKilled", kubelet.node, LAST_WORDS, "Stopping the trainer"):
        assert fact not in everything
    for query, status in (("format=csv", 403), ("format=csv&table=container-failures", 200)):
        export = client.get(f"{address(crash.job)}pods/?{query}")
        assert export.status_code == status and b"train-0" not in export.getvalue()


def test_pods_without_logs_and_events_without_pods(either_site, crash):
    watcher, listener = unique("watcher"), unique("listener")
    grant(either_site.admin, crash.namespace, *JOB_RULES, reads("pods"), users=[watcher])
    grant(either_site.admin, crash.namespace, *JOB_RULES, reads("events"), users=[listener])
    either_site.sync()
    log = read(either_site.client(watcher), crash.job, "logs/")
    assert "OOMKilled" in log and "right to get pods/log" in log and LAST_WORDS not in log
    events = read(either_site.client(listener), crash.job, "events/")
    assert "Made room" in events and "right to list pods" in events and "train-0" not in events


@pytest.mark.parametrize("rule", [{"verbs": ["list"]}, {"verbs": ["get"], "names": ["train"]}])
def test_either_right_to_the_job_gives_its_manifest(either_site, crash, rule):
    grant(either_site.admin, crash.namespace, reads(APPWRAPPERS, **rule), users=[u := unique("u")])
    either_site.sync()
    assert "example.org/trainer:7" in read(either_site.client(u), crash.job, "manifest/")


def test_hidden_and_missing_give_the_same_404(either_site, crash):
    outsider, real = either_site.client(unique("outsider")), address(crash.job)
    member = either_site.client(crash.member)
    uid = crash.job["metadata"]["uid"]
    wrong = [(uid, uid[::-1]), (uid, "%00"), ("/train/", "/tr%00/"), ("appwrapper", "argo")]
    for part in (*PARTS, "steps/", LOG, LOG + "previous/", "pods/?format=csv"):
        hidden = outsider.get(real + part)
        assert hidden.status_code == 404
        for old, new in wrong:
            missing = member.get(real.replace(old, new) + part)
            assert (missing.status_code, missing.content) == (404, hidden.content)


def test_a_right_taken_away_ends_live_reads_before_the_cache_knows(either_site, crash):
    rules = *JOB_RULES, build.rule("", "pods", "pods/log")
    binding = grant(either_site.admin, crash.namespace, *rules, users=[leaver := unique("u")])
    either_site.sync()
    client = either_site.client(leaver)
    assert LAST_WORDS in read(client, crash.job, LOG)
    either_site.admin.delete(binding)
    wait_until(lambda: LAST_WORDS not in words(client.get(address(crash.job) + LOG)), "a refusal")


def test_a_missing_right_to_impersonate_is_called_portholes(make_site, cluster, crash, settings):
    site = make_site(cluster, impersonate=False)
    site.sync()
    settings.IMPERSONATE = True
    client = site.client(crash.member)
    assert "ran out of memory" in read(client, crash.job)
    for part in PARTS[1:]:
        text = read(client, crash.job, part)
        assert "Porthole's missing right, not yours" in text and "You need" not in text


def test_logs_and_manifests_are_recorded_under_the_viewers_name(site, crash, caplog):
    site.sync()
    client = site.client(crash.member)
    with caplog.at_level(logging.INFO, "porthole.viewed"):
        for part in (LOG, "manifest/"):
            read(client, crash.job, part)
    assert [(record.user, record.what, record.target) for record in caplog.records] == [
        (crash.member, "log", f"{crash.namespace}/train-0/main"),
        (crash.member, "manifest", f"{crash.namespace}/{APPWRAPPERS}/train"),
    ]

    def readers():
        return {
            event["objectRef"].get("subresource")
            for event in site.cluster.audit_events()
            if event.get("impersonatedUser", {}).get("username") == crash.member
        }

    wait_until(lambda: "log" in readers(), "the cluster's audit log to name the viewer")


def test_the_overview_needs_no_api_server_and_the_parts_give_up(site, crash, monkeypatch):
    site.sync()
    client, page = site.client(crash.member), address(crash.job)
    client.get(page)
    monkeypatch.setattr("tenants.access.cluster_viewer.DEADLINE_SECONDS", 0.2)
    monkeypatch.setattr(first_cluster().breaker, "problem", "")
    connection_of_ours = first_cluster().config.unchecked_client
    real_open = connection_of_ours._pool.urlopen
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mute = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        calls = []

        def to_silent_server(method, url, **options):
            calls.append(url)
            return real_open(method, mute, **options)

        monkeypatch.setattr(connection_of_ours._pool, "urlopen", to_silent_server)
        with CaptureQueriesContext(connection) as queries:
            assert "ran out of memory" in words(client.get(page))
        assert not calls and len(queries) <= 18
        for part in PARTS[1:]:
            answer = client.get(page + part)
            assert (answer.status_code, "did not answer in time" in words(answer)) == (503, True)
        assert "did not answer in time" in words(client.get(page + "pods/", headers=HTMX))


def test_a_namespaces_next_tenant_shows_nothing_on_the_old_page(site, team, member):
    old = team.job(state="failed")
    team.pod(old, state="OOMKilled")
    everywhere = grant(site.admin, "", *JOB_RULES, reads("pods"), users=[admin := unique("admin")])
    site.sync()
    site.admin.delete(build.namespace(team.namespace))
    wait_until(lambda: not site.admin.exists("v1", "Namespace", team.namespace), "the deletion")
    site.create(build.namespace(team.namespace))
    new = team.job(state="failed", image="example.org/successor")
    team.pod(new, "train-9", state="Error")
    grant(site.admin, team.namespace, *JOB_RULES, reads("pods"), users=[heir := unique("heir")])
    for _ in ("while the cache is behind", "once it has caught up"):
        for part in PARTS:
            text = read(site.client(admin), old, part)
            assert "successor" not in text and "train-9" not in text
        site.sync()
    text = read(site.client(heir), new, "pods/")
    assert "train-9" in text and "OOMKilled" not in text
    assert site.client(heir).get(address(old)).status_code == 404
    assert member.get(address(new)).status_code == 404
    site.admin.delete(everywhere)
