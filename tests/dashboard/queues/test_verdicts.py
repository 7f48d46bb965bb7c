"""Kueue's message, weighed against what each viewer may read of the queue."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.fleet.demand import demand_now
from dashboard.jobs.models import Job
from dashboard.queues import waiting
from dashboard.queues.blocked import blocked_jobs
from dashboard.queues.models import Workload
from dashboard.queues.workloads import REPLACES
from tests.dashboard.queues.helpers import CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOADS, items, queued
from tests.dashboard.queues.stage import ALL_JOBS
from tests.support.reading import exported, words
from tests.support.served import first_cluster
from tests.support.tenancy import grant, reads

GPU = build.GPU
MAIN = "couldn't assign flavors to pod set main: "
SHORT = f"{MAIN}insufficient unused quota for {GPU} in flavor a100, 3 more needed"
OVER = f"{MAIN}insufficient quota for {GPU} in flavor a100, request > maximum capacity (16 > 8)"
QUOTA = build.amounts(gpus=8, cpus=10, memory_gib=64)


def queue(*, used=None, quota=QUOTA, **facts):
    return [
        build.resource_flavor(),
        build.local_queue("team", "main", cluster_queue="big", used=used),
        build.cluster_queue("big", quota=quota, used=used, **facts),
    ]


def said(viewer, name="train"):
    wait = waiting.for_job(viewer, Job.unscoped.get(name=name))
    return f"{wait.code}: {wait.message} {wait.advice}" if wait else None


def test_a_sweep_takes_its_reason_from_an_identical_sibling(stage):
    stage.show(
        *queue(),
        *queued("first", message=SHORT, gpus=4),
        *queued("same", gpus=4),
        *queued("larger", gpus=5),
        *queued("elsewhere", gpus=5, message=SHORT, namespace=stage.other),
    )
    assert said(stage.tenant, "same").startswith(
        "waiting-for-quota: Kueue last said that it needs 3"
    )
    assert said(stage.tenant, "larger").startswith("unknown: It has not been considered")
    assert "scheduler" not in said(stage.tenant, "larger")


def test_an_elastic_job_s_next_slice_waits_only_for_what_it_adds(stage):
    def grow(gpus, message):
        job, running = queued("train", state="admitted", gpus=4, cluster_queue="big")
        larger = build.workload(job, gpus=gpus, message=message)
        larger["metadata"] |= {"name": "next", "uid": "next", "annotations": {REPLACES: "team/x"}}
        stage.show(*queue(used=build.amounts(gpus=7, cpus=2, memory_gib=8)), job, running, larger)

    grow(8, SHORT)  # 4 more, of which 1 is free. Its whole size would be 7 short
    for viewer in (stage.admin, stage.tenant):
        assert "needs 3 GPUs more" in said(viewer)
        assert waiting.for_job(viewer, Job.unscoped.get()).part == "Its next size"
    assert [one.waiting for one in demand_now(first_cluster()).values()] == [4]
    tree = stage.client("admin").get("/queues/cluster/").context["tree"]()
    assert tree.notes == ["7 of 8 reserved, 4 waiting"]
    grow(16, OVER)
    assert said(stage.admin).startswith("exceeds-quota: It asks for 16 GPUs")


def test_every_resource_that_is_short_is_named(stage):
    used = build.amounts(gpus=7, cpus=9, memory_gib=62)
    stage.show(*queue(used=used), *queued("train", message=SHORT, gpus=4, cpus=2, memory_gib=4))
    assert "needs 3 GPUs, 1 CPU and 2Gi of memory more" in said(stage.admin)
    stage.show(*queue(), *queued("train", message=OVER, gpus=16, cpus=12))
    assert "16 GPUs and 12 CPUs, but its queue can give at most 8 GPUs and 10 CPUs" in said(
        stage.admin
    )


def test_a_request_above_the_quota_exceeds_it_in_any_wording(stage):
    for message in (f"{MAIN}borrowing limit for {GPU} in flavor a100 exceeded", "New words", ""):
        stage.show(*queue(), *queued("train", message=message, gpus=16))
        assert said(stage.admin).startswith("exceeds-quota: It asks for 16 GPUs"), message
        assert "at most 8" not in said(stage.tenant) and "will help" not in said(stage.tenant)


def test_a_message_that_leaves_out_a_flavor_proves_nothing(stage):
    flavor, local, cluster = queue()
    second = build.cluster_queue("", quota=QUOTA | {GPU: 16}, used={GPU: 2}, flavor="h100")
    cluster["spec"]["resourceGroups"][0]["flavors"] += second["spec"]["resourceGroups"][0][
        "flavors"
    ]
    for field in ("flavorsUsage", "flavorsReservation"):
        cluster["status"][field] += second["status"][field]
        local["status"][field] += second["status"][field]
    others = flavor, build.resource_flavor("h100"), local, cluster
    stage.show(*others, *queued("train", message=OVER, gpus=16))
    assert said(stage.tenant).startswith("exceeds-quota: Kueue last said that")
    assert "will not help" not in said(stage.tenant)
    assert "needs 2 GPUs more than its queue has free. Its queue's quota is large" in said(
        stage.admin
    )
    assert "May never start." in words(stage.client("without_queues").get("/"))


def test_a_job_that_accepts_fewer_pods_is_judged_by_its_least(stage):
    job, workload = queued("train", message=OVER, pods=4, gpus=4)
    workload["spec"]["podSets"][0]["minCount"] = 2
    stage.show(*queue(used={GPU: 8}), job, workload)
    for viewer in (stage.admin, stage.tenant):
        assert said(viewer).startswith("waiting-for-quota")


def test_a_raised_quota_or_a_stopped_queue_outdates_the_message(stage):
    stage.show(*queue(quota=QUOTA | {GPU: 16}), *queued("train", message=OVER, gpus=16))
    assert said(stage.admin).startswith("waiting-for-quota: It fits its queue's quota")
    stopped = build.local_queue("team", "main", cluster_queue="big", stopped=True)
    stage.show(stopped, *queued("train", message=SHORT, gpus=4))
    assert said(stage.tenant).startswith("queue-problem: Its queue main is stopped")


def test_nothing_is_drawn_from_a_neighbour_in_the_cohort_that_the_viewer_cannot_read(stage, allow):
    user = allow("", CLUSTER_QUEUES | {"resourceNames": ["big"]}, reads("cohorts.kueue.x-k8s.io"))
    grant(stage.site.admin, stage.team, *ALL_JOBS, WORKLOADS, LOCAL_QUEUES, users=[user])
    stage.site.sync()
    answers = set()
    for lent in (4, 40):
        neighbour = build.cluster_queue("theirs", quota={GPU: lent}, cohort="all")
        stage.show(*queue(cohort="all"), neighbour, *queued("train", gpus=16))
        assert ("at most 12" in said(stage.admin)) == (lent == 4)
        answers.add(said(stage.site.viewer(user)))
    assert len(answers) == 1
    stage.show(*queue(cohort="all", borrowing_limit={GPU: 2}), *queued("train", gpus=16))
    assert "at most 10" in said(stage.site.viewer(user))


def test_a_refusal_is_current_unless_a_strict_queue_has_others_to_try_first(stage):
    refusal = "workload namespace doesn't match ClusterQueue selector"
    for strategy, pending, sure in (
        ("BestEffortFIFO", 2, True),
        ("StrictFIFO", 1, True),
        ("StrictFIFO", 2, False),
    ):
        flavor, local, cluster = queue(pending=pending)
        cluster["spec"]["queueingStrategy"] = strategy
        stage.show(flavor, local, cluster, *queued("train", message=refusal, gpus=1))
        assert ("will not help" in said(stage.admin)) == sure
        assert "will not help" not in said(stage.tenant)


def test_a_later_try_of_an_identical_job_outdates_a_refusal(stage):
    stage.show(*queue(), *queued("train", message=OVER, gpus=16))
    stage.add(*queued("twin", message=SHORT, gpus=16))
    Workload.unscoped.filter(title="twin").update(version=F("version") + 1)
    assert "needs 3 GPUs more" in said(stage.tenant)
    assert blocked_jobs(stage.tenant) == {}


def test_topology_is_judged_by_nodes_only_for_those_who_may_list_them(stage, allow):
    user = allow("", *ALL_JOBS, reads("*.kueue.x-k8s.io"))
    stage.site.sync()
    flavor, *queues = queue()
    flavor["spec"] = {"nodeLabels": {"pool": "a"}, "topologyName": "racks"}
    message = f'{MAIN}topology "racks" allows to fit only 1 out of 3 pod(s)'
    job, workload = queued("train", message=message, pods=3, gpus=2)
    workload["spec"]["podSets"][0]["topologyRequest"] = {"required": "rack"}
    for racks, expected in (
        ("ab", "on one rack, but the largest holds 2"),
        ("aa", "Too few nodes"),
    ):
        nodes = [
            build.node(f"n{number}", gpus=4, labels={"pool": "a", "rack": rack})
            for number, rack in enumerate(racks)
        ]
        stage.show(flavor, *queues, job, workload, *nodes, build.node("outside"))
        assert expected in said(stage.admin)
        assert said(stage.site.viewer(user)).startswith("unknown: Kueue found no room")


def test_a_missing_workload_or_resumption_is_a_problem_only_after_minutes(stage):
    for ago, codes in ((0, ["", None]), (3, ["queue-problem", "not-resumed"])):
        lost, _ = queued("lost", ago=ago)
        stage.show(lost, *queued("held", state="admitted", ago=ago, job_state="queued"))
        waits = waiting.for_jobs(stage.tenant, Job.unscoped.all())
        found = [waits.get(Job.unscoped.get(name=name).uid) for name in ("lost", "held")]
        assert [wait and wait.code for wait in found] == codes


@pytest.mark.parametrize("trouble", ["unschedulable", "waiting-for-lock"])
def test_a_wait_outside_kueue_comes_from_the_jobs_trouble(stage, trouble):
    stage.show(*queued("train", state="admitted"))
    Job.unscoped.update(trouble=trouble, state="queued")
    assert items(stage.client("tenant"), "jobs")["train"]["waiting"]["code"] == trouble


def gated(job, name, **facts):
    """A pod of this job that Kueue holds back, and its Workload."""
    pod = build.pod(job, name, state="Unschedulable")
    pod["spec"]["schedulingGates"] = [{"name": "kueue.x-k8s.io/admission"}]
    pod["status"] = {"phase": "Pending"}
    return pod, build.workload(pod, queue="main", **{"message": SHORT, "gpus": 4, **facts})


def test_the_workloads_of_pods_and_children_speak_for_their_job(stage):
    made = {"state": "running", "created": timezone.now() - timedelta(hours=1)}
    flow, longer, parent = (
        build.job("argo", "team", name, submitter="ada@example.org", **made)
        for name in ("flow", "flow-big", "parent")
    )
    notebook = build.job("notebook", "team", "lab", **made)
    child = build.job("pytorchjob", "team", "child", state="queued", queue="main", owner=parent)
    stage.show(
        *(flow, longer, parent, notebook, child),
        *gated(longer, "flow-big-train-1234567890"),
        *gated(notebook, "lab-0"),
        build.workload(child, message=SHORT, gpus=4),
        gated(flow, "flow-server")[1],  # only its name suggests the workflow
    )
    for who in ("admin", "tenant"):
        jobs = items(stage.client(who), "jobs")
        assert {name for name, job in jobs.items() if job["waiting"]} == {
            "flow-big",
            "parent",
            "lab",
        }
        submitter = jobs["parent"]["submitter"]
        rows = items(stage.client(who), "workloads").values()
        assert submitter and {row["title"]: (row["job"], row["submitter"]) for row in rows} == {
            "flow-big-train-1234567890": ("flow-big", submitter),
            "child": ("parent", submitter),
            "lab-0": ("lab", jobs["lab"]["submitter"]),
            "flow-server": (None, None),
        }
    assert "PyTorchJob child waits. Waiting for quota." in words(stage.client("tenant").get("/"))

    stage.add(*gated(flow, "renamed"))
    assert said(stage.admin, "flow").startswith("waiting-for-quota")
    assert said(stage.tenant, "flow") is None  # who may not read the pod that links the two


def test_the_queues_page_and_its_export_give_the_weighed_reason(stage):
    stale = queued("train", state="inadmissible", message="LocalQueue main doesn't exist", gpus=4)
    stage.show(*queue(used={GPU: 8}), *stale)
    client = stage.client("admin")
    (row,) = exported(client, "/queues/", table="pending-workloads")
    assert (row["Reason"], "4 GPUs more" in row["Message"]) == ("waiting-for-quota", True)
    assert "does not exist" not in words(client.get("/queues/"))


def test_weighing_more_jobs_costs_no_more_queries(stage):
    counts = []
    for number in (1, 6):
        flows = [build.job("argo", "team", f"flow{n}", state="running") for n in range(number)]
        stage.show(
            *queue(used={GPU: 8}),
            *flows,
            *(obj for n, flow in enumerate(flows) for obj in gated(flow, f"step{n}")),
            *(obj for n in range(number) for obj in queued(f"job{n}", gpus=n + 1)),
        )
        jobs = list(Job.unscoped.all())
        waiting.for_jobs(stage.admin, jobs)
        with CaptureQueriesContext(connection) as queries:
            assert len(waiting.for_jobs(stage.admin, jobs)) == 2 * number
        counts.append(len(queries))
    assert counts[0] == counts[1]
