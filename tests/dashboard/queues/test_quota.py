"""The arithmetic of cohorts and of the slack queue."""

import pytest

from dashboard.demo.scenario import manifests as build
from dashboard.nodes.models import Node
from dashboard.queues import readers
from dashboard.queues.models import ClusterQueue, Cohort
from dashboard.queues.quota import cohort_rows
from dashboard.queues.slack import EARLIER, lending

GPU = build.GPU
CAPACITY = {GPU: 8.0, "cpu": 0.1, "pods": 110.0}


def limits(*nodes, rules=()):
    manifest = build.cluster_queue("slack", quota={GPU: 12, "cpu": 1, "pods": 100})
    other = {"name": "other", "resources": [{"name": GPU, "nominalQuota": 99}]}
    manifest["spec"]["resourceGroups"][0]["flavors"].append(other)
    queue = ClusterQueue(**readers.read_cluster_queue(manifest, (GPU,)))
    found = lending(queue, [Node(capacity=CAPACITY, **node) for node in nodes], *rules)
    return [(limit.expected, limit.shortfall) for limit in found]


@pytest.mark.parametrize(
    ("nodes", "gpus", "cpu"),
    [
        ([], (None, 0), None),
        ([{"cordoned": True}], (4, 0), 0.9),
        ([{"not_ready": True}], (4, 0), 0.9),
        ([{"cordoned": True, "gpu_health": "EVICT"}], (4, 0), 0.9),
        ([{"gpu_health": "EVICT"}], (4, 0), None),
        ([{"gpu_health": "TESTING"}], (4, 0), None),
        ([{"gpu_health": "WARN"}, {"gpu_health": "ERR"}], (None, 0), None),
        ([{"cordoned": True}] * 3, (0, 12), 0.7),
    ],
)
def test_the_first_flavor_holds_back_what_is_unavailable_except_pods(nodes, gpus, cpu):
    assert limits(*nodes) == [gpus, (cpu, 0), (None, 0)]


def test_earlier_releases_count_other_nodes():
    nodes = [{"not_ready": True}, {"gpu_health": "ERR"}]
    assert [limits(*nodes, rules=[rules])[0][0] for rules in EARLIER] == [None, 4]


def test_a_cohort_sums_its_own_quota_its_queues_and_the_cohorts_below():
    cohorts = [Cohort(name="root", gpu_quota=100), Cohort(name="lab", parent="root", gpu_quota=10)]
    queues = [
        ClusterQueue(cohort="lab", gpu_quota=1, gpus=5),
        ClusterQueue(cohort="only-a-name", gpu_quota=2),
        ClusterQueue(gpu_quota=1000),
    ]
    sums = {row.name: (row.queues, row.gpus, row.gpu_quota) for row in cohort_rows(queues, cohorts)}
    assert sums == {"root": (1, 5, 111), "lab": (1, 5, 11), "only-a-name": (1, 0, 2)}


def test_a_cycle_of_cohorts_counts_each_queue_once():
    cohorts = [Cohort(name="a", parent="b"), Cohort(name="b", parent="a")]
    assert [row.queues for row in cohort_rows([ClusterQueue(cohort="a")], cohorts)] == [1, 1]
