"""What the rounds add up. Times are in hours."""

import csv
import json
from collections import Counter, defaultdict
from dataclasses import replace

import pytest
from pytest import approx

from dashboard.demo.scenario import manifests as build
from dashboard.fleet import tasks, waits
from dashboard.fleet.amounts import DAY, HOUR, WEEK
from dashboard.fleet.models import Block, Recording
from dashboard.fleet.report import RecordedTime
from dashboard.jobs.models import Job, Use
from dashboard.jobs.tasks import forget_history
from tenants.batches import batched
from tenants.sync import store
from tests.dashboard.accounting.world import GPU, World, disrupted, node, pod, source_for
from tests.dashboard.fleet.helpers import MODEL, reports
from tests.dashboard.kinds.watching import at
from tests.support.served import first_cluster

A100, L4 = {MODEL: "A100"}, {MODEL: "L4"}


class Fleet(World):
    def round(self, *times):
        for hours in times:
            self.wait_until(hours)
            tasks.advance(first_cluster(), at(hours))


@pytest.fixture
def world(db, monkeypatch):
    world = Fleet(monkeypatch)
    world.report = reports(monkeypatch)
    world.see(
        0, node("gpu-01", labels=A100), node("spare", labels=L4), node("cpu") | {"status": {}}
    )
    world.round(0)
    return world


def hours(figures, *names):
    return [figures.hours(name) for name in names]


def test_a_type_that_nobody_uses_is_there_and_earlier_times_are_unknown(world):
    world.see(1, pod("train", None, 1, 1, gpus=4))
    world.see(2, node("spare", labels=L4, XidCriticalError=("True", 1.5)))
    world.see(3, node("spare", labels=L4, taints=["maintenance"]))
    world.round(4)
    report = world.report(-1, 4)
    assert report.models == {"A100", "L4"}
    assert hours(report.figures("A100"), "total", "down", "held", "busy") == [32, 0, 12, None]
    assert hours(report.figures("L4"), "total", "down", "held", "busy") == [32, 20, 0, 0]
    assert report.figures("A100").gpus("held") == 3  # over the four hours that are recorded
    assert report.figures("L4").outage_rate == 1000 * 24 / 4
    steps = report.steps(HOUR, ["L4"])["L4"].values()
    assert [one.hours("down") for one in steps] == [None, 0, 4, 8, 8]
    assert report.figures().hours("waiting") is None  # no round came in time to count it
    assert [one.code for one in report.caveats] == ["history", "gap"]


def test_rounds_at_any_times_give_the_same_sums_and_an_interruption_reaches_back(world):
    running = world.see(5, pod("long", None, 1, 5))
    world.round(7.3, 30, 30.01)
    world.see(40, node("spare", 40, labels=L4, ready="False"))
    world.round(47, 73)
    world.see(90, node("spare", 90, labels=L4))
    world.round(99)
    assert world.report(0, 99).figures().hours("eviction") == 0
    world.see(100, disrupted(running, 100), gone=True)
    world.round(101, 150, 151, 400)
    whole = world.report(0, 400)
    assert hours(whole.figures(), "total", "held", "eviction", "down") == [6400, 760, 760, 400]
    assert whole.figures().sums.outages == 1
    assert world.report(0, 24).figures().hours("eviction") == 19 * 8
    assert waits.percentiles(whole.waits(), 8) == approx((1, 4 * HOUR, 4 * HOUR), rel=0.05)
    for width in (HOUR, DAY, WEEK):
        steps = world.report(3, 397).steps(width, ["A100"])["A100"].values()
        assert sum(one.hours("held") for one in steps) == 760


@pytest.mark.parametrize("days", [0, 3])
def test_the_sums_outlive_their_jobs(world, settings, days):
    settings.JOBS = replace(settings.JOBS, history_days=days)
    for start in (1, 1.5):
        world.see(start + 0.25, pod(f"p{start}", None, start, start, start + 0.25), gone=True)
        world.round(start + 0.3)
        world.hours = start + 0.4
        forget_history()
    for time in (50, 100):
        world.round(time)
        forget_history()
    world.round(101)
    assert not Job.unscoped.exists()
    assert world.report(0, 101).figures().hours("held") == 4


def test_sums_older_than_the_ledger_s_days_go(world, settings):
    settings.LEDGER = replace(settings.LEDGER, days=10)
    world.round(24 * 30)
    report = world.report(0, 24 * 30)
    assert report.figures("L4").gpus("total") == 8
    assert 240 <= report.figures("L4").hours("total") / 8 < 264
    assert not Block.unscoped.filter(start__lt=at(24 * 19).timestamp()).exists()
    assert report.caveats[0].code == "history"


def test_a_child_counts_once_and_busy_is_only_what_was_measured(world):
    times = {"created": at(1), "started": at(1), "gpus": 4}
    owner = build.job("appwrapper", "team", "wrapped", state="running", **times)
    child = build.job("pytorchjob", "team", "wrapped", state="running", owner=owner, **times)
    world.see(1, owner, child, pod("worker", child, 1, 1, gpus=4))
    start = at(1).timestamp()
    for job in Job.unscoped.all():
        sums = {"measured": 4 * HOUR, "busy": HOUR, "idle": 0}
        Use.objects.create(job=job, gpu_type="A100", start=start, end=start + HOUR, **sums)
    world.round(3)
    report = world.report(0, 3)
    assert hours(report.figures(), "held", "measured", "busy") == [8, 4, 1]
    assert report.caveats[-1].lead == "Only some held GPU-hours are measured: 50% on A100."


def test_gpus_that_cannot_be_counted_are_unknown(world):
    world.see(0, node("claims", labels={MODEL: "H200"}) | {"status": {}})
    world.round(2)
    report = world.report(0, 2)
    assert [report.figures(name).hours("total") for name in ("H200", None)] == [None, 32]
    assert "cannot be counted" in report.caveats[-1].lead


def test_an_outage_is_of_the_type_that_its_node_had_then(world):
    world.see(1, node("spare", labels={MODEL: "H100"}))
    world.see(2, node("spare", 2, ready="False"))  # without its label
    world.round(3)
    figures = [world.report(0, 3).figures(name) for name in ("L4", "H100")]
    assert [(one.hours("total"), one.sums.outages) for one in figures] == [(8, 0), (16, 1)]


def test_a_node_without_gpus_gets_none_from_an_earlier_one_of_its_name(world):
    world.see(1, node("spare", labels=L4), gone=True)
    namesake = node("spare") | {"status": {}}
    namesake["metadata"]["uid"] = "another"
    world.see(2, namesake)
    world.round(9)
    assert world.report(0, 9).figures("L4").hours("total") == 8


def test_one_cluster_s_record_does_not_stand_in_for_another_s(world):
    world.round(0.1, 1, 4)
    whole = world.report(0, 4)
    [late] = whole.clusters
    late.recording.began = at(2).timestamp()
    times = {"began": at(0).timestamp(), "until": at(4).timestamp()}
    whole.clusters = [late, RecordedTime(Recording(cluster_id=99, **times), [], [], {"A100"})]
    steps = whole.steps(HOUR, ["L4"])["L4"].values()
    assert [one.hours("total") for one in steps] == [None, None, 8, 8]
    assert [whole.figures(name).hours("waiting") for name in ("L4", "A100")] == [None, None]


def test_two_workers_add_a_time_once(world, monkeypatch):
    add_up = tasks.add_up

    def overtaken(*given, **named):
        monkeypatch.setattr(tasks, "add_up", add_up)
        world.round(100)
        add_up(*given, **named)

    monkeypatch.setattr(tasks, "add_up", overtaken)
    world.round(100)
    assert world.report(0, 100).figures("L4").hours("total") == 800


def see_all(world, hours, objects, gone=False):
    """As `World.see`, in batches."""
    world.hours, cluster = hours, first_cluster()
    for batch in batched(objects):
        source = source_for(batch[0])
        seen = [
            store.observe(cluster, source, one, gone=gone, as_of=next(world.versions))
            for one in batch
        ]
        for one in seen:
            one.namespace_uid = "home" if source.resource.namespaced else ""
        store.save(cluster, source, seen, now=at(hours))


@pytest.mark.slow
def test_production_faults_give_their_hours_down(world, upstream):
    """InfiniteHBD's trace (Shou et al., SIGCOMM 2025)."""
    events = json.loads((upstream / "traces/fault_trace.json").read_text())
    labels = {MODEL: "Traced"}
    see_all(world, 0, [node(name, labels=labels) for name in {one["node_id"] for one in events}])
    faults, began, down = Counter(), {}, 0
    for number, event in enumerate(events):
        name, now = event["node_id"], event["event_time"] * 24
        faults[name] += 1 if event["event_type"] == "fault_start" else -1
        if faults[name]:
            began.setdefault(name, now)
        else:
            down += 8 * (now - began.pop(name))
        world.see(now, node(name, labels=labels, XidCriticalError=(str(bool(faults[name])), now)))
        if number % 200 == 0:
            world.round(now)
    world.round(350 * 24)
    figures = world.report(0, 350 * 24).figures("Traced")
    assert down == approx(3231.32 * 24 * 8, abs=1) and not began
    assert figures.hours("down") == approx(down, abs=0.5)  # a Node's times are whole seconds
    assert (figures.hours("total"), figures.sums.outages) == (231 * 8 * 350 * 24, 582)


@pytest.mark.slow
def test_production_pods_give_their_hours_held(world, upstream):
    """Alibaba's GPU trace of 2023 (Weng et al., USENIX ATC 2023). Its pods name no node."""
    with (upstream / "traces/openb_pod_list_default.csv").open() as file:
        rows = [
            row for row in csv.DictReader(file) if row["scheduled_time"] and int(row["num_gpu"])
        ]
    shared = node("shared", labels=A100 | {"nvidia.com/gpu.replicas": "1000"})
    shared["status"]["capacity"][GPU] = "8000"
    world.see(0, shared)
    by_day, starting, ending, period = Counter(), defaultdict(list), defaultdict(list), 30 * 24
    for row in rows:
        times = [int(row[f"{name}_time"]) / HOUR for name in ("creation", "scheduled", "deletion")]
        _, start, end = times
        whole, share = int(row["num_gpu"]), int(row["gpu_milli"])
        asked = {"gpus": whole} if share == 1000 else {"gpus": share, "node": "shared"}
        first, last = int(start // period), int(end // period)
        if first < last:
            starting[first].append(pod(row["name"], None, *times[:2], **asked))
        ending[last].append(pod(row["name"], None, *times, **asked))
        for day in range(int(start // 24), int(end // 24) + 1):
            by_day[day] += (min(end, day * 24 + 24) - max(start, day * 24)) * whole * share / 1000
    for number in range(max(ending) + 1):
        now = (number + 1) * period
        see_all(world, now, starting[number])
        see_all(world, now, ending[number], gone=True)
        world.round(now)
    report = world.report(0, now)
    assert sum(by_day.values()) == approx(51_470.67, abs=0.01)
    assert report.figures().hours("held") == approx(51_470.67, abs=0.05)
    days = report.steps(DAY, ["A100"])["A100"].values()
    assert [one.hours("held") for one in days] == approx(
        [by_day[n] for n in range(now // 24)], abs=0.01
    )
