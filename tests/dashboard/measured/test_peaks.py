"""CPU and memory through a real Prometheus, and what is suggested from them."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.kinds.summary import Demand
from dashboard.measured.models import PeakProgress, Progress
from dashboard.measured.peak_table import peak_table
from dashboard.measured.peaks import Amounts, Size
from dashboard.measured.queries import PodQueries
from dashboard.measured.suggestions import CPU, GIB, MEMORY, JobFacts, suggest
from tests.dashboard.kinds import watching
from tests.dashboard.measured.scene import at, hours

LARGE, SMALL = {"cpu": "32", "memory": "256Gi"}, {"cpu": "1", "memory": "2Gi"}
WELL = JobFacts(1, succeeded=True, unwell=False, ran_out_of_memory=False, was_killed=False)


def table(scene, job):
    """For each size of pod and each resource: the request, the peak and what to ask for."""
    groups = peak_table(scene.row(job))["groups"]
    return [
        [(row.request, row.peak, row.suggested or row.instead) for row in rows]
        for _, rows in groups
    ]


def finish(scene, job, minute, state="succeeded"):
    ended = watching.job("pytorchjob", state, hours(0), hours(0), hours(minute))
    scene.see(minute, job | {"status": ended["status"]})


@pytest.mark.parametrize("every", [1, 30])
def test_each_size_of_pod_has_its_own_peak_without_any_gpu_series(scene, every):
    run = scene.job("run")
    for name, limits in (("a", LARGE), ("b", LARGE), ("launcher", SMALL)):
        scene.pod(run, name, 0, 30, limits=limits)
    scene.container("a", 0, 30, 4, lambda minute: 39 if minute == 12.5 else 20)
    scene.container("a", 0, 30, 0.5, 1, container="sidecar")
    scene.container("b", 0, 30, lambda minute: 6 if 10 < minute <= 20 else 1, 30)
    scene.container("launcher", 0, 30, 0.7, 3)
    # None of these adds to it: its own cgroup, its pause container, a second scraper, a stranger.
    scene.container("a", 0, 30, 9, 99, container="")
    scene.container("a", 0, 30, 9, 99, container="POD")
    scene.container("a", 0, 30, 4, 20, job="other", offset=7)
    scene.container("a", 0, 30, 30, 200, namespace="other")
    finish(scene, run, 30)
    for minute in range(every, 31, every):
        scene.measure(minute)
    assert table(scene, run) == [
        [("32", "6", "8"), ("256 GiB", "40 GiB", "50 GiB")],
        [("1", "0.7", "The same"), ("2 GiB", "3 GiB", "4 GiB")],
    ]
    assert scene.sums(run) == (0, 0, 0)


def test_a_reused_name_carries_no_peak_over_and_an_owner_covers_its_children(scene):
    owner = scene.job("owner", kind="appwrapper")
    first, second = scene.job("first", owner=owner), scene.job("second")
    scene.pod(first, "worker-0", 0, 10.5, limits=LARGE)
    scene.pod(second, "worker-0", 10.75, limits=LARGE)
    scene.container("worker-0", 0, 10.5, 20, 200, id="one")
    scene.container("worker-0", 10.5, 20, 2, 220, id="two")
    scene.measure(20)
    peaks = [[peak for _, peak, _ in table(scene, job)[0]] for job in (first, owner, second)]
    assert peaks == [["20", "200 GiB"], ["20", "200 GiB"], ["2", "220 GiB"]]


@pytest.mark.parametrize(
    ("state", "said"), [("failed", "More: it ran out"), ("succeeded", "No less")]
)
def test_a_job_that_was_oom_killed_is_not_told_to_ask_for_less(scene, state, said):
    run = scene.job("run")
    scene.pod(run, "p", 0, 30, limits=LARGE, code=137, reason="OOMKilled")
    scene.container("p", 0, 30, 1, 10)
    finish(scene, run, 30, state)
    scene.measure(30)
    assert table(scene, run)[0][1] == ("256 GiB", "10 GiB", said)


def test_nothing_is_suggested_from_a_part_of_the_run_or_of_the_pods(scene):
    late, partly, brief, whole = (scene.job(name) for name in ("late", "partly", "brief", "whole"))
    for job, name, start in ((late, "a", 15), (partly, "b", 0), (brief, "c", 0), (whole, "d", 0)):
        scene.pod(job, name, 0, 30, limits=LARGE)
        scene.container(name, start, 30, 1, 10)
    scene.pod(partly, "unsampled", 0, 30, limits=LARGE)
    scene.pod(brief, "hungry-for-a-moment", 5, 5.5, limits=LARGE)
    for job in (late, partly, brief, whole):
        finish(scene, job, 30)
    scene.measure(30)
    said = [table(scene, job)[0][1][2] for job in (late, partly, brief, whole)]
    assert said == ["Too few samples"] * 3 + ["13 GiB"]


@pytest.mark.parametrize("broken", [False, True])
def test_gpus_are_measured_without_cadvisor_or_when_its_query_fails(scene, broken):
    if broken:
        scene.settings.MEASURED = replace(scene.settings.MEASURED, pod_queries=PodQueries("(", "("))
    run = scene.job("run")
    scene.pod(run, "p")
    scene.gpu("p", "GPU-a", 0, 10, 50)
    scene.measure(10)
    assert scene.sums(run) == (10, 5, 0)
    assert peak_table(scene.row(run)) == {"unknown": True}
    assert Progress.unscoped.get().read_until == at(10).timestamp()
    assert bool(PeakProgress.unscoped.get().problem) == broken


def size(request, peak, minutes=120):
    used = Amounts(peak, peak * minutes, minutes, minutes * 60)
    return Size(Demand(0, request, request), used, used, minutes)


@pytest.mark.parametrize(
    ("request_gib", "peak_gib", "minutes", "run", "expected"),
    [
        (64, 30, 120, WELL, "The same"),
        (1, 0.01, 120, WELL, "The same"),  # too little to be worth a change
        (8, 0.3, 120, WELL, 0.375),
        (0, 6, 120, WELL, 8),
        (64, 8, 9, WELL, "Too short a run to say"),
        (64, 8, 30, WELL._replace(succeeded=False), "Too short a run to say"),
        (64, 8, 120, WELL._replace(succeeded=False), 10),
        (64, 8, 120, WELL._replace(succeeded=False, unwell=True), "Unknown until it runs well"),
    ],
)
def test_what_is_suggested_for_memory(request_gib, peak_gib, minutes, run, expected):
    amount, instead = suggest(MEMORY, size(request_gib * GIB, peak_gib * GIB, minutes), run)
    assert (instead or amount / GIB) == expected


@settings(derandomize=True, max_examples=300)
@given(st.floats(0, 2000), st.floats(0, 2000), st.sampled_from([CPU, MEMORY]))
def test_a_suggestion_is_above_the_peak_and_is_not_changed_again(asked, peak, resource):
    asked, peak = asked * resource.unit, peak * resource.unit
    if amount := suggest(resource, size(asked, peak), WELL).amount:
        assert amount > peak
        assert suggest(resource, size(amount, peak), WELL).instead == "The same"
