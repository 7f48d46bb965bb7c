import pytest
from django.core.exceptions import ImproperlyConfigured

from dashboard.queues.config import QueuesConfig, ServiceAccount
from tenants.env import Env


def test_the_defaults():
    assert QueuesConfig.from_env(Env({})) == QueuesConfig("slack-cluster-queue", None)


@pytest.mark.parametrize(
    "typed", ["ops/manager", " ops:manager", "system:serviceaccount:ops:manager"]
)
def test_an_account_may_be_spelt_as_kubectl_or_rbac_spells_it(typed):
    config = QueuesConfig.from_env(Env({"PORTHOLE_OPERATOR_SERVICE_ACCOUNT": typed}))
    assert config.operator == ServiceAccount("ops", "manager")


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("PORTHOLE_OPERATOR_SERVICE_ACCOUNT", "manager"),
        ("PORTHOLE_OPERATOR_SERVICE_ACCOUNT", "a/b/c"),
        ("PORTHOLE_SLACK_QUEUE", "one, two"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, typed):
    with pytest.raises(ImproperlyConfigured, match=name):
        QueuesConfig.from_env(Env({name: typed}))
