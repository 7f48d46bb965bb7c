"""One person's wide scope or hung reads cost nobody else their answer."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest

from dashboard.demo.scenario import manifests as build
from dashboard.ops.processes import wait_until
from tenants import tasks
from tenants.access import limits, live, presence
from tenants.clusters import FIRST
from tenants.identity import Identity
from tenants.kube.breaker import Breaker
from tenants.kube.deadline import TIMED_OUT, Deadline
from tenants.kube.errors import Unavailable
from tenants.kube.resources import NAMESPACES, PODS, RBAC, Right
from tenants.kube.turns import MOST_REVIEWS, PARALLEL_REVIEWS
from tenants.sync import tasks as sync_tasks
from tenants.sync.registry import SOURCES
from tenants.timers import DEADLINE_SECONDS
from tests.support.served import first_cluster
from tests.support.site import unique
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, reads

LIST = Right("list", SOURCES[APPWRAPPERS].resource)
LOGS = Right("get", PODS, "log")


@pytest.fixture
def network(site, monkeypatch):
    """Runs a function before each request goes to the real API server."""
    monkeypatch.setattr(first_cluster().breaker, "problem", "")
    send = first_cluster().config.unchecked_client._pool.urlopen

    def install(before):
        def urlopen(method, url, **options):
            before(url, options["body"] or b"")
            return send(method, url, **options)

        monkeypatch.setattr(first_cluster().config.unchecked_client._pool, "urlopen", urlopen)

    return install


def sync_rbac(site):
    site.sync(NAMESPACES.key, *(resource.key for resource in RBAC), APPWRAPPERS)


@pytest.mark.slow
def test_a_scope_that_outlasts_the_deadline_loads_while_bystanders_are_served(
    site, network, monkeypatch
):
    # 1,600 reviews, 16 at a time, take over 6 s. Names spare the shared cluster 500 namespaces.
    namespace, user = new_namespace(site.admin, "train"), unique("wide")
    names = ["train", *(f"job-{number}" for number in range(1599))]
    grant(site.admin, namespace, reads(APPWRAPPERS, verbs=["get"], names=names), users=[user])
    sync_rbac(site)
    network(lambda *_: time.sleep(0.125))
    bystander, done = site.viewer(unique("bystander")), threading.Event()
    decider, review = bystander.decider, bystander.grants.review(LIST)

    def stand_by():
        answers = []
        while not done.wait(0.2):
            answers += decider.ask([review], Deadline(6))
        return answers

    with ThreadPoolExecutor(1) as pool, ExitStack() as cleanup:
        cleanup.callback(done.set)
        answers = pool.submit(stand_by)
        response = site.client(user).get("/api/v1/jobs")
    assert (response.status_code, response.json().get("count")) == (200, 1)
    assert len(answers.result()) >= 3


def test_a_crowd_of_first_requests_shares_few_threads(site, network):
    sync_rbac(site)
    viewers, threads = [site.viewer(unique("new")) for _ in range(24)], set()
    asking = [
        partial(one.decider.ask, [one.grants.review(LIST, name=str(n)) for n in range(16)])
        for one in viewers
    ]

    def note_thread(url, _body):
        if url.endswith("/subjectaccessreviews"):
            threads.add(threading.current_thread())
            time.sleep(0.1)

    network(note_thread)
    with ThreadPoolExecutor(len(asking)) as web:
        answers = list(web.map(lambda ask: ask(Deadline(60)), asking))
    assert [len(each) for each in answers] == [16] * 24
    assert PARALLEL_REVIEWS < len(threads) <= MOST_REVIEWS


def test_running_out_of_time_trips_no_breaker_and_keeps_what_was_answered(site, network):
    sync_rbac(site)
    viewer = site.viewer(unique("wide"))
    reviews = [viewer.grants.review(LIST, name=str(number)) for number in range(200)]
    deadline, sent = Deadline(60), []

    def expire_midway(*request):
        sent.append(request)
        if len(sent) >= 100:
            deadline.end = 0

    network(expire_midway)
    for _ in range(2):  # the second time, it has no time left to send anything
        with pytest.raises(Unavailable, match="in time"):
            viewer.decider.decide(reviews, deadline)
        assert not first_cluster().breaker.problem
    assert 100 <= sum(map(bool, viewer.decider.known(reviews))) < 200


@pytest.fixture
def clock(monkeypatch):
    """The deadline's own clock, which moves only when a test moves it."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("tenants.kube.deadline.time", clock)
    return clock


CALLS = {
    "review": lambda viewer: viewer.decide(LIST, name=unique("job")).allowed,
    "read": lambda viewer: live.read(viewer, Right("get", NAMESPACES), name="default"),
    "relay": lambda viewer: live.read_bytes(
        viewer, Right("get", NAMESPACES), "", "default", {}, most=9
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_deadline_counts_the_wait_for_the_api_server_and_not_a_pages_own_work(
    site, network, clock, call
):
    user = unique("omar")
    grant(site.admin, "", build.rule("*", "*"), users=[user])
    sync_rbac(site)
    viewer = site.viewer(user)

    def take_over_a_third(*_):
        clock.now += 0.4 * DEADLINE_SECONDS

    network(take_over_a_third)
    for _ in range(2):
        assert call(viewer)
        clock.now += 60  # as when a year of usage is summed
    with pytest.raises(Unavailable, match="in time"):
        for _ in range(2):
            call(viewer)


@pytest.mark.parametrize("problem", [TIMED_OUT, "The API server cannot be reached."])
@pytest.mark.parametrize("others_answered", [False, True])
def test_only_a_server_that_answers_nobody_trips_the_breaker(monkeypatch, problem, others_answered):
    monkeypatch.setattr("tenants.kube.breaker.FAIR_WAIT_SECONDS", 0)
    own = Breaker()
    with pytest.raises(Unavailable), own.guard():
        if others_answered:
            own.note_answer()
        raise Unavailable(problem)
    assert own.problem == ("" if others_answered else problem)


def test_a_failed_live_read_trips_no_breaker(site, network):
    def refuse(*_):
        raise OSError

    viewer = site.viewer(unique("ada"))
    network(refuse)
    with pytest.raises(Unavailable):
        live.read(viewer, LIST, "default")
    assert not first_cluster().breaker.problem


def test_one_persons_time_out_ends_nobody_elses_renewal(site, network, monkeypatch):
    sync_rbac(site)
    slow, others = unique("slow"), [unique("other") for _ in range(2)]
    for user in (slow, *others):
        presence.note(first_cluster(), Identity(user), [APPWRAPPERS])

    def fail_for_one(_url, body):
        if slow.encode() in body:
            raise Unavailable(TIMED_OUT)

    network(fail_for_one)
    monkeypatch.setattr(tasks.random, "shuffle", lambda _: None)
    tasks.renew_scopes()
    for viewer in map(site.viewer, (slow, *others)):
        [known] = viewer.decider.known([viewer.grants.review(LIST)])
        assert bool(known) == (viewer.identity.username != slow)


def test_hung_log_reads_take_two_threads_and_leave_others_their_reads(site, network):
    namespace, user, other = new_namespace(site.admin), unique("ada"), unique("ben")
    grant(site.admin, namespace, build.rule("*", "*"), users=[user, other])
    kubelet_answers, hung = threading.Event(), []

    def hang(url, _body):
        if url.endswith("/stuck/log"):
            hung.append(url)
            kubelet_answers.wait(60)

    network(hang)
    viewers = [site.viewer(user) for _ in range(24)]
    assert all(viewer.cache for viewer in viewers)  # read here, since threads see no test data
    with ThreadPoolExecutor(8) as web, ExitStack() as cleanup:
        cleanup.callback(kubelet_answers.set)
        logs = [
            web.submit(live.read_bytes, v, LOGS, namespace, "stuck", {}, most=9) for v in viewers
        ]
        wait_until(lambda: sum(log.done() for log in logs) == 22, "the refusals", 10)
        assert len(hung) == 2
        assert all("have not finished" in str(log.exception()) for log in logs if log.done())
        assert live.read(site.viewer(other), Right("list", PODS), namespace)["items"] == []


def test_slots_are_bounded_in_all_and_come_free(monkeypatch):
    monkeypatch.setattr(limits, "STUCK_SECONDS", 0)
    shared = limits.Slots("reads", per_person=1, in_all=2)
    with shared.hold(Identity("a")), shared.hold(Identity("b")):
        with pytest.raises(Unavailable, match="Too many"), shared.hold(Identity("c")):
            pass
        with pytest.raises(Unavailable, match="Your earlier"), shared.hold(Identity("a", ("g",))):
            pass
    with shared.hold(Identity("a")), shared.hold(Identity("c")):
        pass


def test_refreshes_past_a_workers_share_go_back_in_the_queue(monkeypatch):
    queued = []
    monkeypatch.setattr(tasks, "_refreshing", threading.Semaphore(0))
    monkeypatch.setattr(tasks.refresh_jobs, "apply_async", lambda given, **_: queued.append(given))
    tasks.refresh_jobs(FIRST, "ada", [], ["team"])
    assert queued == [(FIRST, "ada", [], ["team"], (), None)]


def test_follow_tasks_do_not_pile_up_while_no_worker_takes_them(db, redis, monkeypatch):
    def queue(*_):
        redis.client.lpush("porthole:follow", "task")

    monkeypatch.setattr(sync_tasks.follow, "apply_async", lambda given, **_: queue(*given))
    for _ in range(3):
        sync_tasks.restart_lapsed()
    assert redis.client.llen("porthole:follow") == len(SOURCES)
