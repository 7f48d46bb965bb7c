import time
from collections.abc import Iterator
from contextlib import contextmanager

from tenants.kube.errors import Unavailable

TIMED_OUT = "The API server did not answer in time."


class Deadline:
    """One time limit shared by several requests. `renew` can stretch it to `longest` in all."""

    def __init__(self, seconds: float, longest: float = 0) -> None:
        now = time.monotonic()
        self.end = now + seconds
        self._seconds, self._latest = seconds, now + max(seconds, longest)
        self._idle_since: float | None = now

    def left(self) -> float:
        seconds = self.end - time.monotonic()
        if seconds <= 0:
            raise Unavailable(TIMED_OUT)
        return seconds

    def renew(self, ago: float = 0) -> None:
        self.end = max(self.end, min(time.monotonic() - ago + self._seconds, self._latest))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Wraps a page's calls to the API server. Time between such blocks is not counted.

        Otherwise a page that is slow to draw would blame the API server for its next call.
        """
        if self._idle_since is None:  # inside another block
            yield
            return
        idle, self._idle_since = time.monotonic() - self._idle_since, None
        self.end += idle
        self._latest += idle
        try:
            yield
        finally:
            self._idle_since = time.monotonic()
