import pytest

from dashboard.demo import scenario
from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import install_crds
from dashboard.demo.scenario.seeding import seeded_at
from dashboard.demo.scenario.world import World


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    """A cluster of its own that holds the demo's world."""
    with LocalCluster(tmp_path_factory.mktemp("seeded"), controllers=False) as cluster:
        install_crds(cluster.admin)
        scenario.populate(cluster)
        yield cluster


@pytest.fixture(scope="module")
def world(seeded):
    return World(seeded_at(seeded.admin))
