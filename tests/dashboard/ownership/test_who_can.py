"""Who can do what, against the API server's own answers."""

from random import Random

import pytest

from dashboard.demo.scenario import manifests as build
from dashboard.ownership.abilities import ABILITIES, reaches
from dashboard.ownership.subjects import Subject
from dashboard.ownership.who_can import grants_in
from tenants.models import Namespace
from tests.dashboard.ownership.support import settle
from tests.support.random_rbac import random_rbac

NAMES = ["one", "two"]
TARGETS = [
    ("argoproj.io", "workflows"),
    ("workload.codeflare.dev", "appwrappers"),
    ("", "secrets"),
    ("rbac.authorization.k8s.io", "rolebindings"),
    ("rbac.authorization.k8s.io", "roles"),
]


def allowed(admin, subject, namespace, resource, verbs, names):
    who = {"user": subject.name} if subject.kind == "User" else {"groups": [subject.name]}
    place = {"namespace": namespace, "group": resource.group, "resource": resource.plural}
    return any(
        admin.call(
            "POST",
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            {"spec": {**who, "resourceAttributes": {**place, "verb": verb, "name": name}}},
        )["status"]["allowed"]
        for verb in verbs
        for name in names
    )


@pytest.mark.parametrize("seed", range(4))
def test_who_can_agrees_with_access_reviews(site, seed):
    prefix = f"seed{seed}"
    namespaces = [f"{prefix}-a", f"{prefix}-b"]
    users, groups = [f"{prefix}-user{n}" for n in (1, 2)], [f"{prefix}-group"]
    site.create(*map(build.namespace, namespaces))
    site.create(
        *random_rbac(
            Random(seed),
            prefix=prefix,
            namespaces=namespaces,
            users=users,
            groups=groups,
            targets=TARGETS,
            names=NAMES,
        )
    )
    settle(site)
    viewer, answers = site.viewer("omar@example.org", "platform-admins"), set()
    subjects = [Subject(kind, name) for kind in ("User", "Group") for name in (*users, *groups)]
    for namespace in namespaces:
        grants = grants_in(viewer, Namespace.unscoped.get(name=namespace).uid)
        for subject in subjects:
            held = [grant.reaches for grant in grants if grant.subject == subject and grant.reaches]
            for name, ability in ABILITIES.items():
                for resource in ability.resources:
                    if (resource.group, resource.plural) not in TARGETS:
                        continue
                    whole = any(resource in one[name].whole for one in held)
                    some = whole or any(resource in one[name].named for one in held)
                    asked = (site.admin, subject, namespace, resource, ability.verbs)
                    assert (whole, some) == (allowed(*asked, [""]), allowed(*asked, NAMES)), asked
                    answers.add(whole)
    assert answers == {True, False}


@pytest.mark.parametrize(
    ("verb", "resource", "in_namespace", "cluster_wide"),
    [
        ("patch", "pods/ephemeralcontainers", True, True),
        ("update", "pods/ephemeralcontainers", True, True),
        ("get", "pods/ephemeralcontainers", False, False),
        ("get", "nodes/proxy", False, True),
        ("create", "nodes/proxy", False, True),
        ("get", "nodes/metrics", False, False),
    ],
)
def test_a_debug_container_and_the_kubelet_enter_pods(verb, resource, in_namespace, cluster_wide):
    def enters(names, wide):
        rule = {**build.rule("", resource, verbs=[verb]), "resourceNames": names}
        return reaches([rule], (), cluster_wide=wide)["enter_pods"]

    assert [enters([], wide).complete for wide in (False, True)] == [in_namespace, cluster_wide]
    by_name = enters(["one"], wide=True)
    assert not by_name.complete
    assert [one.plural for one in by_name.named] == [resource.partition("/")[0]] * cluster_wide
