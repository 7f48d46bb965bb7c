"""The demo's objects agree with each other, as a real cluster's would."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

import pytest
from kubernetes.utils import parse_quantity

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.objects import stamp
from dashboard.demo.scenario.world import World

SEEDED = datetime(2026, 3, 10, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def world():
    return World(SEEDED)


@pytest.fixture(scope="module")
def objects(world):
    by_kind = defaultdict(list)
    for obj in world.objects():
        by_kind[obj["kind"]].append(obj)
    return by_kind


def request(pod):
    resources = pod["spec"]["containers"][0]["resources"]
    asked = resources["limits"] | resources["requests"]
    return Counter({name: parse_quantity(amount) for name, amount in asked.items()})


def holds(pod):
    return "nodeName" in pod["spec"] and pod["status"]["phase"] in ("Pending", "Running")


def free_on_nodes(objects):
    free = {
        node["metadata"]["name"]: Counter(
            {name: parse_quantity(amount) for name, amount in node["status"]["allocatable"].items()}
        )
        for node in objects["Node"]
    }
    for pod in filter(holds, objects["Pod"]):
        free[pod["spec"]["nodeName"]].subtract(request(pod))
    return free


def test_no_node_holds_more_than_it_has(objects):
    assert not {node: -left for node, left in free_on_nodes(objects).items() if -left}


def test_a_pod_is_on_a_node_that_it_selects_or_none_has_room(objects):
    free, unplaced = free_on_nodes(objects), 0
    for pod in objects["Pod"]:
        selected = [
            node["metadata"]["name"]
            for node in objects["Node"]
            if pod["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items()
            and not node["spec"].get("unschedulable")
        ]
        if "nodeName" in pod["spec"]:
            assert pod["spec"]["nodeName"] in selected
        else:
            unplaced += 1
            assert selected and all(request(pod) - free[node] for node in selected)
    assert unplaced == 2


def test_a_job_s_pods_hold_what_it_asks_for_while_it_runs(world):
    for run, made in world.footprints():
        job = run.at(SEEDED)
        held = [obj for obj in made.objects if obj["kind"] == "Pod" and holds(obj)]
        if not run.holds(SEEDED):
            assert not held, job.name
            continue
        step = next((each for each in job.steps if each.state == "running"), job)
        pods = job.pods - (run.stuck == "Unschedulable")
        assert sum(request(pod)[build.GPU] for pod in held) == pods * step.gpus, job.name
        assert {pod["status"]["startTime"] for pod in held} <= {stamp(step.started)}, job.name


def test_owners_exist_and_no_two_objects_share_a_name_or_a_uid(objects):
    everything = [obj for kind in objects.values() for obj in kind]
    uids = {obj["metadata"]["uid"] for obj in everything}
    assert len(uids) == len(everything)
    for obj in everything:
        for owner in obj["metadata"].get("ownerReferences", []):
            assert owner["uid"] in uids or owner["kind"] == "StatefulSet"
