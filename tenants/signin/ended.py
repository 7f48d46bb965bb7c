"""Sign-ins that have ended, recorded so that losing any one store revives none.

The database goes back in time when a backup is restored. Redis is empty after a restart. The data
folder outlasts both, but a pod has none that it can write to.
"""

import os
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.db.models import QuerySet
from django.utils import timezone
from redis import RedisError

from tenants.compiled import Given, prepare_once
from tenants.redis import digest
from tenants.signin.models import RetiredToken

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


def retire_token(token: str) -> None:
    """A session ends in the database by losing its row. A token ends by gaining one."""
    record(token)
    RetiredToken.objects.bulk_create([RetiredToken(digest(token))], ignore_conflicts=True)


def token_is_retired(token: str) -> bool:
    return has_ended(token) or bool(prepare_once(_retired).plain(name=digest(token)))


def _retired() -> QuerySet[Any]:
    return RetiredToken.objects.filter(pk=Given("name")).values_list("pk")


def forget_old() -> None:
    cutoff = timezone.now() - timedelta(seconds=KEPT_SECONDS)
    RetiredToken.objects.filter(retired__lt=cutoff).delete()
    for path in _folder().glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()


def _folder() -> Path:
    return Path(settings.DATA_DIR, "signed-out")
