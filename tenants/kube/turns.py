"""A process's access reviews share a few threads and connections, in the order that they come.

With threads for each request, a crowd would open hundreds of connections at once. Their TLS
handshakes would then outlast every deadline, and each retry would begin them again.
"""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from math import inf
from typing import TypeVar

from tenants.kube.deadline import Deadline
from tenants.timers import PROMPT_SECONDS

Review = TypeVar("Review")

PARALLEL_REVIEWS = 16  # for one person: enough to fill the wait for a distant API server
MOST_REVIEWS = 48  # in all: fewer than the connections that a client keeps


class Turns:
    """One for each cluster in a process."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MOST_REVIEWS)
        self._usernames: dict[Future[None], str] = {}  # whose reviews are queued or sent
        self._answered = -inf

    def ask_each(
        self,
        ask: Callable[[Review], None],
        reviews: Iterable[Review],
        username: str,
        deadline: Deadline,
    ) -> None:
        """Raises the first failure, once the reviews that were already sent have ended."""

        def take_turn(review: Review, queued: float) -> None:
            self._make_up_for_queue(deadline, queued)
            ask(review)
            self._answered = time.monotonic()

        rest = iter(reviews)
        under_way: set[Future[None]] = set()
        try:
            while True:
                now = time.monotonic()
                # Each request may have one, so that it need not wait for the person's others.
                for review in islice(rest, max(self._room_for(username), not under_way)):
                    turn = self._threads.submit(take_turn, review, now)
                    under_way.add(turn)
                    self._usernames[turn] = username
                    turn.add_done_callback(self._usernames.__delitem__)
                if not under_way:
                    return
                ended, under_way = wait(under_way, deadline.left(), FIRST_COMPLETED)
                for turn in ended:
                    turn.result()
                if not ended:
                    self._make_up_for_queue(deadline, now)
        finally:
            wait([turn for turn in under_way if not turn.cancel()])

    def _room_for(self, username: str) -> int:
        return PARALLEL_REVIEWS - list(self._usernames.values()).count(username)

    def _make_up_for_queue(self, deadline: Deadline, queued: float) -> None:
        """A wait behind reviews that get their answers is Porthole's, and not the API server's."""
        if self._answered > queued + PROMPT_SECONDS:
            deadline.renew(ago=time.monotonic() - self._answered)
