"""Listing a person's namespaces as them, now, into the cache that everyone shares."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Literal

import orjson
from redis import RedisError

from tenants import live, raw
from tenants.identity import Identity
from tenants.kube.deadline import Deadline
from tenants.kube.errors import NotFound
from tenants.kube.listing import pages
from tenants.kube.resources import Right
from tenants.redis import digest, key, redis
from tenants.scope import Permit
from tenants.sync import store
from tenants.sync.lease import locked
from tenants.sync.placing import place
from tenants.sync.registry import Source, job_sources
from tenants.timers import OUTCOME_SECONDS, QUEUED_SECONDS, REFRESH_SECONDS
from tenants.viewer import Viewer


@dataclass(frozen=True)
class Outcome:
    state: Literal["queued", "running", "done", "failed"]
    message: str = ""


def outcome(identity: Identity) -> Outcome | None:
    """How this person's latest refresh is going, if it is recent."""
    try:
        stored = redis().get(_outcome_key(identity))
    except RedisError:
        return None
    return Outcome(**orjson.loads(stored)) if stored else None


def report(identity: Identity, result: Outcome) -> None:
    lasts = {"queued": QUEUED_SECONDS, "running": REFRESH_SECONDS}.get(result.state)
    with suppress(RedisError):
        redis().set(_outcome_key(identity), orjson.dumps(result), ex=ceil(lasts or OUTCOME_SECONDS))


def refresh(viewer: Viewer, only: Sequence[str] = ()) -> None:
    """Refresh the viewer's jobs, in the namespaces `only` if any are given."""
    deadline = Deadline(REFRESH_SECONDS)
    # Only a row that outlives its object can show that a late read must not bring it back.
    sources = [source for source in job_sources() if viewer.installed(source.name)]
    scopes = viewer.scopes([source.resource for source in sources])
    for source, scope in zip(sources, scopes, strict=True):
        if scope.everywhere:
            namespaces = list(only) or [""]
        else:
            namespaces = [name for name in scope.namespaces.values() if not only or name in only]
        for namespace in namespaces:
            # The right may have gone since the scope was decided.
            with suppress(live.MissingRight):
                _refresh_list(viewer, source, namespace, deadline)
        for permit in scope.permits:
            if permit.name and permit.namespace and (not only or permit.namespace in only):
                with suppress(live.MissingRight, NotFound):
                    _refresh_named(viewer, source, permit, deadline)


def _refresh_named(viewer: Viewer, source: Source, permit: Permit, deadline: Deadline) -> None:
    right = Right(permit.verb, source.resource)
    found = live.read(viewer, right, permit.namespace, permit.name, deadline=deadline)
    objects = raw.records(found, "items") if permit.verb == "list" else [found]
    types = store.type_fields(source, viewer.cache.of(source.name).api_version)
    seen = [store.observe(source, types | obj) for obj in objects]
    place(source, seen, deadline)
    with locked(source.name) as state:
        store.save(source, [each for each in seen if each.version > state.cursor], revive=False)


def _refresh_list(viewer: Viewer, source: Source, namespace: str, deadline: Deadline) -> None:
    right = Right("list", source.resource)
    listed: set[str] = set()
    as_of = 0
    types = store.type_fields(source, viewer.cache.of(source.name).api_version)
    for page in pages(partial(live.read, viewer, right, namespace, "", deadline=deadline)):
        as_of = page.version
        seen = [store.observe(source, types | obj, as_of=as_of) for obj in page.items]
        listed.update(each.uid for each in seen)
        place(source, seen, deadline)
        with locked(source.name) as state:
            if state.cursor >= as_of:
                return  # the follower has already seen all of this, and perhaps more
            store.save(source, seen, revive=False)
    gone = store.missing(source, listed, as_of, namespace)
    for start in range(0, len(gone), store.BATCH):
        with locked(source.name) as state:
            if state.cursor < as_of:
                store.save_deleted(
                    source, gone[start : start + store.BATCH], as_of, state.confirmed
                )


def _outcome_key(identity: Identity) -> str:
    return key("refresh", digest(identity.username, identity.groups))
