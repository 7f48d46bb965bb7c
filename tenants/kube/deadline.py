import time

from tenants.kube.errors import Unavailable

TIMED_OUT = "The API server did not answer in time."


class Deadline:
    """One time limit shared by several requests."""

    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    def left(self) -> float:
        seconds = self.end - time.monotonic()
        if seconds <= 0:
            raise Unavailable(TIMED_OUT)
        return seconds
