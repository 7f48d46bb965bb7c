"""Range queries over Prometheus's HTTP API, bounded in time and size."""

import re
import time
from collections.abc import Sequence
from typing import Any

import orjson
import requests

from dashboard.measured import samples
from dashboard.measured.config import MeasuredConfig
from dashboard.measured.queries import CLUSTER_LABELS
from dashboard.measured.samples import Device, PodSamples, Series, Window
from tenants import database, raw

TIMEOUT_SECONDS = 20
MOST_BYTES = 64 * 2**20
_WHOLE_OR_NOTHING = "partial_response"  # unless false, Thanos leaves out a store that is down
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
    return samples.devices(*_read(config, config.queries, window))


def read_pods(config: MeasuredConfig, window: Window) -> list[PodSamples]:
    return samples.pods(*_read(config, config.pod_queries, window))


def _read(config: MeasuredConfig, queries: Sequence[str], window: Window) -> list[list[Series]]:
    parameters = {
        "start": window.start + window.step,
        "end": window.end,
        "step": window.step,
        "timeout": f"{TIMEOUT_SECONDS}s",
        _WHOLE_OR_NOTHING: "false",
    }
    results = []
    database.release()
    with requests.Session() as http:
        for query in queries:
            status, body = _get(http, config, parameters | {"query": query})
            # Google's managed service refuses a parameter that it does not know, and names it.
            if status == 400 and _WHOLE_OR_NOTHING.encode() in body:
                parameters.pop(_WHOLE_OR_NOTHING, None)
                status, body = _get(http, config, parameters | {"query": query})
            results.append(found := _series(config, status, body))
            _require_one_cluster(config, query, found)
    return results


def _require_one_cluster(config: MeasuredConfig, query: str, found: Sequence[Series]) -> None:
    """Pods in two clusters may have the same name. A matcher says which values mean this one."""
    for label in CLUSTER_LABELS:
        values = sorted({one.labels.get(label, "") for one in found} - {""})
        if len(values) > 1 and not re.search(rf"[{{,]\s*{label}\s*=", query):
            named = ", ".join(f'{label}="{value[:63]}"' for value in values[:3])
            problem = f"{config.address} has series from {len(values)} clusters, such as {named}."
            setting = "PORTHOLE_PROMETHEUS_MATCHERS, and to ..._CADVISOR_MATCHERS if that is set"
            raise PrometheusError(problem, f"Add this cluster's matcher to {setting}.")


def _series(config: MeasuredConfig, status: int, body: bytearray) -> list[Series]:
    try:
        answer = orjson.loads(body)
    except orjson.JSONDecodeError:
        answer = None
    if status != 200:
        cause = raw.text(raw.dig(answer, "error", "message") or raw.dig(answer, "error"), limit=300)
        fixes = {400: _CHECK_QUERY, 422: _CHECK_QUERY, 401: _CHECK_RIGHTS, 403: _CHECK_RIGHTS}
        fix = fixes.get(status, _CHECK_URL if status < 429 else _CHECK_LOAD)
        problem = f"{config.address} answered with status {status}. {cause}"
        raise PrometheusError(problem.strip(), fix)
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
    """Reads the token each time, since a service account's is rotated."""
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
