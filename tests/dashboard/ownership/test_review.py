"""The access review, offboarding and dormancy, against the API server's own answers."""

import html
import re
from dataclasses import replace
from datetime import timedelta
from random import Random
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.audit import HALF_OFFBOARDED
from dashboard.demo.scenario.manifests.objects import stamp
from dashboard.jobs.models import Job
from dashboard.kinds.notebook import LAST_ACTIVITY, LAST_CHECK
from dashboard.ownership.audit.gathering import cluster_dossier
from dashboard.ownership.models import Entry
from dashboard.ownership.tasks import audit
from tenants.clusters import FIRST
from tenants.enrolment import KnownCluster
from tenants.identity import AUTHENTICATED, Identity
from tenants.models import Binding
from tenants.signin.models import Person, record_person
from tenants.sync.state import SyncState
from tests.dashboard.ownership.support import (
    findings,
    found,
    may,
    new_profile,
    opens_notebooks,
    review,
    settle,
    signed_in,
)
from tests.support.random_rbac import random_policies, random_rbac
from tests.support.reading import exported, words
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import WORKFLOWS, grant, user_policy

RBAC = "rbac.authorization.k8s.io"
PEOPLE, PERSON, REVIEW = "/namespaces/-/people/", "/namespaces/-/person/", "/namespaces/-/review/"
TARGETS = [("argoproj.io", "workflows"), ("", "secrets"), (RBAC, "rolebindings")]
ABILITIES = {
    "read_jobs": (WORKFLOWS, ("get", "list", "watch")),
    "submit_jobs": (WORKFLOWS, ("create",)),
    "read_secrets": ("secrets", ("get", "list", "watch")),
    "change_access": (f"rolebindings.{RBAC}", ("create",)),
}
READS_BINDINGS = build.rule(RBAC, "rolebindings", "clusterrolebindings")
CREATES_REVIEWS = build.rule("authorization.k8s.io", "subjectaccessreviews", verbs=["create"])


class RandomSite:
    """Random roles, bindings, groups and policies. The first user owns the first namespace."""

    def __init__(self, site, seed):
        random, stem = Random(seed), unique("r")
        self.admin, self.prefix = site.admin, "accounts.google.com:" * (seed % 2)
        self.users = [f"{stem}-{n}@{'lab.' * (n % 2)}example.org" for n in range(5)]
        groups = [f"{stem} team, {n}" for n in range(3)]
        self.groups = {user: random.sample(groups, random.randint(0, 2)) for user in self.users}
        profile = site.admin.create(build.profile(f"{stem}-a", self.users[0]))
        self.namespaces = [f"{stem}-{letter}" for letter in "abc"]
        owned = build.profile_objects(profile)
        owned[2]["spec"]["rules"][0]["when"][0]["values"] = [self.prefix + self.users[0]]
        site.create(*owned, *map(build.namespace, self.namespaces[1:]))
        where = {"namespaces": self.namespaces, "users": self.users}
        rbac = random_rbac(
            random,
            prefix=stem,
            groups=groups,
            targets=TARGETS,
            names=["one", "two"],
            bindings=18,
            **where,
        )
        patterns = ["*@lab.example.org", f"{stem}-2*"]
        site.create(
            *rbac,
            *random_policies(random, header_prefix=self.prefix, patterns=patterns, **where),
            build.binding(self.namespaces[1], "all", "kubeflow-view", users=self.users[:3]),
        )
        for user in self.users:
            signed_in(user, *self.groups[user])
        settle(site)

    def abilities(self, user, namespace, groups=()):
        return {
            ability
            for ability, (resource, verbs) in ABILITIES.items()
            if any(
                may(self.admin, user, verb, resource, namespace, groups=groups, name=name)
                for verb in verbs
                for name in ("one", "two")
            )
        }

    def opens(self, user, namespace):
        return opens_notebooks(self.admin, user, namespace, self.prefix)


@pytest.mark.parametrize("seed", range(4))
def test_the_review_lists_everyone_whom_the_api_server_or_a_policy_admits(site, admin, seed):
    lab = RandomSite(site, seed)
    rows, export = review(admin), exported(admin, PEOPLE, table="access-review")
    assert [(r["Subject"], r["Through"]) for r in export] == [
        (r["subject"], r["through"]) for r in rows
    ]
    ways = set()
    for namespace in lab.namespaces:
        page = admin.get(f"/namespaces/{namespace}/").text
        for user in lab.users:
            theirs = [
                row
                for row in rows
                if (row["subject_kind"], row["subject"]) == ("User", user)
                and row["namespace"] in ("", namespace)
            ]
            allowed = lab.abilities(user, namespace, [*lab.groups[user], AUTHENTICATED])
            listed = {name for name in ABILITIES for row in theirs if row[name] != "no"}
            # Jobs and access have further kinds, which a wildcard covers and we do not ask about.
            assert allowed <= listed and ("read_secrets" in allowed) == ("read_secrets" in listed)
            opens = lab.opens(user, namespace)
            assert opens == any(row["policies"] for row in theirs), (user, namespace)
            assert user in page or not (allowed or opens)
            assert {row["group"] for row in theirs} <= {None, *lab.groups[user]}
            ways |= {row["through"] for row in theirs}
    assert ways == {"binding", "group", "policy"}


def test_no_query_nests_one_subquery_in_another(site, admin):
    """While its statistics say that the tables are empty, PostgreSQL takes cubic time for that."""
    signed_in("chen@example.org", "team-vision")
    with CaptureQueriesContext(connection) as queries:
        assert "offboarding" in admin.get(PERSON, {"user": "chen@example.org"}).text
        assert cluster_dossier(first_cluster(), frozenset()).twin_namespaces
    # Django names a subquery's table U0, and that of a subquery around it V0.
    assert any(" U0 " in query["sql"] for query in queries)
    assert [query["sql"] for query in queries if " V0 " in query["sql"]] == []


def test_someone_whom_only_istio_admits_is_listed_everywhere(site, admin):
    [person] = exported(admin, PEOPLE, q=HALF_OFFBOARDED)
    assert (person["Bound in"], person["Istio only in"]) == ("0", "1")
    [row] = review(admin, subject=HALF_OFFBOARDED)
    assert (row["namespace"], row["through"], row["istio_only"]) == ("translation", "policy", True)
    owner = site.client("farah@example.org")
    for client in (admin, owner):
        assert re.search(
            f"{HALF_OFFBOARDED}.*Istio only", words(client.get("/namespaces/translation/"))
        )
        assert ("translation", "istio-only-access") in found(client)
    [namespace] = admin.get("/api/v1/namespaces", {"member": HALF_OFFBOARDED}).json()["items"]
    assert namespace["name"] == "translation"
    assert HALF_OFFBOARDED not in site.client("ada@example.org").get(PEOPLE).text


def test_beside_another_cluster_a_policy_alone_names_someone_to_a_reviewer(site, admin):
    name = unique("lab")
    site.create(build.namespace(name), user_policy(name, "guests", ["guest@example.org", "*"]))
    settle(site)
    KnownCluster.objects.create(id=FIRST + 1)
    for username in ("guest@example.org", "elsewhere@example.org"):
        signed_in(username)
    guest, other = (
        words(admin.get(PERSON, {"user": f"{one}@example.org"})) for one in ("guest", "elsewhere")
    )
    assert "Last sign-in just now" in guest and "needs this cluster to name them" in other
    page = words(admin.get(REVIEW, {"namespace": name, "through": "policy"}))
    assert "People 1 that these rows name" in page


def test_a_long_policy_is_read_whole(site, admin):
    name = new_profile(site.admin)["metadata"]["name"]
    [policy] = site.create(user_policy(name, "crowd", [f"p{n}@example.org" for n in range(220)]))
    settle(site)
    site.admin.delete(policy)
    assert len(review(admin, namespace=name, through="policy")) == 220
    answer = findings(admin, namespace=name)
    assert (answer["count"], answer["omitted"]) == (100, 120)
    page = words(admin.get("/findings/", {"namespace": name}))
    assert "Istio-only access 220" in page and "Medium 220" in page and "220 findings" in page
    assert "100 are listed. The other 120 appear" in page

    # Each table keeps its page while another is paged or sorted.
    page = admin.get(f"/namespaces/{name}/", {"page": 2}).text
    links = [
        html.unescape(link) for link in re.findall(r'href="(\?[^"]*log_(?:page|sort)[^"]*)"', page)
    ]
    assert links and all(re.search(r"[?&]page=2", link) for link in links)


def test_groups_are_shown_with_the_day_on_which_they_were_last_seen(site, admin):
    seen = signed_in("zed@example.org", "team-vision", "unbound", days_ago=40)
    signed_in("zed@example.org", "team-speech")  # a second account with the same username
    rows = review(admin, subject="zed@example.org", namespace="vision-training,speech-legacy")
    days = {row["group"]: row["membership_seen"][:10] for row in rows}
    assert days == {"team-vision": f"{seen:%Y-%m-%d}", "team-speech": f"{timezone.now():%Y-%m-%d}"}
    for address in (f"{PERSON}?user=zed@example.org", "/namespaces/vision-training/"):
        assert f"team-vision last seen {seen:%Y-%m-%d}" in words(admin.get(address))
    assert "zed@example.org" in words(admin.get(PERSON, {"group": "team-vision"}))
    assert "never signed in" in words(admin.get(PERSON, {"user": "chen@example.org"}))
    [group] = exported(admin, REVIEW, namespace="vision-training", subject="team-vision")
    assert (
        group["Note"] == "Known members: 1. People who never signed in to Porthole are not known."
    )


def test_a_token_without_groups_does_not_renew_a_membership(admin):
    claims = {"iss": "i", "sub": "s"}
    record_person(claims, {FIRST: Identity("zed", ("team-speech",))})
    long_ago = timezone.now() - timedelta(days=30)
    Person.unscoped.update(last_seen=long_ago)

    def ages():
        [row] = review(admin, subject="zed", namespace="speech-legacy")
        return [
            row[key][:10] == f"{long_ago:%Y-%m-%d}" for key in ("last_sign_in", "membership_seen")
        ]

    record_person(claims, {FIRST: Identity("zed")}, partial=True)
    assert ages() == [False, True]
    record_person(claims, {FIRST: Identity("zed", ("team-speech",))})
    assert ages() == [False, False]


@pytest.fixture
def recorded_for_long(site):
    SyncState.unscoped.update(first_listed=timezone.now() - timedelta(days=91))
    audit()


def dormant(client):
    items = findings(client, rule="dormant-access")["items"]
    return {(item["namespace"], item["subject"]) for item in items}


@pytest.mark.parametrize(
    "rules",
    [[READS_BINDINGS], [CREATES_REVIEWS], "namespace admin"],
    ids=["bindings", "reviews", "admin"],
)
def test_nothing_that_others_see_changes_with_anyones_sign_ins(
    site, admin, recorded_for_long, rules
):
    user = "lena@example.org" if rules == "namespace admin" else unique("half")
    if rules != "namespace admin":
        grant(site.admin, "", *rules, build.rule("", "namespaces"), users=[user])
        settle(site)
    client = site.client(user)
    question = urlencode({"user": "gus@example.org", "where": "language-training", "groups": "a b"})
    pages = [PEOPLE, REVIEW, "/findings/", "/namespaces/", "/namespaces/language-training/"]
    pages += ["/namespaces/-/changes/", f"{PERSON}?user=sam_lee@example.org", f"{PERSON}?user=zed"]
    pages += [
        f"{PERSON}?group=team-language",
        f"{REVIEW}?subject=zed",
        f"{PEOPLE}?sort=last_sign_in",
    ]
    addresses = [f"{page}{'&' if '?' in page else '?'}format=csv" for page in pages] + pages
    addresses += [
        f"/api/v1/{name}" for name in ("findings", "namespaces", "changes", "access-review")
    ]
    addresses += [f"{PEOPLE}?format=csv&table=access-review", f"/namespaces/-/why/?{question}"]

    def everything(viewer):
        texts = {address: viewer.get(address).getvalue().decode() for address in addresses}
        moving = r'name="csrfmiddlewaretoken" value="\w+"|\d\d:\d\d:\d\d[.\d]*|data-tick=[^<]*'
        return {
            (address, line)
            for address, text in texts.items()
            for line in re.sub(moving, "", text).splitlines()
        }

    before, dormant_before = everything(client), dormant(admin)
    for name in ("zed", "sam_lee@example.org", "gus@example.org"):
        signed_in(name, "team-language", "a b")
    audit()
    assert dormant(admin) < dormant_before
    assert "zed" in admin.get("/namespaces/language-training/").text
    assert sorted(everything(client) ^ before) == []
    assert "create subjectaccessreviews" in findings(client)["not_checked"]["dormant-access"][0]


def test_both_rights_together_or_being_the_person_show_groups(site):
    user = unique("reviewer")
    grant(site.admin, "", READS_BINDINGS, CREATES_REVIEWS, users=[user])
    settle(site)
    signed_in("zed", "team-speech", "chess-club")
    assert review(site.client(user), subject="zed", namespace="speech-legacy")
    for name, shown in ((user, True), ("zed", True), ("ada@example.org", False)):
        assert ("chess-club" in site.client(name).get(PERSON, {"user": "zed"}).text) == shown


def test_dormancy_waits_for_a_long_enough_record(site, admin, settings):
    assert dormant(admin) == set()
    assert "for 90 days on" in findings(admin)["not_checked"]["dormant-access"][0]
    assert "but dormant-access" in words(admin.get("/namespaces/ada-workspace/"))
    SyncState.unscoped.update(first_listed=timezone.now() - timedelta(days=91))
    audit()
    assert dormant(admin) and "dormant-access" not in findings(admin)["not_checked"]
    settings.JOBS = replace(settings.JOBS, history_days=30)
    audit()
    assert dormant(admin) == set()
    assert "HISTORY_DAYS" in findings(admin)["not_checked"]["dormant-access"][0]


def test_a_sign_in_a_job_or_a_new_grant_each_rule_out_dormancy(
    site, admin, recorded_for_long, terminal
):
    home, sam = "language-training", "sam_lee@example.org"
    assert dormant(admin) >= {(home, sam), ("dara-workspace", "dara@example.org")}
    assert ("robotics", "gus@example.org") not in dormant(admin)  # bound 12 days ago
    signed_in("dara@example.org")
    audit()
    assert "dara@example.org" not in str(dormant(admin))

    [job] = site.create(
        build.job("argo", "ada-workspace", unique("run"), submitter="chen@example.org")
    )
    site.sync(WORKFLOWS)
    site.admin.delete(job)
    site.sync(WORKFLOWS)
    audit()
    assert "chen@example.org" not in str(dormant(admin))
    [chen] = exported(admin, PEOPLE, q="chen@example.org", sort="-last_job")
    assert (chen["Last sign-in"], chen["Last job"][:10]) == (
        "None recorded",
        f"{timezone.now():%Y-%m-%d}",
    )

    interns = site.admin.get(f"{RBAC}/v1", "RoleBinding", "interns", home)
    site.admin.patch(interns, {"subjects": [*interns["subjects"], {"kind": "User", "name": "new"}]})
    seen = signed_in(sam, days_ago=100)
    settle(site)
    assert (home, "new") not in dormant(admin)
    assert Entry.unscoped.filter(subject="new").exists()
    [finding] = findings(admin, rule="dormant-access", q=f'"{sam} holds"')["items"]
    assert finding["severity"] == "info"
    assert f"Last sign-in to Porthole: {seen:%Y-%m-%d}" in finding["evidence"]
    terminal.run(finding["command"])
    assert [may(site.admin, user, "list", "pods", home) for user in (sam, "new")] == [False, True]


def test_an_old_job_that_is_still_in_use_or_ended_lately_rules_out_dormancy(
    site, admin, recorded_for_long
):
    def ago(days):
        return timezone.now() - timedelta(days=days)

    def notebook(last_active):
        times = {LAST_ACTIVITY: stamp(ago(last_active)), LAST_CHECK: stamp(ago(0))}
        return {"kind": "notebook", "annotations": times}

    cases = {
        "in-use": notebook(0),
        "used-lately": notebook(10),
        "forgotten": notebook(120),
        "stopped-lately": {"kind": "notebook", "state": "paused", "finished": ago(10)},
        "running": {"kind": "argo"},
        "ended-lately": {"kind": "argo", "state": "succeeded", "finished": ago(10)},
        "ended-long-ago": {"kind": "argo", "state": "succeeded", "finished": ago(120)},
    }
    home, since = "scratch", {"created": ago(200), "started": ago(200)}
    users = {name: f"{name}@example.org" for name in cases}
    jobs = [
        build.job(namespace=home, name=name, submitter=users[name], **since, **facts)
        for name, facts in cases.items()
    ]
    site.create(build.binding(home, "old", "ml-viewer", users=list(users.values())), *jobs)
    site.sync(f"rolebindings.{RBAC}", WORKFLOWS, "notebooks.kubeflow.org")
    # The API server dates what it is given today.
    Job.unscoped.filter(namespace=home).update(created=ago(200))
    Binding.unscoped.filter(name="old").update(created=ago(200))
    Entry.unscoped.all().delete()
    audit()
    away = {user for _, user in dormant(admin)} & set(users.values())
    assert away == {users["forgotten"], users["ended-long-ago"]}
    rows = review(admin, namespace=home, q="used-lately")
    assert [row["last_job"][:10] for row in rows] == [f"{ago(10):%Y-%m-%d}"]


def test_nobody_is_revoked_for_jobs_that_may_be_theirs(site, admin, recorded_for_long):
    def commands():
        items = findings(admin, rule="dormant-access", namespace="speech-legacy")["items"]
        return [item["command"] for item in items]

    assert all(commands()) and commands()
    for home, offered in (("scratch", True), ("speech-legacy", False)):
        site.create(build.job("argo", home, unique("run")))
        site.sync(WORKFLOWS)
        audit()
        assert [bool(command) for command in commands()] == [offered]


def test_one_namespaces_review_has_the_cluster_wide_grants_that_reach_it(admin):
    def places(**query):
        return {(row["subject"], row["namespace"]) for row in review(admin, **query)}

    own, wide = ("team-vision", "vision-training"), ("platform-admins", "")
    assert {own, wide} <= places(namespace="vision-training")
    assert (AUTHENTICATED, "") in places() - places(namespace="vision-training")
    assert places(namespace="vision-training", without_cluster_wide="true") & {own, wide} == {own}
    assert places(namespace="Cluster-wide") & {own, wide} == {wide}


def test_logs_and_exec_are_abilities_and_exec_looks_dangerous(site, admin):
    reader, shell = unique("reader"), unique("shell")
    grant(site.admin, "scratch", build.rule("", "pods/log", verbs=["get"]), users=[reader])
    grant(site.admin, "scratch", build.rule("", "pods/exec", verbs=["create"]), users=[shell])
    settle(site)
    for user, ability in ((reader, "Read logs"), (shell, "Enter pods")):
        [row] = exported(admin, REVIEW, subject=user)
        assert [name for name, value in row.items() if value == "Yes"] == [ability]
        assert list(row)[-3:] == ["Read logs", "Enter pods", "Caveats"]
        page = admin.get(REVIEW, {"subject": user}).text
        assert ('class="badge warning"' in page) == (user == shell)


def test_a_contributor_who_may_not_read_bindings_is_never_told_no(site):
    chen, owner = site.client("chen@example.org"), "ada@example.org"
    [row] = review(chen, namespace="ada-workspace", subject=owner)
    assert {row[name] for name in (*ABILITIES, "istio_only")} == {None}
    [row] = [r for r in exported(chen, "/namespaces/ada-workspace/") if r["Subject"] == owner]
    assert "No" not in row.values() and row["Change access"].startswith("Not checked")
    assert exported(chen, PEOPLE, q=owner)[0]["Bound in"].startswith("Not checked")
    page = words(chen.get("/namespaces/ada-workspace/"))
    table = page.partition("Who can do what")[2].partition("Worked out from")[0]
    assert "RBAC rights not checked" in table and " No " not in table
    assert "Every way in" not in chen.get(REVIEW).text


def test_a_column_that_no_row_can_show_is_one_sentence(site, admin):
    chen, emil = site.client("chen@example.org"), site.client("emil@example.org")
    grant(site.admin, "scratch", build.rule("", "namespaces", verbs=["get"]), users=["peeker"])
    settle(site)
    peeker, abilities = site.client("peeker"), ["Read jobs", "Change access"]
    about_namespaces = ["Members", "External", "Running", "Last activity", "Worst finding"]
    for client, path, query, columns, sentence in [
        (peeker, "/namespaces/", {}, about_namespaces, "Members: needs the right"),
        (chen, "/profiles/", {}, ["Quota", "Argo CD"], "Quota and Argo CD application: needs"),
        (chen, PEOPLE, {"q": "ada@"}, ["Bound in", "Cluster-wide bindings"], "Other RoleBinding"),
        (emil, REVIEW, {"q": "namespaceAdmin"}, abilities, "What ClusterRoles allow: needs"),
        (emil, PERSON, {"user": "emil@example.org"}, abilities, "What ClusterRoles allow: needs"),
    ]:
        page = client.get(path, query)
        assert "<table" in page.text and "not-checked nowrap" not in page.text, path
        assert not [name for name in columns if f'data-label="{name}"' in page.text], path
        assert len(re.findall(rf"(?:<li>|Not checked\. ){sentence}", page.text)) == 1, path
        assert set(columns) <= set(exported(client, path, **query)[0]), path
        assert f'data-label="{columns[0]}"' in admin.get(path, query).text, path


def test_a_service_accounts_username_finds_its_bindings(admin):
    account = "system:serviceaccount:ada-workspace:default-editor"
    for query in ({}, {"at": "now"}):
        rows = exported(admin, PERSON, user=account, **query)
        assert "default-editor" in {row["Binding"] for row in rows}


def test_the_review_has_open_rules_and_the_groups_of_a_claim(site, admin):
    rule = {"when": [{"key": "request.auth.claims[groups]", "values": ["chess-club"]}]}
    site.create(build.policy("scratch", unique("p"), [rule]))
    settle(site)
    signed_in("zed", "chess-club")
    rows = review(admin, namespace="scratch,model-demos", q="p-", without_cluster_wide="true")
    assert {(row["subject"], row["through"]) for row in rows} >= {
        ("chess-club", "policy"),
        ("zed", "group"),
    }
    assert "scratch" in words(admin.get(PERSON, {"user": "zed"}))
    assert "Everyone share-the-demo" in words(admin.get("/namespaces/model-demos/"))
