"""The real processes, under the Helm chart's account on a cluster that trusts the test issuer."""

import pytest

from dashboard.demo.crds import install_crds
from tests.deploy.helm import ChartCluster
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("cluster")
    with ChartCluster(folder, oidc=provider.trust(), audit=True) as cluster:
        install_crds(cluster.admin)
        yield cluster


@pytest.fixture(scope="module")
def stack(tmp_path_factory, cluster, provider):
    with Stack(tmp_path_factory.mktemp("stack"), cluster, provider) as stack:
        yield stack.wait_synced()
