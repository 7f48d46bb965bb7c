"""The fleet's page, its exports and its route."""

from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.fleet.amounts import DAY, HOUR, Tally, block_start
from dashboard.fleet.models import Recording
from dashboard.fleet.tasks import keep_fleet, store
from dashboard.kinds.units import to_time
from tenants.clusters import FIRST
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState
from tests.dashboard.capacity.helpers import node, pod
from tests.dashboard.fleet.helpers import PAGE, ROUTE
from tests.support.reading import exported, words
from tests.support.served import first_cluster
from tests.support.tenancy import grant, reads


@pytest.fixture
def days(stage):
    """Ten days up to midnight. Gives the query for some of them, counted from the first."""
    tally, began = Tally(), block_start(timezone.now().timestamp(), DAY) - 10 * DAY
    end = began + 10 * DAY
    for gpu_type, name, first, gpus in (
        *(("H100", "total", 0, 8), ("H100", "held", 0, 4), ("H100", "held", 8, 4)),
        *(("H100", "waiting", 8, 6), ("H100", "lacking", 8, 6), ("H100-SHARED", "total", 0, 2)),
        *(("L4", "total", 0, 40), ("L4", "cannot_start", 0, 500), ("L4", "node_seconds", 0, 10)),
    ):
        tally.hold(gpu_type, name, began + first * DAY, end, gpus)
    store(first_cluster(), tally, closed=True)
    Recording.unscoped.create(cluster_id=FIRST, began=began, closed_until=end, until=end)

    def between(first, last):
        since, until = (to_time(began + day * DAY).isoformat() for day in (first, last))
        return {"since": since, "until": until}

    return between


def test_the_page_names_the_short_type_and_the_change_since_the_period_before(stage, days):
    client = stage.client("admin")
    page = words(client.get(PAGE, days(8, 10)))
    assert "H100 is short On average, jobs waited for 6 more GPUs than were free" in page
    assert "L4 is short" not in page and "H100 Short 10 no change 0 8 up 100% unknown" in page
    rows = exported(client, PAGE, table="gpu-types", **days(8, 10))
    assert [(row["GPU type"], row["Held"], row["Cannot start"]) for row in rows] == [
        *(("H100", "8", "0"), ("L4", "0", "500"))
    ]
    assert "No GPU type was short" in words(client.get(PAGE, days(0, 8)))
    partly = words(client.get(PAGE, days(2, 10)))
    assert "5 4 recorded before" in partly and "up 25%" not in partly
    assert "Whether GPUs were short is unknown" in words(client.get(PAGE, days(-9, -2)))
    for table in ("waits", "interruptions", "outages"):
        assert client.get(PAGE, {"format": "csv", "table": table}).getvalue()
    for listing in (client.get(PAGE).context[name] for name in ("types", "causes", "outages")):
        for header in filter(lambda header: header.address, listing.headers()):
            assert "Sort:" not in words(client.get(PAGE + header.address))


def hold(*amounts):
    """In the ten days of `days`. Each has a type, a name, its first day and a level."""
    tally, recording = Tally(), Recording.unscoped.get()
    for gpu_type, name, first, level in amounts:
        tally.hold(gpu_type, name, recording.began + first * DAY, recording.until, level)
    store(first_cluster(), tally, closed=True)


def test_no_shortage_is_claimed_only_for_the_types_that_were_weighed(stage, days):
    client = stage.client("admin")
    assert "No chosen GPU type was short" in words(
        client.get(PAGE, days(8, 10) | {"gpu_type": "L4"})
    )
    hold(("H200", "uncounted", 0, 1), ("H200", "waiting", 0, 64))
    page = words(client.get(PAGE, days(0, 8)))
    assert "Whether GPUs were short is unknown" in page and "not counted for H200." in page


def test_measuring_more_is_not_shown_as_being_busier(stage, days):
    hold(("L4", "held", 0, 40), ("L4", "measured", 0, 40))
    hold(("H100", "measured", 3, 4), ("H100", "busy", 3, 4))
    client = stage.client("admin")
    assert "4 no change 4 2 recorded before" in words(client.get(PAGE, days(4, 6)))
    assert "are measured: 50% on H100." in words(client.get(PAGE, days(2, 4)))


def test_the_route_has_hours_for_each_step_and_null_before_the_record(stage, days):
    client = stage.client("admin")
    answer = client.get(ROUTE, days(-1, 2) | {"gpu_type": " h100", "step": "Day"}).json()
    figures = [
        [one[name] for name in ("total", "held", "busy", "waiting")] for one in answer["items"]
    ]
    assert figures == [[None] * 4, [240, 96, None, 0], [240, 96, None, 0]]
    assert ([one["code"] for one in answer["caveats"]], answer["access"]) == (["history"], "all")
    assert client.get(ROUTE, days(0, 2) | {"step": "hour"}).json()["count"] == 2 * 48
    too_fine = {"step": "hour", "since": "365d"}
    assert client.get(ROUTE, too_fine).status_code == 422
    assert "in each week" in words(client.get(PAGE, too_fine))
    for query, message in (
        ({"step": "month"}, "is not one of hour, day, week"),
        ({"step": "week", "since": "1990-01-01"}, "at most 1,100 weeks"),
        ({"since": "2099-01-01"}, "ends before it begins"),
        ({"gpu_type": "B200"}, "is not one of H100, L4"),
    ):
        refused = client.get(ROUTE, query)
        assert refused.status_code == 422 and message in refused.json()["detail"], query
        assert message in words(client.get(PAGE, query))


def test_it_takes_the_right_to_all_nodes_and_all_pods(stage, days, allow):
    nodes, pods = reads("nodes"), reads("pods")
    users = {"both": allow("", nodes, pods), "nodes": allow("", nodes), "pods": allow("", pods)}
    grant(stage.site.admin, stage.team, pods, users=[users["nodes"]])
    stage.site.sync(*(name for name in SOURCES if "rbac" in name))
    for who, user in (users | {"tenant": stage.users["tenant"]}).items():
        client, allowed = stage.site.client(user), who == "both"
        assert ("H100" in client.get(PAGE).text) == allowed, who
        assert (b"H100" in client.get(PAGE, {"format": "csv"}).getvalue()) == allowed, who
        if not allowed:
            nothing = {"count": 0, "items": [], "access": "none", "caveats": []}
            assert client.get(ROUTE).json() == nothing, who
            hidden, missing = (client.get(ROUTE, {"gpu_type": name}) for name in ("H100", "B200"))
            assert hidden.text.replace("H100", "B200") == missing.text


def test_the_task_counts_what_waits_from_one_round_to_the_next(stage, monkeypatch):
    stage.show(
        node("a"), pod("holder", "a", gpus=8), pod("next", "", gpus=4, state="Unschedulable")
    )
    client, now = stage.client("admin"), timezone.now()
    assert "not recorded yet" in words(client.get(PAGE))
    SyncState.unscoped.filter(source="pods").update(confirmed=None)
    for later in (now, now + timedelta(minutes=2)):
        monkeypatch.setattr(timezone, "now", lambda later=later: later)
        keep_fleet()
    items = client.get(ROUTE, {"since": "1h", "step": "hour"}).json()["items"]
    assert sum(one["lacking"] or 0 for one in items) == pytest.approx(4 * 120 / HOUR, abs=1e-5)
    assert "A100 is short" in words(client.get(PAGE))


def test_any_end_of_a_period_is_answered(stage, days):
    client = stage.client("admin")
    for typed in ("0001-01-01", "1970-01-01", "2000-01-01", "9999-12-31", "today", "0h", "\x00"):
        for query in ({"since": typed}, {"until": typed}, {"since": typed, "until": typed}):
            assert client.get(PAGE, query).status_code == 200, query
            assert client.get(ROUTE, query).status_code in (200, 422), query
