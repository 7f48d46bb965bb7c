"""Where Porthole keeps things, from the environment: data folder, secret key, database, Redis."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from redis.connection import parse_url

from tenants.env import Env

SHORTEST_SECRET_KEY = 32
REDIS_LINK = "redis.sock"
SQLITE, POSTGRESQL = "django.db.backends.sqlite3", "django.db.backends.postgresql"


def data_dir(env: Env) -> Path:
    shared = env.values.get("XDG_DATA_HOME") or "~/.local/share"
    return Path(os.path.expanduser(env.text("DATA_DIR", f"{shared}/porthole"))).absolute()


def made_data_dir(env: Env) -> Path:
    """The data folder, made only on demand so that a read-only file system can work."""
    folder = data_dir(env)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        env.refuse("DATA_DIR", f"must be a writable folder, and {folder} is not.")
    return folder


def secret_key(env: Env) -> str:
    if given := env.text("SECRET_KEY"):
        if len(given) < SHORTEST_SECRET_KEY:
            env.refuse("SECRET_KEY", f"must be at least {SHORTEST_SECRET_KEY} characters long.")
        return given
    path = made_data_dir(env) / "secret-key"
    if not path.exists():
        # A link appears whole or not at all, so processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()


def database(env: Env) -> dict[str, Any]:
    if url := env.values.get("DATABASE_URL", "").strip():
        try:
            found: dict[str, Any] = dict(dj_database_url.parse(url))
        except ValueError:
            found = {}
    else:
        found = {"ENGINE": SQLITE, "NAME": str(made_data_dir(env) / "porthole.sqlite3")}
    if found.get("ENGINE") == SQLITE and found["NAME"] not in ("", ":memory:"):
        options = {
            # A deferred transaction that later wants to write fails at once instead of waiting.
            "transaction_mode": "IMMEDIATE",
            # SQLite keeps no queue for its lock, so on a busy machine one writer can wait long.
            "timeout": 60,
            # Without a size limit, the log's file keeps the largest size that it ever had.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; "
            f"PRAGMA journal_size_limit={64 * 2**20}",
        }
    elif found.get("ENGINE") == POSTGRESQL:
        # Behind a pooler, a cursor or a start-up option would not outlive one transaction.
        found |= {"ENGINE": "dashboard.config.postgresql", "DISABLE_SERVER_SIDE_CURSORS": True}
        options = {"connect_timeout": 5}
    else:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://user:password@host/name or sqlite:////path."
        )
    return found | {
        "OPTIONS": options | found.get("OPTIONS", {}),
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }


def redis_url(env: Env) -> str:
    # `porthole up` leaves a link in the data folder, for other commands to find its private Redis.
    private = os.path.realpath(data_dir(env) / REDIS_LINK)
    url = env.values.get("REDIS_URL", "").strip() or f"unix://{private}"
    if "sentinel" in url.partition("://")[0].lower():
        raise ImproperlyConfigured(
            "REDIS_URL names Redis Sentinel, which Porthole does not support. "
            "Give one redis:// or rediss:// address that always leads to the primary."
        )
    try:
        parse_url(url)
    except ValueError:
        raise ImproperlyConfigured(
            "REDIS_URL must look like redis://host:6379/0, rediss://host/0 or unix:///path."
        ) from None
    return url
