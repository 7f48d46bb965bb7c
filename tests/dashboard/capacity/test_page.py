"""The Capacity page, its exports and the nodes route."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.demo.scenario import manifests as build
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState
from tests.dashboard.capacity.helpers import GPU, PAGE, container, node, pod
from tests.dashboard.queues.helpers import items
from tests.support.reading import exported, words
from tests.support.tenancy import grant, reads

SUMS = ("Total", "Held", "Free", "Unavailable", "Fragmented", "Short of CPU or memory")


@pytest.fixture
def busy(stage):
    lost_two = node("lost-two")
    lost_two["status"]["allocatable"] = lost_two["status"]["allocatable"] | {GPU: "6"}
    cpu_only = build.node("cpu-only")
    del cpu_only["status"]["capacity"][GPU]
    job = build.job("pytorchjob", stage.other, "their-job", state="running")
    stage.show(
        *(node("part"), node("no-cpu"), node("cordoned", cordoned=True), lost_two, cpu_only),
        node("small", "L4", gpus=2),
        job,
        build.pod(job, node="part", container=container(gpus=3)),
        pod("ended", "part", gpus=5, state="Completed"),
        pod("waits", "", gpus=8, state="Unschedulable"),
        pod("hog", "no-cpu", cpus=95),
        pod("draining", "cordoned", gpus=1),
    )
    return stage


def sums(client, **query):
    rows = exported(client, PAGE, table="gpu-types", **query)
    return {row["GPU type"]: [row[name] for name in SUMS] for row in rows}


def test_each_gpu_is_held_free_or_unavailable(busy):
    client = busy.client("admin")
    assert sums(client) == {
        "A100": ["32", "4", "19", "9", "5", "8"],
        "L4": ["2", "0", "2", "0", "0", "0"],
    }
    page = words(client.get(PAGE))
    assert "GPUs free 21 of 34 GPUs held 4 GPUs unavailable 9 and 1 still held" in page
    assert page.index("GPUs free") < page.index("A100 19 of 32 free") < page.index("Largest pod")
    assert "6 GPUs with up to 96 CPUs and 1 TiB" in page
    assert f"{busy.other}/their-job ×3" in page
    assert {
        name: (row["gpu_type"], row["gpus"], row["gpus_free"], row["schedulable"])
        for name, row in items(client, "nodes").items()
    } == {
        "cordoned": ("A100", 8, 0, False),
        "cpu-only": (None, 0, 0, True),
        "lost-two": ("A100", 8, 6, True),
        "no-cpu": ("A100", 8, 8, True),
        "part": ("A100", 8, 5, True),
        "small": ("L4", 2, 2, True),
    }
    assert (
        list(items(client, "nodes?gpu_type=l4")) == list(items(client, "nodes?q=SMA")) == ["small"]
    )
    assert list(sums(client, gpu_type="L4")) == ["L4"]
    for listing in (client.get(PAGE).context[name] for name in ("nodes", "types")):
        for header in filter(lambda header: header.address, listing.headers()):
            assert "Sort:" not in words(client.get(PAGE + header.address))


def test_capacity_takes_the_right_to_all_nodes_and_all_pods(busy, allow):
    nodes, pods = reads("nodes"), reads("pods")
    users = {
        "both": allow("", nodes, pods),
        "nodes": allow("", nodes),
        "pods": allow("", pods),
        "one node": allow("", nodes | {"resourceNames": ["small"]}, pods),
        "tenant": allow(busy.team, build.rule("*", "*", verbs=["*"])),
    }
    grant(busy.site.admin, busy.team, pods, users=[users["nodes"]])
    busy.site.sync(*(name for name in SOURCES if "rbac" in name))
    clients = {who: busy.site.client(user) for who, user in users.items()}
    for who, client in clients.items():
        page, allowed = client.get(PAGE), who == "both"
        assert ("lost-two" in page.text, "A100" in page.text) == (allowed, allowed), who
        assert ("no rights to read the cluster’s capacity" in page.text) != allowed
        assert (f'href="{PAGE}"' in client.get("/").text) == allowed
        for table in ("nodes", "gpu-types"):
            assert bool(exported(client, PAGE, table=table)) == allowed
        assert "/pytorchjob/" not in page.text
    for who in ("pods", "tenant"):
        assert clients[who].get("/api/v1/nodes").json() == {
            "count": 0,
            "items": [],
            "access": "none",
            "caveats": [],
        }
        assert clients[who].get("/api/v1/nodes?gpu_type=A100").status_code == 422
    assert list(items(clients["one node"], "nodes")) == ["small"]
    part = items(clients["nodes"], "nodes")["part"]
    assert part["gpus"] == 8
    assert {part[key] for key in ("gpus_free", "gpus_held", "cpus_free", "failed_jobs")} == {None}


def test_nothing_is_called_free_before_the_pods_are_read(busy):
    SyncState.unscoped.filter(source="pods").update(first_listed=None)
    client = busy.client("admin")
    assert items(client, "nodes")["part"]["gpus_free"] is None
    assert sums(client)["L4"] == [""] * len(SUMS)


def test_pods_count_that_land_before_the_gpus_are_reported_or_request_nothing(stage):
    joining, full = node("late", gpus=0), node("full")
    del joining["status"]["capacity"][GPU], joining["metadata"]["labels"]["nvidia.com/gpu.product"]
    full["status"]["allocatable"] = full["status"]["allocatable"] | {"pods": "1"}
    plain = {"name": "main", "image": "agent"}
    stage.show(
        *(joining, full, pod("early", "late", cpus=95)),
        build.bare_pod("team", "free-rider", node="full", state="Running", container=plain),
    )
    stage.add(node("late"))
    client = stage.client("admin")
    assert items(client, "nodes")["late"]["cpus_free"] == 1
    assert sums(client) == {"A100": ["16", "0", "16", "0", "0", "16"]}


def test_slices_and_shares_count_as_parts_of_a_gpu(stage):
    mig, claims = "nvidia.com/mig-3g.40gb", node("claims", "H200")
    del claims["status"]["capacity"][GPU]
    stage.show(
        node("sliced", "H100", gpus=0, devices={mig: 7}),
        node("shared", "T4", gpus=8, labels={"nvidia.com/gpu.replicas": "4"}),
        claims,
        pod("a", "sliced", gpus=1, resource=mig),
        pod("b", "shared", gpus=1),
    )
    client = stage.client("admin")
    found = {name: (row["gpus"], row["gpus_free"]) for name, row in items(client, "nodes").items()}
    assert found == {
        "sliced": (3, pytest.approx(18 / 7, abs=1e-3)),
        "shared": (2, 1.75),
        "claims": (None, None),
    }
    page = words(client.get(PAGE))
    assert f"6 of {mig}" in page and f"7 of {GPU}" in page and "cannot be counted" in page


def test_only_a_taint_that_tells_of_trouble_makes_a_node_unschedulable(stage):
    unready = node("unready")
    unready["status"]["conditions"][0]["status"] = "Unknown"
    stage.show(
        *(node("repair", taints=["repair"]), node("usual", taints=[GPU]), unready),
        *(node("unhealthy", gpu_health="EVICT"), node("pool", "L4", taints=["sku"])),
        node("gone", "T4", taints=["node.kubernetes.io/unreachable"]),
    )
    client = stage.client("admin")
    assert {name: row["problems"] for name, row in items(client, "nodes").items()} == {
        "repair": ["Tainted repair:NoSchedule"],
        "unready": ["Not ready"],
        "unhealthy": ["GPU health is EVICT"],
        "gone": ["Not ready"],
        "usual": [],
        "pool": [],
    }
    assert "pods must tolerate sku:NoSchedule" in words(client.get(PAGE))


def test_a_reserved_pool_is_told_from_upkeep_and_from_a_fault(stage):
    faulty = node("faulty")
    faulty["status"]["conditions"].append({"type": "XidCriticalError", "status": "True"})
    stage.show(
        *(node("open"), node("pool", taints=["dedicated"]), faulty),
        *(pod("theirs", "pool", gpus=3), pod("risky", "faulty", gpus=1)),
        node("only", "L4", taints=["example.org/maintenance"]),
    )
    client = stage.client("admin")
    rows = exported(client, PAGE, table="gpu-types")
    figures = [[row[name] for name in (*SUMS[:4], "Reserved")] for row in rows]
    assert figures == [["24", "4", "8", "7", "5"], ["8", "0", "0", "8", "0"]]
    fields = ("schedulable", "gpus_free", "gpus_reserved", "reserved_by")
    assert {name: [row[f] for f in fields] for name, row in items(client, "nodes").items()} == {
        "open": [True, 8, 0, []],
        "pool": [True, 0, 5, ["dedicated:NoSchedule"]],
        "faulty": [True, 0, 0, []],
        "only": [False, 0, 0, []],
    }
    assert "Reserved for pods that tolerate dedicated:NoSchedule" in words(client.get(PAGE))


def test_more_nodes_cost_no_more_queries(stage):
    counts = []
    for number in (1, 70):
        stage.show(*(node(f"n{n}") for n in range(number)))
        stage.add(*(pod(f"p{n}", f"n{n}", gpus=1) for n in range(min(number, 5))))
        client = stage.client("admin")
        client.get(PAGE)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(PAGE).text.count('class="tile"') == number
        counts.append(len(queries))
    assert counts[0] == counts[1]
