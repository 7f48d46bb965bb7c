"""The log of who gained and lost access."""

from datetime import timedelta

from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.ownership.models import Entry
from dashboard.processes import wait_until
from tests.dashboard.ownership.support import settle
from tests.support.reading import exported
from tests.support.site import unique

LOG = "/namespaces/-/changes/"


def logged(client, **query):
    return sorted((row["Change"], row["Who"]) for row in exported(client, LOG, **query))


def test_what_was_there_at_first_is_no_change(admin):
    assert logged(admin) == []


def test_gains_and_losses_are_logged_and_filtered_by_date(site, admin):
    [binding] = site.create(build.binding("scratch", "b", "kubeflow-view", users=["a", "=b"]))
    settle(site)
    Entry.objects.update(observed=timezone.now() - timedelta(days=200))
    subjects = [{"kind": "User", "name": "a"}, {"kind": "Group", "name": "c"}]
    site.admin.patch(binding, {"subjects": subjects})
    settle(site)
    assert logged(admin, since="90d", change="gained") == [("gained", "c")]
    site.admin.delete(binding)
    settle(site)
    assert logged(admin, change="lost") == [("lost", "'=b"), ("lost", "a"), ("lost", "c")]


def test_a_change_of_owner_goes_only_to_those_who_may_list_what_names_the_owner(site, admin):
    profile = site.admin.get("kubeflow.org/v1", "Profile", "ben-workspace")
    site.admin.patch(profile, {"spec": {"owner": {"name": "n@example.org"}}})
    owned = {"metadata": {"annotations": {"owner": "n@example.org"}}}
    site.admin.patch(build.namespace("ben-workspace"), owned)
    site.create(*build.contributor("ben-workspace", "g@example.org"))
    site.create(*build.contributor("ada-workspace", "h@example.org"))
    settle(site)
    assert logged(admin, namespace="ben-workspace") == [
        *[("became-owner", "n@example.org")] * 2,
        *[("ceased-owner", "ben@example.org")] * 2,
        ("gained", "g@example.org"),
    ]
    assert logged(site.client("ben@example.org")) == [("gained", "g@example.org")]


def test_a_new_namespace_of_the_same_name_has_none_of_the_old_log(site, admin):
    name = unique("reused")

    def give_to(user):
        site.create(build.namespace(name), build.binding(name, "b", "kubeflow-admin", users=[user]))
        settle(site)

    give_to("first")
    site.admin.delete(build.namespace(name))
    wait_until(lambda: not site.admin.exists("v1", "Namespace", name), "the deletion", 60)
    give_to("second")
    assert logged(site.client("second")) == logged(admin, namespace=name) == [("gained", "second")]
    assert ("lost", "first") in logged(admin)
