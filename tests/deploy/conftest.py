import pytest

from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import CRDS, Crd, install_crds

OPTIONAL = (
    Crd("route.openshift.io", "v1", "Route", "routes"),
    Crd("monitoring.coreos.com", "v1", "PodMonitor", "podmonitors"),
)


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Its own, as the chart binds cluster-wide. Like many, it trusts no OIDC issuer."""
    with LocalCluster(tmp_path_factory.mktemp("cluster"), controllers=False) as cluster:
        install_crds(cluster.admin, CRDS + OPTIONAL)
        yield cluster
