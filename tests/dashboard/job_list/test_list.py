"""The jobs page, its export and its JSON, through HTTP."""

import logging
import re
from datetime import timedelta
from random import Random
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from dashboard.demo.scenario import manifests as build
from dashboard.job_list.filters import JobFilter
from dashboard.jobs.models import Job
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ops.processes import wait_until
from dashboard.ui.pages import redraws
from tenants.sync.state import Status, SyncState
from tests.support.reading import exported, words
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, WORKFLOWS, grant, new_namespace, reads

MARKUP = '=cmd|"<img src=x>" é'
ALL = {"train", "crashed", "waiting", "pipeline"}


@pytest.fixture(scope="module")
def team(cluster):
    admin, group = cluster.admin, unique("group")
    ada, ben, eve = (f"{unique(name)}@example.org" for name in ("ada", "ben", "eve"))
    home, empty, other = (new_namespace(admin) for _ in range(3))
    for job in [
        build.job("appwrapper", home, "train", state="running", submitter=ada, gpus=8),
        build.job("appwrapper", home, "crashed", state="failed", submitter=ben, message=MARKUP),
        build.job("appwrapper", home, "waiting", state="queued", submitter="", gpus=2),
        build.job(
            "argo", home, "pipeline", state="succeeded", submitter=ada, title="Émile nightly"
        ),
        build.job("appwrapper", other, "hidden", state="running", submitter=eve),
    ]:
        admin.create(job)
    for namespace in (home, empty):
        grant(admin, namespace, reads(APPWRAPPERS), reads(WORKFLOWS), groups=[group])
    grant(admin, other, reads(APPWRAPPERS), users=[ada + ".other", eve])
    admin.create(build.binding(home, "known", "nothing", users=[ada, ben]))
    return SimpleNamespace(**locals())


@pytest.fixture
def lead(site, team):
    site.sync()
    return site.client("lead@example.org", team.group)


def names(response):
    return re.findall(r'<td class="job"[^>]*><a [^>]*>([^<]*)', response.text)


def poll(client, page):
    version = re.search(r'data-version="(\w+)"', page.text)[1]
    headers = {"HX-Request": "true", "HX-Target": "live", "Porthole-Version": version}
    return client.get("/", headers=headers)


def test_page_export_and_json_agree_under_every_filter(lead, team):
    for query, expected in [
        ({}, ALL),
        ({"q": " ÉMILE  night"}, {"pipeline"}),
        ({"q": team.ben.upper()}, {"crashed"}),
        ({"q": "%"}, set()),
        ({"q": "hidden"}, set()),
        ({"state": "Failed, queued"}, {"crashed", "waiting"}),
        ({"kind": "ARGO"}, {"pipeline"}),
        ({"namespace": f" {team.home.upper()}"}, ALL),
        ({"namespace": team.empty}, set()),
        ({"submitter": team.ada}, {"train", "pipeline"}),
        ({"submitter": ["Ben", "unattributed"]}, {"crashed", "waiting"}),
        ({"submitter": "ada", "state": "running"}, {"train"}),
        ({"mine": "true"}, set()),
        ({"since": "1h", "until": "tomorrow"}, ALL),
        ({"since": "tomorrow"}, set()),
        ({"until": "2020-01-01"}, set()),
    ]:
        body = lead.get("/api/v1/jobs", query).json()
        assert {item["name"] for item in body["items"]} == expected, query
        assert (body["count"], body["access"]) == (len(expected), "some")
        assert set(names(lead.get("/", query))) == expected, query
        assert {row["Job"] for row in exported(lead, "/", **query)} == expected, query


def test_counts_and_pickers_come_from_visible_rows_under_the_other_filters(lead, team):
    text = words(lead.get("/", {"kind": "appwrapper"}))
    assert "All 3 Running 1 Queued 1 Failed 1 Succeeded 0" in text
    assert "AppWrapper 3 Argo 1" in text
    assert f"Unattributed 1 {team.ada} 1 {team.ben} 1" in text
    assert "1–3 of 3" in text
    assert team.other not in text and "eve-" not in text


def test_the_page_opens_on_mine_unless_that_is_empty(site, lead, team):
    ada = site.client(team.ada, team.group)
    assert set(names(ada.get("/"))) == {"train", "pipeline"}
    assert "Mine 2 Everyone 4" in words(ada.get("/"))
    assert "mine=true&amp;format=csv" in ada.get("/").text
    assert set(names(ada.get("/", {"mine": "false"}))) == ALL
    assert set(names(ada.get("/", {"namespace": team.home}))) == ALL
    assert set(names(lead.get("/"))) == ALL


def test_a_hidden_value_and_a_missing_one_get_the_same_answer(lead, team):
    for name, hidden in [("namespace", team.other), ("submitter", team.eve)]:
        answers = [lead.get("/api/v1/jobs", {name: value}) for value in (hidden, "nowhere")]
        assert [answer.status_code for answer in answers] == [422, 422]
        assert answers[0].text.replace(hidden, "nowhere") == answers[1].text


def test_a_bad_filter_gives_a_message_and_no_rows(lead):
    for query, message in [
        ({"since": "01/02/2026"}, "1 February or 2 January"),
        ({"state": "done"}, "is not one of queued"),
        ({"include_deleted": "perhaps"}, "true or false"),
        ({"stat": "failed"}, "No filter is named"),
    ]:
        page = lead.get("/", query)
        assert message in words(page) and not names(page)
        for answer in (lead.get("/api/v1/jobs", query), lead.get("/", query | {"format": "csv"})):
            assert answer.status_code == 422
            assert message in answer.text
    assert "Sort: choose one of" in words(lead.get("/", {"sort": "evidence"}))
    for query in ({"limit": 501}, {"limit": -1}, {"offset": "x"}, {"offset": "9" * 30}):
        assert lead.get("/api/v1/jobs", query).status_code == 422


def test_any_typed_text_is_answered(lead):
    parameters = st.sampled_from([*JobFilter.base_filters, "sort", "page", "limit", "offset"])

    @given(st.dictionaries(parameters, st.text() | st.sampled_from(["\x00", "²", "9" * 5000])))
    def check(query):
        assert lead.get("/api/v1/jobs", query).status_code in (200, 422)
        assert lead.get("/", query).status_code == 200

    check()


def test_a_time_range_holds_the_jobs_active_during_it(lead, team):
    def ago(days):
        return timezone.now() - timedelta(days=days)

    jobs = Job.unscoped.filter(namespace=team.home)
    jobs.update(created=ago(10), started=ago(10))
    jobs.filter(name="crashed").update(finished=ago(9), active_until=ago(9))
    jobs.filter(name="pipeline").update(finished=ago(4), active_until=ago(4))
    jobs.filter(name="waiting").update(created=ago(1), started=None)
    assert set(names(lead.get("/", {"since": "6d", "until": "5d"}))) == {"train", "pipeline"}
    jobs.filter(name="crashed").update(active_until=None)  # its pods were kept
    assert "crashed" in names(lead.get("/", {"since": "6d", "until": "5d"}))


def test_unknown_values_sort_last_both_ways(lead, team):
    Job.unscoped.filter(namespace=team.home, name="crashed").update(gpus=None)
    Job.unscoped.filter(namespace=team.home, name="pipeline").update(gpus=0)
    assert names(lead.get("/?sort=gpus")) == ["pipeline", "waiting", "train", "crashed"]
    assert names(lead.get("/?sort=-gpus")) == ["train", "waiting", "pipeline", "crashed"]


def test_paging_loses_no_row_and_adds_no_query(lead, team):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for address in ("/?mine=false", "/api/v1/jobs"):
                lead.get(address)
        return len(captured)

    for _ in ("decides", "builds the scope from all its decisions"):
        queries()
    few = queries()
    for name in ALL:
        job = Job.unscoped.get(namespace=team.home, name=name)
        for number in range(150):
            job.uid = job.name = f"{name}-{number}"
            job.save(force_insert=True)
    queries()  # counts the new jobs
    assert queries() == few
    pages = [names(lead.get("/", {"page": number})) for number in range(1, 14)]
    assert len({name for page in pages for name in page}) == 604
    assert names(lead.get("/?page=99")) == pages[-1]
    assert len(exported(lead, "/", page=2)) == 604
    tail = lead.get("/api/v1/jobs?limit=500&offset=600").json()
    assert [item["name"] for item in tail["items"]] == pages[-1]


def test_cluster_text_stays_text_and_exports_are_logged(lead, team, caplog):
    page = lead.get("/")
    assert "<img src=x>" not in page.text and MARKUP in words(page)
    job = Job.unscoped.get(namespace=team.home, name="crashed")
    assert f'href="{job.get_absolute_url()}"' in page.text
    with caplog.at_level(logging.INFO, "porthole.viewed"):
        assert [row["Message"] for row in exported(lead, "/", state="failed")] == ["'" + MARKUP]
    assert "'lead@example.org' viewed export 'jobs at /?state=failed&format=csv'" in caplog.text


def test_a_poll_sends_rows_only_after_a_change_that_the_viewer_may_see(site, lead, team):
    home = new_namespace(site.admin)
    grant(site.admin, home, reads(APPWRAPPERS), users=["poller"])
    site.sync()
    client = site.client("poller")
    page = client.get("/")
    assert "HX-Request" in page["Vary"]
    new_namespace(site.admin, "elsewhere")
    site.sync()
    with CaptureQueriesContext(connection) as captured:
        assert poll(client, page).status_code == 204
    assert not [query for query in captured if Job._meta.db_table in query["sql"]]

    (job,) = site.create(build.job("appwrapper", home, "fresh", state="running"))
    site.sync()
    page = poll(client, page)
    assert names(page) == ["fresh"] and "<html" not in page.text

    site.admin.delete(job)
    site.sync()
    assert "No jobs" in words(poll(client, page))
    assert "Deleted while running" in words(client.get("/?include_deleted=1"))
    assert client.get("/api/v1/jobs?include_deleted=true").json()["items"][0]["deleted"]


def test_a_busy_process_puts_off_new_rows_but_never_a_lost_right(site, monkeypatch):
    home, user = new_namespace(site.admin, "first"), unique("user")
    binding = grant(site.admin, home, reads(APPWRAPPERS), users=[user])
    site.sync()
    client = site.client(user)
    page = client.get("/")
    site.create(build.job("appwrapper", home, "second"))
    site.sync(APPWRAPPERS)
    monkeypatch.setattr(redraws, "in_all", 0)
    answer = poll(client, page)
    assert (answer.status_code, answer.get("Porthole-Confirmed")) == (204, None)
    site.admin.delete(binding)
    site.sync()
    wait_until(lambda: "You have no rights" in poll(client, page).text, "the loss", 5)


def test_no_circular_false_or_foreign_owner_reference_hides_a_job(site):
    home, user = new_namespace(site.admin), unique("user")
    grant(site.admin, home, build.rule("*", "*"), users=[user])
    kinds = {"a": "appwrapper", "b": "pytorchjob", "own": "argo", "liar": "pytorchjob"}
    jobs = {name: site.admin.create(build.job(kind, home, name)) for name, kind in kinds.items()}
    away = new_namespace(site.admin)
    grant(site.admin, away, build.rule("*", "*"), users=[user])
    jobs["far"] = site.admin.create(build.job(kinds["b"], away, "far", owner=jobs["a"]))
    for name, owner in (("a", "b"), ("b", "a"), ("own", "own"), ("liar", "liar")):
        marks = build.job(kinds[name], home, name, owner=jobs[owner])["metadata"]["ownerReferences"]
        if name == "liar":
            marks[0]["kind"] = "Workflow"
        site.admin.patch(jobs[name], {"metadata": {"ownerReferences": marks}})
    site.sync()
    assert sorted(names(site.client(user).get("/"))) == ["a", "far", "liar", "own"]


def test_the_widest_names_fit_the_indexes(site):
    def wide(length):
        return "".join(chr(code) for code in Random(0).sample(range(0x20000, 0x2A000), length))

    home = new_namespace(site.admin, stem="n" * 56)
    owner = build.job("argo", home, "owner", uid=wide(100))
    stamp = {"porthole.dev/submitter": wide(600)}
    site.create(build.job("appwrapper", home, "wide", submitter="", annotations=stamp, owner=owner))
    site.sync()
    job = Job.unscoped.get(namespace=home)
    assert (len(job.submitter), len(job.owner_uid)) == (512, 63)


def test_no_rights_out_of_date_and_not_installed_are_told_apart(site, lead, team):
    newcomer = site.client(unique("newcomer"))
    assert "You have no rights to read jobs" in words(newcomer.get("/"))
    assert newcomer.get("/api/v1/jobs").json() == {
        "count": 0,
        "next": None,
        "items": [],
        "access": "none",
        "caveats": [],
    }

    page = lead.get("/")
    assert "Up to date" in words(page)
    states = SyncState.unscoped.filter(source__in=[resource.key for resource in JOB_RESOURCES])
    states.update(confirmed=timezone.now() - timedelta(minutes=10))
    page = poll(lead, page)
    assert "Out of date" in words(page) and set(names(page)) == ALL

    Job.unscoped.all().delete()
    states.update(status=Status.ABSENT)
    assert "Not installed here" in words(poll(lead, page))


def test_openapi_describes_the_filters_and_the_items(lead):
    document = lead.get("/api/v1/openapi.json").json()
    described = {one["name"] for one in document["paths"]["/api/v1/jobs"]["get"]["parameters"]}
    own = {
        "cannot_start",
        "may_never_start",
        "idle",
        "any_ended_by",
        "failed_by",
        "sort",
        "after",
        "in_period",
        "limit",
        "offset",
    }
    assert described == {*JobFilter.base_filters, *own}
    item = lead.get("/api/v1/jobs?q=train").json()["items"][0]
    assert set(item) == set(document["components"]["schemas"]["Job"]["properties"])
    assert (item["gpus"], item["finished"], item["waiting"]) == (8, None, None)
