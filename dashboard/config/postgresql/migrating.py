"""What `porthole migrate` does on PostgreSQL besides migrating, and what `doctor` checks of it."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections

from dashboard.config.postgresql.base import IDLE_SETTING

LOCK = "hashtext('porthole migrate')"
RETRY_SECONDS = 0.5


@contextmanager
def lock() -> Iterator[None]:
    """Pods that start together take turns.

    A transaction on a second connection holds the lock. A session's lock would stay with the
    pooler's connection after this process has ended.
    """
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as lock_connection:
        lock_connection.set_autocommit(False)
        with lock_connection.cursor() as cursor:
            for tries in count():
                cursor.execute(f"SET LOCAL {IDLE_SETTING} = 0")
                cursor.execute(f"SELECT pg_try_advisory_xact_lock({LOCK})")
                if cursor.fetchone()[0]:
                    break
                lock_connection.rollback()  # waiting pods must not use up the pool
                if not tries:
                    print("Waiting for another `porthole migrate` to finish.", flush=True)
                time.sleep(RETRY_SECONDS)
        yield
        with suppress(DatabaseError):  # if the connection was lost, so was the lock
            lock_connection.rollback()


def tune_planner() -> None:
    """A default of the role is the one kind of setting that reaches a pooler's connections."""
    with suppress(DatabaseError), connection.cursor() as cursor:  # `doctor` reports a failure
        database = _value("SELECT quote_ident(current_database())")
        for_role = f"ALTER ROLE SESSION_USER IN DATABASE {database}"
        # With a large history, the planner would have every list query compiled first.
        cursor.execute(f"{for_role} SET jit = off")
        # The default suits spinning disks, and has each poll read a whole table.
        if _value("SELECT source = 'default' FROM pg_settings WHERE name = 'random_page_cost'"):
            cursor.execute(f"{for_role} SET random_page_cost = 1.1")


def jit_is_on() -> bool:
    return _value("SELECT pg_jit_available()")


def abandoned_lock() -> int | None:
    """The server process that holds the lock outside a transaction, as release 0.1.0 left it."""
    return _value(
        "SELECT min(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) "
        f"WHERE locktype = 'advisory' AND granted AND objid = {LOCK}::oid "
        "AND state = 'idle' AND datname = current_database()"
    )


def _value(sql: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]
