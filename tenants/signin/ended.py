"""Sign-ins that have ended, recorded outside the database so that no backup can revive them.

Each is recorded twice. Redis reaches every machine, but is empty after a restart. The data folder
outlasts a restart, but a pod has none that it can write to.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.cache import cache
from redis import RedisError

from tenants.redis import digest

KEPT_SECONDS = 7 * 86400  # longer than a session lasts, or providers let an ID token last


def record(secret: str) -> None:
    """`secret` is a session's key or an ID token. Only its digest is kept."""
    name = digest(secret)
    with suppress(RedisError):
        cache.set(f"retired:{name}", 1, KEPT_SECONDS)
    with suppress(OSError):
        _folder().mkdir(mode=0o700, exist_ok=True)
        (_folder() / name).touch()


def has_ended(secret: str) -> bool:
    name = digest(secret)
    with suppress(RedisError):
        if cache.has_key(f"retired:{name}"):
            return True
    return os.path.exists(_folder() / name)  # unlike Path.exists, this never raises


def forget_old() -> None:
    for path in _folder().glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()


def _folder() -> Path:
    return Path(settings.DATA_DIR, "signed-out")
