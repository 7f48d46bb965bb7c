"""One light HTTP client for Porthole and its peers, and the way that they are timed."""

import http.client
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple
from urllib.parse import urlsplit

ROUNDS = 15


class Answer(NamedTuple):
    status: int
    body: bytes
    headers: http.client.HTTPMessage


class Refused(RuntimeError):
    """Status 403 or 404."""


class Connection:
    """Kept alive, as a browser's is."""

    def __init__(self, url: str, headers: Mapping[str, str], ca_file: Path | None = None) -> None:
        self.headers, address = headers, urlsplit(url).netloc
        self.http = (
            http.client.HTTPSConnection(address, context=ssl.create_default_context(cafile=ca_file))
            if ca_file
            else http.client.HTTPConnection(address)
        )

    def request(self, path: str, headers: Mapping[str, str] | None = None) -> Answer:
        for last_try in (False, True):
            try:
                self.http.request("GET", path, headers={**self.headers, **(headers or {})})
                response = self.http.getresponse()
                break
            except (ConnectionError, ssl.SSLEOFError):  # the server closed it while it was idle
                self.http.close()
                if last_try:
                    raise
        return Answer(response.status, response.read(), response.headers)

    def get(self, path: str) -> bytes:
        status, body, _ = self.request(path)
        if status != 200:
            error = Refused if status in (403, 404) else RuntimeError
            raise error(f"GET {path} gave {status}: {body[:300]!r}")
        return body


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def race(actions: Mapping[str, Callable[[], object]], rounds: int = ROUNDS) -> dict[str, float]:
    """Median milliseconds of each action. They take turns, so that noise falls on all alike."""
    taken = [{name: milliseconds(act) for name, act in actions.items()} for _ in range(rounds + 2)]
    return {name: median(times[name] for times in taken[2:]) for name in actions}


def median_within(seconds: float, action: Callable[[], object]) -> float:
    """Median milliseconds of as many rounds as start within this time, and so of one at least."""
    taken: list[float] = []
    while sum(taken) < seconds * 1000 and len(taken) < ROUNDS:
        taken.append(milliseconds(action))
    return median(taken)


def p95(values: Sequence[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]
