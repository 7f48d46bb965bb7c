"""Two tenants with one of everything. All text of the second, and of the cluster, is marked.

What only pods tell is marked in both: their names, their node, their messages and an exit code.
So is what only sign-ins tell: who is in which group, and when anyone last came or ran a job.
"""

from datetime import UTC, datetime, timedelta
from itertools import cycle

import pytest

from dashboard.demo.crds import install_crds
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.kubelet import Kubelet
from dashboard.demo.scenario.manifests.objects import now, resource
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.measured.recording import record
from dashboard.measured.samples import STEP, Device, Window
from dashboard.ops import rights
from tenants.clusters import FIRST
from tenants.signin.models import Person
from tests.support.cluster import LocalCluster
from tests.support.kept_rows import KeptRows
from tests.support.served import first_cluster

MEMBER = "owner@ours.example.org"
NO_PODS = "lead@example.org"  # may read every namespace's jobs, and no pods
EXIT_CODE = 2718281
GPU_QUOTA = 79193  # of each ClusterQueue, which no namespace member may read
GPU_MEMORY = {"ours": 80, "zq": 6173}  # in GB, which only a job's charts tell
GUEST = "oursguest@oursdomain.org"  # whom a binding in the member's namespace names
SIGNED_IN, LAST_JOB = datetime(2011, 3, 17, tzinfo=UTC), datetime(2012, 4, 19, tzinfo=UTC)
STUCK = ("Unschedulable", "ImagePullBackOff", "CreateContainerConfigError", "CrashLoopBackOff")


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster")) as cluster, Kubelet() as kubelet:
        populate(cluster.admin, kubelet)
        yield cluster


@pytest.fixture(scope="module")
def kept_rows():
    return KeptRows()


def populate(admin, kubelet):
    install_crds(admin)
    for manifest in (
        *build.kubeflow_roles(),
        build.binding("", "zqadmins", "cluster-admin", groups=["zqadmins"]),
        build.role("", "jobs-only", all_but_pods()),
        build.binding("", "jobs-only", "jobs-only", users=[NO_PODS]),
        build.node("zqnode", cordoned=True),
        build.resource_flavor("zqflavor"),
        build.cohort("zqcohort"),
    ):
        admin.create(manifest)
    add_tenant(admin, kubelet, "zq", "zqowner@zqdomain.org")
    get_ahead_in_our_queue(admin)
    add_tenant(admin, kubelet, "ours", MEMBER)
    # As wide as a namespace's own rights can be.
    admin.create(build.binding("oursteam", "everything", "cluster-admin", users=[MEMBER]))


def all_but_pods():
    return [
        *(build.rule(group, *names) for group, names in rights.JOBS.items()),
        build.rule("kueue.x-k8s.io", *rights.FOLLOWED["kueue.x-k8s.io"]),
        build.rule("", "namespaces", "resourcequotas"),
    ]


def get_ahead_in_our_queue(admin):
    """The other tenant shares the member's ClusterQueue: it holds some of it, and waits first."""
    admin.create(build.local_queue("zqteam", "zqshared", cluster_queue="ourspool"))
    for state, stage in (("queued", "pending"), ("running", "admitted")):
        job = build.job("appwrapper", "zqteam", f"zq{stage}", state=state, queue="zqshared", gpus=1)
        facts = {"state": stage, "message": "zqreason", "cluster_queue": "ourspool", "gpus": 1}
        admin.create(build.workload(admin.create(job), **facts))


def add_tenant(admin, kubelet, mark, owner):
    home, queue, used = f"{mark}team", f"{mark}queue", build.amounts(gpus=8)
    quota = build.amounts(gpus=GPU_QUOTA)
    pool = build.cluster_queue(f"{mark}pool", quota=quota, used=used, cohort="zqcohort")
    pool["spec"]["queueingStrategy"] = "StrictFIFO"
    profile = admin.create(build.profile(home, owner, quota={"cpu": "8"}))
    for manifest in (
        *build.profile_objects(profile, labels={f"{mark}label": f"{mark}value"}),
        build.node(
            f"{mark}host",
            gpus=64,
            kubelet_port=kubelet.port,
            labels={"nvidia.com/gpu.product": f"{mark}gputype"},
        ),
        *build.contributor(home, f"{mark}guest@{mark}domain.org"),
        build.role(home, f"{mark}role", [build.rule("", "secrets")]),
        build.binding(home, f"{mark}binding", f"{mark}missing", groups=[f"{mark}group"]),
        pool,
        build.local_queue(home, queue, cluster_queue=f"{mark}pool", used=used),
    ):
        admin.create(manifest)
    admin.patch(profile, {"spec": {"owner": {"name": f"{mark}successor@{mark}domain.org"}}})
    facts = {
        "submitter": owner,
        "title": f"{mark}title",
        "message": f"{mark}message",
        "image": f"{mark}dataset",
        "queue": queue,
        "gpus": 1,
        "labels": {"project": f"{mark}project", f"{mark}key": "yes"},
        "generate_name": f"{mark}sweep-",
    }
    stuck = cycle(STUCK)
    for kind, states in build.KIND_STATES.items():
        for state in sorted({"queued", "running", "failed"} & set(states)):
            # Both tenants have a job of this name, so that a join by name alone would show.
            name = f"{kind}-twin" if state == "failed" else f"{mark}{kind}{state}"
            job = admin.create(build.job(kind, home, name, state=state, **facts))
            waits = state == "queued"
            workload = build.workload(
                job,
                state="pending" if waits else "admitted",
                message=f"{mark}reason",
                cluster_queue=f"{mark}pool",
                gpus=1,
            )
            admin.create(workload)
            if waits:
                continue
            for pod_state in ("OOMKilled",) if state == "failed" else ("Running", next(stuck)):
                name = f"{mark}pod{kind}{pod_state.lower()}"
                plant(admin, kubelet, mark, build.pod(job, name, **pod_facts(mark, pod_state)))
    unlucky = admin.create(build.job("pytorchjob", home, f"{mark}unlucky", state="failed", **facts))
    refused = build.pod(unlucky, f"{mark}podrefused", **pod_facts(mark, "Error"))
    refused["status"]["reason"] = "UnexpectedAdmissionError"
    plant(admin, kubelet, mark, refused)
    replica_set = resource("apps/v1", "ReplicaSet", home, f"{mark}podserver-abc")
    served = {"owner": replica_set, "labels": {"pod-template-hash": "abc"}}
    for name, state, metadata in (
        ("bare", "Running", {}),
        ("dead", "OOMKilled", {}),
        ("server-abc-1", "CrashLoopBackOff", served),
    ):
        pod = build.bare_pod(home, f"{mark}pod{name}", **pod_facts(mark, state), **metadata)
        plant(admin, kubelet, mark, pod)


def pod_facts(mark, state):
    """It started long enough ago for its trouble to show."""
    limits = {"cpu": "1", build.GPU: "1"}
    return {
        "state": state,
        "node": f"{mark}host",
        "no_room": f"0/3 nodes are available: 3 Insufficient {mark}whisper.",
        "container": {"name": "main", "image": "trainer", "resources": {"limits": limits}},
        "restarts": int(state in ("Running", "OOMKilled", "CrashLoopBackOff")),
        "started": now() - timedelta(minutes=9),
    }


def plant(admin, kubelet, mark, manifest):
    for report in manifest["status"].get("containerStatuses", []):
        for name, state in (*report["state"].items(), *report["lastState"].items()):
            if name != "running":
                state["message"] = f"{mark}whisper"
            if name == "terminated":
                state["exitCode"] = EXIT_CODE
    pod = admin.create(manifest)
    admin.create(build.event(pod, "Pulled", f"{mark}event"))
    for previous in (False, True):
        meta = pod["metadata"]
        kubelet.write(meta["namespace"], meta["name"], "main", f"{mark}log\n", previous=previous)


def record_sign_ins():
    """Both are in a group that the member's namespace binds. The guest has run a job next door."""
    for name in (GUEST, "zqcolleague@zqdomain.org"):
        groups = ["oursgroup", "zqclub"]
        Person.unscoped.create(
            cluster_id=FIRST, sub=name, username=name, groups=groups, last_seen=SIGNED_IN
        )
    job = Job.in_cluster(first_cluster()).filter(namespace="zqteam", name="argo-twin")
    assert job.update(submitter=GUEST, created=LAST_JOB, active_until=LAST_JOB) == 1


def measure_gpus(served, memory=GPU_MEMORY):
    """Five minutes of samples for every pod, with the memory that marks its tenant."""
    end = int(now().timestamp()) // STEP * STEP
    window = Window(end - 5 * STEP, end)
    little = dict.fromkeys(window.steps(), 0.25)
    devices = [
        Device(home, name, name, little, little, memory[home.removesuffix("team")] * 2**30)
        for home, name in Pod.in_cluster(served).exclude(name="").values_list("namespace", "name")
    ]
    record(served, devices, window, now())
