"""The readers on both API versions, on upstream's samples and on arbitrary JSON."""

import json
from copy import deepcopy
from functools import partial

import orjson
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from dashboard.demo.scenario import manifests as build
from dashboard.nodes.readers import read_node
from dashboard.queues import readers
from dashboard.queues.workloads import read_workload
from tests.dashboard.queues.helpers import in_version

GPU = build.GPU
READERS = {
    "Workload": partial(read_workload, gpu_resources=(GPU,)),
    "LocalQueue": partial(readers.read_local_queue, gpu_resources=(GPU,)),
    "ClusterQueue": partial(readers.read_cluster_queue, gpu_resources=(GPU,)),
    "Cohort": partial(readers.read_cohort, gpu_resources=(GPU,)),
    "ResourceFlavor": readers.read_flavor,
    "Node": read_node,
}
JOB = build.job("appwrapper", "team", "train", state="queued")


def read(obj):
    return READERS[obj["kind"]](obj)


def specimens(version="v1beta2"):
    used = build.amounts(gpus=12, cpus=3, memory_gib=2)
    objects = [
        build.cluster_queue(
            "big",
            quota=build.amounts(gpus=8, cpus=10, memory_gib=4),
            used=used,
            borrowing_limit={GPU: 8, "cpu": 0},
            cohort="all",
        ),
        build.local_queue("team", cluster_queue="big", used=used),
        *(
            build.workload(JOB, state=state, message="why", gpus=2)
            for state in ("preempted", "checking", "admitted")
        ),
        build.cohort("all"),
        build.resource_flavor(),
    ]
    return [*(in_version(version, obj) for obj in objects), build.node("gpu-1", cordoned=True)]


def test_both_versions_read_alike():
    assert [read(obj) | {"since": None} for obj in specimens("v1beta1")] == [
        read(obj) | {"since": None} for obj in specimens()
    ]
    old, new = {"priorityClassName": "high"}, {"priorityClassRef": {"name": "high"}}
    for spec in (old, new):
        assert read({"kind": "Workload", "spec": spec})["priority_class"] == "high"


def test_an_absent_limit_is_not_a_zero_limit_and_use_includes_what_is_borrowed():
    queue = read(specimens()[0])
    quotas = {quota["resource"]: quota for quota in queue["quotas"]}
    assert [quotas[name]["borrowing_limit"] for name in (GPU, "cpu", "memory")] == [8, 0, None]
    assert (quotas[GPU]["used"], quotas[GPU]["borrowed"], queue["gpus"]) == (12, 4, 12)
    assert quotas["memory"]["nominal"] == 4 * 2**30


def test_a_queue_that_kueue_has_not_seen_has_unknown_use():
    for obj in specimens()[:2]:
        del obj["status"]
        queue = read(obj)
        assert (queue["state"], queue["pending"], queue["gpus"]) == ("unknown", None, None)


def test_a_workload_belongs_to_its_owner_or_else_to_the_job_in_its_label():
    workload = build.workload(JOB)
    assert (read(workload)["owner_uid"], read(workload)["title"]) == (
        JOB["metadata"]["uid"],
        "train",
    )
    del workload["metadata"]["ownerReferences"]
    assert read(workload)["owner_uid"] == JOB["metadata"]["uid"]


def test_nothing_of_a_pod_template_is_kept():
    workload = build.workload(JOB)
    workload["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["args"] = ["hunter2"]
    assert "hunter2" not in repr(read(workload))


def quota_of(found, resource):
    return next(quota for quota in found["quotas"] if quota["resource"] == resource)


def test_every_upstream_queue_sample_is_read(upstream):
    found = {}
    for path in sorted((upstream / "samples/kueue-queues").iterdir()):
        for obj in filter(None, yaml.safe_load_all(path.read_text())):
            obj.setdefault("kind", "LocalQueue")  # the rest are fragments of a status
            found.setdefault(path.stem, []).append(summary := read(obj))
            if obj["kind"] == "ClusterQueue":
                assert bool(summary["quotas"]) == ("resourceGroups" in obj["spec"]), path.name
                assert all(quota["nominal"] is not None for quota in summary["quotas"]), path.name
            if obj["kind"] == "LocalQueue" and "spec" in obj:
                assert summary["cluster_queue"] == obj["spec"]["clusterQueue"]
    (slack,) = found["mlbatch-slack-cluster-queue"]
    assert (slack["cohort"], slack["gpu_quota"]) == ("default-cohort", 8)
    assert (quota_of(slack, "cpu")["nominal"], quota_of(slack, GPU)["lending_limit"]) == (8, None)
    assert quota_of(found["borrowing-limit"][0], "cpu")["borrowing_limit"] == 1
    assert quota_of(found["lending-limit"][0], "cpu")["lending_limit"] == 1
    assert [cohort["parent"] for cohort in found["cohort-tree"]] == ["", *["root-cohort"] * 2]
    assert found["resource-flavor-taints"][0]["taints"] == ["spot=true:NoSchedule"]
    assert found["status-localqueue-inactive"][0]["state"] == "inactive"
    assert found["status-queue-ready"][0]["state"] == "active"


def test_every_upstream_workload_sample_is_read(upstream):
    found = {}
    for path in (upstream / "samples/kueue-workload").glob("*.yaml"):
        obj = yaml.safe_load(path.read_text())
        if isinstance(obj.get("status"), list):  # Kueue's docs leave out a key there
            obj["status"] = {"conditions": obj["status"]}
        found[path.stem] = READERS["Workload"](obj)
    assert {name: workload["code"] for name, workload in found.items()} == {
        "sample-job": "unknown",
        "with-priority": "unknown",
        "with-priority-short": "unknown",
        "status-awaiting-check": "admission-check",
        "status-evicted": "preempted",
        "status-inadmissible": "queue-problem",
        "status-pending": "exceeds-quota",
        "status-preempted": "preempted",
    }
    assert (found["sample-job"]["queue"], found["sample-job"]["gpus"]) == ("team-a-queue", 0)
    assert found["with-priority"]["priority"] == 10000


ODD = st.sampled_from(["True", "False", "1e999", "-1", "5Gi", "\0", "\ud800", 2**70, GPU])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | ODD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.parametrize("specimen", specimens(), ids=lambda obj: obj["kind"])
@given(data=st.data())
def test_any_json_anywhere_gives_a_storable_summary(specimen, data):
    obj = deepcopy(specimen)
    places = list(slots(obj))
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=1, max_size=8)):
        holder, key = places[index]
        holder[key] = data.draw(JSON)
    summary = READERS[specimen["kind"]](obj)
    assert summary.keys() == read(specimen).keys()
    assert b"\\u0000" not in orjson.dumps(summary).replace(b"\\\\", b"")
    json.dumps(summary, allow_nan=False, default=str)
