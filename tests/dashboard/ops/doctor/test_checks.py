"""Each check against a real API server, with its fault present and absent."""

import time

import pytest

from dashboard.demo.crds import Crd, install_crds
from dashboard.demo.scenario import manifests as build
from dashboard.ops import rights
from dashboard.ops.doctor import account, api_server, parity, people, services
from dashboard.ops.doctor.results import Result, show
from tenants.clusters import FIRST
from tenants.identity import Identity
from tenants.redis import key
from tenants.signin.models import record_person
from tenants.sync.beat import QUEUE
from tests.dashboard.ops.doctor.reading import said, trouble
from tests.support.cluster import LocalCluster
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, WORKFLOWS, grant, new_namespace, reads


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster"), controllers=False) as cluster:
        crds = (
            Crd("workload.codeflare.dev", "v1beta2", "AppWrapper", "appwrappers"),
            Crd("argoproj.io", "v9", "Workflow", "workflows"),
        )
        install_crds(cluster.admin, crds)
        yield cluster


def sign_in(username, *groups):
    record_person({"iss": "issuer", "sub": username}, {FIRST: Identity(username, groups)})


def test_each_crd_is_installed_absent_or_of_an_unknown_version(site):
    results = list(api_server.resources(first_cluster()))
    assert said(results, "ok").strip() == f"{APPWRAPPERS} v1beta2"
    assert "flyteworkflows.flyte.lyft.com" in said(results, "note").partition("Not installed")[2]
    assert f"{WORKFLOWS} is served as v9" in trouble(results)


@pytest.mark.parametrize("impersonate", [True, False])
def test_the_least_rights_are_neither_too_few_nor_too_many(make_site, cluster, impersonate):
    make_site(cluster, impersonate).sync()
    assert trouble([*account.needed(first_cluster()), *account.excess(first_cluster())]) == ""


def test_missing_rights_are_named(run_as):
    run_as(
        [r for r in rights.ALWAYS if r["apiGroups"] not in (["ray.io"], ["authorization.k8s.io"])]
    )
    found = trouble(account.needed(first_cluster()))
    for right in ("watch rayjobs.ray.io", "create subjectaccessreviews", "impersonate users"):
        assert right in found
    assert "PORTHOLE_IMPERSONATE=false" in found
    assert "workflows" not in found


def test_constrained_rights_on_an_older_server_are_explained(run_as):
    run_as(rights.rules("constrained"))
    assert "needs Kubernetes 1.36" in trouble(account.needed(first_cluster()))
    assert trouble(account.excess(first_cluster())) == ""


def test_the_classic_right_beside_the_constrained_ones_is_excess(run_as):
    run_as(rights.rules("constrained") + rights.ON_BEHALF["classic"])
    assert "no need to impersonate users, impersonate groups" in trouble(
        account.excess(first_cluster())
    )


def test_excess_is_found_in_any_namespace(run_as, site, cluster):
    username = run_as([*rights.rules("classic"), build.rule("", "configmaps", verbs=["get"])])
    team = new_namespace(cluster.admin)
    binding = build.binding(team, "extra", "system:aggregate-to-edit")
    subject = {"kind": "ServiceAccount", "namespace": "porthole", "name": username.split(":")[-1]}
    cluster.admin.create(binding | {"subjects": [subject]})
    site.sync()
    found = trouble(account.excess(first_cluster()))
    assert "no need to get configmaps, " in found
    assert f" in {team}" in found


def test_an_admins_kubeconfig_is_excess(site, cluster, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(cluster.admin_kubeconfig))
    assert trouble(account.needed(first_cluster())) == ""
    assert "may do anything" in trouble(account.excess(first_cluster()))


def test_names_that_match_no_binding_are_shown_beside_the_bound_ones(site, cluster):
    grant(cluster.admin, new_namespace(cluster.admin), reads(APPWRAPPERS), groups=["a:ml"])
    site.sync()
    assert "Nobody has signed in" in said(people.signed_in(first_cluster()), "note")
    sign_in("ada", "ml")
    found = trouble(people.signed_in(first_cluster()))
    assert "They are users ada and groups ml." in found
    assert "groups a:ml" in found
    sign_in("zoe", "a:ml")
    assert "Bindings name 1 of the 2" in said(people.signed_in(first_cluster()), "ok")


def test_groups_that_may_not_be_impersonated_are_named(run_as, site):
    impersonate = [
        build.rule("", "users", verbs=["impersonate"]),
        build.rule("", "groups", verbs=["impersonate"], names=["ml"]),
    ]
    run_as(rights.ALWAYS + impersonate)
    site.sync()
    assert "for named groups only" in said(account.needed(first_cluster()), "ok")
    sign_in("ada", "ml", "chess")
    assert "may not impersonate the groups chess," in trouble(people.signed_in(first_cluster()))
    assert "impersonation.groups" in trouble(
        parity.compare(first_cluster(), Identity("ada", ("chess",)))
    )


@pytest.mark.parametrize("impersonate", [True, False])
def test_a_persons_scope_is_compared_with_the_cluster(make_site, cluster, impersonate):
    site, ada = make_site(cluster, impersonate), Identity(unique("ada"), (unique("ml"),))
    first, second = new_namespace(cluster.admin), new_namespace(cluster.admin)
    site.sync()
    assert "shows them nothing" in said(parity.compare(first_cluster(), ada), "ok")

    binding = grant(cluster.admin, first, reads(APPWRAPPERS), groups=ada.groups)
    grant(cluster.admin, second, reads(WORKFLOWS, names=["one"]), groups=ada.groups)
    site.sync()
    results = list(parity.compare(first_cluster(), ada))
    assert said(results, "ok").strip() == f"{APPWRAPPERS}: {first}"
    assert f"{second}/one" in said(results, "note")
    assert ("access reviews stand in" in said(results, "note")) != impersonate

    # Changes that the cache has not seen.
    cluster.admin.delete(binding)
    grant(cluster.admin, second, reads(APPWRAPPERS), groups=ada.groups)
    found = trouble(parity.compare(first_cluster(), ada))
    assert f"Porthole shows {first}, which the cluster refuses" in found
    assert f"the cluster allows {second}, which Porthole does not show" in found


def test_a_stopped_beat_is_told_from_a_stopped_worker(site, redis):
    assert "The cache is not current" in trouble(services.cache(first_cluster()))
    site.sync()
    assert trouble(services.cache(first_cluster())) == ""
    assert "porthole beat" in trouble(services.workers())
    redis.client.lpush(key(QUEUE), "a task")
    assert "no worker takes them" in trouble(services.workers())
    redis.client.set(key("ticked"), time.time())
    assert "Beat sends periodic tasks" in said(services.workers(), "ok")


def test_a_redis_that_evicts_anything_is_pointed_out(redis):
    assert trouble(services.redis()) == ""
    redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        assert "noeviction" in trouble(services.redis())
    finally:
        redis.client.config_set("maxmemory", "0", "maxmemory-policy", "noeviction")


def test_control_characters_do_not_reach_the_terminal(capsys):
    show(Result("note", "ada\x1b[2J\nok"))
    assert capsys.readouterr().out == "  note  ada\\x1b[2J ok\n"
