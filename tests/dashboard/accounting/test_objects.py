"""The cases in cases/objects, created on a real API server and read through pages and the API."""

import re
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import yaml
from pytest import approx

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.kubelet import Kubelet
from dashboard.demo.scenario.manifests.objects import stamp
from tests.dashboard.accounting.test_sequences import CASES
from tests.support.reading import words
from tests.support.site import unique
from tests.support.tenancy import grant, new_namespace

AS_OF = datetime(2026, 3, 10, 12, tzinfo=UTC)
ADA = "ada@example.org"
HTMX = {"HX-Request": "true"}


@pytest.fixture(scope="module")
def kubelet(cluster):
    with Kubelet() as kubelet:
        kubelet.node = unique("node")
        node = cluster.admin.create(build.node(kubelet.node, kubelet_port=kubelet.port))
        yield kubelet
        cluster.admin.delete(node)


@pytest.fixture
def case(site, kubelet):
    def create(name, edit=lambda objects: objects):
        home, shift = new_namespace(site.admin), datetime.now(UTC) - AS_OF
        text = re.sub(
            r"2026-03-10T[\d:]+Z",
            lambda found: stamp(datetime.fromisoformat(found[0]) + shift),
            (CASES / f"objects/{name}.yaml").read_text().replace("case-node", kubelet.node),
        )
        uids = {}
        for obj in edit(list(yaml.safe_load_all(text))):
            metadata = obj["metadata"]
            metadata["namespace"] = home
            for owner in metadata.get("ownerReferences", ()):
                owner["uid"] = uids[owner["uid"]]
            for key, log in metadata.get("annotations", {}).items():
                if key.startswith("log.case.test/"):
                    kubelet.write(home, metadata["name"], key.partition("/")[2], log)
            written = metadata["uid"]
            uids[written] = site.admin.create(obj)["metadata"]["uid"]
        grant(site.admin, home, build.rule("*", "*"), users=[ADA])
        site.sync()
        client = site.client(ADA)

        def get(route, **query):
            return client.get(f"/api/v1/{route}", {"namespace": home, **query}).json()

        [job] = get("jobs")["items"]
        address = "/jobs/{namespace}/{kind}/{name}/{uid}/".format(**job)
        return SimpleNamespace(
            job=job,
            get=get,
            usage=get("usage")["total"],
            page=lambda part="", **options: words(client.get(address + part, **options)),
        )

    return create


def test_a_container_that_never_ran_is_not_blamed(case):
    found = case("argo-containerset-logs")
    assert (found.job["cause"]["container"], found.job["cause"]["exit_code"]) == ("prepare", 3)
    assert "exit code 3, container prepare" in found.page()
    assert "FileNotFoundError" in found.page("cause/", headers=HTMX)


def test_a_step_behind_a_lock_is_queued_and_names_the_lock(case):
    found = case("argo-step-waits-for-lock")
    assert (found.job["state"], found.job["trouble"]["code"]) == ("queued", "waiting-for-lock")
    assert "oak/ConfigMap/limits/fits" in found.job["message"]
    assert "Stuck: waiting for a lock" in found.page()


@pytest.mark.parametrize("with_pod", [True, False])
def test_a_steps_wait_is_not_use(case, with_pod):
    found = case("argo-wait-counted-as-gpu-hours", lambda objects: objects[: 1 + with_pod])
    assert (found.usage["gpu_hours"], found.job["estimated"]) == (4, not with_pod)


def test_no_step_of_a_failed_run_reads_running(case):
    found = case("flyte-failed-step-still-running")
    assert found.usage["gpu_hours"] == 4
    assert "Stopped" in found.page("steps/") and "Running" not in found.page("steps/")


def test_a_task_without_a_node_is_queued_and_free(case):
    found = case("flyte-pod-never-scheduled")
    assert (found.job["state"], found.job["trouble"]["code"]) == ("queued", "unschedulable")
    assert found.usage["gpu_hours"] == 0
    assert "Queued" in found.page("steps/") and "Running" not in found.page("steps/")


def test_a_terminated_pipeline_run_did_not_fail(case):
    found = case("kfp-run-terminated")
    assert (found.job["state"], found.usage["failure_rate"]) == ("cancelled", None)


def test_a_workbench_has_its_owner_and_title(case):
    found = case("odh-workbench-owner")
    assert found.job["submitter"] == ADA
    assert found.get("jobs", mine="true", q="Tokeniser")["count"] == 1


def test_mig_slices_are_parts_of_a_gpu(case):
    found = case("raycluster-mig-slices")
    assert found.job["gpus"] == approx(9 / 7)
    assert found.usage["gpu_hours"] == approx(4 * 9 / 7, rel=0.02)


def test_a_cut_message_keeps_its_end(case):
    assert "KeyError: 'label_column'" in case("rayjob-cause-at-end-of-message").job["message"]


def test_an_ended_rayjob_says_that_its_cluster_still_holds_gpus(case):
    found = case("rayjob-done-cluster-still-up")
    assert found.usage["gpu_hours"] == approx(80, rel=0.01)
    assert (found.job["state"], found.job["gpus_held"]) == ("succeeded", 8)
    assert found.job["estimated"]  # the cluster counts two ready workers, and one pod is there
    assert "still hold 8 GPUs" in found.job["trouble"]["message"]
    assert found.get("jobs", trouble="still-holding", q="left-up-q4w9z")["count"] == 1
    assert "Succeeded after 1h, but still holding GPUs" in found.page()


def test_a_failed_ray_program_shows_while_its_submitter_hangs(case):
    found = case("rayjob-failed-submitter-hangs")
    assert (found.job["state"], found.job["reason"]) == ("running", "AppFailed")
    assert "Running, but in trouble" in found.page() and "exit code 1" in found.page()
