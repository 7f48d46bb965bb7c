"""`porthole migrate --from FILE`: carries an install's data from SQLite into PostgreSQL."""

from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import Error, connection, connections, models, transaction
from django.db.migrations.executor import MigrationExecutor

from dashboard.config import storage
from dashboard.config.postgresql.base import IDLE_SETTING
from dashboard.jobs.models import JobStamp
from dashboard.ops.processes import CommandError
from tenants.sync.bulk import insert
from tenants.sync.state import SyncState

SOURCE = "copied"  # the file's alias among Django's connections
ROWS_AT_ONCE = 2000


def open_source(file: Path) -> None:
    if connection.vendor != "postgresql":
        raise CommandError("--from copies into PostgreSQL, so DATABASE_URL must lead there.")
    if not file.is_file():
        raise CommandError(f"--from must name a file such as porthole.sqlite3, and {file} is none.")
    # Without Porthole's own options, a transaction takes no lock that a running install needs.
    own = {"ENGINE": storage.SQLITE, "NAME": f"{file.absolute().as_uri()}?mode=ro", "OPTIONS": {}}
    connections.settings[SOURCE] = connection.settings_dict | own
    try:
        executor = MigrationExecutor(connections[SOURCE])
    except Error as error:
        raise CommandError(f"{file} cannot be read as a SQLite database: {error}.") from error
    applied, known = executor.loader.applied_migrations, executor.loader.graph.nodes
    if applied.keys() != known.keys():
        raise CommandError(
            f"{file} is not the database of this release of Porthole. "
            "Run the same release on it first, and then copy."
        )


def copy_source() -> int:
    """All rows as of one moment, or none. Returns how many."""
    # Django's own tables hold only sessions, which a new secret key ends, and what migrating makes.
    own = (app for app in apps.get_app_configs() if app.name.startswith(("tenants", "dashboard")))
    tables = [model for app in own for model in app.get_models(include_auto_created=True)]
    tables.remove(JobStamp)  # copying the jobs writes these
    try:
        with closing(connections[SOURCE]), transaction.atomic(SOURCE), transaction.atomic():
            _empty(tables)
            copied = sum(map(_copy, tables))
            _run(*connection.ops.sequence_reset_sql(no_style(), tables))
    except Error as error:
        raise CommandError(f"Nothing was copied: {error}") from error
    _run("ANALYZE")
    return copied


def _empty(tables: list[type[models.Model]]) -> None:
    """Of the few rows that migrating, or starting against no cluster, leaves."""
    _run(f"SET LOCAL {IDLE_SETTING} = 0")  # the file may be on a slow disk
    if SyncState._base_manager.exclude(first_listed=None).exists():
        raise CommandError(
            "The database at DATABASE_URL already holds a cluster's data, and is left as it is. "
            "Copy into an empty one."
        )
    _run(*connection.ops.sql_flush(no_style(), [model._meta.db_table for model in tables]))


def _copy(model: type[models.Model]) -> int:
    names = [field.attname for field in model._meta.concrete_fields]
    source: Any = model._base_manager.using(SOURCE).values_list(*names)
    rows, count = source.iterator(ROWS_AT_ONCE), 0
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        insert(model, names, batch)
        count += len(batch)
    return count


def _run(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
