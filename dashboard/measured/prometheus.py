"""Range queries over Prometheus's HTTP API, bounded in time and size."""

import time
from typing import Any

import orjson
import requests

from dashboard.measured import samples
from dashboard.measured.config import MeasuredConfig
from dashboard.measured.samples import Device, Series, Window

TIMEOUT_SECONDS = 20
MOST_BYTES = 64 * 2**20
_CHECK_URL = "Check PORTHOLE_PROMETHEUS_URL."
_CHECK_RIGHTS = "Check PORTHOLE_PROMETHEUS_TOKEN_FILE and PORTHOLE_PROMETHEUS_HEADERS."
_CHECK_QUERY = "Check PORTHOLE_PROMETHEUS_MATCHERS, and any query that you replaced."
_CHECK_LOAD = "Check Prometheus's own log and load."


class PrometheusError(Exception):
    """For the log and `porthole doctor`. It can quote any tenant's labels, so no page shows it."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.fix = fix


def read_devices(config: MeasuredConfig, window: Window) -> list[Device]:
    with requests.Session() as http:
        return samples.devices(*(_query(http, config, one, window) for one in config.queries))


def _query(
    http: requests.Session, config: MeasuredConfig, query: str, window: Window
) -> list[Series]:
    parameters = {
        "query": query,
        "start": window.start + window.step,
        "end": window.end,
        "step": window.step,
        "timeout": f"{TIMEOUT_SECONDS}s",
        "partial_response": "false",  # or Thanos leaves out a store that is down
    }
    status, body = _get(http, config, parameters)
    try:
        answer = orjson.loads(body)
    except orjson.JSONDecodeError:
        answer = None
    if status != 200:
        said = str(answer.get("error", ""))[:300] if isinstance(answer, dict) else ""
        fixes = {400: _CHECK_QUERY, 422: _CHECK_QUERY, 401: _CHECK_RIGHTS, 403: _CHECK_RIGHTS}
        fix = fixes.get(status, _CHECK_URL if status < 429 else _CHECK_LOAD)
        raise PrometheusError(
            f"{config.address} answered with status {status}. {said}".strip(), fix
        )
    try:
        return _matrix(answer)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        problem = f"{config.address} did not answer as Prometheus does."
        raise PrometheusError(problem, _CHECK_URL) from error


def _matrix(answer: Any) -> list[Series]:
    data = answer["data"]
    if (answer["status"], data["resultType"], type(data["result"])) != ("success", "matrix", list):
        raise ValueError("not a matrix")
    return [
        Series(
            {name: str(value) for name, value in one["metric"].items()},
            {round(at): float(value) for at, value in one["values"]},
        )
        for one in data["result"]
    ]


def _get(
    http: requests.Session, config: MeasuredConfig, parameters: dict[str, Any]
) -> tuple[int, bytearray]:
    slow = PrometheusError(f"{config.address} did not answer in {TIMEOUT_SECONDS} s.", _CHECK_LOAD)
    deadline, body = time.monotonic() + TIMEOUT_SECONDS, bytearray()
    headers = config.headers | _authorization(config)
    try:
        with http.get(
            f"{config.url}/api/v1/query_range",
            params=parameters,
            headers=headers,
            verify=str(config.ca_file) if config.ca_file else True,
            timeout=TIMEOUT_SECONDS,
            allow_redirects=False,  # which would carry the headers elsewhere
            stream=True,
        ) as response:
            # Unlike `iter_content`, this returns with whatever has come, so the deadline holds.
            while len(body) <= MOST_BYTES and time.monotonic() < deadline:
                if not (part := response.raw.read1(2**20, decode_content=True)):
                    return response.status_code, body
                body += part
    except requests.exceptions.SSLError as error:
        problem = f"Porthole does not trust the TLS certificate of {config.address}."
        raise PrometheusError(problem, "Check PORTHOLE_PROMETHEUS_CA_FILE.") from error
    except Exception as error:  # a raw read raises urllib3's own errors
        if time.monotonic() >= deadline:
            raise slow from error
        problem = f"Porthole cannot reach {config.address}, or the connection broke."
        raise PrometheusError(problem, f"Start Prometheus. {_CHECK_URL}") from error
    if len(body) > MOST_BYTES:
        problem = f"{config.address} answered with over {MOST_BYTES // 2**20} MiB."
        raise PrometheusError(problem, _CHECK_QUERY)
    raise slow


def _authorization(config: MeasuredConfig) -> dict[str, str]:
    """Read anew each time, since a service account's token is rotated."""
    if not config.token_file:
        return {}
    try:
        token = config.token_file.read_text("utf-8-sig").strip().removeprefix("Bearer ")
    except (OSError, UnicodeError):
        token = ""
    if not (token and token.isascii() and token.isprintable()):
        problem = f"{config.token_file} cannot be read, or is not one token in plain text."
        raise PrometheusError(problem, "Check PORTHOLE_PROMETHEUS_TOKEN_FILE.")
    return {"Authorization": f"Bearer {token}"}
