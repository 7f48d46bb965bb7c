import csv
from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.jobs.ledger.config import LedgerConfig
from dashboard.jobs.ledger.models import Membership
from dashboard.jobs.ledger.teams import Budget
from dashboard.jobs.models import Job
from dashboard.notifications.budgets import send_warnings
from dashboard.notifications.models import Recipient
from dashboard.ops.client import commands
from tenants.clusters import FIRST
from tests.dashboard.kinds.watching import at
from tests.dashboard.notifications.conftest import mailbox, subject  # noqa: F401
from tests.dashboard.usage.asking import ADA, keep_ledger
from tests.support.reading import exported, words
from tests.support.site import unique
from tests.support.tenancy import grant, reads


def day(offset):
    return timezone.now().date() + timedelta(days=offset)


def hour(offset):
    """The start of a day, counted from today."""
    return ((day(offset) - at(0).date()).days) * 24


@pytest.fixture
def busy(vision):
    """It held one GPU for the last 20 whole days, which makes 480 hours, and more before."""
    vision.run(hour(-20), hour(-10), submitter=ADA, kind="appwrapper")
    vision.run(hour(-10), hour(0), namespace=vision.lab)
    vision.run(hour(-60), hour(-50), gpus=8)
    vision.run(hour(-5), hour(-4), gpus=8, namespace=vision.other)

    def give(**amounts):
        vision.with_budget(Budget("quarter", start=day(-25), **amounts))
        keep_ledger()

    vision.give = give
    return vision


def teams(client):
    answer = client.get("/api/v1/teams").json()
    return {one["name"]: one for one in answer["items"]}, [c["code"] for c in answer["caveats"]]


def test_what_is_left_and_when_it_runs_out(busy):
    busy.give(gpu_hours=720, cost=10_000)
    found, caveats = teams(busy.lead)
    own, cost = found["vision"], 480 * (2.1 + 7 * 0.031 + 33 * 0.00417)
    assert (own["gpu_hours"], own["remaining_gpu_hours"], caveats) == (480, 240, [])
    assert (own["cost"], own["remaining_cost"]) == pytest.approx((cost, 10_000 - cost))
    # Ten more days at 24 hours a day, and a little longer since today has had none.
    assert str(day(10)) <= own["runs_out"] <= str(day(11))
    page = words(busy.lead.get("/teams/vision/"))
    assert "GPU-hours 480 67% of 720" in page and "GPU-hours left 240" in page
    assert "At the recent rate" in page and "240 50%" in page
    assert "running out" not in busy.lead.get("/").text
    [row] = exported(busy.lead, "/teams/")
    assert (row["GPU-hours"], row["Budget in GPU-hours"]) == ("480", "720")
    assert [one["team"] for one in busy.lead.get("/api/v1/jobs?team=vision").json()["items"]] == [
        "vision"
    ] * 3


def test_the_client_shows_what_the_api_says(busy, monkeypatch, capsys):
    busy.give(gpu_hours=100)
    monkeypatch.setattr(commands, "_read", lambda *_: busy.lead.get("/api/v1/teams").json())
    commands.teams("table")
    shown = dict(zip(*map(str.split, capsys.readouterr().out.splitlines()), strict=True))
    assert (shown["BUDGET"], shown["LEFT"], shown["RUNS-OUT"]) == ("100", "-380", str(day(-16)))
    commands.teams("csv")
    [row] = csv.DictReader(capsys.readouterr().out.splitlines())
    assert (row["remaining_gpu_hours"], row["runs_out"]) == ("-380", str(day(-16)))


def test_a_budget_that_lasts_has_no_day_and_a_spent_one_has_the_day_it_ran_out(busy):
    busy.give(gpu_hours=100_000)
    assert teams(busy.lead)[0]["vision"]["runs_out"] is None
    busy.give(gpu_hours=100)
    own = teams(busy.lead)[0]["vision"]
    assert (own["runs_out"], own["remaining_gpu_hours"]) == (str(day(-16)), -380)
    assert "GPU-hours over 380" in words(busy.lead.get("/teams/vision/"))
    assert 'href="/teams/vision/"' in busy.lead.get("/").text


def test_an_unpriced_hour_leaves_the_rest_of_the_money_unknown(busy):
    busy.run(hour(-2), hour(-1), gpu_type="L4")
    busy.give(cost=5000)
    own = teams(busy.lead)[0]["vision"]
    assert (own["cost"], own["remaining_cost"], own["budget_cost"]) == (None, None, 5000)
    assert "EUR left ≤ " in words(busy.lead.get("/teams/vision/"))


def test_a_job_of_unknown_usage_makes_every_total_a_bound(busy, monkeypatch, capsys):
    Job.unscoped.filter(namespace=busy.lab).update(usage_incomplete=True)
    busy.give(gpu_hours=720)
    assert teams(busy.lead)[0]["vision"]["usage_incomplete"]
    page = words(busy.lead.get("/teams/vision/"))
    assert "GPU-hours ≥ 480" in page and "GPU-hours left ≤ 240" in page
    assert "≥ 480" in words(busy.lead.get("/teams/"))
    assert exported(busy.lead, "/teams/")[0]["Usage incomplete"] == "True"
    monkeypatch.setattr(commands, "_read", lambda *_: busy.lead.get("/api/v1/teams").json())
    commands.teams("table")
    assert {">=480", "<=240"} < set(capsys.readouterr().out.split())


def test_a_budget_takes_every_namespace_and_every_kind_that_ran_there(site, busy):
    one_kind = unique("user")
    for namespace in (busy.home, busy.lab):
        grant(site.admin, namespace, reads("pytorchjobs.kubeflow.org"), users=[one_kind])
    site.sync("roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io")
    busy.give(gpu_hours=500)
    for user in (one_kind, busy.wrapped_only):
        found, caveats = teams(client := site.client(user))
        own = found["vision"]
        assert (own["partial"], own["budget_gpu_hours"], own["runs_out"]) == (True, None, None)
        assert caveats == ["partial"] and "running out" not in client.get("/").text
    outsider = site.client("outsider")
    assert teams(outsider) == ({}, []) and outsider.get("/teams/vision/").status_code == 404


def test_a_deleted_namespace_still_counts_and_its_bill_is_only_the_admin_s(site, busy):
    busy.with_budget(Budget("quarter", 1000, start=day(-25)), (busy.home, busy.lab, busy.other))
    keep_ledger()
    assert teams(busy.lead)[1] == ["partial"]
    Membership.unscoped.filter(namespace=busy.other).update(live=False)
    assert teams(busy.lead)[0]["vision"]["gpu_hours"] == 480 + 192
    page = words(busy.lead.get("/teams/vision/"))
    assert "Another 192 GPU-hours" in page and busy.other not in page
    query = {"team": "vision", "month": f"{day(-5):%Y-%m}"}
    for client, sees in ((busy.lead, False), (site.client(busy.root), True)):
        rows = exported(client, "/usage/statement/", **query)
        assert any(row["Namespace"] == busy.other for row in rows) == sees
        assert ("partial" in rows[0]["Caveats"]) != sees


def label(site, settings, team, *namespaces):
    """Under a new key, since other tests share these namespaces."""
    key = unique("squad")
    for name in namespaces:
        namespace = site.admin.get("v1", "Namespace", name)
        site.admin.patch(namespace, {"metadata": {"labels": {key: team}}})
    site.sync("namespaces")
    settings.LEDGER = LedgerConfig(team_label=key, teams=settings.LEDGER.teams)
    keep_ledger()


def test_a_label_cannot_join_a_team_whose_namespaces_are_listed(site, busy, settings):
    busy.give(gpu_hours=720)
    label(site, settings, "vision", busy.other)
    own = teams(busy.lead)[0]["vision"]
    assert (own["partial"], own["remaining_gpu_hours"]) == (False, 240)
    busy.with_budget(settings.LEDGER.teams["vision"].budget, namespaces=())
    label(site, settings, "vision", busy.home, busy.other)
    assert teams(busy.lead)[0]["vision"]["partial"]


def test_taking_the_label_of_a_team_that_is_gone_shows_none_of_its_hours(site, vision, settings):
    vision.add("appwrapper", "running", hour(-1), hour(-1), gpus=8, namespace=vision.other)
    label(site, settings, "speech", vision.other)
    assert teams(site.client(vision.root))[0]["speech"]["gpu_hours"] > 0
    Membership.unscoped.filter(namespace=vision.other).update(live=False)
    Membership.unscoped.filter(namespace=vision.home).update(team="speech")
    own = teams(vision.lead)[0]["speech"]
    assert (own["gpu_hours"], own["cost"], own["partial"]) == (0, 0, True)
    assert not teams(site.client(vision.root))[0]["speech"]["partial"]


def test_a_label_names_a_team_where_the_file_does_not(site, vision, settings):
    vision.with_budget(None, [vision.home])
    label(site, settings, "speech", vision.home, vision.lab)
    assert list(teams(vision.lead)[0]) == ["speech", "vision"]
    assert "with no budget" in words(vision.lead.get("/teams/speech/"))


def test_a_low_budget_is_mailed_once_to_those_who_asked_and_may_know_it(busy, mailbox):  # noqa: F811
    now, long_ago = timezone.now(), timezone.now() - timedelta(days=5)
    for name, username, groups, asked, signed_in in (
        ("lead", "lead", [busy.group], True, now),
        ("lapsed", "lead", [busy.group], True, long_ago),
        ("quiet", "lead", [busy.group], False, now),
        ("part", busy.wrapped_only, [], True, now),
    ):
        person = Recipient.objects.create(
            account=name,
            address=f"{name}@example.org",
            signed_in=signed_in,
            by_mail=True,
            budgets=asked,
        )
        person.names.create(cluster_id=FIRST, username=username, groups=groups)

    def mailed(gpu_hours):
        busy.give(gpu_hours=gpu_hours)
        before = len(mailbox.envelopes)
        send_warnings(now)
        return {
            one.rcpt_tos[0].partition("@")[0]: subject(one) for one in mailbox.envelopes[before:]
        }

    assert mailed(1000) == {}
    assert mailed(500) == {
        "lead": "The budget of vision is 90% spent",
        "lapsed": "A team's budget is 90% spent",
    }
    assert mailed(500) == {}
    assert mailed(400)["lead"] == "The budget of vision is spent"
    assert mailed(400) == {}
    assert mailed(520)["lead"] == "The budget of vision is 90% spent"  # raised, and low again
