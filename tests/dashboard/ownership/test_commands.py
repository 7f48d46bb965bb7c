"""Suggested commands, run in a shell with the real kubectl."""

from dataclasses import replace
from datetime import date

import pytest

from dashboard.config.clusters import ClustersConfig
from dashboard.demo.scenario import manifests as build
from dashboard.ops.processes import wait_until
from dashboard.ownership.audit.rules import RULES
from dashboard.ownership.exemptions import Exemption
from tests.dashboard.ownership.support import (
    findings,
    found,
    may,
    new_profile,
    opens_notebooks,
    settle,
)
from tests.support.site import unique
from tests.support.tenancy import user_policy

OWNER, HEIR, PARTNER = "olga@example.org", "nadia@example.org", "pat@partner.example.com"
ISTIO, BINDINGS = "security.istio.io/v1", "rolebindings.rbac.authorization.k8s.io"
RBAC = "rbac.authorization.k8s.io/v1"
# The finding that each namespace of the demo's scenario/audit.py is there to show.
PLANTED = {
    "fraud-detection": "owner-drift",
    "adopted-sandbox": "namespace-not-owned",
    "summer-school": "namespace-missing",
    "orphaned-lab": "profile-missing",
    "scratch": "no-owner",
    "recommenders": "case-twin",
    "forecasting": "dangling-binding",
    "robotics": "hidden-access",
    "translation": "istio-only-access",
    "model-demos": "istio-admits-everyone",
    "protein-folding": "istio-policy-missing",
    "shared-datasets": "open-to-everyone",
    "clinical-notes": "external-member",
    "open-benchmarks": "external-member",
    "genomics": "quota-drift",
}


@pytest.fixture
def mend(site, admin, terminal):
    """Runs the command of each finding that the query selects, and checks that they all clear."""

    def run(**query):
        settle(site)
        items = findings(admin, **query)["items"]
        assert items
        for item in items:
            terminal.run(item["command"])
        settle(site)
        left = {(one["namespace"], one["rule"]) for one in findings(admin)["items"]}
        assert not left & {(item["namespace"], item["rule"]) for item in items}

    return run


def test_the_demo_plants_every_rule_and_each_command_clears_its_finding(admin, mend):
    assert set(PLANTED.values()) == set(RULES) - {"dormant-access"}  # which takes time
    assert found(admin) == set(PLANTED.items())
    mend()
    # No controller runs here to fill the namespace and to adopt the Profile that were just made.
    assert {namespace for namespace, _ in found(admin)} <= {"summer-school", "orphaned-lab"}
    mend()
    assert found(admin) == set()


def test_names_that_mean_something_to_a_shell_or_to_kubectl_stay_names(site, mend):
    name = new_profile(site.admin)["metadata"]["name"]
    odd = 'o\'brien $(touch made) `touch made` "x"; touch made@example.com'
    site.create(
        build.binding(name, "--all", "gone", groups=["team"]),
        build.binding(name, "$(touch made); touch made", "gone", groups=["team"]),
        *build.contributor(name, odd),
    )
    mend(namespace=name)
    left = {one["metadata"]["name"] for one in site.admin.list(RBAC, "RoleBinding", name)}
    assert left == {"namespaceAdmin", "default-editor", "default-viewer"}


def test_a_shared_binding_keeps_everyone_else(site, mend):
    name = new_profile(site.admin)["metadata"]["name"]
    people = ["a@example.org", "b@example.org"]
    site.create(
        build.binding(name, "open", "kubeflow-view", groups=["system:authenticated", "team"]),
        build.binding(name, "shared", "kubeflow-edit", users=people, groups=["team"]),
    )
    mend(namespace=name)
    held = {
        (subject["name"], binding["roleRef"]["name"])
        for binding in site.admin.list(RBAC, "RoleBinding", name)
        for subject in binding["subjects"]
    }
    assert held >= {(who, "kubeflow-edit") for who in (*people, "team")} | {
        ("team", "kubeflow-view")
    }


def test_missing_and_foreign_parts_of_a_profile(site, mend):
    other, profile = new_profile(site.admin), new_profile(site.admin, quota={"cpu": "2"})
    name = profile["metadata"]["name"]
    theirs = site.admin.get("v1", "Namespace", other["metadata"]["name"])["metadata"]
    references = {"metadata": {"ownerReferences": theirs["ownerReferences"]}}
    site.admin.patch(site.admin.get("v1", "Namespace", name), references)
    site.admin.delete(site.admin.get(RBAC, "RoleBinding", "namespaceAdmin", name))
    site.admin.delete(site.admin.get("v1", "ResourceQuota", "kf-resource-quota", name))
    mend(namespace=name)


def test_cluster_wide_findings(site, mend):
    name = unique("wide")
    site.create(
        build.binding("", f"{name}-open", "kubeflow-view", groups=["system:authenticated"]),
        build.binding("", f"{name}-dangling", "gone", groups=["team"]),
        build.binding("", f"{name}-external", "kubeflow-view", users=["x@example.com"]),
        build.binding("", f"{name}-twin", "kubeflow-view", groups=["Team-Vision"]),
    )
    mend()


def test_a_name_with_control_characters_gets_no_command(site, admin):
    name = new_profile(site.admin)["metadata"]["name"]
    site.create(build.binding(name, "a\x1b[201~b", "gone", groups=["team"]))
    settle(site)
    [finding] = findings(admin, namespace=name)["items"]
    assert (finding["command"], "by hand" in finding["advice"]) == (None, True)


@pytest.fixture
def follow(site, admin, terminal):
    """Runs one finding's command, which must leave the namespace with none. Gives its advice."""

    def run(name, rule):
        settle(site)
        [finding] = findings(admin, namespace=name, rule=rule)["items"]
        terminal.run(finding["command"])
        settle(site)
        assert found(admin, namespace=name) == set()
        return finding["advice"]

    return run


def handed_over(site, former=OWNER, heir=HEIR):
    profile = new_profile(site.admin, former)
    site.admin.patch(profile, {"spec": {"owner": {"name": heir}}})
    return profile["metadata"]["name"]


def standing(site, user, name):
    """Whether they administer the namespace, read it, and open its notebooks."""
    rights = (
        may(site.admin, user, *right, name) for right in (("create", BINDINGS), ("list", "pods"))
    )
    return (*rights, opens_notebooks(site.admin, user, name))


EVERYTHING, NOTHING = (True, True, True), (False, False, False)


def test_a_former_owner_loses_admin_also_through_a_second_binding(site, follow):
    name = handed_over(site)
    marks = {"user": OWNER, "role": "keys"}
    site.create(
        *build.contributor(name, OWNER, "admin"),
        build.role(name, "keys", [build.rule("*", "*", verbs=["*"])]),
        build.binding(name, "spare", "keys", role_kind="Role", users=[OWNER], annotations=marks),
    )
    wait_until(lambda: standing(site, OWNER, name) == EVERYTHING, "the authorizer to catch up", 10)
    assert "RoleBinding spare" in follow(name, "owner-drift")
    assert (standing(site, OWNER, name), standing(site, HEIR, name)) == (NOTHING, EVERYTHING)


def test_a_former_owner_who_is_also_a_viewer_stays_one(site, follow):
    name = handed_over(site)
    site.create(*build.contributor(name, OWNER, "view"))
    assert f"{OWNER} keeps kubeflow-view" in follow(name, "owner-drift")
    assert standing(site, OWNER, name) == (False, True, True)


def test_mending_namespace_admin_by_hand_does_not_hide_a_second_admin_binding(site, admin, follow):
    name = handed_over(site)
    site.create(*build.contributor(name, OWNER, "admin"))
    body = {"subjects": [{"kind": "User", "name": HEIR}]}
    site.admin.patch(site.admin.get(RBAC, "RoleBinding", "namespaceAdmin", name), body)
    settle(site)
    [finding] = findings(admin, namespace=name, rule="owner-drift")["items"]
    assert f"{OWNER} still has admin" in finding["summary"]
    follow(name, "owner-drift")
    assert standing(site, OWNER, name) == NOTHING


def test_hidden_access_never_moves_a_former_owner_out_of_sight(site, follow):
    name = handed_over(site)
    both = {"subjects": [{"kind": "User", "name": user} for user in (OWNER, HEIR)]}
    site.admin.patch(site.admin.get(RBAC, "RoleBinding", "namespaceAdmin", name), both)
    settle(site)
    [own] = findings(site.client(OWNER), namespace=name)["items"]
    assert (own["command"], "cluster admin" in own["advice"]) == (None, True)
    assert f"takes admin from {OWNER}" in follow(name, "hidden-access")
    assert (standing(site, OWNER, name), standing(site, HEIR, name)) == (NOTHING, EVERYTHING)
    assert site.admin.exists(RBAC, "RoleBinding", "namespaceAdmin", name)


def test_splitting_a_binding_says_that_it_goes_and_changes_nobodys_rights(site, follow):
    name, people = new_profile(site.admin)["metadata"]["name"], ["a@example.org", "b@example.org"]
    site.create(build.binding(name, "pair", "kubeflow-view", users=people))
    assert "deletes pair" in follow(name, "hidden-access")
    assert [standing(site, user, name) for user in people] == [(False, True, False)] * 2


def kubeflow_removes(site, user, namespace):
    """As Manage Contributors does, which lists only annotated bindings to kubeflow-edit."""
    name = build.contributor(namespace, user)[0]["metadata"]["name"]
    binding = site.admin.get(RBAC, "RoleBinding", name, namespace)
    assert binding["metadata"]["annotations"] == {"user": user, "role": "edit"}
    assert (binding["roleRef"]["name"], len(binding["subjects"])) == ("kubeflow-edit", 1)
    site.admin.delete(site.admin.get(ISTIO, "AuthorizationPolicy", name, namespace))
    site.admin.delete(binding)
    wait_until(lambda: standing(site, user, namespace) == NOTHING, "the authorizer to catch up", 10)


@pytest.mark.parametrize("shared", ["pair", "user-a-example-org-clusterrole-edit"])
def test_kubeflow_can_remove_those_whom_hidden_access_has_made_contributors(site, mend, shared):
    name, people = new_profile(site.admin)["metadata"]["name"], ["a@example.org", "B.b@example.org"]
    site.create(build.binding(name, shared, "kubeflow-edit", users=people))
    mend(namespace=name)
    assert [standing(site, user, name) for user in people] == [(False, True, True)] * 2
    for user in people:
        kubeflow_removes(site, user, name)
    assert [standing(site, one, name) for one in (*people, OWNER)] == [NOTHING, NOTHING, EVERYTHING]


def test_an_owner_who_may_not_make_policies_is_sent_to_manage_contributors(site, terminal):
    name = new_profile(site.admin)["metadata"]["name"]
    site.create(build.binding(name, "by-hand", "kubeflow-edit", users=[HEIR]))
    settle(site)
    [own] = findings(site.client(OWNER), namespace=name, rule="hidden-access")["items"]
    assert f"first add {HEIR} under Manage Contributors" in own["advice"]
    assert terminal.run(own["command"], user=OWNER, check=False).returncode
    assert standing(site, HEIR, name) == (False, True, False)
    site.create(*build.contributor(name, HEIR))
    terminal.run(own["command"], user=OWNER)
    kubeflow_removes(site, HEIR, name)
    assert standing(site, HEIR, name) == NOTHING


@pytest.mark.parametrize("prefix", ["", "accounts.google.com:"])
def test_a_missing_policy_is_made_like_the_owners(site, follow, prefix):
    name = new_profile(site.admin)["metadata"]["name"]
    policy = site.admin.get(ISTIO, "AuthorizationPolicy", "ns-owner-access-istio", name)
    policy["spec"]["rules"][0]["when"][0]["values"] = [prefix + OWNER]
    site.admin.patch(policy, {"spec": policy["spec"]})
    binding, wanted = build.contributor(name, HEIR)
    site.create(binding)
    follow(name, "istio-policy-missing")
    wanted["spec"]["rules"][0]["when"][0]["values"] = [prefix + HEIR]
    made = site.admin.get(ISTIO, "AuthorizationPolicy", binding["metadata"]["name"], name)
    assert (made["spec"], made["metadata"].get("ownerReferences")) == (wanted["spec"], None)


def test_closing_an_open_policy_keeps_those_whom_it_names(site, follow):
    name = new_profile(site.admin)["metadata"]["name"]
    binding, policy = build.contributor(name, HEIR)
    [rule] = policy["spec"]["rules"]
    policy["spec"]["rules"] = [{}, rule, {"from": rule["from"]}]
    site.create(binding, policy)
    assert opens_notebooks(site.admin, "stranger", name)
    follow(name, "istio-admits-everyone")
    assert [opens_notebooks(site.admin, user, name) for user in (HEIR, "stranger")] == [True, False]


@pytest.mark.parametrize("prefix", ["", "accounts.google.com:"])
def test_a_respelt_contributor_opens_notebooks_and_the_misspelling_does_not(site, follow, prefix):
    name, usual, odd = (
        new_profile(site.admin)["metadata"]["name"],
        "jo@example.org",
        "Jo@example.org",
    )
    binding, policy = build.contributor(name, odd)
    policy["spec"]["rules"][0]["when"][0]["values"] = [prefix + odd]
    site.create(binding, policy, build.contributor(name, usual, "view")[0])
    follow(name, "case-twin")
    assert may(site.admin, usual, "list", "secrets", name)
    admitted = [opens_notebooks(site.admin, user, name, prefix) for user in (usual, odd)]
    assert admitted == [True, False]


def test_a_twin_in_another_namespace_is_respelt_even_as_its_owner(site, admin, terminal):
    usual = f"{unique('mo')}@example.org"
    new_profile(site.admin, usual)
    name = new_profile(site.admin, usual.title())["metadata"]["name"]
    settle(site)
    [finding] = findings(admin, rule="case-twin", q=usual)["items"]
    terminal.run(finding["command"])
    settle(site)
    assert found(admin, q=usual) == found(admin, namespace=name) == set()
    assert [standing(site, user, name) for user in (usual, usual.title())] == [EVERYTHING, NOTHING]


def test_an_external_owner_is_replaced_for_good(site, admin, follow, terminal):
    name = new_profile(site.admin, PARTNER)["metadata"]["name"]
    settle(site)
    [own] = findings(site.client(PARTNER), namespace=name)["items"]
    assert (own["command"], "A cluster admin must" in own["advice"]) == (None, True)
    assert "goes to you" in follow(name, "external-member")
    me = terminal.run("kubectl auth whoami -o jsonpath={.status.userInfo.username}").stdout
    assert (standing(site, PARTNER, name), standing(site, me, name)) == (NOTHING, EVERYTHING)


@pytest.mark.parametrize("rule", ["external-member", "owner-drift"])
def test_either_command_ends_an_external_former_owners_rights(site, follow, rule):
    name = handed_over(site, PARTNER)
    follow(name, rule)
    assert (standing(site, PARTNER, name), standing(site, HEIR, name)) == (NOTHING, EVERYTHING)


def test_owner_drift_hands_over_to_an_outsider_only_if_they_are_exempt(site, follow, settings):
    name = handed_over(site, heir=PARTNER)
    assert "exempt them" in follow(name, "owner-drift")
    assert (standing(site, PARTNER, name), standing(site, OWNER, name)) == (NOTHING, EVERYTHING)
    name = handed_over(site, heir=PARTNER)
    exemption = Exemption("external-member", name, "Leads the project", date(2999, 1, 1))
    settings.OWNERSHIP = replace(settings.OWNERSHIP, exemptions=(exemption,))
    follow(name, "owner-drift")
    assert (standing(site, PARTNER, name), standing(site, OWNER, name)) == (EVERYTHING, NOTHING)


@pytest.mark.parametrize("rule", ["external-member", "istio-only-access"])
def test_leaving_a_shared_policy_shuts_out_one_person_and_lets_in_nobody(site, follow, rule):
    name = new_profile(site.admin)["metadata"]["name"]
    site.create(
        build.contributor(name, HEIR)[0],
        user_policy(name, "by-hand", [PARTNER], [HEIR, PARTNER], [PARTNER]),
    )
    follow(name, rule)
    admitted = [opens_notebooks(site.admin, user, name) for user in (PARTNER, HEIR, "stranger")]
    assert admitted == [False, True, False]


def test_a_remedy_holds_only_what_its_reader_may_read(site, admin):
    name, user = handed_over(site, PARTNER, "secret.heir@example.org"), unique("reader")
    reads = [build.rule("", "namespaces"), build.rule("rbac.authorization.k8s.io", "rolebindings")]
    site.create(
        user_policy(name, "secret-policy", [PARTNER]),
        build.role(name, "reader", reads),
        build.binding(name, "reader", "reader", role_kind="Role", groups=[user]),
    )
    settle(site)
    for client, shown in ((admin, True), (site.client(user, user), False)):
        for path in ("/api/v1/findings?", "/findings/?", "/findings/?format=csv&"):
            text = client.get(f"{path}namespace={name}&rule=external-member").getvalue().decode()
            assert PARTNER in text
            assert ("secret-policy" in text, "secret.heir" in text) == (shown, shown), path


def test_commands_name_the_cluster(site, admin, settings):
    new_profile(site.admin, PARTNER)
    settings.CLUSTERS = ClustersConfig("gpu east")
    settle(site)
    commands = " ".join(one["command"] or "" for one in findings(admin)["items"])
    assert commands.count("kubectl ") == commands.count("kubectl --context='gpu east' ") > 3
