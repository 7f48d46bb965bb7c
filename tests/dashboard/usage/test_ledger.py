"""The ledger against the jobs that it is made from, and closed months against what comes after.

Times are in hours from the start of March 2025, which ends at 744 and closes at 816.
"""

import random
import re
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import pytest
from django.db import connection
from django.http import QueryDict
from django.test import RequestFactory
from django.utils import timezone
from pytest import approx

from dashboard.jobs.ledger import keeping
from dashboard.jobs.ledger.config import LedgerConfig
from dashboard.jobs.ledger.models import Booking, DaySum, MonthSum
from dashboard.jobs.ledger.teams import Pattern, Team
from dashboard.jobs.models import Job, Span, Use
from dashboard.jobs.prices import CPU, GPUS, SPOT, Item, Prices
from dashboard.jobs.tasks import forget_history, reattribute
from dashboard.usage.api import figures
from dashboard.usage.filters import UsageFilter
from tenants.clusters import FIRST
from tenants.signin.models import Person
from tenants.sync.state import SyncState
from tests.dashboard.kinds.watching import at, iso
from tests.dashboard.usage.asking import ADA, BEN, MARCH, keep_ledger, links, table, usage
from tests.dashboard.usage.pods import show_pod
from tests.support.reading import exported, words
from tests.support.served import first_cluster

CLOSED = 817
PRICES = Prices("EUR", {"A100": 2, "H100": 5}, cpu=0.1, memory=0.01)
GROUPINGS = ("submitter", "team", "namespace", "queue", "kind", "gpu_type", "ended_by")
GROUPINGS += ("label:project", "cluster", "day", "week", "month")


def with_teams(settings, **namespaces):
    teams = {team: Team(tuple(Pattern("", n) for n in its)) for team, its in namespaces.items()}
    settings.LEDGER = LedgerConfig(teams=teams)


def with_prices(settings, **changes):
    settings.JOBS = replace(settings.JOBS, prices=replace(PRICES, **changes))


@pytest.fixture
def team(team, settings):
    settings.JOBS = replace(settings.JOBS, history_days=36500, prices=PRICES)
    SyncState.unscoped.update(first_listed=at(-9999))
    with_teams(settings, vision=[team.home], speech=[team.lab])

    def run(name, start, end, gpus=1, gpu_type="A100", project="apollo", **facts):
        """A finished job, with one pod whose CPU and memory cost 2 an hour."""
        facts = {"labels": {"project": project}, "name": name, "seen": end} | facts
        obj = team.add("pytorchjob", "succeeded", start, start, end, gpus=0, cpus=0, **facts)
        if gpus:
            held = {"gpus": gpus, "gpu_type": gpu_type, "cpu": 10, "memory": "100Gi"}
            show_pod(obj, team.uids[obj["metadata"]["namespace"]], start, end, **held)
        return obj

    team.run = run
    return team


def play(dice, team, start, jobs=16):
    """Jobs of every shape, in the hundred hours from `start`."""
    for number in range(jobs):
        namespace = dice.choice((team.home, team.home, team.lab, team.other))
        created = start + dice.randrange(60)
        started = created + dice.randrange(4)
        finished = started + dice.choice((1, 2, 5, 30))
        state = dice.choice(("succeeded", "succeeded", "failed", "running", "queued"))
        times = {"queued": [created], "running": [created, started]}
        life = (state, *times.get(state, [created, started, finished]))
        facts = {"namespace": namespace, "submitter": dice.choice((ADA, BEN, "")), "seen": finished}
        facts |= {"labels": dice.choice(({}, {"project": "apollo"}, {"project": "gemini"}))}
        facts |= {"queue": dice.choice(("", "main")), "gone": dice.random() < 0.5}
        obj = team.add("appwrapper", *life, name=f"job-{number}", gpus=dice.randrange(9), **facts)
        if dice.random() < 0.5:
            obj = team.add("pytorchjob", *life, name=f"child-{number}", gpus=2, owner=obj, **facts)
        for attempt in range(0 if state in times else dice.randrange(3)):
            held = {"gpus": dice.randrange(3), "gpu_type": dice.choice(("A100", "H100", "L4"))}
            ending = dice.choice(("Completed", "OOMKilled"))
            hours = (started + (finished - started) * half / 2 for half in (attempt, attempt + 0.5))
            show_pod(obj, team.uids[namespace], *hours, state=ending, cpu=3, memory="8Gi", **held)
        if dice.random() < 0.3:
            keep_ledger(at(finished))  # so that lines are also taken back
    for span in Span.objects.exclude(end=None).filter(gpus__gt=0):
        Span.objects.filter(pk=span.pk).update(spot=dice.random() < 0.3)
        job, amounts = span.job, {"measured": 600, "busy": 200, "idle": dice.randrange(400)}
        times = {"start": span.start, "end": span.start + 600}
        Use.objects.create(job=job, gpu_type=span.gpu_type, **times, **amounts)
        for name, amount in amounts.items():
            setattr(job, f"{name}_gpu_seconds", getattr(job, f"{name}_gpu_seconds") + amount)
        job.save()
    Booking.note(first_cluster(), Job.unscoped.all(), at(start))


def asked(viewer, query, now, *, from_jobs=False):
    request = RequestFactory().get("/")
    request.viewer = viewer
    filters = UsageFilter.of(request, QueryDict(query))
    filters.now = now
    if from_jobs:
        filters.sums = None
    assert not filters.problems or "matches nothing" in filters.problems[0], query
    assert (filters.sums is None) == from_jobs
    rows = {(row.key, row.then_key): row for row in filters.qs} | {"total": filters.report.total}
    found = {key: figures(row) for key, row in rows.items()}
    return {key: row for key, row in found.items() if any(row.values())}


def assert_same(site, team, dice, start, now, questions=14):
    viewers = [site.viewer("lead", team.group), *map(site.viewer, (team.root, team.wrapped_only))]
    filters = (
        *("", "", f"namespace={team.home}", "team=vision", "kind=pytorchjob", f"submitter={ADA}"),
        *("label=project%3Dapollo", "label=!project", "queue=main", "gpu_type=A100&gpu_type=H100"),
        "ended_by=success&ended_by=out-of-memory",
    )
    hours = 0
    for _ in range(questions):
        by, then = dice.sample(GROUPINGS, 2)
        then = "" if {by, then} <= {"day", "week", "month"} else dice.choice(("", then))
        first = start + dice.choice((0, 24, dice.randrange(50)))
        last = first + dice.choice((48, 9999, dice.randrange(1, 60)))
        since = dice.choice((iso(first), iso(first), ""))
        query = f"by={by}&then_by={then}&since={since}&until={iso(last)}&{dice.choice(filters)}"
        viewer = dice.choice(viewers)
        expected = asked(viewer, query, now, from_jobs=True)
        found = asked(viewer, query, now)
        assert found == {key: approx(row, abs=1e-4) for key, row in expected.items()}, query
        hours += expected.get("total", {}).get("gpu_hours") or 0
    assert hours


@pytest.mark.parametrize("seed", range(4))
def test_the_ledger_equals_the_sum_over_jobs(site, team, settings, seed):
    dice, start = random.Random(seed), 696  # over the end of March
    if seed % 2:
        changes = {date(2025, 3, 31): {Item(GPUS, "A100"): 3, Item(GPUS, "L4"): 1}}
        with_prices(settings, special={Item(SPOT, "H100"): 1}, changes=changes)
    play(dice, team, start)
    keep_ledger(at(start + 100))
    # The second time is two midnights after the worker's last turn.
    assert_same(site, team, dice, start, at(start + dice.choice((101, 150))))


def test_a_job_counts_once_around_a_pause(site, team):
    uid = team.run("notebook", 0, 800, gpus=0)["metadata"]["uid"]
    Span.objects.all().delete()
    for start, end in ((1, 30), (100, 110), (790, 800)):
        Span.objects.create(
            job_id=uid, start=at(start).timestamp(), end=at(end).timestamp(), gpus=1, cpus=0
        )
    Job.unscoped.update(resumed=at(790), several_types=True)
    keep_ledger(at(801))
    viewer = site.viewer(team.root)
    for since, until in ((0, 816), (48, 96), (48, 816), (24, 120), (5, 105), (120, 816)):
        for by in ("day", "week", "month", "kind"):
            ask = partial(asked, viewer, f"by={by}&since={iso(since)}&until={iso(until)}", at(900))
            assert ask() == ask(from_jobs=True), (by, since, until)


def march(client):
    groupings = ("label:project", "team", "submitter", "queue", "gpu_type", "day")
    return {by: usage(client, by=by, **MARCH)["items"] for by in groupings}


def kill_the_worker_halfway():
    def die(execute, sql, *arguments):
        if sql.startswith(f"INSERT INTO {Booking._meta.db_table}"):
            raise KeyboardInterrupt
        return execute(sql, *arguments)

    Booking.note(first_cluster(), Job.unscoped.all(), at(0))
    with connection.execute_wrapper(die), pytest.raises(KeyboardInterrupt):
        keeping.keep(first_cluster(), timezone.now())


@pytest.mark.parametrize("seed", range(2))
def test_nothing_that_happens_later_changes_a_closed_month(site, team, settings, seed):
    dice, root = random.Random(seed), site.client(team.root)
    play(dice, team, 696, jobs=10)
    team.run("kept", 10, 20)
    keep_ledger(at(800))
    before = march(root)

    def relabel():
        Job.unscoped.update(labels={"project": "moved"}, queue="moved", evidence="[]", submitter="")
        Booking.note(first_cluster(), Job.unscoped.all(), at(CLOSED))

    def forget():
        settings.JOBS = replace(settings.JOBS, history_days=0)
        count = Job.unscoped.count()
        forget_history()
        assert Job.unscoped.count() < count

    events = [
        *(relabel, forget, kill_the_worker_halfway),
        partial(with_prices, settings, gpus={"A100": 9, "H100": 9}, cpu=1),
        partial(with_teams, settings, speech=[team.home, team.lab]),
    ]
    dice.shuffle(events)
    for hours, event in enumerate(events, CLOSED):
        event()
        assert march(root) == before, event
        keep_ledger(at(hours))
        assert march(root) == before, event
    assert "history" not in [one["code"] for one in usage(root, **MARCH)["caveats"]]


def test_an_open_month_follows_labels_teams_and_prices(team, settings):
    team.run("typo", 740, 750, project="apolo")
    keep_ledger(at(751))
    figures = partial(table, team.lead, "gpu_hours", "cost", **MARCH)
    team.run("typo", 740, 750, gpus=0)
    with_teams(settings, speech=[team.home])
    with_prices(settings, gpus={"A100": 3})
    keep_ledger(at(815))
    assert figures(by="label:project") == {"apollo": (4, 4 * 5)}
    assert figures(by="team") == {"speech": (4, 4 * 5)}
    assert not MonthSum.unscoped.filter(labels__project="apolo").exists()


def test_the_first_teams_take_over_closed_months_and_later_ones_do_not(team, settings):
    team.run("home", 0, 1)
    team.run("lab", 0, 2, namespace=team.lab)
    for teams in ({}, {"vision": [team.home]}, {"vision": [team.home, team.lab]}):
        with_teams(settings, **teams)
        keep_ledger(at(CLOSED))
    assert table(team.lead, "gpu_hours", by="team") == {"vision": (1,), None: (2,)}


def test_the_page_s_kept_answers_are_each_viewer_s_own_and_follow_late_hours(site, team):
    def shown(client):
        page = client.get("/usage/", MARCH)
        days = re.search(r'id="trend".*?</section>', page.text, re.S)[0]
        in_trend = sum(map(float, re.findall(r'data-value="([^"]+)"', days)))
        assert f"GPU-hours {in_trend:g} " in words(page)
        return in_trend

    team.run("ours", 0, 30)
    team.run("theirs", 0, 7, namespace=team.other)
    keep_ledger(at(700))
    root = site.client(team.root)
    assert [shown(root), shown(team.lead), shown(root)] == [37, 30, 37]
    team.run("late", 50, 52)
    keep_ledger()
    assert [shown(root), shown(team.lead)] == [39, 32]


def test_only_those_who_see_an_unbooked_job_hear_that_the_ledger_is_behind(site, team):
    def is_told(client):
        return "The ledger is behind" in words(client.get("/usage/", MARCH))

    root = site.client(team.root)
    team.run("ours", 0, 30)
    keep_ledger()
    assert [is_told(root), is_told(team.lead)] == [False, False]
    team.run("theirs", 0, 7, namespace=team.other)
    assert [is_told(root), is_told(team.lead)] == [True, False]
    keep_ledger()
    assert not is_told(root)


def test_hours_that_turn_up_after_the_close_are_added_as_late(team, settings):
    obj = team.run("known", 0, 10)
    keep_ledger(at(700))
    with_teams(settings, speech=[team.home])
    team.run("known", 0, 10, gpus=0, project="moved")
    show_pod(obj, team.uids[team.home], 2, 5, gpus=2, gpu_type="H100")
    team.run("unknown", 30, 31, project="gemini")
    figures = partial(table, team.lead, "gpu_hours", "late_gpu_hours", "jobs", **MARCH)
    for hours in (CLOSED, CLOSED + 1):
        Booking.note(first_cluster(), Job.unscoped.all(), at(hours))
        keep_ledger(at(hours))
        assert figures(by="label:project") == {"apollo": (16, 6, 1), "gemini": (1, 1, 1)}
        assert figures(by="team") == {"vision": (17, 7, 2)}


def test_only_a_dated_entry_reprices_a_closed_month_and_a_type_takes_its_first_price(
    team, settings
):
    team.run("priced", 0, 48)
    team.run("unpriced", 0, 10, gpu_type="L4")
    keep_ledger(at(700))

    def costs(**changes):
        with_prices(settings, **changes)
        keep_ledger(at(CLOSED))
        found = table(team.lead, "cost", by="gpu_type", **MARCH)
        listed = team.lead.get("/api/v1/jobs").json()["items"]
        assert {job["gpu_type"]: (job["cost"],) for job in listed} == found
        return found["A100"][0], found["L4"][0]

    assert costs(gpus={"A100": 7}) == (48 * 4, None)
    assert costs(gpus={"L4": 1}) == costs(gpus={"L4": 8}) == (48 * 4, 10 * 3)
    cheaper = {date(2025, 3, 2): {Item(GPUS, "A100"): 1}}
    assert costs(changes=cheaper) == costs() == (24 * 4 + 24 * 3, 10 * 3)
    assert costs(currency="USD") == (None, None)


def test_a_closed_month_s_first_price_for_a_type_yields_to_no_later_kind_of_price(team, settings):
    team.run("unpriced", 0, 10, gpu_type="L4")
    Span.objects.update(spot=True)
    keep_ledger(at(700))
    for special in ({}, {Item(SPOT, "L4"): 0.25}):
        with_prices(settings, gpus={"L4": 1}, special=special)
        keep_ledger(at(CLOSED))
        assert table(team.lead, "cost", by="gpu_type", **MARCH) == {"L4": (10 * 3,)}


def test_a_spot_price_comes_first_and_then_the_cluster_s_own(team, settings, monkeypatch):
    monkeypatch.setattr(first_cluster(), "name", "west")
    special = {Item(GPUS, "A100", "west"): 3, Item(GPUS, "H100", "east"): 9, Item(SPOT, "A100"): 1}
    with_prices(settings, special=special | {Item(CPU, "", "west"): 0.2})
    for name, gpu_type in (("own", "A100"), ("common", "H100"), ("spot", "A100")):
        team.run(name, 0, 1, gpu_type=gpu_type, project=name)
    Span.objects.filter(job__name="spot").update(spot=True)
    expected = {"own": (3 + 3,), "common": (5 + 3,), "spot": (1 + 3,)}
    for _ in ("from jobs", "from the ledger"):
        assert table(team.lead, "cost", by="label:project") == expected
        keep_ledger()
    jobs = team.lead.get("/api/v1/jobs").json()["items"]
    assert {job["name"]: (job["cost"],) for job in jobs} == expected


def test_a_row_that_stood_in_for_a_job_leaves_its_hours_counted_once(team):
    team.run("stand-in", 740, 750)
    keep_ledger(at(751))
    Booking.note(first_cluster(), Job.unscoped.all(), at(CLOSED))
    Job.unscoped.all().delete()
    team.run("real", 740, 750)
    keep_ledger(at(CLOSED))
    months = table(team.lead, "gpu_hours", "late_gpu_hours", "jobs", by="month", until="2025-04")
    assert months == {"2025-03": (4, 0, 1), "2025-04": (6, 0, 1)}


def test_a_child_counts_once_after_its_owner_is_forgotten(site, team, settings):
    hour = (timezone.now() - at(0)) / timedelta(hours=1) - 5
    life = ("succeeded", hour, hour, hour + 2)
    owner = team.add("appwrapper", *life, gpus=4, seen=hour + 2)
    child = partial(team.add, "pytorchjob", *life, gpus=4, name="child", owner=owner, seen=hour + 2)
    child()
    team.add("appwrapper", *life, gpus=4, seen=hour + 3, name=owner["metadata"]["name"], gone=True)
    settings.JOBS = replace(settings.JOBS, history_days=0)
    forget_history()
    assert [job.name for job in Job.unscoped.all()] == ["child"]
    child(labels={"project": "new"})
    keep_ledger()
    for client in (team.lead, site.client(team.wrapped_only)):
        assert table(client, "gpu_hours", "jobs") == {None: (8, 1)}


def test_a_new_billing_label_is_filled_in_as_far_back_as_jobs_exist(team, settings):
    team.run("old", 0, 10, labels={"grant": "g1", "project": "apollo"})
    keep_ledger(at(700))
    settings.JOBS = replace(settings.JOBS, billing_labels=("grant", "project"))
    keep_ledger(at(CLOSED))
    Job.unscoped.all().delete()
    assert table(team.lead, "gpu_hours", "late_gpu_hours", by="label:grant") == {"g1": (10, 0)}
    assert usage(team.lead, label="other")["items"] == []


def test_a_submitter_is_resolved_better_after_the_job_is_forgotten(team, settings):
    team.add(
        "appwrapper", "succeeded", 0, 0, 1, gpus=1, submitter="zoe@x.example", seen=1, gone=True
    )
    keep_ledger(at(700))
    settings.JOBS = replace(settings.JOBS, history_days=1)
    forget_history()
    assert list(table(team.lead, submitter="zoe")) == ["zoe_x.example"]
    Person.unscoped.create(cluster_id=FIRST, username="zoe@x.example", sub="zoe")
    reattribute()
    assert list(table(team.lead, **MARCH)) == ["zoe@x.example"]
    assert [one["code"] for one in usage(team.lead, state="succeeded", **MARCH)["caveats"]] == [
        "history"
    ]


def test_retention_removes_whole_months_and_says_so(team, settings):
    team.run("long", 700, 800)
    keep_ledger(at(801))
    settings.LEDGER = replace(settings.LEDGER, days=10)
    keeping.forget_sums(first_cluster(), at(744 + 10 * 24))
    Booking.note(first_cluster(), Job.unscoped.all(), at(CLOSED))
    keep_ledger(at(CLOSED))
    assert table(team.lead, "gpu_hours", by="month")["2025-04"] == (56,)
    assert DaySum.objects.count() == 3
    assert [one["code"] for one in usage(team.lead, **MARCH)["caveats"]] == ["history"]


def test_a_huge_request_leaves_no_trace_once_it_is_taken_back(team):
    team.add("appwrapper", "succeeded", 0, 0, 1, gpus=1)
    huge = partial(team.add, "appwrapper", "succeeded", 0, 0, 1, gpus=10**22, name="huge")
    for labels in ({}, {"project": "elsewhere"}):
        huge(labels=labels, seen=1)
        keep_ledger(at(700))
    assert table(team.lead, "gpu_hours", label="!project") == {None: (1,)}


def test_a_row_s_link_lists_jobs_whose_hours_and_cost_add_up_to_it(team):
    obj = team.run("long", 700, 800, gpus=2)
    show_pod(obj, team.uids[team.home], 730, 760, gpus=1, gpu_type="H100")
    team.run("short", 5, 6)
    keep_ledger(at(801))
    for by in ("submitter", "gpu_type"):
        rows = links(team.lead.get("/usage/", MARCH | {"by": by}), 'table class="usage"')
        for row, expected in zip(
            rows, table(team.lead, "gpu_hours", "cost", by=by, **MARCH).values(), strict=True
        ):
            jobs = team.lead.get(f"/api/v1/jobs{row[1:]}").json()["items"]
            assert (
                tuple(sum(job[name] for job in jobs) for name in ("gpu_hours", "cost")) == expected
            )
            listed = exported(team.lead, "/", **QueryDict(row[2:]).dict())
            assert sum(float(job["GPU-hours in period"]) for job in listed) == expected[0]


def test_a_comparison_keeps_whoever_had_use_only_before(team):
    team.run("then", -10, -5, project="gemini")
    team.run("now", 0, 1)
    items = usage(team.lead, by="label:project", compare="true", **MARCH)["items"]
    found = [(one["key"], one["gpu_hours"], one["previous"]["gpu_hours"]) for one in items]
    assert found == [("apollo", 1, 0), ("gemini", 0, 5)]


def test_a_label_with_too_many_values_is_refused(team, monkeypatch):
    monkeypatch.setattr("dashboard.usage.filters.MOST_GROUPS", 2)
    for number in range(3):
        team.run(f"job-{number}", number, number + 1, project=f"p{number}")
    for _ in ("from jobs", "from the ledger"):
        refusal = team.lead.get("/api/v1/usage", {"by": "label:project"})
        assert refusal.status_code == 422 and "over 2 values" in refusal.json()["detail"]
        assert len(table(team.lead, by="label:project", label="project=p0,project=p1")) == 2
        keep_ledger()
