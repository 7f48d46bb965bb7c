"""Offboarding's commands, run with the real kubectl, against the API server's own answers."""

from random import Random

import pytest

from dashboard.demo.scenario import manifests as build
from tests.dashboard.ownership.support import (
    code_in,
    found,
    may,
    new_profile,
    opens_notebooks,
    settle,
)
from tests.support.random_rbac import random_policies
from tests.support.reading import words
from tests.support.site import unique
from tests.support.tenancy import grant, new_namespace, user_policy

RBAC, ISTIO = "rbac.authorization.k8s.io/v1", "security.istio.io/v1"
PERSON, OWNER, HEIR = "/namespaces/-/person/", "olga@example.org", "nadia@example.org"
ROLES = ("kubeflow-admin", "kubeflow-edit", "kubeflow-view", "ml-viewer")
# Together these tell each of those roles from the others.
RIGHTS = (
    ("create", "rolebindings.rbac.authorization.k8s.io"),
    ("list", "secrets"),
    ("list", "authorizationpolicies.security.istio.io"),
    ("list", "jobs.batch"),
)
NOTHING = (False,) * (len(RIGHTS) + 1)


def commands_for(client, user):
    return code_in(client.get(PERSON, {"user": user}), "offboarding")


def standing(admin, user, namespace, prefix=""):
    """A name that starts with `group` is asked about as one."""
    who, groups = ("someone", [user]) if user.startswith("group") else (user, [])
    rights = (may(admin, who, *right, namespace, groups=groups) for right in RIGHTS)
    return (*rights, opens_notebooks(admin, user, namespace, prefix))


def kubeflow_objects(profile, prefix):
    namespace, binding, policy, *_ = build.profile_objects(profile)
    policy["spec"]["rules"][0]["when"][0]["values"] = [prefix + profile["spec"]["owner"]["name"]]
    return namespace, binding, policy


def reconcile(admin, name, prefix):
    """What Kubeflow's controller does once a Profile and its namespace name the same owner."""
    profile = admin.get("kubeflow.org/v1", "Profile", name)
    namespace, binding, policy = kubeflow_objects(profile, prefix)
    marks = admin.get("v1", "Namespace", name)["metadata"]["annotations"]
    assert marks["owner"] == namespace["metadata"]["annotations"]["owner"]
    admin.patch(binding, {"subjects": binding["subjects"]})
    admin.patch(policy, {"spec": policy["spec"]})


def random_site(site, random, users, groups, prefix):
    """The first user owns the first two namespaces, and shares the rest at random."""
    names, (leaver, *others) = [unique("off") for _ in range(4)], users
    for name, owner in zip(names, (leaver, leaver, OWNER), strict=False):
        namespace, binding, policy = kubeflow_objects(
            site.admin.create(build.profile(name, owner)), prefix
        )
        strays = others if owner == leaver else [leaver]
        some = random.sample(strays, random.randint(1, min(2, len(strays))))
        shared = groups[: random.randint(0, owner == leaver)]
        binding["subjects"] += build.binding("", "", "", users=some, groups=shared)["subjects"]
        random.shuffle(binding["subjects"])
        rules, guest = policy["spec"]["rules"], [prefix + random.choice(strays)]
        if random.random() < 0.5:
            rules[0]["when"][0]["values"] += guest
        else:
            rules.insert(random.randint(0, 4), user_policy("", "", guest)["spec"]["rules"][0])
        site.create(namespace, binding, policy)
    site.create(build.namespace(names[3]))
    for number in range(14):
        some = random.sample(users, random.randint(1, 3))
        site.create(
            build.binding(
                random.choice(names),
                f"b{number}",
                random.choice(ROLES),
                users=some + some[: random.randint(0, 1)],  # a binding may name someone twice
                groups=groups[: random.choice([0, 0, 1])],
            )
        )
    for policy in random_policies(random, namespaces=names, users=users, header_prefix=prefix):
        if random.random() < 0.4:  # also beside a contributor's own rule
            claim = {"key": "request.auth.claims[email]", "values": random.sample(users, 2)}
            policy["spec"]["rules"].append({"when": [claim]})
        site.create(policy)
    settle(site)
    return names


@pytest.mark.parametrize("seed", range(4))
def test_offboarding_leaves_no_direct_access_and_changes_nobody_elses(site, admin, terminal, seed):
    users, groups = [f"{unique('u')}@example.org" for _ in range(4)], [unique("group")]
    leaver, prefix = users[0], "accounts.google.com:" * (seed % 2)
    names = random_site(site, Random(seed), users, groups, prefix)
    everyone_else = [*users[1:], *groups, OWNER, "stranger@example.com"]

    def standings(people):
        return {(u, name): standing(site.admin, u, name, prefix) for u in people for name in names}

    before = standings(everyone_else)
    assert all(standings([leaver])[leaver, names[0]][:3])
    terminal.run(commands_for(admin, leaver))
    assert standings(everyone_else) == before
    for name in names[:3]:
        reconcile(site.admin, name, prefix)
    settle(site)
    assert standings(everyone_else) == before
    assert set(standings([leaver]).values()) == {NOTHING}
    assert not {(name, "owner-drift") for name in names} & found(admin)
    assert "offboarding" not in admin.get(PERSON, {"user": leaver}).text


def test_whatever_has_changed_since_is_left_alone_and_the_rest_is_done(site, admin, terminal):
    leaver, name = f"{unique('u')}@example.org", new_profile(site.admin)["metadata"]["name"]
    owned = new_profile(site.admin, leaver)
    binding, policy, by_hand, _ = site.create(
        *build.contributor(name, leaver),
        user_policy(name, "by-hand", [leaver]),
        build.binding(name, "zz-last", "ml-viewer", users=[leaver]),
    )
    settle(site)
    stale = commands_for(admin, leaver)
    site.admin.patch(binding, {"subjects": [*binding["subjects"], {"kind": "User", "name": HEIR}]})
    site.admin.patch(policy, {"spec": user_policy("", "", [leaver], [HEIR])["spec"]})
    site.admin.patch(by_hand, {"spec": user_policy("", "", [leaver, "pat@example.org"])["spec"]})
    site.admin.patch(owned, {"spec": {"owner": {"name": HEIR}}})

    assert terminal.run(stale, check=False).returncode == 1
    assert standing(site.admin, HEIR, name) == (False, True, True, False, True)
    assert opens_notebooks(site.admin, "pat@example.org", name)
    profile = site.admin.get("kubeflow.org/v1", "Profile", owned["metadata"]["name"])
    assert profile["spec"]["owner"]["name"] == HEIR
    assert not site.admin.exists(RBAC, "RoleBinding", "zz-last", name)

    settle(site)
    terminal.run(commands_for(admin, leaver))
    assert standing(site.admin, leaver, name) == NOTHING
    assert standing(site.admin, HEIR, name) == (False, True, True, False, True)


def test_a_co_admin_who_was_taken_out_since_is_not_let_back_in(site, admin, terminal):
    leaver, ousted = (f"{unique('u')}@example.org" for _ in range(2))
    name = new_profile(site.admin, leaver)["metadata"]["name"]
    binding = site.admin.get(RBAC, "RoleBinding", "namespaceAdmin", name)
    alone = binding["subjects"]
    site.admin.patch(binding, {"subjects": [*alone, {"kind": "User", "name": ousted}]})
    settle(site)
    stale = commands_for(admin, leaver)
    site.admin.patch(binding, {"subjects": alone})
    assert terminal.run(stale, check=False).returncode == 1
    assert standing(site.admin, ousted, name) == NOTHING


@pytest.mark.parametrize("kubeflow", [True, False])
def test_someone_whose_name_ends_in_the_leavers_stays_in_a_policy(site, admin, terminal, kubeflow):
    leaver = unique("kim")
    name = new_profile(site.admin)["metadata"]["name"] if kubeflow else new_namespace(site.admin)
    others = [f"ldap:{leaver}", f"system:serviceaccount:{name}:{leaver}"]
    site.create(
        build.binding(name, "theirs", "kubeflow-edit", users=[leaver]),
        user_policy(name, "by-hand", [leaver, *others]),
        user_policy(
            name, "marked", [others[0], leaver], annotations={"user": leaver} if kubeflow else {}
        ),
        user_policy(name, "alone", others[:1]),
    )
    settle(site)
    assert (f"keeps ldap:{leaver}" in words(admin.get(PERSON, {"user": leaver}))) != kubeflow
    terminal.run(commands_for(admin, leaver))
    assert standing(site.admin, leaver, name) == NOTHING
    assert all(opens_notebooks(site.admin, user, name) for user in others)
    for policy in ("by-hand", "marked", "alone"):
        assert others[0] in str(
            site.admin.get("security.istio.io/v1", "AuthorizationPolicy", policy, name)["spec"]
        )


def test_a_prefix_that_the_owners_policy_shows_is_taken_for_kubeflows(site, admin, terminal):
    leaver, name = unique("kim"), unique("prefixed")
    site.create(
        *kubeflow_objects(site.admin.create(build.profile(name, OWNER)), "ldap:"),
        user_policy(name, "by-hand", [f"ldap:{leaver}", f"ldap:ad:{leaver}"]),
    )
    settle(site)
    terminal.run(commands_for(admin, leaver))
    admitted = [opens_notebooks(site.admin, one, name, "ldap:") for one in (leaver, f"ad:{leaver}")]
    assert admitted == [False, True]


def test_a_namespace_admin_gets_past_what_they_may_not_change(site, terminal):
    leaver, lead = f"{unique('u')}@example.org", f"{unique('lead')}@example.org"
    names = [new_profile(site.admin, lead)["metadata"]["name"] for _ in range(2)]
    for name in names:
        # The lead does not hold ml-viewer's rights, and may still delete a binding to it.
        site.create(
            *build.contributor(name, leaver), build.binding(name, "v", "ml-viewer", users=[leaver])
        )
    settle(site)
    page = site.client(lead).get(PERSON, {"user": leaver})
    assert "only a cluster admin change Istio policies" in words(page)
    done = terminal.run(code_in(page, "offboarding"), user=lead, check=False)
    assert (done.returncode, done.stderr.count("Forbidden")) == (1, 2)
    assert {standing(site.admin, leaver, name) for name in names} == {(*NOTHING[:-1], True)}


def test_a_policy_that_was_not_read_is_not_deleted(site):
    leaver, reader = f"{unique('u')}@example.org", unique("reader")
    site.create(*build.contributor("scratch", leaver))
    grant(site.admin, "scratch", build.rule(RBAC[:-3], "rolebindings"), users=[reader])
    settle(site)
    page = site.client(reader).get(PERSON, {"user": leaver})
    assert "Istio policies were not read" in page.text
    assert "authorizationpolicies" not in code_in(page, "offboarding")


def test_it_names_the_plain_namespaces_that_they_still_own(admin):
    page = words(admin.get(PERSON, {"user": "farah@example.org"}))
    assert "They still own forecasting, by its annotation openshift.io/requester." in page
    assert "They own genomics, so it goes to you" in page and "still own genomics" not in page


def test_offboarding_returns_a_namespace_to_its_other_owner_and_quotes_names(site, admin, terminal):
    leaver = f"o'{unique('x')} $(touch made)@example.org"
    given, taken = new_profile(site.admin), new_profile(site.admin, leaver)
    site.admin.patch(given, {"spec": {"owner": {"name": leaver}}})
    site.admin.patch(taken, {"spec": {"owner": {"name": "olga@example.org"}}})
    [homeless] = site.create(build.profile(unique("lab"), leaver))
    settle(site)
    terminal.run(code_in(admin.get(PERSON, {"user": leaver}), "offboarding"))
    settle(site)
    assert leaver not in str(site.admin.list("kubeflow.org/v1", "Profile")).replace("\\'", "'")
    site.admin.delete(homeless)
    for name in (given["metadata"]["name"], taken["metadata"]["name"]):
        assert may(site.admin, "olga@example.org", "list", "secrets", name)
        assert not may(site.admin, leaver, "list", "pods", name)
        assert found(admin, namespace=name) == set()
