"""The connection to the API server. It can send GET requests and reviews, nothing else."""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from math import inf
from urllib.parse import urlencode

import orjson
import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject

from tenants import raw
from tenants.identity import Identity
from tenants.kube import errors
from tenants.kube.credentials import renew_soon
from tenants.kube.deadline import TIMED_OUT, Deadline
from tenants.kube.decoding import decode
from tenants.kube.kubeconfig import load
from tenants.kube.resources import ACCESS_REVIEWS, Resource, Right
from tenants.timers import AUTHORIZERS_SECONDS, LONGEST_RETRY_AFTER

Params = Mapping[str, str | int]

LARGEST_RESPONSE = 32 * 2**20

TOKEN_REVIEWS, SELF_REVIEWS, SELF_ACCESS_REVIEWS, SELF_RULES_REVIEWS = (
    Resource(group, f"{kind.lower()}s", kind, ("v1",), namespaced=False)
    for group, kind in (
        ("authentication.k8s.io", "TokenReview"),
        ("authentication.k8s.io", "SelfSubjectReview"),
        ("authorization.k8s.io", "SelfSubjectAccessReview"),
        ("authorization.k8s.io", "SelfSubjectRulesReview"),
    )
)


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    reason: str


def error_for(status: int, message: str, retry_after: float = 0) -> errors.ClusterError:
    match status:
        case 401:
            return errors.Unavailable("The API server does not accept Porthole's credentials.")
        case 403:
            return errors.Forbidden(message)
        case 404:
            return errors.NotFound(message)
        case 410:
            return errors.Expired(message)
        case 429:
            return errors.Unavailable("The API server is throttling requests.", retry_after)
        case _ if 400 <= status < 500:
            return errors.Rejected(message)
        case _:
            return errors.Unavailable(f"The API server failed with status {status}.")


class Client:
    def __init__(self, configuration: Configuration) -> None:
        configuration.connection_pool_maxsize = 64
        self._configuration = configuration
        self._pool = RESTClientObject(configuration).pool_manager
        self.host: str = configuration.host.rstrip("/")
        self._dated = ("", 0.0)  # the latest Date header, and when it came
        self._rbac_alone = (False, -inf)  # the latest answer, and when it came

    def server_time(self) -> datetime | None:
        """The API server's clock, by its latest answer. It errs early, by a second or so."""
        header, received = self._dated
        try:
            stated = parsedate_to_datetime(header).replace(tzinfo=UTC)
        except ValueError:
            return None
        return stated + timedelta(seconds=time.monotonic() - received)

    def get(
        self,
        path: str,
        deadline: Deadline,
        params: Params | None = None,
        *,
        as_person: Identity | None = None,
    ) -> raw.Json:
        return decode(b"".join(self.stream(path, deadline, params, as_person=as_person)))

    def stream(
        self,
        path: str,
        deadline: Deadline,
        params: Params | None = None,
        *,
        as_person: Identity | None = None,
    ) -> Generator[bytes]:
        with self.open(path, deadline, params, as_person=as_person) as response:
            size = 0
            for chunk in response.stream(2**18):
                deadline.left()
                size += len(chunk)
                if size > LARGEST_RESPONSE:
                    raise errors.TooLarge(f"The answer is over {LARGEST_RESPONSE >> 20} MB.")
                yield chunk

    @contextmanager
    def open(
        self,
        path: str,
        deadline: Deadline,
        params: Params | None = None,
        *,
        as_person: Identity | None = None,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        headers = urllib3.HTTPHeaderDict()
        if as_person:
            # One header a group, as UTF-8 bytes: the generated client methods keep only the
            # last group, and strings go out as Latin-1.
            headers.add("Impersonate-User", as_person.username.encode().decode("latin-1"))
            for group in as_person.groups:
                headers.add("Impersonate-Group", group.encode().decode("latin-1"))
        target = f"{path}?{urlencode(params)}" if params else path
        try:
            with self._send("GET", target, headers, deadline) as response:
                yield response
        except errors.Forbidden as error:
            if as_person and "cannot impersonate" in str(error):
                raise errors.PortholeForbidden(
                    "Porthole's own account may not impersonate you or one of your groups."
                ) from error
            raise

    def review(
        self,
        username: str,
        groups: Sequence[str],
        right: Right,
        deadline: Deadline,
        *,
        namespace: str = "",
        name: str = "",
    ) -> Verdict:
        """Ask about exactly this user and these groups."""
        resource = right.resource
        if not resource.namespaced:
            # With a namespace, a tenant's wildcard RoleBinding would "allow" listing Nodes.
            # A Namespace object alone is authorized inside itself.
            namespace = name if (resource.key, right.verb) == ("namespaces", "get") else ""
        attributes = {
            "verb": right.verb,
            "group": resource.group,
            "resource": resource.plural,
            "subresource": right.subresource,
            "namespace": namespace,
            "name": name,
        }
        spec = {"user": username, "groups": list(groups), "resourceAttributes": attributes}
        status = self._require(ACCESS_REVIEWS, "access reviews", spec, deadline)
        return Verdict(status.get("allowed") is True, raw.text(status, "reason"))

    def review_token(self, token: str, audience: str, deadline: Deadline) -> raw.Json:
        """The status of a TokenReview."""
        spec = {"token": token, "audiences": [audience]}
        return self._require(TOKEN_REVIEWS, "token reviews", spec, deadline)

    def own_username(self, deadline: Deadline) -> str:
        return raw.text(self._ask(SELF_REVIEWS, {}, deadline), "userInfo", "username")

    def own_right(self, attributes: Mapping[str, str], deadline: Deadline) -> bool:
        """Whether Porthole's own account may do what these resourceAttributes describe."""
        spec = {"resourceAttributes": dict(attributes)}
        return self._ask(SELF_ACCESS_REVIEWS, spec, deadline).get("allowed") is True

    def own_rules(self, namespace: str, deadline: Deadline) -> list[raw.Json]:
        """Porthole's own RBAC rules in a namespace, with the cluster-wide ones."""
        status = self._ask(SELF_RULES_REVIEWS, {"namespace": namespace}, deadline)
        return raw.records(status, "resourceRules")

    def has_rbac_alone(self, deadline: Deadline) -> bool:
        """False beside a webhook authorizer, which makes every rules review incomplete."""
        if time.monotonic() - self._rbac_alone[1] > AUTHORIZERS_SECONDS:
            try:
                status = self._ask(SELF_RULES_REVIEWS, {"namespace": "default"}, deadline)
            except errors.ClusterError:  # access does not depend on this answer
                status = {}
            self._rbac_alone = status.get("incomplete") is False, time.monotonic()
        return self._rbac_alone[0]

    def _require(self, review: Resource, what: str, spec: raw.Json, deadline: Deadline) -> raw.Json:
        """Sends a review that is needed to confirm anyone's access."""
        try:
            return self._ask(review, spec, deadline)
        except errors.Unavailable:
            raise
        except errors.ClusterError as error:
            raise errors.Unavailable(
                f"The API server refuses Porthole's {what}. "
                f"Its account needs the right to create {review.plural}."
            ) from error

    def _ask(self, review: Resource, spec: raw.Json, deadline: Deadline) -> raw.Json:
        """The only POST. The API server answers a review and stores nothing."""
        body = {"apiVersion": review.api_version("v1"), "kind": review.kind}
        data = orjson.dumps(body | {"spec": spec} if spec else body)
        headers = urllib3.HTTPHeaderDict({"Content-Type": "application/json"})
        with self._send("POST", review.path("v1"), headers, deadline, data) as response:
            return raw.mapping(decode(response.read()), "status")

    @contextmanager
    def _send(
        self,
        method: str,
        target: str,
        headers: urllib3.HTTPHeaderDict,
        deadline: Deadline,
        body: bytes | None = None,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        # Call auth_settings for every request, since that call re-reads a rotated token.
        for setting in self._configuration.auth_settings().values():
            headers[setting["key"]] = setting["value"]
        headers["Accept"] = "application/json, */*"
        headers["User-Agent"] = "porthole"
        response = None
        try:
            response = self._pool.urlopen(
                method,
                self.host + target,
                body=body,
                headers=headers,
                timeout=urllib3.Timeout(total=deadline.left()),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            self._dated = response.headers.get("Date", ""), time.monotonic()
            if response.status == 401:
                renew_soon(self._configuration)
            if response.status >= 300:
                raise _refusal(response)
            yield response
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise errors.Unavailable(_network_problem(error)) from error
        finally:
            if response is not None:
                # A body read to its end has already given its connection back.
                response.close()
                response.release_conn()


def _refusal(response: urllib3.BaseHTTPResponse) -> errors.ClusterError:
    body = response.read(2**16)
    try:
        message = raw.text(decode(body), "message")
    except errors.Unavailable:
        message = raw.text(body.decode(errors="replace"))
    wait = response.headers.get("Retry-After", "")
    retry_after = min(int(wait), LONGEST_RETRY_AFTER) if wait.isdecimal() else 0
    return error_for(response.status, message, retry_after)


def _network_problem(error: Exception) -> str:
    if isinstance(error, urllib3.exceptions.SSLError):
        return "The TLS connection to the API server failed."
    refused = isinstance(error, urllib3.exceptions.NewConnectionError)
    if isinstance(error, urllib3.exceptions.TimeoutError) and not refused:
        return TIMED_OUT
    return "The API server cannot be reached."


def connect(kubeconfig: str) -> Client:
    """A client from a kubeconfig file or, if none is named, the pod's ServiceAccount."""
    return Client(load(kubeconfig))
