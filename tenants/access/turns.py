"""A process's access reviews share a few threads and connections, in the order that they come.

With threads for each request, a crowd would open hundreds of connections at once. Their TLS
handshakes would then outlast every deadline, and each retry would begin them again.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from tenants.access.grants import AccessReview
from tenants.kube.deadline import Deadline
from tenants.timers import PROMPT_SECONDS

PARALLEL_REVIEWS = 16  # for one request: enough to fill the wait for a distant API server
MOST_REVIEWS = 48  # for one cluster: fewer than the connections that its client keeps

_threads = defaultdict[int, ThreadPoolExecutor](lambda: ThreadPoolExecutor(MOST_REVIEWS))


def ask_in_turn(
    cluster_id: int,
    ask: Callable[[AccessReview], None],
    reviews: Iterable[AccessReview],
    deadline: Deadline,
) -> None:
    """Raises the first failure, once the reviews that were already sent have ended."""

    def take_turn(review: AccessReview, queued: float) -> None:
        held_up = time.monotonic() - queued > PROMPT_SECONDS
        ask(review)
        if held_up:  # by Porthole's own queue, since the API server does answer
            deadline.renew()

    threads, rest = _threads[cluster_id], iter(reviews)
    under_way: set[Future[None]] = set()
    try:
        while True:
            for review in islice(rest, PARALLEL_REVIEWS - len(under_way)):
                under_way.add(threads.submit(take_turn, review, time.monotonic()))
            if not under_way:
                return
            ended, under_way = wait(under_way, deadline.left(), FIRST_COMPLETED)
            for one in ended:
                one.result()
    finally:
        wait([one for one in under_way if not one.cancel()])
