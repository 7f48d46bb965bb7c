import random
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from dashboard.demo.scenario import manifests as build
from dashboard.ops.processes import wait_until
from tests.support.random_rbac import random_rbac
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, person, reads

pytestmark = pytest.mark.database

KINDS = ["appwrapper", "mcad", "flyte", "argo"]
NAMES = ["alpha", "beta", "gamma"]


def uids(session, route="jobs"):
    response = session.get(f"/api/v1/{route}", params={"limit": 500})
    assert response.status_code == 200, response.text
    return {item.get("uid") or item["name"] for item in response.json()["items"]}


def readable(admin, token, objects, names_in_rules):
    """What the API server itself lets this token list, or read under resourceNames."""

    def allowed(path):
        return admin.request("GET", path, token=token).status == 200

    found = set()
    for obj in objects:
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace", "")
        collection = admin.path(obj["apiVersion"], obj["kind"], namespace=namespace)
        if allowed(f"{collection}?fieldSelector=metadata.name%3D{name}"):
            found.add(obj["metadata"]["uid"])
        elif allowed(f"{collection}/{name}"):
            # A bare `get` also answers for a name that no rule mentions, and lists nothing.
            bare = admin.request("GET", f"{collection}/unmentioned", token=token).status == 404
            if not bare or names_in_rules(obj):
                found.add(obj["metadata"]["uid"])
    return found


def singled_out(admin, token):
    def named(obj):
        """The server's own account of the rules that single this object out for `get`."""
        spec = {"namespace": obj["metadata"].get("namespace", "default")}
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        rules = admin.request("POST", path, {"spec": spec}, token=token).json()["status"]
        return any(
            obj["metadata"]["name"] in rule.get("resourceNames", [])
            and {"*", "get"} & set(rule["verbs"])
            and {"*", obj["apiVersion"].split("/")[0]} & set(rule["apiGroups"])
            and {"*", obj["kind"].lower() + "s"} & set(rule["resources"])
            for rule in rules["resourceRules"]
        )

    return named


@pytest.mark.parametrize("seed", range(8))
def test_each_persons_rows_are_what_their_own_token_can_read(stack, cluster, provider, seed):
    dice, admin, prefix = random.Random(seed), cluster.admin, f"parity{seed}"
    namespaces = [f"{prefix}-{letter}" for letter in "abc"]
    groups = [f"{prefix}-{name}" for name in ("ml", "ML, Zoë", "ops")]
    people = [person(prefix, *dice.sample(groups, dice.randrange(3))) for _ in range(4)]
    for namespace in namespaces:
        admin.create(build.namespace(namespace))
    jobs = [
        admin.create(build.job(kind, namespace, name, state="running"))
        for namespace in namespaces
        for kind in KINDS
        for name in dice.sample(NAMES, 2)
    ]
    profiles = [admin.apply(build.profile(name, "owner@example.org")) for name in NAMES]
    targets = sorted(
        {(obj["apiVersion"].split("/")[0], obj["kind"].lower() + "s") for obj in jobs + profiles}
    )
    rbac = random_rbac(
        dice,
        prefix=prefix,
        namespaces=namespaces,
        users=[each["email"] for each in people],
        groups=groups,
        targets=targets,
        names=NAMES,
    )
    for manifest in rbac:
        admin.create(manifest)
    ours = {job["metadata"]["uid"] for job in jobs}
    seen_by_anyone = set()
    for each in people:
        session = stack.api(each)
        token = provider.id_token(each["sub"])

        named = singled_out(admin, token)

        def expected(token=token, named=named):
            in_profiles = readable(admin, token, profiles, named)
            names = {p["metadata"]["name"] for p in profiles if p["metadata"]["uid"] in in_profiles}
            return readable(admin, token, jobs, named), names

        def shown(session=session):
            listed = session.get("/api/v1/profiles").json()["items"]
            return uids(session) & ours, {item["name"] for item in listed} & set(NAMES)

        with suppress(TimeoutError):
            wait_until(lambda: shown() == expected(), "the cache to catch up", 10)
        assert shown() == expected()
        seen_by_anyone.add(frozenset(shown()[0]))
    assert len(seen_by_anyone) > 1, "this seed gives everyone the same rows, and so shows nothing"


@pytest.mark.parametrize("where", ["namespace", "cluster"])
def test_rights_come_and_go_within_five_seconds(stack, cluster, where):
    ada, namespace = person("ada"), new_namespace(cluster.admin, "train")
    session = stack.api(ada)
    assert uids(session) == set()
    home = namespace if where == "namespace" else ""
    binding = grant(cluster.admin, home, reads(APPWRAPPERS), users=[ada["email"]])
    wait_until(lambda: uids(session), "the right to arrive", 5)
    cluster.admin.delete(binding)
    wait_until(lambda: not uids(session), "the right to go", 5)
    time.sleep(1.5)
    assert uids(session) == set()


def test_the_audit_log_shows_only_reads_and_reviews(stack, cluster):
    ada, namespace = person("ada", unique("team")), new_namespace(cluster.admin, "train")
    grant(cluster.admin, namespace, build.rule("*", "*"), groups=ada["groups"])
    session = stack.signed_in(ada)
    [uid] = wait_until(lambda: uids(session), "the job")
    assert session.get(f"/jobs/{namespace}/appwrapper/train/{uid}/").ok
    token = session.cookies["porthole_csrf"]
    assert session.post("/refresh/", data={"csrfmiddlewaretoken": token}).ok

    def ours():
        account = "system:serviceaccount:porthole:porthole"
        events = [e for e in cluster.audit_events() if e["user"].get("username") == account]
        return [event for event in events if event["userAgent"] == "porthole"]

    def refreshed():
        asked = [e for e in ours() if "impersonatedUser" in e]
        return any(
            e["verb"] == "list" and e["objectRef"]["resource"] == "appwrappers" for e in asked
        )

    wait_until(refreshed, "the refresh")
    writes = {
        (event["verb"], event["objectRef"]["resource"])
        for event in ours()
        if event["verb"] not in ("get", "list", "watch")
    }
    assert writes - {("create", "selfsubjectrulesreviews")} == {("create", "subjectaccessreviews")}
    inside = [
        event
        for event in ours()
        if event.get("objectRef", {}).get("namespace") == namespace
        and event["objectRef"]["resource"] != "namespaces"
    ]
    assert {event["impersonatedUser"]["username"] for event in inside} == {ada["email"]}


def test_a_job_cached_before_its_submitter_was_known_becomes_theirs(stack, cluster):
    zoe, namespace = person("zoe", unique("team")), new_namespace(cluster.admin)
    grant(cluster.admin, namespace, build.rule("*", "*"), groups=zoe["groups"])
    for kind in ("appwrapper", "flyte", "argo"):
        cluster.admin.create(
            build.job(kind, namespace, kind, submitter=zoe["email"], subject=zoe["sub"])
        )
    lead = stack.api(person("lead", *zoe["groups"]))

    def submitters():
        return [job["submitter"] for job in lead.get("/api/v1/jobs").json()["items"]]

    wait_until(lambda: len(submitters()) == 3, "the jobs")
    assert set(submitters()) != {zoe["email"]}
    session = stack.signed_in(zoe)
    wait_until(lambda: submitters() == [zoe["email"]] * 3, "one name")
    assert session.get("/api/v1/jobs", params={"mine": "true"}).json()["count"] == 3
    assert lead.get("/api/v1/jobs", params={"mine": "true"}).json()["count"] == 0


def test_a_browser_signs_in_and_is_shown_only_the_persons_jobs(stack, cluster, provider, new_page):
    ada, namespace = person("ada"), new_namespace(cluster.admin, "my-own-run")
    new_namespace(cluster.admin, "anothers-run")
    grant(cluster.admin, namespace, reads(APPWRAPPERS), users=[ada["email"]])
    provider.add_person(ada)
    page = new_page(ignore_https_errors=True)
    page.goto(f"{stack.url}/?mine=false")
    page.get_by_role("link", name="Sign in").click()
    page.locator("input[name=sub]").fill(ada["sub"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="my-own-run")).to_be_visible()
    assert "anothers-run" not in page.content()
