"""The indexes that keep lists and usage quick beside a million deleted jobs.

A job's row is wide, so queries over many jobs read an index alone. Adding a column to such a query
without adding it here makes it several times slower: `python -m benchmarks --parts history` shows.
PostgreSQL allows an index 32 columns.
"""

from collections.abc import Sequence
from typing import Any

from django.db import connections
from django.db.models import Index, Q

# SQLite groups by the first few of these without sorting.
GROUPED = (
    *("namespace_uid", "namespace", "submitter", "kind", "state", "trouble", "ended_by"),
    "cluster_id",
)
_SCOPED = ("resource", "deleted", "owner_uid")
_SUMMED = (
    *("created", "active_until", "started", "finished", "usage_incomplete", "wait_total"),
    *("gpu_seconds", "cpu_seconds", "estimated_gpu_seconds", "last_state", "resumed"),
    *("several_types", "gpu_type", "memory_seconds"),
    *("measured_gpu_seconds", "busy_gpu_seconds", "idle_gpu_seconds"),
)
_JOINED = Q(original_uid__isnull=False)
_SEARCHED = ("search", "submitter_folded")


class TextIndex(Index):
    """Only SQLite's holds `texts`: PostgreSQL refuses a row whose entry passes 2,704 bytes."""

    def __init__(self, *, texts: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self.texts = texts

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **options: Any) -> Any:
        texts = self.texts if schema_editor.connection.vendor == "sqlite" else ()
        index = Index(fields=[*self.fields, *texts], name=self.name, condition=self.condition)
        return index.create_sql(model, schema_editor, using, **options)

    def deconstruct(self) -> Any:
        path, arguments, options = super().deconstruct()
        return path, arguments, options | {"texts": self.texts}


JOB_INDEXES = [
    TextIndex(
        name="jobs_grouped",
        fields=[*GROUPED, *_SCOPED, "owner_resource", "uid", *_SUMMED],
        texts=[*_SEARCHED, "queue"],
    ),
    TextIndex(name="jobs_newest", fields=["created", "uid"], texts=_SEARCHED),
    Index(name="jobs_by_person", fields=["submitter", "deleted"]),
    # History costs the lists of live jobs nothing.
    Index(
        name="live_jobs_grouped",
        fields=[*GROUPED, *_SCOPED, "uid", "created"],
        condition=Q(deleted=None),
    ),
    Index(
        name="live_jobs_newest",
        fields=["created", "uid", "namespace_uid", "cluster_id", *_SCOPED],
        condition=Q(deleted=None),
    ),
    Index(
        name="queued_jobs",
        fields=["namespace_uid", "created", "queue", "uid", "cluster_id", *_SCOPED],
        condition=Q(deleted=None, state="queued"),
    ),
    Index(name="deleted_jobs", fields=["deleted"], condition=Q(deleted__isnull=False)),
    Index(
        name="troubled_jobs",
        fields=["trouble", "deleted"],
        condition=Q(active_until=None, deleted__isnull=False),
    ),
    # A search also reads the names of all children.
    Index(
        name="jobs_by_owner",
        fields=["owner_uid", "name", "uid", "namespace_uid", "resource", "cluster_id"],
    ),
    Index(name="idle_jobs", fields=["idle_since", "uid"], condition=Q(idle_since__isnull=False)),
    Index(
        name="successes_by_group",
        fields=["namespace_uid", "group", "created", "name"],
        condition=Q(state="succeeded"),
    ),
    Index(name="idlest_jobs", fields=["idle_gpu_seconds"], condition=Q(idle_gpu_seconds__gt=0)),
    Index(name="jobs_by_pod_selector", fields=["pod_selector"]),
    Index(
        name="jobs_by_workload", fields=["workload_name"], condition=Q(workload_name__isnull=False)
    ),
    Index(name="copies_by_original", fields=["original_uid"], condition=_JOINED),
    Index(name="copies", fields=["uid", "original_uid"], condition=_JOINED),
]

# Rows in the index, then rows for each value of its first columns, as ANALYZE would write them.
_SQLITE_STATISTICS = {
    "jobs_grouped": "1000000 200",
    "live_jobs_grouped": "10000 20 3",
    "live_jobs_newest": "10000 1",
    "queued_jobs": "500 2",
}


def tell_sqlite_the_sizes(using: str, **_: object) -> None:
    """Without statistics, SQLite looks for a tenant's live jobs among all their history.

    ANALYZE would not do: it describes the database as it is, which at first is empty. This runs
    after every `migrate`, since rebuilding an index drops its statistics.
    """
    if connections[using].vendor != "sqlite":
        return
    with connections[using].cursor() as cursor:
        cursor.execute("ANALYZE sqlite_master")  # creates sqlite_stat1
        for index, sizes in _SQLITE_STATISTICS.items():
            cursor.execute("DELETE FROM sqlite_stat1 WHERE idx = %s", [index])
            cursor.execute(
                "INSERT INTO sqlite_stat1 "
                "SELECT tbl_name, name, %s FROM sqlite_master WHERE name = %s",
                [sizes, index],
            )
        cursor.execute("ANALYZE sqlite_master")  # reads it again
