"""Groups, labels and the figures beside them, through HTTP."""

import dataclasses
import re
from datetime import UTC, datetime, timedelta
from html import unescape
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.demo.scenario import manifests as build
from dashboard.job_list.folding.folds import gather
from dashboard.job_list.folding.strip import streak
from dashboard.jobs.models import Job
from dashboard.jobs.prices import Prices
from tests.support.reading import exported, words
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, WORKFLOWS, grant, new_namespace, reads

NIGHTLY = "CronWorkflow/nightly"
CRON = {"workflows.argoproj.io/cron-workflow": "nightly"}
ADA, BEN = "ada@example.org", "ben@example.org"


@pytest.fixture(scope="module")
def team(cluster):
    admin, group = cluster.admin, unique("group")
    one, two, hidden = (new_namespace(admin) for _ in range(3))
    for namespace, name, state, labels in [
        (one, "a1", "failed", {"project": "007", "tier": "gold"}),
        (one, "a2", "succeeded", {"project": "007"}),
        (one, "a3", "succeeded", {"project": "atlas"}),
        (two, "b1", "running", {"project": "007"}),
        (two, "b2", "running", {}),
        (hidden, "c1", "failed", {"project": "007", "secret": "plan"}),
    ]:
        facts = {"state": state, "labels": CRON | labels, "submitter": ADA}
        admin.create(build.job("argo", namespace, name, **facts))
    admin.create(build.job("appwrapper", one, "lone", submitter=BEN))
    unseen = {"project": "007", "secret": "kind"}
    admin.create(build.job("pytorchjob", one, "unseen-kind", labels=unseen))
    for namespace in (one, two):
        grant(admin, namespace, reads(APPWRAPPERS), reads(WORKFLOWS), groups=[group], users=[ADA])
    return SimpleNamespace(**locals())


@pytest.fixture
def lead(site, team):
    site.sync()
    return site.client("lead@example.org", team.group)


def rows(response):
    """Each row's name, address and text."""
    found = re.findall(
        r'<td class="job"[^>]*><a href="([^"]*)"[^>]*>(.*?)</a>(.*?)</tr>', response.text
    )
    return [
        SimpleNamespace(
            address=unescape(address),
            name=words(SimpleNamespace(text=name)),
            text=words(SimpleNamespace(text=rest)),
        )
        for address, name, rest in found
    ]


def names(response):
    return sorted(row.name for row in rows(response))


def listed(client, **query):
    return sorted(item["name"] for item in client.get("/api/v1/jobs", query).json()["items"])


def test_a_fold_holds_one_namespaces_visible_runs_and_links_to_exactly_those(lead, team):
    for query, expected in [
        ({"fold": "group"}, [["a1", "a2", "a3"], ["b1", "b2"]]),
        ({"fold": "Group", "state": "succeeded,failed"}, [["a1", "a2", "a3"]]),
        ({"fold": "group", "label": "project=007"}, [["a1", "a2"]]),
        ({"fold": "label: project"}, [["a1", "a2"]]),
        ({"fold": "label:project", "label": ["project", "!secret"]}, [["a1", "a2"]]),
        ({"fold": "label:secret"}, []),
    ]:
        page = lead.get("/", query)
        folds = [row for row in rows(page) if row.address.startswith("?")]
        runs = [names(lead.get(f"/{row.address}")) for row in folds]
        assert sorted(runs) == expected, query
        assert [row.text.split()[0] for row in folds] == [str(len(some)) for some in runs]
        assert team.hidden not in page.text and "secret=" not in page.text
    strip = words(lead.get("/", {"group": NIGHTLY, "namespace": team.one, "state": "running"}))
    assert f"CronWorkflow in {team.one} 1 failed 2 succeeded" in strip
    assert "neither group nor label:KEY" in words(lead.get("/", {"fold": "label:no key"}))


def test_an_opened_folds_chip_leads_back_to_the_list(lead):
    fold = next(row for row in rows(lead.get("/?fold=group")) if row.address.startswith("?"))
    chips = re.findall(
        r'class="chip" data-key="Runs[^>]*href="([^"]*)', lead.get(f"/{fold.address}").text
    )
    assert chips == ["?fold=group"]


def test_the_api_stays_flat_and_filters_by_group_and_label(lead, team):
    for query, expected in [
        ({"group": NIGHTLY}, ["a1", "a2", "a3", "b1", "b2"]),
        ({"group": NIGHTLY, "namespace": team.two}, ["b1", "b2"]),
        ({"group": "CronJob/nightly"}, []),
        ({"label": "project"}, ["a1", "a2", "a3", "b1"]),
        ({"label": " project == 007 ,tier"}, ["a1"]),
        ({"label": "'project=atlas'"}, ["a3"]),
        ({"label": ["project=atlas", "!project"]}, ["a3", "b2", "lone"]),
        ({"label": "secret"}, []),
    ]:
        assert listed(lead, **query) == names(lead.get("/", query)) == expected, query
    for query in ({"fold": "group"}, {"label": "<b>"}, {"label": ","}, {"label": "a!=b"}):
        assert lead.get("/api/v1/jobs", query).status_code == 422


def test_a_fold_sums_its_runs_and_sorts_by_the_sum(lead, team, settings):
    settings.MEASURED = dataclasses.replace(settings.MEASURED, url="http://127.0.0.1:1")
    jobs = Job.unscoped.filter(namespace__in=[team.one, team.two])
    jobs.update(gpus_held=0, usage_incomplete=False, estimated=False)
    for name, held, measured, busy in [
        ("a1", 4, 3, 3), ("a2", 4, 1, 0), ("a3", 4, 0, 0), ("b1", 1, 0, 0), ("lone", 10, 10, 9),
    ]:  # fmt: skip
        jobs.filter(name=name).update(
            gpu_seconds=held * 3600, measured_gpu_seconds=measured, busy_gpu_seconds=busy
        )
    jobs.filter(name="b2").update(gpu_seconds=0, usage_incomplete=True)
    texts = [row.text for row in rows(lead.get("/", {"fold": "group", "sort": "-gpu_hours"}))]
    for text, end in zip(texts, (" 12 75%", " 10 90%", " 1 or more unknown"), strict=True):
        assert text.endswith(end), text
    jobs.filter(name="a2").update(idle_gpu_seconds=1800)
    by_idle = rows(lead.get("/", {"fold": "group", "sort": "-idle_gpu_hours"}))
    assert by_idle[0].text.endswith(" 12 0.5 or more")  # a3 was not measured


def test_a_fold_does_not_count_a_job_beside_the_deleted_owner_that_counts_it(site):
    home, labels = new_namespace(site.admin), {"project": "atlas"}
    grant(site.admin, home, reads(APPWRAPPERS), reads("pytorchjobs.kubeflow.org"), users=[ADA])
    owner, _ = site.create(*(build.job("appwrapper", home, n, labels=labels) for n in "ab"))
    site.create(build.job("pytorchjob", home, "child", owner=owner, labels=labels))
    site.sync()
    site.admin.delete(owner)
    site.sync(APPWRAPPERS)
    query = {"fold": "label:project", "include_deleted": "true", "namespace": home}
    found = {row.name: row.text for row in rows(site.client(ADA).get("/", query))}
    assert found["project=atlas"].startswith("2 runs")
    assert "It outlived its owner" in found["child"]


def test_folding_says_when_it_stops_short_and_asks_no_more_for_more_rows(lead, team, monkeypatch):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            lead.get("/?fold=group")
        return len(captured)

    queries()
    few = queries()
    job = Job.unscoped.get(name="a2", namespace=team.one)
    for number in range(120):
        job.uid, job.group = f"copy-{number}", f"sweep-{number // 2}-*"
        job.save(force_insert=True)
    queries()  # counts the new jobs
    assert queries() <= few
    assert "51–63 of 63 rows, for 126 jobs" in words(lead.get("/?fold=group&page=2"))
    monkeypatch.setattr("dashboard.job_list.folding.listing.MOST_FOLDED", 100)
    assert "Only the first 100 of 126 jobs" in words(lead.get("/?fold=group"))


def test_utilization_and_cost_appear_only_with_their_settings_and_go_last(lead, team, settings):
    [plain] = exported(lead, "/", q="a1", namespace=team.one, label="tier")
    assert list(plain)[-1] == "Caveats"
    released = list(plain).index("Time zone") + 1
    assert "project=007, " in plain["Labels"] and plain["Time zone"] == "UTC"
    assert not re.search("Utilization|Cost", words(lead.get("/")))

    settings.MEASURED = dataclasses.replace(settings.MEASURED, url="http://127.0.0.1:1")
    settings.JOBS = dataclasses.replace(settings.JOBS, prices=Prices("EUR", {"L4": 2.5}))
    for name, gpu_type in (("a1", "L4"), ("a2", "unpriced")):
        Job.unscoped.filter(namespace=team.one, name=name).update(
            gpu_type=gpu_type, gpu_seconds=7200, usage_incomplete=False
        )
    Job.unscoped.filter(name="a1").update(measured_gpu_seconds=7200, idle_gpu_seconds=5400)
    file = {row["Job"]: list(row.items())[released:][:3] for row in exported(lead, "/")}
    assert file["a1"] == [("Utilization", "0"), ("Idle GPU-hours", "1.5"), ("Cost (EUR)", "5")]
    assert [value for _, value in file["a2"]] == ["", "", ""]
    page = {row.name: row.text for row in rows(lead.get("/"))}
    assert page["a1"].endswith(" 0% 5.00") and page["a2"].endswith(" unknown unknown")
    assert rows(lead.get("/?sort=-idle_gpu_hours"))[0].text.endswith(" 1.5 5.00")


def test_only_a_page_passes_over_a_value_that_matches_nothing(lead, team):
    query = {"namespace": [team.two, team.hidden]}
    page = lead.get("/", query)
    assert names(page) == ["b1", "b2"]
    for refusal in (lead.get("/api/v1/jobs", query), lead.get("/", query | {"format": "csv"})):
        assert refusal.status_code == 422 and "matches nothing that you may see" in refusal.text
    export = unescape(re.search(r'href="([^"]*format=csv[^"]*)"', page.text)[1])
    assert len(lead.get(f"/{export}").getvalue().splitlines()) == 3


def test_jobs_of_no_known_namespace_are_not_gathered():
    jobs = [("1", "n", "g"), ("2", "", "g"), ("3", "m", "g"), ("4", "", "g"), ("5", "n", "g")]
    assert [one.uids for one in gather([*jobs, ("6", "n", None), ("7", "n", "")])] == [
        ["1", "5"], ["2"], ["3"], ["4"], ["6"], ["7"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("newest_first", "hours_apart", "expected"),
    [
        ("rffsf", 24, (2, 2, 3)),
        ("fcfs", 24, (2, 2, 3)),
        ("fff", 24, (3, 2, None)),
        ("sff", 24, None),
        ("rr", 24, None),
        ("ffs", 0, None),  # a sweep
        ("ff", 0, None),
    ],
)
def test_a_streak_is_the_failures_since_the_last_success(newest_first, hours_apart, expected):
    states = {"r": "running", "f": "failed", "s": "succeeded", "c": "cancelled"}
    runs = []
    for place, letter in enumerate(newest_first):
        created = datetime(2026, 3, 31, tzinfo=UTC) - timedelta(hours=hours_apart * place)
        times = {"created": created, "finished": created + timedelta(hours=1)}
        runs.append(SimpleNamespace(place=place, state=states[letter], **times))
    found = streak(runs)
    success = found and found.last_success and found.last_success.place
    assert (found and (found.failures, found.first.place, success)) == expected


def test_a_streak_survives_a_good_run_that_overlapped_the_first_bad_one():
    def run(state, created, finished):
        return SimpleNamespace(state=state, created=created, finished=finished)

    runs = [run("failed", 30, 31), run("failed", 20, 21), run("succeeded", 10, 22)]
    assert streak(runs) == (2, runs[1], runs[2])
    assert streak(runs[1:]) == (1, runs[1], runs[2])
    together = [run("failed", 11, 21), runs[2]]
    assert (streak(together), streak(together, scheduled=True).failures) == (None, 1)
