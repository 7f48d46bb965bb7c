"""A small thread-safe client that writes to the local cluster, on raw JSON."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

from dashboard.ops.processes import wait_until
from tenants.raw import Json

JSON = "application/json"
CRD = "CustomResourceDefinition"
SET_BY_SERVER = ("uid", "creationTimestamp", "resourceVersion", "managedFields")


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


@dataclass(frozen=True)
class ServedKind:
    plural: str
    namespaced: bool
    has_status: bool


class Admin:
    def __init__(self, url: str, ca_file: Path, token: str) -> None:
        self.url, self.token = url, token
        # Retries only a 429 or 503 that names a delay, as the server asks while it warms a cache.
        retries = urllib3.Retry(
            total=10, connect=0, read=0, other=0, allowed_methods=None, raise_on_status=False
        )
        self._pool = urllib3.PoolManager(
            ca_certs=str(ca_file), maxsize=16, timeout=60, retries=retries
        )
        self._resources: dict[tuple[str, str], ServedKind] = {}

    def request(
        self, method: str, path: str, body: object = None, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        """Any request, whatever its answer. `options` are those of `_headers`."""
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        headers = self._headers(**options)
        return self._pool.request(method, self.url + path, body=data, headers=headers)

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Json:
        """Like `request`, but returns the JSON or raises ApiError."""
        response = self.request(method, path, body, **options)
        if response.status >= 400:
            raise ApiError(response.status, response.data.decode(errors="replace"))
        result: Json = response.json()
        return result

    def path(self, api_version: str, kind: str, name: str = "", namespace: str = "") -> str:
        resource = self._resource(api_version, kind)
        within = f"/namespaces/{namespace}" if namespace and resource.namespaced else ""
        collection = f"{_root(api_version)}{within}/{resource.plural}"
        return f"{collection}/{quote(name, safe='')}" if name else collection

    def apply(self, obj: Json, **options: Any) -> Json:
        """Creates or updates an object and its status."""
        path = self._path_of(obj) + "?fieldManager=demo&force=true"
        options["content_type"] = "application/apply-patch+yaml"
        return self._finish(obj, self.call("PATCH", path, _writable(obj), **options))

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Json:
        return self.call("GET", self.path(api_version, kind, name, namespace))

    def list(self, api_version: str, kind: str, namespace: str = "", **query: str) -> list[Json]:
        path = f"{self.path(api_version, kind, '', namespace)}?{urlencode(query)}"
        items = self.call("GET", path)["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def set_status(self, obj: Json, status: object) -> Json:
        """Replaces the whole status."""
        suffix = "/status" if self._resource(obj["apiVersion"], obj["kind"]).has_status else ""
        return self.call(
            "PATCH",
            self._path_of(obj) + suffix,
            [{"op": "add", "path": "/status", "value": status}],
            content_type="application/json-patch+json",
        )

    def delete(self, obj: Json) -> None:
        """Deletes without a grace period, which no kubelet would end. Missing is no error."""
        # By default a batch Job would wait for a garbage collector to orphan its pods.
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        try:
            self.call("DELETE", self._path_of(obj), options)
        except ApiError as error:
            if error.status != 404:
                raise

    def _headers(self, token: str | None = None, content_type: str = JSON) -> dict[str, str]:
        bearer = self.token if token is None else token
        return {"Content-Type": content_type, "Authorization": f"Bearer {bearer}"}

    def _finish(self, wanted: Json, stored: Json) -> Json:
        if wanted["kind"] == CRD:
            self._await_served(stored["spec"])
        elif "status" in wanted and stored.get("status") != wanted["status"]:
            return self.set_status(stored, wanted["status"])
        return stored

    def _await_served(self, spec: Json) -> None:
        for version in spec["versions"]:
            if version["served"]:
                key = (f"{spec['group']}/{version['name']}", spec["names"]["kind"])
                self._resources.pop(key, None)
                self._resource(*key)

    def _path_of(self, obj: Json) -> str:
        meta = obj["metadata"]
        return self.path(obj["apiVersion"], obj["kind"], meta["name"], meta.get("namespace", ""))

    def _resource(self, api_version: str, kind: str) -> ServedKind:
        if not (resource := self._resources.get((api_version, kind))):
            what = f"the cluster to serve {kind} in {api_version}"
            resource = wait_until(lambda: self._discover(api_version, kind), what, timeout=20)
            self._resources[api_version, kind] = resource
        return resource

    def _discover(self, api_version: str, kind: str) -> ServedKind | None:
        response = self.request("GET", _root(api_version))
        served = response.json()["resources"] if response.status == 200 else []
        names = {entry["name"] for entry in served}
        for entry in served:
            if entry["kind"] == kind and "/" not in entry["name"]:
                plural = entry["name"]
                return ServedKind(plural, entry["namespaced"], f"{plural}/status" in names)
        return None


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _writable(obj: Json) -> Json:
    return obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in SET_BY_SERVER}}
