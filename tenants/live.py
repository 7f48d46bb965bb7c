"""Reads made as the viewer, so that the API server decides and its audit log names them."""

from collections.abc import Generator
from contextlib import closing

from django.conf import settings

from tenants.kube.breaker import breaker
from tenants.kube.client import Params, cluster
from tenants.kube.deadline import Deadline
from tenants.kube.decoding import decode
from tenants.kube.errors import ClusterError, Forbidden, PortholeForbidden
from tenants.kube.resources import Right
from tenants.raw import Json
from tenants.viewer import Viewer


class MissingRight(ClusterError):
    def __init__(self, right: Right, namespace: str) -> None:
        where = f"in {namespace}" if namespace else "cluster-wide"
        super().__init__(f"You need the right to {right} {where}.")
        self.right, self.namespace = right, namespace


def read(
    viewer: Viewer,
    right: Right,
    namespace: str = "",
    name: str = "",
    params: Params | None = None,
    *,
    deadline: Deadline | None = None,
) -> Json:
    """Get one object, or list; a list with a `name` holds just that object.

    Raises MissingRight, PortholeForbidden, NotFound, Rejected, TooLarge or Unavailable.
    """
    with breaker.guard():
        chunks = _stream(viewer, right, namespace, name, params, deadline or viewer.deadline)
        return decode(b"".join(chunks))


def read_bytes(
    viewer: Viewer, right: Right, namespace: str, name: str, params: Params, *, most: int
) -> bytes:
    """The start of an answer that is not JSON, such as a log."""
    data = b""
    chunks = _stream(viewer, right, namespace, name, params, viewer.deadline)
    with closing(chunks):
        for chunk in chunks:
            data += chunk
            if len(data) >= most:
                break
    return data[:most]


def _stream(
    viewer: Viewer,
    right: Right,
    namespace: str,
    name: str,
    params: Params | None,
    deadline: Deadline,
) -> Generator[bytes]:
    resource, identity = right.resource, viewer.identity
    version = viewer.cache.of(resource.key).api_version or resource.versions[0]
    if right.verb == "list" and name:
        params = {**(params or {}), "fieldSelector": f"metadata.name={name}"}
    path = resource.path(version, namespace, name if right.verb == "get" else "", right.subresource)
    if not settings.IMPERSONATE:
        groups = identity.reviewed_groups
        verdict = cluster().review(
            identity.username, groups, right, deadline, namespace=namespace, name=name
        )
        if not verdict.allowed:
            raise MissingRight(right, namespace)
    try:
        as_person = identity if settings.IMPERSONATE else None
        yield from cluster().stream(path, deadline, params, as_person=as_person)
    except Forbidden as error:
        if settings.IMPERSONATE:
            raise MissingRight(right, namespace) from error
        raise PortholeForbidden(f"Porthole's own account lacks the right to {right}.") from error
