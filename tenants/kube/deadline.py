import time

from tenants.kube.errors import Unavailable

TIMED_OUT = "The API server did not answer in time."


class Deadline:
    """One time limit shared by several requests. `renew` can stretch it to `longest` in all."""

    def __init__(self, seconds: float, longest: float = 0) -> None:
        now = time.monotonic()
        self.end = now + seconds
        self._seconds, self._latest = seconds, now + max(seconds, longest)

    def left(self) -> float:
        seconds = self.end - time.monotonic()
        if seconds <= 0:
            raise Unavailable(TIMED_OUT)
        return seconds

    def renew(self) -> None:
        self.end = min(time.monotonic() + self._seconds, self._latest)
