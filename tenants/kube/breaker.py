"""Keeps a frozen API server from tying up every web thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tenants.kube.errors import Unavailable

# Long enough for a healthy server to end the trial, so that nobody is refused after it is back.
TRIAL_WAIT_SECONDS = 0.25


class Breaker:
    """After a failure one caller at a time tries again, and the others fail fast."""

    def __init__(self) -> None:
        self.problem = ""
        self.trial = threading.Lock()

    @contextmanager
    def guard(self) -> Iterator[None]:
        on_trial = bool(self.problem) and self.trial.acquire(timeout=TRIAL_WAIT_SECONDS)
        if (problem := self.problem) and not on_trial:
            raise Unavailable(problem)
        problem = ""
        try:
            yield
        except Unavailable as error:
            problem = str(error)
            raise
        finally:
            self.problem = problem
            if on_trial:
                self.trial.release()


breaker = Breaker()
