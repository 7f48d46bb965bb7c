"""/api/v1/. ViewerMiddleware has already accepted the cookie or the bearer token."""

from importlib.metadata import version

from django.http import HttpRequest
from ninja import NinjaAPI, Schema
from ninja.security import HttpBearer

from tenants.sync.registry import SOURCES
from tenants.viewer import Viewer, ViewerRequest


class IdToken(HttpBearer):
    """Tells the OpenAPI page how to authenticate."""

    def __call__(self, request: HttpRequest) -> Viewer | None:
        return getattr(request, "viewer", None)

    def authenticate(self, request: HttpRequest, token: str) -> Viewer | None:
        return self(request)


api = NinjaAPI(
    title="Porthole",
    version=version("porthole-dashboard"),
    urls_namespace="api",
    auth=IdToken(),
)


class Me(Schema):
    username: str
    groups: list[str]
    notices: list[str]


class ResourceStatus(Schema):
    resource: str
    state: str
    current: bool
    age: float | None
    version: str | None
    problem: str | None


class Status(Schema):
    synced: bool
    current: bool
    resources: list[ResourceStatus]


@api.get("/me", response=Me)
def me(request: ViewerRequest) -> Me:
    """The username and groups that access reviews are made for."""
    identity, sign_in = request.viewer.identity, request.viewer.sign_in
    notices = list(sign_in.notices) if sign_in else []
    return Me(username=identity.username, groups=list(identity.groups), notices=notices)


@api.get("/status", response=Status)
def status(request: ViewerRequest) -> Status:
    """How current the cache is. `age` is the seconds since a resource was last confirmed."""
    cache = request.viewer.cache
    states = [cache.of(name) for name in SOURCES]
    resources = [
        ResourceStatus(
            resource=state.source,
            state=state.status,
            current=state.current(cache.now),
            age=round((cache.now - state.confirmed).total_seconds(), 1)
            if state.confirmed
            else None,
            version=state.api_version or None,
            problem=state.problem or None,
        )
        for state in states
    ]
    return Status(
        synced=all(state.synced for state in states),
        current=all(resource.current for resource in resources),
        resources=resources,
    )
