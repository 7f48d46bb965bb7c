"""Two tenants with one of everything. All text of the second, and of the cluster, is marked."""

import pytest

from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import install_crds
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.kubelet import Kubelet

MEMBER = "owner@ours.example.org"


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster")) as cluster, Kubelet() as kubelet:
        admin = cluster.admin
        install_crds(admin)
        for manifest in (
            *build.kubeflow_roles(),
            build.binding("", "zqadmins", "cluster-admin", groups=["zqadmins"]),
            build.node("gpu-01", kubelet_port=kubelet.port),
            build.node("zqnode", cordoned=True),
            build.resource_flavor("zqflavor"),
            build.cohort("zqcohort"),
        ):
            admin.create(manifest)
        add_tenant(admin, kubelet, "ours", MEMBER)
        add_tenant(admin, kubelet, "zq", "zqowner@zqdomain.org")
        # As wide as a namespace's own rights can be.
        admin.create(build.binding("oursteam", "everything", "cluster-admin", users=[MEMBER]))
        yield cluster


def add_tenant(admin, kubelet, mark, owner):
    home, queue, quota = f"{mark}team", f"{mark}queue", build.amounts(gpus=8)
    profile = admin.create(build.profile(home, owner, quota={"cpu": "8"}))
    for manifest in (
        *build.profile_objects(profile, labels={f"{mark}label": f"{mark}value"}),
        *build.contributor(home, f"{mark}guest@{mark}domain.org"),
        build.role(home, f"{mark}role", [build.rule("", "secrets")]),
        build.binding(home, f"{mark}binding", f"{mark}missing", groups=[f"{mark}group"]),
        build.cluster_queue(f"{mark}pool", quota=quota, used=quota, cohort="zqcohort"),
        build.local_queue(home, queue, cluster_queue=f"{mark}pool", used=quota),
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
    }
    for kind, states in build.KIND_STATES.items():
        for state in {"queued", "running", "failed"} & set(states):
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
            if not waits:
                ended = "OOMKilled" if state == "failed" else "Running"
                pod = admin.create(
                    build.pod(job, f"{mark}pod{kind}{state}", state=ended, restarts=1)
                )
                admin.create(build.event(pod, "Pulled", f"{mark}event"))
                for previous in (False, True):
                    log = f"{mark}log\n"
                    kubelet.write(home, pod["metadata"]["name"], "main", log, previous=previous)
