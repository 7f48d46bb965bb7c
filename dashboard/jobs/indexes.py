"""The indexes that keep lists and usage quick beside a million deleted jobs.

A job's row is wide, so queries over many jobs read an index alone. Adding a column to such a query
without adding it here makes it several times slower: `python -m benchmarks --parts history` shows.
"""

from collections.abc import Sequence
from typing import Any

from django.db.models import Index, Q

# SQLite groups by the first few of these without sorting.
GROUPED = ("namespace_uid", "namespace", "submitter", "kind", "state", "trouble")
_SCOPED = ("resource", "deleted", "owner_uid")
_SUMMED = (
    *("created", "active_until", "started", "finished", "usage_incomplete", "wait_total"),
    *("gpu_seconds", "cpu_seconds", "estimated_gpu_seconds", "last_state", "resumed"),
    *("several_types", "gpu_type", "memory_seconds"),
    *("measured_gpu_seconds", "busy_gpu_seconds", "idle_gpu_seconds"),
)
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
        fields=["created", "uid", "namespace_uid", *_SCOPED],
        condition=Q(deleted=None),
    ),
    Index(name="deleted_jobs", fields=["deleted"], condition=Q(deleted__isnull=False)),
    # A search also reads the names of all children.
    Index(name="jobs_by_owner", fields=["owner_uid", "name", "uid", "namespace_uid", "resource"]),
    Index(name="idle_jobs", fields=["idle_since", "uid"], condition=Q(idle_since__isnull=False)),
    Index(name="jobs_by_pod_selector", fields=["pod_selector"]),
]
