"""Suggested commands, run in a shell with the real kubectl."""

import os
import subprocess

import pytest

from dashboard.demo.programs import program
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.audit import PLANTED
from dashboard.ownership.audit.rules import RULES
from tests.dashboard.ownership.support import findings, found, new_profile, settle
from tests.support.site import unique

RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture
def mend(site, admin, tmp_path):
    """Runs the command of each finding that the query selects, and checks that they all clear."""
    env = {
        "PATH": f"{program('kubectl').parent}:{os.defpath}",
        "KUBECONFIG": str(site.cluster.admin_kubeconfig),
        "KUBECACHEDIR": str(tmp_path / "cache"),
    }
    (folder := tmp_path / "shell").mkdir()

    def run(**query):
        settle(site)
        items = findings(admin, **query)["items"]
        assert items
        for item in items:
            shell = ["sh", "-c", item["command"]]
            done = subprocess.run(shell, env=env, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, (item["command"], done.stderr)
        settle(site)
        left = {(one["namespace"], one["rule"]) for one in findings(admin)["items"]}
        assert not left & {(item["namespace"], item["rule"]) for item in items}
        assert not list(folder.iterdir())

    return run


def test_the_demo_plants_every_rule_and_each_command_clears_its_finding(admin, mend):
    assert set(PLANTED.values()) == set(RULES)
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
