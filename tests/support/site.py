"""The product inside the test process, in front of a real API server and Redis.

Nothing runs in the background: the cache moves only when a test calls `sync` or `follow`.
"""

import secrets
import threading
from datetime import timedelta

from django.test import Client
from django.utils import timezone

from dashboard.jobs import attribution
from tenants import clock
from tenants.access.cluster_viewer import ClusterViewer
from tenants.clusters import FIRST, cluster_with, clusters
from tenants.identity import Identity
from tenants.kube.deadline import Deadline
from tenants.kube.listing import served_version
from tenants.kube.resources import PODS
from tenants.signin import session
from tenants.signin.claims import SignIn
from tenants.sync.follower import Follower
from tenants.sync.freshness import SourceState
from tenants.sync.lease import Lease
from tenants.sync.registry import SOURCES
from tenants.sync.state import Gap, Status, SyncState
from tenants.sync.tasks import create_states
from tests.support.etcd import Contents

# The times at which `Site.sync` confirmed a source. A test that wants an older cache sets another.
SYNCED = set()


def keep_syncs_current(monkeypatch):
    """No watch runs, so a slow test would find its cache out of date, or a gap between lists."""
    current, note_list = SourceState.current, Gap.note_list

    def is_current(state, now):
        return current(state, min(now, state.confirmed) if state.confirmed in SYNCED else now)

    def note_unless_synced(cluster, source, since, until):
        if since not in SYNCED:
            note_list(cluster, source, since, until)

    monkeypatch.setattr(SourceState, "current", is_current)
    monkeypatch.setattr(Gap, "note_list", note_unless_synced)


def unique(stem):
    """A name that no other test uses, since tests share a cluster."""
    return f"{stem}-{secrets.token_hex(3)}"


class Site:
    """With several clusters, each has a Site of its own. A client is signed in to all."""

    def __init__(self, cluster, cluster_id=FIRST):
        self.cluster, self.admin, self.cluster_id = cluster, cluster.admin, cluster_id
        create_states(self.served)

    @property
    def served(self):
        return cluster_with(self.cluster_id)

    def create(self, *manifests):
        return [self.admin.create(manifest) for manifest in manifests]

    def follower(self, source):
        lease = Lease.claim(
            self.served, source, SyncState.in_cluster(self.served).get(source=source).epoch
        )
        return Follower(SOURCES[source], lease, threading.Event())

    def sync(self, *sources):
        """List these sources, or all of them, into the cache."""
        contents = None if sources else Contents(self.cluster)
        states = {one.source: one for one in SyncState.in_cluster(self.served)}
        for source in sources or SOURCES:
            follower = Follower(SOURCES[source], Lease(states[source]), threading.Event())
            if not (contents and self._confirm_empty(follower, contents)):
                (follower := self.follower(source)).list()
            SYNCED.add(follower.state.confirmed)
            attribution._attributor_during.cache_clear()  # workers wait two seconds for this

    def _confirm_empty(self, follower, contents):
        """Most sources have no objects and no rows. This notes that at a tenth of a list's cost."""
        source, state = follower.source, follower.state
        resource = source.resource
        if state.first_listed:
            untouched = state.confirmed in SYNCED and state.cursor <= contents.revision
            untouched &= state.listed_with == follower.fingerprint and resource != PODS
        else:
            untouched = state.status == Status.PENDING
        rows = source.model.in_cluster(self.served).filter(resource=resource.key)
        if not untouched or contents.has_objects(resource) or rows.exists():
            return False
        known = (resource, contents.definition(resource))
        if not self.cluster.versions.get(known):
            self.cluster.versions[known] = served_version(follower.client(), resource, Deadline(30))
        if not (version := self.cluster.versions[known]):
            return False
        now = clock.now()
        follower.confirm(
            now,
            Status.FOLLOWING,
            api_version=version,
            cursor=contents.revision,
            listed_with=follower.fingerprint,
            first_listed=state.first_listed or now,
        )
        return True

    def viewer(self, username, *groups):
        return ClusterViewer(self.served, Identity(username, groups))

    def client(self, username, *groups):
        client = Client(headers={"host": "127.0.0.1"})
        stored = client.session
        expires = timezone.now() + timedelta(hours=1)
        identities = {one.id: Identity(username, groups) for one in clusters()}
        session.store(stored, SignIn(identities, username, expires))
        stored.save()
        return client
