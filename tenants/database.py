"""How a process's threads share the database: PostgreSQL's connections, and SQLite's lock."""

from django.db import connection

WAIT_SECONDS = 5  # for a free connection, or for a database that is down
REQUEST_LOCK_SECONDS = 15


def use_pool(size: int) -> None:
    """Call this after the checks at start, since a pool hides why a connection fails."""
    connection.close()  # a forked process must not inherit the connection
    if connection.vendor == "postgresql":
        waits = {"timeout": WAIT_SECONDS, "reconnect_timeout": WAIT_SECONDS}
        connection.settings_dict["OPTIONS"]["pool"] = {"min_size": 1, "max_size": size, **waits}
        connection.settings_dict["CONN_MAX_AGE"] = 0


def shorten_lock_wait() -> None:
    """For the web, where a 503 is better than the long wait that suits a worker."""
    if connection.vendor == "sqlite":
        connection.settings_dict["OPTIONS"]["timeout"] = REQUEST_LOCK_SECONDS


def release() -> None:
    """Gives this thread's connection back, before a wait for anything but the database."""
    if "pool" in connection.settings_dict["OPTIONS"] and not connection.in_atomic_block:
        connection.close()
