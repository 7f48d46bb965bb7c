import pytest

from dashboard.doctor import account
from dashboard.processes import wait_until
from tests.support.site import unique
from tests.support.tenancy import grant


@pytest.fixture
def run_as(site, cluster, monkeypatch):
    """Makes Porthole's account a new one that has these rules. Returns its username."""

    def use(rules):
        name = unique("account")
        metadata = {"name": name, "namespace": "porthole"}
        cluster.admin.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
        username = f"system:serviceaccount:porthole:{name}"
        grant(cluster.admin, "", *rules, users=[username])
        token = cluster.service_account_token("porthole", name)
        monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig_for_token(token)))
        wait_until(account.abilities(rules)[0].held, "the binding")
        return username

    return use
