"""The ownership pages and routes, as people with different rights get them."""

import re
from dataclasses import replace
from datetime import date, timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.audit import FORMER_OWNER, OUTSIDER, RESTRICTED_LABEL
from dashboard.ownership.audit import running
from dashboard.ownership.exemptions import Exemption
from dashboard.ownership.models import AuditState, Pending
from dashboard.ownership.tasks import audit
from tenants.clusters import FIRST
from tenants.sync.state import Status, SyncState
from tests.dashboard.ownership.support import findings, found, new_profile, settle
from tests.support.reading import exported, words
from tests.support.site import unique
from tests.support.tenancy import WORKFLOWS, grant, reads


def namespaces(client, **query):
    items = client.get("/api/v1/namespaces", {"limit": 500, **query}).json()["items"]
    return {item["name"]: item for item in items}


def test_the_table_says_where_each_owner_comes_from(admin):
    rows = namespaces(admin)
    owners = {name: (row["owner"], row["owner_source"]) for name, row in rows.items()}
    assert owners["fraud-detection"] == ("dara@example.org", "Profile")
    assert owners["shared-datasets"] == ("chen@example.org", "annotation owner")
    assert owners["forecasting"] == ("farah@example.org", "annotation openshift.io/requester")
    assert owners["scratch"] == (None, None)
    assert rows["forecasting"]["managed_by"] == "forecasting"
    assert rows["clinical-notes"]["external_members"] == [OUTSIDER]
    assert rows["ada-workspace"]["members"] == ["ada@example.org", "chen@example.org"]
    worst = [rows[name]["worst_finding"] for name in ("clinical-notes", "scratch", "ada-workspace")]
    assert worst == ["high", "info", None]


def test_lists_begin_with_figures_that_agree_with_their_rows(admin):
    page, rows = words(admin.get("/namespaces/")), namespaces(admin)
    assert f"Namespaces {len(rows)} With external members 2" in page
    assert f"With a high finding {len(namespaces(admin, finding='high'))} " in page
    grants = exported(admin, "/namespaces/-/review/", kind="User")
    able = {row["Subject"] for row in grants if row["Change access"] != "No"}
    page = words(admin.get("/namespaces/-/review/"))
    assert "External 1 " in page
    assert f"can change access {sum(not name.startswith('system:') for name in able)} " in page


def test_a_namespace_folds_kubernetes_own_grants_and_exports_them(admin):
    path = "/namespaces/language-training/"
    page = admin.get(path)
    listed, folded = (
        {grant.subject.name for grant in page.context[name].records}
        for name in ("grants", "built_in")
    )
    assert "system:masters" in listed and "system:kube-scheduler" in folded - listed
    assert {row["Subject"] for row in exported(admin, path, table="grants")} == listed | folded


def test_a_researcher_gets_no_empty_card_tab_or_column_of_padlocks(site):
    ben = site.client("someone@example.org", "team-vision")
    page = words(ben.get("/namespaces/vision-training/"))
    assert "No ResourceQuota limits" in page and "Not checked: who can do what here" in page
    for heading in ("Quota and use", "Who can do what", "Findings", "Changes"):
        assert heading not in page
    assert 'class="tabs' not in ben.get("/namespaces/").text
    lead = site.client("lena@example.org", "research-leads").get("/namespaces/")
    assert "Not checked</span>" not in lead.text and "Members: needs the right" in words(lead)
    assert "Every kind of job, and" in words(ben.get("/access/"))


def test_the_table_filters(admin):
    assert set(namespaces(admin, member=" Vera ")) == {"clinical-notes", "open-benchmarks"}
    assert set(namespaces(admin, label=RESTRICTED_LABEL)) == {"clinical-notes"}
    assert set(namespaces(admin, finding="Owner drift", owner="dara")) == {"fraud-detection"}
    assert admin.get("/api/v1/namespaces", {"finding": "drifted"}).status_code == 422


def test_every_list_finds_a_name_as_kubectl_prints_it(site, admin):
    assert set(namespaces(admin, q="namespace/forecasting")) == {"forecasting"}
    [profile] = exported(admin, "/profiles/", q="profile.kubeflow.org/genomics")
    assert profile["Profile"] == "genomics"
    name = unique("guests")
    site.create(build.binding("scratch", name, "kubeflow-view", users=[OUTSIDER]))
    settle(site)
    for typed in (f"rolebinding.rbac.authorization.k8s.io/{name}", f"scratch/{name}", f"“{name}”"):
        assert ("scratch", "external-member") in found(admin, q=typed)
        assert {place for place, _ in found(admin, q=typed)} == {"scratch"}
        [change] = exported(admin, "/namespaces/-/changes/", q=typed)
        assert change["Through"] == f"RoleBinding {name}"
    assert not found(admin, q=f"robotics/{name}")
    site.admin.delete(build.binding("scratch", name, "kubeflow-view"))


def test_a_kubeflow_user_learns_of_their_profile_from_their_namespace(site):
    ada = site.client("ada@example.org")
    [profile] = ada.get("/api/v1/profiles").json()["items"]
    assert (profile["name"], profile["owner"]) == ("ada-workspace", "ada@example.org")
    assert namespaces(ada)["ada-workspace"]["owner_source"] == "annotation owner"


def test_a_namespace_admin_gets_the_rules_that_their_rights_cover(site):
    emil = site.client("emil@example.org")
    answer = findings(emil)
    # Emil owns adopted-sandbox too, whose finding takes the right to read its Profile.
    assert found(emil) == {("robotics", "hidden-access")}
    assert answer["access"] == "some"
    assert "list profiles.kubeflow.org" in str(answer["not_checked"]["namespace-not-owned"])
    assert "profiles" in namespaces(emil)["adopted-sandbox"]["not_checked"]
    page = emil.get("/namespaces/adopted-sandbox/").text
    assert "Not checked: needs the right to list profiles.kubeflow.org" in page
    assert "Every rule was checked" not in page
    assert "platform-admins" not in page


def test_the_former_owner_is_not_told_what_the_profile_says(site):
    client = site.client(FORMER_OWNER)
    for path in ("/namespaces/fraud-detection/", "/findings/", "/profiles/", "/namespaces/"):
        page = client.get(path)
        assert (page.status_code, "dara" in page.text) == (200, False), path


def test_a_right_to_one_profile_shows_its_findings_only(site):
    user = unique("auditor")
    grant(site.admin, "", reads("profiles.kubeflow.org", names=["genomics"]), users=[user])
    grant(site.admin, "", build.rule("", "namespaces", "resourcequotas"), users=[user])
    settle(site)
    assert found(site.client(user)) == {("genomics", "quota-drift")}


def test_without_rights_nothing_reads_as_healthy(site):
    nina = site.client("nina@example.org")
    answer = findings(nina)
    assert (answer["access"], answer["items"], len(answer["not_checked"])) == ("none", [], 15)
    assert "Nothing was checked for you" in nina.get("/findings/").text
    assert nina.get("/namespaces/robotics/").status_code == 404
    member = site.client("x@example.org", "team-vision")
    assert namespaces(member)["vision-training"]["members"] is None


def test_an_audit_that_has_fallen_behind_does_not_read_as_healthy(admin):
    assert "Every rule was checked" in admin.get("/namespaces/ada-workspace/").text
    Pending.unscoped.create(
        cluster_id=FIRST, place="ada-workspace", since=timezone.now() - timedelta(minutes=1)
    )
    assert "Every rule was checked" not in admin.get("/namespaces/ada-workspace/").text
    assert "The audit has fallen behind" in admin.get("/findings/").text


def test_a_finding_keeps_its_first_sighting_and_says_when_git_is_in_charge(site, admin):
    [before] = findings(admin, namespace="forecasting")["items"]
    assert before["in_git"] == [
        "RoleBinding analysts is managed by the Argo CD application forecasting."
    ]
    site.create(build.binding("forecasting", unique("more"), "kubeflow-view", groups=["team"]))
    settle(site)
    assert findings(admin, namespace="forecasting")["items"] == [before]


def test_an_exemption_holds_until_its_last_day(site, admin, settings):
    today = timezone.now().date()
    exemptions = (
        Exemption("external-member", "open-*", "Joint paper", today),
        Exemption("no-owner", "scratch", "Being cleared", date(2020, 1, 1)),
    )
    settings.OWNERSHIP = replace(settings.OWNERSHIP, exemptions=exemptions)
    settle(site)
    assert found(admin, rule="external-member,no-owner") == {
        ("clinical-notes", "external-member"),
        ("scratch", "no-owner"),
    }
    [exempt] = findings(admin, namespace="open-benchmarks", include_exempt="yes")["items"]
    assert (exempt["exempt"], exempt["exempt_reason"]) == (True, "Joint paper")


def test_a_person_page_lists_all_that_they_hold(admin):
    held = exported(admin, "/namespaces/-/person/", user=OUTSIDER, table="bindings")
    assert [(row["Namespace"], row["Role"], row["Read secrets"]) for row in held] == [
        ("clinical-notes", "ClusterRole kubeflow-edit", "Yes"),
        ("model-demos", "", "No"),  # its policy admits everyone
        ("open-benchmarks", "ClusterRole kubeflow-view", "No"),
    ]
    named = exported(admin, "/namespaces/-/person/", user=FORMER_OWNER, table="mentions")
    assert {row["Named as"] for row in named} == {
        "Owner in the namespace’s annotation owner",
        "Allowed user in AuthorizationPolicy ns-owner-access-istio",
    }
    twin = admin.get("/namespaces/-/person/", {"user": "hana.invented@example.org"})
    assert "Hana.Invented@example.org" in twin.text


def test_why_gives_the_api_servers_answer_and_the_near_misses(admin):
    def ask(groups):
        question = {"user": "ben@example.org", "groups": groups, "where": " Vision-Training "}
        return admin.get("/namespaces/-/why/", question).text

    assert "may list every kind of job" in ask("other\r\nteam-vision")
    assert "may not list jobs" in ask("Team-Vision")
    assert "only in letter case" in ask("Team-Vision")
    assert "It lacks the prefix oidc:" in ask("oidc:team-vision")


def test_why_takes_the_right_to_create_reviews_which_no_namespace_gives(site):
    user = unique("boss")
    site.create(build.binding("scratch", user, "cluster-admin", groups=[user]))
    settle(site)
    question = {"user": "ada@example.org", "where": "ada-workspace"}
    answer = site.client(user, user).get("/namespaces/-/why/", question)
    assert (answer.status_code, "Allowed" in answer.text) == (403, False)


def test_pages_take_no_more_queries_for_more_findings(site, admin):
    def queries():
        counts = []
        for path in ("/findings/", "/namespaces/", "/profiles/", "/namespaces/-/people/"):
            admin.get(path)
            with CaptureQueriesContext(connection) as made:
                admin.get(path)
            counts.append(len(made))
        return counts

    before = queries()
    for _ in range(8):
        site.admin.patch(new_profile(site.admin), {"spec": {"owner": {"name": "n@example.org"}}})
    settle(site)
    assert queries() == before
    assert re.search(r"Show all 9\b", admin.get("/findings/").text)


def test_the_first_audit_waits_for_the_first_sync_but_not_for_ever(site, admin):
    def audited():
        AuditState.unscoped.all().delete()
        audit()
        return AuditState.unscoped.filter(complete=True).exists()

    SyncState.unscoped.filter(source=WORKFLOWS).update(status=Status.PENDING, first_listed=None)
    Pending.unscoped.create(cluster_id=FIRST, place="scratch")
    audit()
    assert not Pending.unscoped.exists()  # later audits wait for nothing
    assert not audited()
    assert "first audit has not finished" in str(findings(admin)["not_checked"])
    listed = SyncState.unscoped.exclude(first_listed=None)
    listed.update(first_listed=timezone.now() - timedelta(minutes=3))
    assert audited()


def test_an_audit_that_a_later_one_overtook_stores_nothing(site, admin, redis, monkeypatch):
    name = new_profile(site.admin)["metadata"]["name"]
    [binding] = site.create(build.binding(name, "stray", "kubeflow-edit", users=["x@example.org"]))
    examine = running.examine

    def overtaken(*arguments):
        monkeypatch.setattr(running, "examine", examine)
        redis.client.delete("porthole:auditing")  # as when its lock lapses
        site.admin.delete(binding)
        settle(site)
        return examine(*arguments)

    monkeypatch.setattr(running, "examine", overtaken)
    settle(site)
    assert running.examine is examine
    assert found(admin, namespace=name) == set()
