"""When the API server is asked, and how long its answers last."""

from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ops.processes import wait_until
from dashboard.queues import waiting
from tenants import tasks
from tenants.access import decisions
from tenants.access.grants import AccessReview
from tenants.kube import client as kube
from tenants.kube.deadline import Deadline
from tenants.kube.resources import Right
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, reads, visible_jobs


@pytest.fixture
def reviews():
    """Every decision that the API server has been asked for."""
    made = []

    def note(decisions, **_):
        made.extend(decisions)

    decisions.reviewed.connect(note)
    yield made
    decisions.reviewed.disconnect(note)


@pytest.fixture
def tenant(site):
    namespace, user = new_namespace(site.admin, "train"), unique("ada")
    binding = grant(site.admin, namespace, reads(APPWRAPPERS), users=[user])
    site.sync()
    return namespace, user, binding


def revoke(site, binding, user):
    site.admin.delete(binding)
    namespace = binding["metadata"].get("namespace", "default")
    path = f"/apis/workload.codeflare.dev/v1beta2/namespaces/{namespace}/appwrappers"
    wait_until(lambda: site.admin.request("GET", path, as_user=user).status == 403, "the refusal")


def stop_workers():
    SyncState.unscoped.update(confirmed=timezone.now() - timedelta(seconds=31))


def test_reviews_follow_the_persons_namespaces_not_the_clusters(site, tenant, reviews):
    _, user, _ = tenant
    for _ in range(5):
        grant(site.admin, new_namespace(site.admin), reads(APPWRAPPERS), users=[unique("other")])
    site.sync()
    visible_jobs(site.viewer(user))
    assert len(reviews) == len(JOB_RESOURCES) + 1


@pytest.mark.parametrize("forgery", ["altered", "another person's"])
def test_a_decision_written_into_redis_grants_nothing(site, tenant, redis, forgery):
    namespace, user, _ = tenant
    review = AccessReview(Right("list", SOURCES[APPWRAPPERS].resource), namespace)
    member, outsider = (
        decisions.Decider(one.identity, one.cache) for one in map(site.viewer, (user, "outsider"))
    )
    answers = [one.decide([review], Deadline(10))[0].allowed for one in (member, outsider)]
    assert answers == [True, False] and outsider.known([review]) != [None]
    theirs, own = (f"{one.prefix}:{review.key}" for one in (member, outsider))
    altered = redis.client.get(own).replace(b"false", b"true", 1)
    redis.client.set(own, altered if forgery == "altered" else redis.client.get(theirs))
    assert not outsider.decide([review], Deadline(10))[0].allowed


def test_other_tenants_changes_retire_no_decision(site, tenant, reviews):
    namespace, user, _ = tenant
    visible_jobs(site.viewer(user))
    reviews.clear()
    grant(site.admin, namespace, reads(APPWRAPPERS), users=[unique("other")])
    site.sync()
    assert visible_jobs(site.viewer(user)) == {(namespace, "train")}
    assert reviews == []


def test_a_warm_request_reads_no_decision_until_one_changes(site, tenant, monkeypatch):
    _, user, binding = tenant
    for _ in range(2):
        assert visible_jobs(site.viewer(user))
    with monkeypatch.context() as patch:
        patch.setattr(decisions.Decider, "known", pytest.fail)
        assert visible_jobs(site.viewer(user))
    revoke(site, binding, user)
    elsewhere = site.viewer(user)
    [question] = elsewhere.grants.proposals(SOURCES[APPWRAPPERS].resource)[1]
    elsewhere.decider.ask([question], elsewhere.deadline)
    assert visible_jobs(site.viewer(user)) == set()


def test_decisions_belong_to_the_whole_identity(site):
    namespace, user, group = new_namespace(site.admin, "train"), unique("ada"), unique("all")
    grant(site.admin, "", reads(APPWRAPPERS), groups=[f"{group},b"])
    site.sync()
    assert (namespace, "train") in visible_jobs(site.viewer(user, f"{group},b"))
    assert visible_jobs(site.viewer(user, group, "b")) == set()
    assert visible_jobs(site.viewer(user)) == set()


def test_narrowing_a_role_retires_its_decisions(site, tenant):
    namespace, user, binding = tenant
    assert visible_jobs(site.viewer(user))
    site.admin.apply(build.role(namespace, binding["roleRef"]["name"], [reads("pods")]))
    site.sync()
    assert visible_jobs(site.viewer(user)) == set()


def test_a_backed_decision_outlasts_a_minute_only_while_rbac_is_current(site, tenant, later):
    _, user, binding = tenant
    assert visible_jobs(site.viewer(user))
    revoke(site, binding, user)
    later(55)
    assert visible_jobs(site.viewer(user))
    stop_workers()
    assert visible_jobs(site.viewer(user)) == set()


def test_no_decision_outlasts_five_minutes(site, tenant, later):
    _, user, binding = tenant
    assert visible_jobs(site.viewer(user))
    revoke(site, binding, user)
    later(300)
    assert visible_jobs(site.viewer(user)) == set()


def test_a_yes_from_a_binding_that_we_have_not_seen_is_short_lived(site, tenant, later):
    user = unique("brief")
    binding = grant(site.admin, "", reads(APPWRAPPERS), users=[user])
    path = "/apis/workload.codeflare.dev/v1beta2/appwrappers?limit=1"
    wait_until(lambda: site.admin.request("GET", path, as_user=user).status == 200, "the grant")
    assert visible_jobs(site.viewer(user))
    revoke(site, binding, user)
    later(2)
    assert visible_jobs(site.viewer(user)) == set()


def test_workers_renew_an_open_pages_decisions_before_they_lapse(site, tenant, reviews, later):
    _, user, _ = tenant
    client = site.client(user)
    client.get("/api/v1/jobs")
    later(180)
    reviews.clear()
    tasks.renew_scopes()
    assert reviews == []
    later(260)
    tasks.renew_scopes()
    assert len(reviews) == len({*JOB_RESOURCES, *waiting.RESOURCES}) + 1  # the noes, and the yes
    later(310)
    reviews.clear()
    assert client.get("/api/v1/jobs").json()["count"] == 1
    assert reviews == []


def test_a_denial_outlasts_a_minute_only_while_rbac_is_current(site, tenant, later):
    _, user, _ = tenant
    other = new_namespace(site.admin, "eval")
    site.sync()
    assert (other, "eval") not in visible_jobs(site.viewer(user))
    grant(site.admin, "", reads(APPWRAPPERS), users=[user])
    path = "/apis/workload.codeflare.dev/v1beta2/appwrappers?limit=1"
    wait_until(lambda: site.admin.request("GET", path, as_user=user).status == 200, "the grant")
    later(55)
    assert (other, "eval") not in visible_jobs(site.viewer(user))
    stop_workers()
    assert (other, "eval") in visible_jobs(site.viewer(user))


def test_a_failing_rules_review_locks_nobody_out(site, tenant, monkeypatch):
    namespace, user, _ = tenant
    ask = kube.Client._ask

    def failing(self, review, *rest):
        if review is kube.SELF_RULES_REVIEWS:
            raise kube.error_for(500, "A proxy does not pass this on.")
        return ask(self, review, *rest)

    monkeypatch.setattr(kube.Client, "_ask", failing)
    monkeypatch.setattr(kube, "AUTHORIZERS_SECONDS", -1)
    assert visible_jobs(site.viewer(user)) == {(namespace, "train")}
    monkeypatch.setattr(kube.Client, "_ask", ask)
    assert first_cluster().connect(Deadline(10)).has_rbac_alone(Deadline(10))


def test_without_redis_the_api_server_is_asked_every_time(site, tenant, settings, tmp_path):
    namespace, user, binding = tenant
    settings.REDIS_URL = f"unix://{tmp_path}/no-redis.sock"
    assert visible_jobs(site.viewer(user)) == {(namespace, "train")}
    revoke(site, binding, user)
    assert visible_jobs(site.viewer(user)) == set()
