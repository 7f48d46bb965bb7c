import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenants.access import turns
from tenants.access.turns import PARALLEL_REVIEWS, ask_in_turn
from tenants.kube.deadline import Deadline
from tenants.kube.errors import Unavailable

CLUSTER, OTHER = -1, -2


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    with ThreadPoolExecutor(1) as thread, ThreadPoolExecutor(1) as other:
        monkeypatch.setattr(turns, "_threads", {CLUSTER: thread, OTHER: other})
        yield thread


@pytest.mark.parametrize("held_up", [False, True])
def test_only_an_answer_that_was_held_up_in_the_queue_renews_the_deadline(monkeypatch, held_up):
    monkeypatch.setattr(turns, "PROMPT_SECONDS", -1 if held_up else 60)
    deadline = Deadline(60, 120)
    end = deadline.end
    ask_in_turn(CLUSTER, lambda _: time.sleep(0.01), ["review"], deadline)
    assert (deadline.end > end) == held_up


def test_a_short_request_does_not_wait_for_the_end_of_a_long_one(one_thread):
    asked = []

    def ask(review):
        asked.append(review)
        if review == 0:
            one_thread.submit(asked.append, "short")

    ask_in_turn(CLUSTER, ask, range(200), Deadline(60))
    assert len(asked) == 201 and asked.index("short") <= PARALLEL_REVIEWS


def test_behind_a_frozen_server_a_request_keeps_its_own_deadline_and_sends_nothing_later(
    one_thread,
):
    thawed, asked = threading.Event(), []
    frozen = one_thread.submit(thawed.wait, 60)
    with pytest.raises(Unavailable, match="in time"):
        ask_in_turn(CLUSTER, asked.append, ["late"], Deadline(0.05, 60))
    ask_in_turn(OTHER, asked.append, ["elsewhere"], Deadline(60))
    assert not frozen.done()
    thawed.set()
    ask_in_turn(CLUSTER, asked.append, ["afterwards"], Deadline(60))
    assert asked == ["elsewhere", "afterwards"]


def test_the_first_failure_ends_the_asking():
    asked = []

    def refuse(review):
        asked.append(review)
        raise Unavailable("Refused.")

    with pytest.raises(Unavailable, match="Refused"):
        ask_in_turn(CLUSTER, refuse, range(200), Deadline(60))
    assert len(asked) <= PARALLEL_REVIEWS
