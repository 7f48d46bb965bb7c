"""The arithmetic behind the verdicts."""

from hypothesis import given
from hypothesis import strategies as st

from dashboard.demo.scenario import manifests as build
from dashboard.queues import readers
from dashboard.queues.amounts import exact
from dashboard.queues.cohorts import CohortTree
from dashboard.queues.models import ClusterQueue, Cohort
from dashboard.queues.pod_sets import read_pod_sets
from tenants import raw

GPU = build.GPU
KEY = ("a100", GPU)


def queue(name, quota, used=0, cohort="lab", **limits):
    limits = {f"{kind}_limit": {GPU: limit} for kind, limit in limits.items()}
    manifest = build.cluster_queue(
        name, quota={GPU: quota}, used={GPU: used}, cohort=cohort, **limits
    )
    return ClusterQueue(name=name, **readers.read_cluster_queue(manifest, (GPU,)))


def room(*queues, cohorts=()):
    found = CohortTree(queues, cohorts, complete=True).room(queues[0], KEY)
    return found.at_most, found.free


def test_a_queue_borrows_within_its_own_limit_and_its_neighbours():
    assert room(queue("a", 8, 3, cohort="")) == (8, 5)
    assert room(queue("a", 8, 3), queue("b", 12, 2)) == (20, 15)
    assert room(queue("a", 8, 3, borrowing=1), queue("b", 12, 2)) == (9, 6)
    assert room(queue("a", 8, 3), queue("b", 12, 2, lending=4)) == (12, 9)
    assert room(queue("a", 8), queue("b", 12, 19)) == (20, 1)
    assert room(queue("a", 8, lending=2), queue("b", 12, 14)) == (20, 6)


def test_cohorts_above_add_their_quota_and_their_limits():
    def cohort(name, parent, quota, **limits):
        return Cohort(name=name, parent=parent, quotas=queue("", quota, **limits).quotas)

    queues = queue("a", 8, 3), queue("far", 16, 6, cohort="other")
    rest = [cohort("root", "", 100), cohort("other", "root", 0)]
    assert room(*queues, cohorts=[cohort("lab", "root", 2), *rest]) == (126, 117)
    assert room(*queues, cohorts=[cohort("lab", "root", 2, borrowing=5), *rest]) == (15, 12)
    cycle = [cohort("lab", "other", 0), cohort("other", "lab", 0)]
    assert room(*queues, cohorts=cycle) == (float("inf"), None)


@given(st.integers(0, 2**52), st.sampled_from(["memory", GPU]))
def test_an_exact_quantity_reads_back_the_same(amount, resource):
    assert raw.quantity(exact(float(amount), resource)) == amount
    assert raw.quantity(exact(amount % 10**9 / 1000, "cpu")) == amount % 10**9 / 1000


def test_an_unevaluated_request_is_summed_from_the_template_in_plain_devices():
    def asking(**more):
        return {"resources": {"limits": {"nvidia.com/mig-3g.40gb": 2, "cpu": "500m"}}, **more}

    spec = {"containers": [asking()], "initContainers": [asking(restartPolicy="Always")]}
    (found,) = read_pod_sets({"spec": {"podSets": [{"count": 3, "template": {"spec": spec}}]}})
    assert found.requests == {"nvidia.com/mig-3g.40gb": 12, "cpu": 3}
