"""The pool of PostgreSQL connections that a process's threads share."""

from django.db import connection

WAIT_SECONDS = 5  # for a free connection, or for a database that is down


def use_pool(size: int) -> None:
    """Call this after the checks at start, since a pool hides why a connection fails."""
    connection.close()  # a forked process must not inherit the connection
    if connection.vendor == "postgresql":
        waits = {"timeout": WAIT_SECONDS, "reconnect_timeout": WAIT_SECONDS}
        connection.settings_dict["OPTIONS"]["pool"] = {"min_size": 1, "max_size": size, **waits}
        connection.settings_dict["CONN_MAX_AGE"] = 0


def release() -> None:
    """Gives this thread's connection back, before a wait for anything but the database."""
    if "pool" in connection.settings_dict["OPTIONS"] and not connection.in_atomic_block:
        connection.close()
