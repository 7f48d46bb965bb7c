"""Django's cache, on Porthole's own Redis connections. Its methods may raise RedisError."""

from typing import Any

import orjson
from django.core.cache.backends.redis import RedisCache, RedisCacheClient
from redis import Redis

from tenants.redis import key, redis


class _SharedClient(RedisCacheClient):
    def get_client(self, key: Any = None, *, write: bool = False) -> Redis:
        return redis()


class JsonCache(RedisCache):
    """JSON, since unpickling would let whoever can write to Redis run code."""

    def __init__(self, server: str, params: dict[str, Any]) -> None:
        own = {"OPTIONS": {"serializer": orjson}, "KEY_FUNCTION": lambda name, *_: key(name)}
        super().__init__(server, params | own)
        self._class = _SharedClient
