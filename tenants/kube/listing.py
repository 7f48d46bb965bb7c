"""Discovery and paged lists."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from tenants import raw
from tenants.kube.client import Client, Params
from tenants.kube.deadline import Deadline
from tenants.kube.decoding import Body
from tenants.kube.errors import NotFound, TooLarge
from tenants.kube.resources import Resource

PAGE_SIZE = 500
FIRST_PAGE_SIZE = 200  # the objects' size is not known yet
# Decoded JSON takes several times its bytes, and a dozen followers may list at once.
PAGE_BYTES = 2**20


@dataclass(frozen=True)
class Page:
    items: list[raw.Json]
    version: int  # the same on every page of one list

    def drain(self) -> Iterator[raw.Json]:
        """The items in order, each freed once it has been read."""
        self.items.reverse()
        while self.items:
            yield self.items.pop()


def resource_version(obj: raw.Json) -> int:
    version = raw.text(obj, "metadata", "resourceVersion")
    return int(version) if version.isdecimal() else 0


def served_version(client: Client, resource: Resource, deadline: Deadline) -> str | None:
    """A known version if one is served, else any served one. None if not installed."""
    return _served_version(partial(_discover, client, deadline), resource)


def not_served(client: Client, resources: Iterable[Resource], deadline: Deadline) -> list[Resource]:
    """The resources that are not installed. Asks for no document twice, nor for absent groups."""
    discover = cache(partial(_discover, client, deadline))
    groups = {"", *(raw.text(group, "name") for group in raw.records(discover("/apis"), "groups"))}
    return [
        one for one in resources if not (one.group in groups and _served_version(discover, one))
    ]


def _discover(client: Client, deadline: Deadline, path: str) -> raw.Json:
    try:
        return client.get(path, deadline)
    except NotFound:
        return {}


def _served_version(discover: Callable[[str], raw.Json], resource: Resource) -> str | None:
    if not resource.group:
        return resource.versions[0]
    group = discover(f"/apis/{resource.group}")
    served = [raw.text(entry, "version") for entry in raw.records(group, "versions")]
    known = [version for version in resource.versions if version in served]
    for version in dict.fromkeys(known + served):
        listing = discover(f"/apis/{resource.group}/{version}")
        if any(item.get("name") == resource.plural for item in raw.records(listing, "resources")):
            return version
    return None


def most_bytes(params: Params) -> int | None:
    """The size at which `fetch` should give up on a page, so that a smaller one is asked for."""
    return None if params.get("limit") == 1 else 2 * PAGE_BYTES


def pages(fetch: Callable[[Params], raw.Json]) -> Iterator[Page]:
    """Every page of one consistent list. An expired token raises: start again."""
    size, token = min(FIRST_PAGE_SIZE, PAGE_SIZE), ""
    while True:
        try:
            page = fetch({"limit": size, "continue": token} if token else {"limit": size})
        except TooLarge:
            if size == 1:
                raise
            size = max(1, size // 5)
            continue
        items, token = raw.records(page, "items"), raw.dig(page, "metadata", "continue")
        fitting = PAGE_SIZE
        if isinstance(page, Body) and items:
            fitting = len(items) * PAGE_BYTES // page.size
        size = max(1, min(fitting, 2 * size, PAGE_SIZE))
        version = resource_version(page)
        del page  # or this generator would keep alive the objects that `Page.drain` frees
        yield Page(items, version)
        if not token:
            return
