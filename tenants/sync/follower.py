"""The list-then-watch loop that keeps one source's rows equal to the cluster."""

import logging
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from importlib.metadata import version as package_version
from threading import Event, Lock
from typing import Any

from django.db.models import Q

from tenants import clock, database, raw
from tenants.batches import batched
from tenants.kube import errors
from tenants.kube.client import Client, Params
from tenants.kube.deadline import Deadline
from tenants.kube.decoding import collect
from tenants.kube.listing import Page, most_bytes, pages, resource_version, served_version
from tenants.kube.resources import NAMESPACES
from tenants.kube.watching import watch
from tenants.redis import digest
from tenants.sync import store
from tenants.sync.lease import Lease
from tenants.sync.placing import place
from tenants.sync.registry import Source
from tenants.sync.state import Gap, Status, SyncState, Tombstone
from tenants.sync.survivors import move_survivors
from tenants.timers import (
    CALL_SECONDS,
    FIRST_BACKOFF_SECONDS,
    LONGEST_BACKOFF_SECONDS,
    PAGE_SECONDS,
    WATCH_GRACE_SECONDS,
    WATCH_SECONDS,
)

logger = logging.getLogger(__name__)

Slice = Sequence[store.Observation]

SLICE_SECONDS = 1.0
RELEASE = package_version("porthole-dashboard")
# Followers that list take turns. Python runs one thread at a time anyway, and a transaction that
# shares it with ten busy threads would hold the database's lock ten times as long.
_turns = Lock()


class Follower:
    def __init__(self, source: Source, lease: Lease, stopping: Event) -> None:
        self.source, self.lease, self.stopping = source, lease, stopping
        self.state, self.cluster = lease.state, lease.cluster
        own_settings = sorted(self.cluster.config.typed.items())
        self.fingerprint = digest(RELEASE, source.read_with, repr(own_settings))

    def run(self, seconds: float) -> bool:
        """Lists or watches for about `seconds`, or returns False once the resource proves absent.

        It holds no database connection while it waits. May raise LeaseLost.
        """
        end = time.monotonic() + seconds
        if self.source.resource.namespaced and not self.state.first_listed:
            self.let_namespaces_go_first()
        while not self.stopping.is_set():
            try:
                if not self.state.listed_with:
                    if not self.list():
                        return False
                elif self.watch() and self.state.listed_with != self.fingerprint:
                    self.list()  # for a new release or setting. Catching up first leaves no gap
            except errors.ClusterError as error:
                self.back_off(error)
            if time.monotonic() >= end:
                break
        return True

    def pause(self, seconds: float) -> bool:
        database.release()
        return self.stopping.wait(seconds)

    def let_namespaces_go_first(self) -> None:
        """Wait briefly for the Namespace list. Without it, each namespace takes a request."""
        states = SyncState.in_cluster(self.cluster)
        listing = states.filter(source=NAMESPACES.key, status=Status.PENDING)
        end = time.monotonic() + CALL_SECONDS
        while listing.exists() and time.monotonic() < end and not self.pause(0.1):
            pass

    def list(self) -> bool:
        """Replace the rows with the cluster's objects. Says whether the resource is installed."""
        began = clock.now()
        # If the watch broke off, what is gone may have ended in any way since it was confirmed.
        last_seen = None if self.state.listed_with else self.state.confirmed
        if self.state.first_listed:
            self.check_cluster()
        version = served_version(self.client(), self.source.resource, Deadline(CALL_SECONDS))
        if version is None:
            self.delete_missing(set(), self.state.cursor, last_seen)
            self.confirm(began, Status.ABSENT, api_version="", listed_with="")
            return False
        self.lease.record(api_version=version)
        listed: set[str] = set()
        as_of = 0
        types = store.type_fields(self.source, version)
        for page in self.pages_read_ahead():
            if not as_of and page.version < self.state.cursor:
                self.forget_versions()
            as_of = page.version
            read = (
                store.observe(self.cluster, self.source, types | obj, as_of=as_of)
                for obj in page.drain()
            )
            for seen in self.in_turns(self.in_slices(read)):
                listed.update(each.uid for each in seen)
                place(self.cluster, self.source, seen, Deadline(PAGE_SECONDS))
                with self.turn(), self.lease.held():
                    store.save(self.cluster, self.source, seen)
                    self.lease.record()
        # Move the cursor first, or a refresh with an older read could add a deleted object back.
        self.lease.record(cursor=as_of, listed_with="")
        self.delete_missing(listed, as_of, last_seen)
        with self.lease.held():
            if self.state.first_listed and (since := self.state.confirmed):
                Gap.note_list(self.cluster, self.source.name, since, began)
                if self.source.relisted:
                    self.source.relisted(self.cluster, since, began)
            self.confirm(
                began,
                Status.FOLLOWING,
                cursor=as_of,
                listed_with=self.fingerprint,
                first_listed=self.state.first_listed or began,
            )
        move_survivors(self.source, self.lease)
        return True

    def watch(self) -> bool:
        """Applies one watch request's events. Says whether it has caught up."""
        cursor = self.state.cursor
        began = time.monotonic()
        params = {"resourceVersion": cursor, "timeoutSeconds": WATCH_SECONDS}
        deadline = Deadline(WATCH_SECONDS + WATCH_GRACE_SECONDS)
        with closing(watch(self.client(), self.path(), params, deadline)) as batches:
            for events in batches:
                cursor = resource_version(events[-1].object)
                read = (
                    store.observe(
                        self.cluster, self.source, event.object, gone=event.type == "DELETED"
                    )
                    for event in events
                    if event.type != "BOOKMARK"
                )
                for seen in self.in_slices(read):
                    self.apply(seen)
                database.release()
        ended = clock.now()
        lasted = time.monotonic() - began
        # A watch also ends cleanly when etcd is frozen. Only a consistent read shows that the
        # server is keeping up, and that its versions have not gone backwards.
        probe = self.client().get(self.path(), Deadline(CALL_SECONDS), {"limit": 1})
        if resource_version(probe) < cursor:
            raise errors.Expired("The cluster's versions went backwards.")
        if caught_up := WATCH_SECONDS - 1 <= lasted <= WATCH_SECONDS + WATCH_GRACE_SECONDS:
            self.confirm(ended, Status.FOLLOWING, cursor=cursor)
        else:
            # The watch was cut short, or read too slowly: events may still be waiting.
            self.lease.record(cursor=cursor)
            self.pause(FIRST_BACKOFF_SECONDS)
        move_survivors(self.source, self.lease)
        return caught_up

    @contextmanager
    def turn(self) -> Iterator[None]:
        database.release()
        while not _turns.acquire(timeout=CALL_SECONDS):
            self.lease.record()
            database.release()
        try:
            yield
        finally:
            _turns.release()

    def in_turns(self, slices: Iterator[Slice]) -> Iterator[Slice]:
        while True:
            with self.turn():
                seen = next(slices, None)
            if seen is None:
                return
            yield seen

    def in_slices(self, read: Iterable[store.Observation]) -> Iterator[Slice]:
        """Splits reading into slices of about a second, as a whole page could outlast the lease."""
        seen, end = [], time.monotonic() + SLICE_SECONDS
        for each in read:
            seen.append(each)
            if time.monotonic() > end:
                yield seen
                self.lease.record()
                seen, end = [], time.monotonic() + SLICE_SECONDS
        if seen:
            yield seen

    def apply(self, observations: Sequence[store.Observation]) -> None:
        place(self.cluster, self.source, observations, Deadline(CALL_SECONDS))
        with self.lease.held():
            # Events that change no summary, such as node heartbeats, write nothing.
            if store.save(self.cluster, self.source, observations):
                self.lease.record(cursor=observations[-1].version)

    def pages_read_ahead(self) -> Iterator[Page]:
        """The API server prepares the next page while this one is being stored."""
        remaining = pages(self.fetch_page)
        self.client()  # so that only this thread uses the database
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(next, remaining, None)
            while True:
                database.release()
                try:
                    page = coming.result(timeout=CALL_SECONDS)
                except TimeoutError:
                    self.lease.record()
                    continue
                if page is None:
                    return
                coming = reader.submit(next, remaining, None)
                yield page

    def fetch_page(self, params: Params) -> raw.Json:
        chunks = self.client().stream(self.path(), Deadline(PAGE_SECONDS), params)
        return collect(chunks, most_bytes(params))

    def delete_missing(self, listed: set[str], as_of: int, last_seen: datetime | None) -> None:
        uids = store.missing(self.cluster, self.source, listed, as_of)
        for batch in batched(uids):
            with self.lease.held():
                store.save_deleted(self.cluster, self.source, batch, as_of, last_seen)
                self.lease.record()

    def forget_versions(self) -> None:
        """Forgets stored versions, which after a restore of etcd would outrank the real ones."""
        with self.lease.held():
            own = Q(resource=self.source.resource.key)
            self.source.model.in_cluster(self.cluster).filter(own).update(version=0)
            Tombstone.in_cluster(self.cluster).filter(own).delete()
            self.lease.record(cursor=0)

    def confirm(self, as_of: datetime, status: Status, **fields: Any) -> None:
        self.lease.record(confirmed=as_of, status=status, problem="", failures=0, **fields)

    def back_off(self, error: errors.ClusterError) -> None:
        left_out = self.source.is_left_out(self.state.status, self.state.first_listed)
        if not left_out:
            logger.warning("Following %s: %s", self.source.name, self.cluster.named(str(error)))
        failures = self.state.failures + 1
        delay = min(FIRST_BACKOFF_SECONDS * 2 ** min(failures, 10), LONGEST_BACKOFF_SECONDS)
        delay *= random.uniform(0.5, 1)
        fields: dict[str, Any] = {"failures": failures}
        match error:
            case errors.Expired() | errors.NotFound():
                fields["listed_with"] = ""
            case errors.Forbidden():
                problem = f"Porthole's own account may not read {self.source.resource.key}."
                fields |= {"status": Status.FORBIDDEN, "problem": problem}
            case errors.Unavailable():
                delay = max(delay, error.retry_after)
                fields |= {"status": Status.FAILING, "problem": str(error)}
            case _:
                problem = f"The API server cannot list {self.source.resource.key}."
                fields |= {"status": Status.FAILING, "problem": problem, "listed_with": ""}
        if left_out:
            fields = {"failures": failures}  # the source stays left out until a list succeeds
        self.lease.record(extra_seconds=delay, **fields)
        self.pause(delay)

    def client(self) -> Client:
        return self.cluster.connect(Deadline(CALL_SECONDS))

    def check_cluster(self) -> None:
        """A list of another cluster, at the same address, would mark every row deleted."""
        with suppress(errors.Forbidden):  # the list itself tells which right is missing
            self.cluster.check(Deadline(CALL_SECONDS))

    def path(self) -> str:
        return self.source.resource.path(self.state.api_version)
