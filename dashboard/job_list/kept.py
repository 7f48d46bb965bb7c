"""What a process keeps of queries over many jobs, for as long as those jobs' stamps allow.

An answer is kept under its query's SQL, which holds the viewer's scope. So only people who would
get the same rows share one.
"""

import re
from collections import OrderedDict
from collections.abc import Callable, Sized
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from dashboard.jobs.models import WATCHED, JobStamp
from dashboard.ui.filters import Rows
from tenants.access.prepared import prepared
from tenants.access.viewer import Viewer
from tenants.compiled import Prepared
from tenants.redis import digest

MOST_ROWS_KEPT = 400_000  # in each process, at about 130 bytes each
MOST_READ_AGAIN = 500  # namespaces. Past this, one pass over all jobs is as quick

# A job's owners change only with the `owner_uid` or `owner_resource` of a job in its namespace.
_STAMPED = {*WATCHED, "jobs_job", "jobs_ownership", "job_id", "owner_id"}
_ALIAS = re.compile(r' AS "\w+"')
_NAME = re.compile(r'"(\w+)"')

Answer = TypeVar("Answer", bound=Sized)
Stamps = frozenset[tuple[Any, ...]]


class _Entry(NamedTuple):
    answer: Any
    stamps: Stamps
    rows: int  # stands for the memory that it takes


class _Store:
    """Drops what was used longest ago."""

    def __init__(self) -> None:
        self.entries, self.rows, self.lock = OrderedDict[str, _Entry](), 0, Lock()

    def put(self, key: str, answer: Sized, stamps: Stamps) -> None:
        entry = _Entry(answer, stamps, 50 + len(answer) + 3 * len(stamps))
        with self.lock:
            earlier = self.entries.get(key)
            self.rows += entry.rows - (earlier.rows if earlier else 0)
            self.entries[key] = entry
            self.entries.move_to_end(key)
            while self.rows > MOST_ROWS_KEPT:
                self.rows -= self.entries.popitem(last=False)[1].rows

    def clear(self) -> None:
        with self.lock:
            self.entries.clear()
            self.rows = 0


_store = _Store()
forget_kept = _store.clear


def stamps_of(viewer: Viewer) -> Stamps:
    def build() -> Rows:
        return JobStamp.visible_to(viewer).values_list("namespace_uid", "namespace", "stamp")

    return frozenset(prepared(viewer, stamps_of, build).plain())


def kept(
    query: Prepared,
    stamps: Stamps,
    read: Callable[[Prepared], Answer],
    update: Callable[[Answer, Prepared, list[str]], Answer] | None = None,
) -> Answer:
    """`read(query)`, which threads share and so must not change.

    `update` gives the same from an earlier answer and the UIDs of the namespaces that have changed.
    Read `stamps` first: a change in between is then read again at the next request.
    """
    if not _follows_stamps(query.sql):
        return read(query)
    key = digest(query.sql, repr(query.params))
    earlier = _store.entries.get(key)
    answer: Answer
    if earlier and earlier.stamps == stamps:
        answer = earlier.answer
    elif earlier and update and len(uids := _changed(earlier.stamps, stamps)) <= MOST_READ_AGAIN:
        answer = update(earlier.answer, query, uids)
    else:
        answer = read(query)
    _store.put(key, answer, stamps)
    return answer


def within(query: Prepared, namespace_uids: list[str]) -> Prepared:
    """The rows of these namespaces. Both databases narrow to them before they join or group."""
    gaps = ", ".join(["%s"] * len(namespace_uids))
    sql = f"SELECT * FROM ({query.sql}) AS whole WHERE namespace_uid IN ({gaps})"
    return query._replace(sql=sql, params=[*query.params, *namespace_uids])


@lru_cache(maxsize=1024)
def _follows_stamps(sql: str) -> bool:
    """Whether the query names no table or column that could change without a stamp."""
    return bool(sql) and _STAMPED.issuperset(_NAME.findall(_ALIAS.sub("", sql)))


def _changed(before: Stamps, now: Stamps) -> list[str]:
    """Namesakes count too: a MultiKueue copy is listed by what became of its original."""
    names = {name for _, name, _ in before ^ now}
    return list({uid for stamps in (before, now) for uid, name, _ in stamps if name in names})
