"""Batch Jobs under the real scheduler, job controller and garbage collector."""

import pytest

from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import install_crds
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scheduler import Scheduler
from dashboard.processes import wait_until
from tests.support.site import unique

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("scheduler"), controllers=False) as cluster:
        install_crds(cluster.admin)
        cluster.admin.create(build.node("gpu-01", labels={"nvidia.com/gpu.product": "NVIDIA-L4"}))
        with Scheduler(cluster) as scheduler:
            yield scheduler


def submit(scheduler, namespace="default", name="", **facts):
    job = build.job("job", namespace, name or unique("train"), state="unknown", **facts)
    return scheduler.admin.create(job)


def status_once(scheduler, job, reached):
    meta = job["metadata"]

    def check():
        status = scheduler.admin.get("batch/v1", "Job", meta["name"], meta["namespace"])["status"]
        return reached(status) and status

    return wait_until(check, "the job controller")


def shape(status):
    """A Job's status without its times."""
    conditions = [(c["type"], c["reason"], c["message"]) for c in status.get("conditions", [])]
    counts = {key: value for key, value in status.items() if isinstance(value, int)}
    return conditions, counts, {key for key in status if key.endswith("Time")}


@pytest.mark.parametrize(("exit_code", "state"), [(0, "succeeded"), (1, "failed")])
def test_the_builders_write_what_the_job_controller_writes(scheduler, exit_code, state):
    def built(state, **facts):
        return shape(build.job("job", "default", "built", state=state, **facts)["status"])

    job = submit(scheduler, gpus=1)
    [pod] = scheduler.placed(job)
    ours = build.pod(job)["metadata"]
    assert ours["labels"].items() <= pod["metadata"]["labels"].items()
    assert ours["ownerReferences"] == pod["metadata"]["ownerReferences"]
    pending = status_once(scheduler, job, lambda status: status.get("active"))
    assert shape(pending) == built("running", pending=True)
    scheduler.start(pod)
    assert shape(status_once(scheduler, job, lambda status: status["ready"])) == built("running")
    scheduler.end(pod, exit_code)
    ended = status_once(scheduler, job, lambda status: len(status.get("conditions", [])) == 2)
    assert shape(ended) == built(state)


def test_a_pod_waits_for_the_gpus_of_a_deleted_job(scheduler):
    first = submit(scheduler, gpus=8)
    [holder] = scheduler.placed(first)
    scheduler.start(holder)
    second = submit(scheduler, gpus=8)
    [waiting] = scheduler.unschedulable(second)
    assert "Insufficient nvidia.com/gpu" in waiting["status"]["conditions"][0]["message"]

    scheduler.admin.delete(first)
    wait_until(lambda: "deletionTimestamp" in scheduler.pods(first)[0]["metadata"], "collection")
    scheduler.end(holder, 143)
    wait_until(lambda: not scheduler.pods(first), "the pod to go")
    [placed] = scheduler.placed(second)
    assert placed["spec"]["nodeName"] == "gpu-01"
    scheduler.end(scheduler.start(placed))
