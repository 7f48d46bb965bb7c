import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from dashboard.ops.processes import wait_until
from tenants.kube.deadline import Deadline
from tenants.kube.errors import Unavailable
from tenants.kube.turns import PARALLEL_REVIEWS, Turns


@pytest.fixture
def single(monkeypatch):
    """Turns with one thread."""
    monkeypatch.setattr("tenants.kube.turns.MOST_REVIEWS", 1)
    return Turns()


@pytest.fixture
def web():
    with ThreadPoolExecutor(8) as threads:
        yield threads


def test_a_request_outlasts_its_deadline_behind_reviews_that_are_answered(single, web):
    asked, left = [], []

    def slowly(review):
        asked.append(review)
        time.sleep(0.2)

    web.submit(single.ask_each, slowly, range(PARALLEL_REVIEWS), "ada", Deadline(60))
    wait_until(lambda: asked, "the first review")
    deadline = Deadline(2, 60)
    single.ask_each(lambda _: left.append(deadline.left()), ["review"], "ben", deadline)
    assert len(asked) == PARALLEL_REVIEWS and left[0] > 1


def test_slow_answers_to_a_request_that_did_not_queue_renew_nothing(single):
    deadline = Deadline(60, 120)
    end = deadline.end
    single.ask_each(time.sleep, [0.6], "ada", deadline)
    assert deadline.end == end


def test_a_short_request_does_not_wait_for_the_end_of_a_long_one(single, web):
    asked = []

    def ask(review):
        asked.append(review)
        if review == 0:
            web.submit(single.ask_each, asked.append, ["short"], "ben", Deadline(60))
            wait_until(lambda: "ben" in list(single._usernames.values()), "Ben's place")

    single.ask_each(ask, range(200), "ada", Deadline(60))
    assert len(asked) == 201 and asked.index("short") <= PARALLEL_REVIEWS


def test_one_persons_hung_reviews_leave_threads_to_others(web):
    turns, thawed, hung, asked = Turns(), threading.Event(), [], []

    def hang(review):
        hung.append(review)
        thawed.wait(60)

    with ExitStack() as cleanup:
        cleanup.callback(thawed.set)
        for more in range(6):
            web.submit(turns.ask_each, hang, range(100), "ada", Deadline(60))
            wait_until(lambda more=more: len(hung) >= PARALLEL_REVIEWS + more, "her reviews")
        turns.ask_each(asked.append, range(100), "ben", Deadline(30))
        assert (len(hung), len(asked)) == (PARALLEL_REVIEWS + 5, 100)


def test_behind_a_frozen_server_a_request_keeps_its_deadline_and_sends_nothing_later(single, web):
    thawed, asked = threading.Event(), []

    def freeze(review):
        asked.append(review)
        thawed.wait(60)

    frozen = web.submit(single.ask_each, freeze, ["first"], "ada", Deadline(60))
    wait_until(lambda: asked, "the first review")
    with pytest.raises(Unavailable, match="in time"):
        single.ask_each(asked.append, ["late"], "ben", Deadline(0.05, 120))
    assert not frozen.done()
    thawed.set()
    single.ask_each(asked.append, ["afterwards"], "ben", Deadline(60))
    assert asked == ["first", "afterwards"]


def test_the_first_failure_ends_the_asking(single):
    asked = []

    def refuse(review):
        asked.append(review)
        raise Unavailable("Refused.")

    with pytest.raises(Unavailable, match="Refused"):
        single.ask_each(refuse, range(200), "ada", Deadline(60))
    assert len(asked) <= PARALLEL_REVIEWS
