"""Who has a page open, so that workers can renew their decisions before they lapse."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import orjson
from redis import RedisError

from tenants import clock
from tenants.clusters import Cluster
from tenants.identity import Identity
from tenants.redis import key, redis
from tenants.timers import ACTIVE_SECONDS, NOTED_EVERY_SECONDS


def note(
    cluster: Cluster, identity: Identity, resource_keys: Iterable[str], now: datetime | None = None
) -> None:
    """`now` is the database's time, if the caller has it."""
    with suppress(RedisError):
        period = (now or clock.now()).timestamp() // NOTED_EVERY_SECONDS
        _note(_key(cluster), identity, frozenset(resource_keys), period * NOTED_EVERY_SECONDS)


@lru_cache(maxsize=4096)  # so that a person's other polls in that period send nothing
def _note(name: str, identity: Identity, resource_keys: frozenset[str], at: float) -> None:
    entry = orjson.dumps([identity.username, identity.groups, sorted(resource_keys)])
    redis().zadd(name, {entry: at})


def active(cluster: Cluster) -> dict[Identity, set[str]]:
    """Each active person, with the resources that their pages use."""
    redis().zremrangebyscore(_key(cluster), 0, clock.now().timestamp() - ACTIVE_SECONDS)
    people = defaultdict(set)
    for entry in redis().zrange(_key(cluster), 0, -1):
        username, groups, resource_keys = orjson.loads(entry)  # type: ignore[arg-type]
        people[Identity(username, tuple(groups))].update(resource_keys)
    return people


def _key(cluster: Cluster) -> str:
    return key(cluster.key("present"))
