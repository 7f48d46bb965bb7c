"""What a job is charged for, and how it reads meanwhile. Times are in hours."""

from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from pytest import approx

from dashboard.accounting import gaps
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.appwrappers import KEEP_FAILED_PODS
from dashboard.demo.scenario.manifests.objects import condition, resource
from dashboard.jobs.models import Job, JobAncestor
from dashboard.jobs.pods import Pod
from dashboard.jobs.tasks import forget_history
from tenants.clusters import FIRST
from tenants.sync import store
from tenants.sync.registry import SOURCES
from tenants.sync.state import Gap, Status, SyncState
from tests.dashboard.accounting import sharing
from tests.dashboard.accounting.world import GPU, deleted, pod
from tests.dashboard.kinds.watching import at, iso, job
from tests.support.served import first_cluster

HOUR = 3600
SECOND = 1 / HOUR
WITH_PODS = [kind for kind in build.KIND_STATES if kind != "mcad"]


@pytest.mark.parametrize("kind", WITH_PODS)
def test_whatever_its_engine_says_a_job_is_queued_and_free_until_a_pod_has_a_node(world, kind):
    run = world.see(0, job(kind, "running", 0, 0, gpus=8))
    world.see(0, pod("p", run))
    assert world.row(run, 100 * SECOND).trouble == ""
    row = world.row(run, 6)
    assert (row.state, row.trouble, row.started) == ("queued", "unschedulable", None)
    assert (row.gpus_held, row.gpu_hours, row.wait_seconds) == (0, 0, 6 * HOUR)

    world.see(6, pod("p", run, 0, 6))
    row = world.row(run, 6.5)
    assert (row.state, row.trouble, row.gpus_held, row.gpu_hours) == ("running", "", 8, 4)
    world.see(7, pod("p", run, 0, 6, 7))
    world.see(7, run, gone=True)
    world.see(8, deleted(pod("p", run, 0, 6, 7), 8), gone=True)
    row = world.row(run, 50)
    assert (row.gpu_hours, row.estimated, row.started) == (8, False, at(6))
    assert (row.wait_seconds, row.run_seconds) == (6 * HOUR, HOUR)
    assert not Pod.unscoped.live().exists()


def test_a_step_cancelled_without_ever_having_a_node_costs_nothing(world):
    run = world.see(0, job("argo", "running", 0, 0, gpus=16))
    world.see(0, pod("p", run, gpus=16))
    world.see(64, deleted(pod("p", run, gpus=16), 64), gone=True)
    world.see(64, job("argo", "cancelled", 0, 0, 64, gpus=16))
    row = world.row(run, 70)
    assert (row.gpu_hours, row.run_seconds, row.wait_seconds) == (0, None, 64 * HOUR)


def test_an_autoscaled_rayjob_holds_what_its_clusters_pods_hold(world):
    run = world.see(0, job("rayjob", "running", 0, 0, pods=0, gpus=8))
    cluster = world.see(0, job("raycluster", "running", 0, 0, pods=0, gpus=8, owner=run))
    world.see(0, pod("head", cluster, 0, 0, gpus=0))
    world.see(2, job("raycluster", "running", 0, 0, pods=4, gpus=8, owner=run))
    world.see(2, *(pod(f"w{n}", cluster, 2, 2) for n in range(4)))
    row = world.row(run, 3)
    assert (row.gpus, row.gpus_held, row.gpu_hours, row.estimated) == (32, 32, 32, False)


def test_wait_and_run_time_are_sums_over_attempts(world):
    def seconds(*values):
        return (value * SECOND for value in values)

    run = world.see(0, job("appwrapper", "running", 0, 0, gpus=8))
    world.see(0.1, pod("a", run, *seconds(0, 0, 10)), pod("b", run, *seconds(91, 91, 96)))
    world.see(0.1, job("appwrapper", "succeeded", *seconds(0, 91, 96), gpus=8))
    row = world.row(run, 1)
    assert (row.run_seconds, row.wait_seconds) == (approx(15), approx(81))


def test_the_same_holds_for_the_estimate(world):
    run = world.see(1, job("pytorchjob", "running", 0, 1, queue="q"))
    world.see(2, job("pytorchjob", "queued", 0, queue="q"))
    world.see(5, job("pytorchjob", "running", 0, 5, queue="q"))
    row = world.row(run, 7)
    assert (row.run_seconds, row.wait_seconds, row.estimated) == (3 * HOUR, 4 * HOUR, True)


@pytest.mark.parametrize("with_pod", [True, False])
def test_restarting_an_old_notebook_is_no_long_wait(world, with_pod):
    year = 8760
    book = world.see(year, job("notebook", "paused", 0, 1, 100, gpus=8))
    assert world.row(book).active_until == at(100)
    world.see(year + 1, job("notebook", "queued", 0, gpus=8))
    world.see(year + 1.5, job("notebook", "running", 0, year + 1.5, gpus=8))
    if with_pod:
        world.see(year + 1.5, pod("p", None, year + 1, year + 1.5, labels={"notebook-name": "job"}))
    row = world.row(book, year + 2)
    assert (row.wait_seconds, row.run_seconds, row.gpu_hours) == (HOUR / 2, HOUR / 2, 4)


@pytest.mark.parametrize(
    ("reason", "trouble"),
    [
        ("ImagePullBackOff", "image-pull"),
        ("CreateContainerConfigError", "config-error"),
        ("CrashLoopBackOff", "crash-loop"),
        ("ContainerCreating", ""),
    ],
)
def test_a_pod_that_cannot_start_holds_its_gpus_and_is_trouble_after_two_minutes(
    world, reason, trouble
):
    run = world.see(1, job("job", "queued", 1, pending=True, gpus=8))
    run = world.see(1, run | {"spec": run["spec"] | {"suspend": False}, "status": {"ready": 0}})
    world.see(1, pod("p", run, 1, 1, waiting=reason))
    assert world.row(run, 1 + 119 * SECOND).trouble == ""
    assert world.row(run, 1 + 121 * SECOND).trouble == trouble
    assert (world.row(run, 2).state, world.row(run).gpu_hours) == ("running", 8)
    world.see(2, pod("p", run, 1, 1))
    assert world.row(run).trouble == ""


def test_a_gated_pod_is_no_trouble(world):
    run, gated = world.see(0, job("argo", "running", 0, 0)), pod("p", job("argo"))
    gated["status"]["conditions"][0]["reason"] = "SchedulingGated"
    world.see(0, gated)
    assert (world.row(run, 5).state, world.row(run).trouble) == ("queued", "")


def test_a_job_that_is_admitted_and_stays_suspended_is_not_resumed(world):
    run = world.see(0, job("pytorchjob", "queued", 0, queue="q", gpus=8))
    workload = build.workload(run, state="admitted", gpus=8)
    for each in workload["status"]["conditions"]:
        each["lastTransitionTime"] = iso(1)
    world.see(1, workload)
    assert world.row(run, 1.01).trouble == ""
    assert world.row(run, 1.1).trouble == "not-resumed"
    [assigned] = workload["status"]["admission"]["podSetAssignments"]
    assert world.row(run).gpu_type == assigned["flavors"][GPU]


def test_a_child_counts_under_its_outermost_owner_even_after_that_is_gone(world, settings):
    train = job("trainjob", "running", 0, 0, gpus=8)
    jobset = job("jobset", "running", 0, 0, gpus=8, owner=train)
    batch = job("job", "running", 0, 0, gpus=8, owner=jobset)
    world.see(0, pod("p", batch, 0, 0), batch, train, jobset)  # in the worst order
    assert [world.row(one, 5).gpu_hours for one in (train, jobset, batch)] == [40] * 3
    assert JobAncestor.objects.count() == 3
    world.see(5, train, gone=True)
    world.see(5, job("jobset", "running", 0, 0, gpus=8))  # orphaned
    row = world.row(train, 6)
    assert (row.state, row.trouble, row.gpu_hours) == ("cancelled", "still-holding", 48)
    assert not Job.unscoped.filter(kind="pod").exists()


def test_a_childs_history_lasts_as_long_as_its_owner(world, settings):
    settings.JOBS = replace(settings.JOBS, history_days=1)
    flow = world.see(0, job("argo", "running", 0, 0))
    child = world.see(0, job("job", "succeeded", 0, 0, 1, owner=flow))
    world.see(1, deleted(pod("p", child, 0, 0, 1), 1), child, gone=True)
    world.wait_until(100)
    forget_history()
    world.see(100, pod("q", flow, 100, 100, gpus=0))
    assert world.row(flow).gpu_hours == 8


def test_a_forged_owner_in_another_namespace_gets_nothing(world):
    theirs = world.see(0, job("appwrapper", "running", 0, 0), namespace_uid="away")
    label = {"workload.codeflare.dev/appwrapper": "job"}
    child = job("job", "running", 0, 0, gpus=8, owner=theirs)
    world.see(0, pod("p", theirs, 0, 0, labels=label), child)
    row = world.row(theirs, 1)
    assert (row.name, row.namespace_uid, row.gpu_hours) == ("job", "away", 0)
    assert Job.unscoped.get(kind="pod").namespace_uid == "home"


def test_a_reused_name_keeps_each_jobs_pods_apart(world):
    label = {"workflows.argoproj.io/workflow": "job"}
    old = world.see(0, job("argo", "running", 0, 0, uid="old"))
    world.see(1, pod("first", None, 0, 0, 1, labels=label))
    world.see(2, pod("second", None, 2, 2, labels=label, gpus=1))  # before either job's event
    world.see(2, old, gone=True)
    new = world.see(2, job("argo", "running", 2, 2, uid="new"))
    assert (world.row(old, 3).gpu_hours, world.row(new).gpu_hours) == (8, 1)


def test_gpu_pods_of_no_job_get_one_row_for_each_controller(world):
    def replica(name, template, *times):
        owner = resource("apps/v1", "ReplicaSet", "team", f"serve-{template}")
        return pod(name, owner, *times, gpus=1, labels={"pod-template-hash": template})

    mpi = resource("example.org/v1", "MPIJob", "team", "mpi")
    volcano = resource("example.org/v1", "Job", "team", "volcano")
    world.see(0, replica("a", "v1", 0, 0), replica("b", "v1", 0, 0), pod("m", mpi, 0, 0))
    world.see(0, pod("bare", None, 0, 0), pod("v", volcano), pod("cpu", None, 0, 0, gpus=0))
    world.see(1, deleted(replica("a", "v1", 0, 0), 1), deleted(pod("m", mpi, 0, 0), 1), gone=True)
    world.see(1, replica("c", "v2", 1, 1), pod("bare", None, 0, 0, 1, code=1))
    world.wait_until(3)
    rows = map(world.row, Job.unscoped.values_list("uid", flat=True))
    assert {r.name: (r.kind, r.title, r.state, r.gpus_held, r.gpu_hours) for r in rows} == {
        "serve": ("pod", "Deployment", "running", 2, 6),
        "mpi": ("pod", "MPIJob", "cancelled", 0, 8),
        "volcano": ("pod", "Job", "queued", 0, 0),
        "bare": ("pod", "", "failed", 0, 8),
    }
    assert Job.unscoped.get(name="mpi").deleted


@pytest.mark.parametrize("name", ["a/b", "..", "two\nlines"])
def test_a_controller_that_no_object_could_be_leaves_a_bare_pod(world, name):
    world.see(0, pod("p", resource("example.org/v1", "Thing", "team", name), 0, 0))
    world.wait_until(1)
    row = Job.unscoped.get()
    assert (row.name, row.title) == ("p", "") and "/team/pod/p/" in row.get_absolute_url()


def test_a_pod_whose_job_never_comes_is_listed_until_it_does(world):
    run = job("pytorchjob", "running", 0, 0)
    world.see(0, pod("p", run, 0, 0))
    assert not Job.unscoped.exists()
    world.wait_until(0.01)
    assert Job.unscoped.get().kind == "pod"
    world.see(1, run)
    assert (Job.unscoped.get().kind, world.row(run).gpu_hours) == ("pytorchjob", 8)


def test_pods_of_a_kind_that_is_turned_off_are_still_listed(world, settings):
    run = world.see(0, job("job", "running", 0, 0))
    world.see(0, pod("p", run, 0, 0))
    settings.JOBS = replace(settings.JOBS, disabled_kinds=("job",))
    SOURCES["pods"].relisted(first_cluster(), at(1), at(1))
    world.wait_until(1)
    assert world.row(Job.unscoped.get(kind="pod").uid).gpu_hours == 8


@pytest.mark.parametrize(
    ("limits", "labels", "gpus"),
    [
        ({"nvidia.com/mig-3g.40gb": "2"}, {"nvidia.com/gpu.replicas": "4"}, 6 / 7),
        ({GPU: "1"}, {"nvidia.com/gpu.product": "A100-MIG-1g.5gb"}, 1 / 7),
        ({GPU: "1"}, {"nvidia.com/gpu.replicas": "4"}, 1 / 4),
        ({"nvidia.com/gpu.shared": "2"}, {"nvidia.com/gpu.replicas": "8"}, 1 / 4),
        ({"nvidia.com/gpu.shared": "1"}, {}, None),
    ],
)
def test_a_slice_or_a_share_counts_its_part_even_if_its_node_is_seen_late(
    world, limits, labels, gpus
):
    labels = {"nvidia.com/gpu.product": "A100"} | labels
    run = world.see(0, job("job", "running", 0, 0))
    world.see(0, pod("p", run, 0, 0, limits=limits), sharing.node(limits, labels))
    row = world.row(run, 1)
    assert row.gpus_held == row.gpu_hours is None if gpus is None else row.gpus_held == approx(gpus)
    assert row.gpu_hours == (gpus and approx(gpus))
    assert row.gpu_type == labels["nvidia.com/gpu.product"]


def test_devices_of_a_claim_come_from_its_allocation_and_outlast_it(world):
    def claim(*devices, pods=1):
        results = [{"driver": driver, "device": device} for driver, device in devices]
        status = {"allocation": {"devices": {"results": results}}, "reservedFor": [{}] * pods}
        return resource("resource.k8s.io/v1", "ResourceClaim", "team", "c", status=status)

    spec = {"resourceClaims": [{"name": "cards", "resourceClaimName": "c"}]}
    run = world.see(0, job("job", "running", 0, 0))
    world.see(0, *(pod(name, run, 0, 0, gpus=0, spec=spec) for name in "ab"))
    assert (world.row(run, 1).gpus_held, world.row(run).gpu_hours) == (None, None)
    cards = [("gpu.nvidia.com", "gpu-0"), ("gpu.nvidia.com", "gpu-1"), ("dra.net", "eth1")]
    world.see(1, claim(*cards, pods=2))
    assert world.row(run).gpus_held == 2
    world.see(2, *(pod(name, run, 0, 0, 2, gpus=0, spec=spec) for name in "ab"), claim())
    assert world.row(run, 9).gpu_hours == 4


def test_pods_that_went_before_the_install_are_estimated_beside_those_that_stayed(world):
    world.watching_since(10)
    run = world.see(10, job("pytorchjob", "succeeded", 0, 1, 4, pods=4, gpus=8))
    world.see(10, pod("master", run, 0, 1, 4))
    row = world.row(run)
    assert (row.gpu_hours, row.estimated_gpu_seconds, row.estimated) == (96, 72 * HOUR, True)
    assert row.run_seconds == 3 * HOUR


def test_dead_pods_that_an_appwrapper_keeps_hold_nothing(world):
    world.watching_since(10)
    kept = {KEEP_FAILED_PODS: "24h"}
    run = world.see(10, job("appwrapper", "failed", 0, 1, 2, gpus=8, annotations=kept))
    world.see(10, pod("p", run, 1, 1, 2, code=1))
    row = world.row(run, 12)
    assert (row.gpu_hours, row.estimated, row.trouble) == (8, False, "")


def test_a_job_whose_pods_all_outlived_the_install_is_not_estimated(world):
    world.watching_since(10)
    run = world.see(10, job("appwrapper", "running", 0, 1, pods=2, gpus=8))
    world.see(10, *(pod(name, run, 1.001, 7) for name in "ab"))
    assert (world.row(run, 12).gpu_hours, world.row(run).estimated) == (80, False)


def test_a_pod_that_vanished_in_an_outage_counts_until_then_and_the_rest_is_estimated(world):
    run = world.see(0, job("pytorchjob", "running", 0, 0, gpus=8))
    gone = world.see(0, pod("p", run, 0, 0))
    world.see(9, job("pytorchjob", "succeeded", 0, 0, 5, gpus=8))
    store.save_deleted(
        first_cluster(), SOURCES["pods"], [gone["metadata"]["uid"]], 99, last_seen=at(2)
    )
    Gap.note_list(first_cluster(), "pods", at(2), at(9))
    SOURCES["pods"].relisted(first_cluster(), at(2), at(9))
    row = world.row(run, 10)
    assert (row.gpu_hours, row.estimated_gpu_seconds) == (40, 24 * HOUR)


def test_while_the_right_to_watch_pods_is_withdrawn_jobs_are_estimated(world):
    run = world.see(0, job("pytorchjob", "running", 0, 0, gpus=8))
    world.see(0, pod("p", run, 0, 0))
    gaps.note_permission(
        SyncState(cluster_id=FIRST, status=Status.FORBIDDEN, confirmed=at(1)), at(1)
    )
    world.see(3, job("pytorchjob", "succeeded", 0, 0, 3, gpus=8))
    row = world.row(run, 9)
    assert (row.gpu_hours, row.estimated, row.trouble) == (24, True, "")
    world.see(9, pod("p", run, 0, 0, 2.5))  # the watch resumes where it stopped
    gaps.note_permission(
        SyncState(cluster_id=FIRST, status=Status.FOLLOWING, confirmed=at(9)), at(9)
    )
    assert (world.row(run).gpu_hours, world.row(run).estimated) == (20, False)


@pytest.mark.parametrize("state", ["queued", "running", "failed"])
def test_an_appwrapper_deleted_through_terminating_keeps_its_last_state(world, state):
    run = world.see(2, job("appwrapper", state, 0, message="why", queue="q"))
    before = world.row(run)
    freed = [condition("QuotaReserved", False, "Terminating", at(3))]
    leaving = run | {"status": {"phase": "Terminating", "conditions": freed}}
    world.see(3, leaving)
    world.see(3, leaving, gone=True)
    row = world.row(run)
    assert (row.last_state, row.phase, row.message) == (state, before.phase, before.message)
    assert row.state == ("failed" if state == "failed" else "cancelled")


def test_only_a_change_to_a_kept_fact_writes(world):
    run = world.see(0, job("job", "running", 0, 0))
    running = world.see(0, pod("p", run, 0, 0))
    running["status"]["podIP"] = "192.0.2.7"
    with CaptureQueriesContext(connection) as queries:
        world.see(1, running, run, pod("web", None, 1, gpus=0))
    assert [q["sql"] for q in queries if not q["sql"].startswith("SELECT")] == []


def test_another_pod_keeps_its_amounts_and_no_name_until_it_is_deleted(world):
    """Also if its node reports GPUs only later, and if it takes only a place among its pods."""
    world.see(0, resource("v1", "Node", "", "gpu-01"), pod("web", None, 0, 0, gpus=0))
    free = world.see(0, pod("free", None, 0, 0, limits={"example.org/nothing": "0"}))
    world.see(1, build.node("gpu-01"))
    world.wait_until(2)
    holding = Pod.unscoped.filter(Pod.HOLDING).order_by("cpus").values_list("name", "cpus")
    assert list(holding) == [("", 0), ("", 1)]
    world.see(2, free, gone=True)
    world.wait_until(2)
    assert Pod.unscoped.count() == 1
