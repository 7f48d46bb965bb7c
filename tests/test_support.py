"""The short cuts in tests/support give what the long way does."""

from datetime import timedelta

from django.db.models import F

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.objects import resource
from tenants import clock
from tenants.sync.freshness import CacheState
from tenants.sync.registry import SOURCES
from tenants.sync.state import SyncState
from tests.support.etcd import Contents
from tests.support.site import unique
from tests.support.tenancy import new_namespace


def test_etcd_tells_which_resources_have_objects(site):
    def with_objects():
        contents, resources = Contents(site.cluster), [one.resource for one in SOURCES.values()]
        listed = {
            one.key
            for one in resources
            if site.admin.list(one.api_version(one.versions[0]), one.kind)
        }
        assert {one.key for one in resources if contents.has_objects(one)} == listed
        return listed

    with_objects()
    home, dra = new_namespace(site.admin, "train"), "resource.k8s.io/v1"
    pool = {"name": "pool", "generation": 1, "resourceSliceCount": 1}
    site.create(
        build.node(unique("node")),
        build.job("job", home, "plain"),
        build.bare_pod(home, "bare"),
        build.role(home, "role", [build.rule("", "pods")]),
        resource("v1", "ResourceQuota", home, "quota"),
        resource(dra, "ResourceClaim", home, "claim") | {"spec": {}},
        resource(dra, "ResourceSlice", "", unique("slice"))
        | {"spec": {"driver": "gpu.example.org", "allNodes": True, "pool": pool}},
    )
    contents = Contents(site.cluster)
    built_in = {name for name, one in SOURCES.items() if not contents.definition(one.resource)}
    assert with_objects() > built_in


def test_a_sync_of_everything_leaves_the_states_that_lists_would(site):
    def states():
        fields = ("source", "status", "api_version", "listed_with", "problem")
        return sorted(SyncState.unscoped.exclude(first_listed=None).values_list(*fields))

    site.sync()
    quickly = states()
    site.sync(*SOURCES)
    assert quickly == states() and len(quickly) == len(SOURCES)


def test_a_synced_cache_stays_current_until_a_test_dates_it_back(site):
    site.sync("namespaces")
    soon = clock.now() + timedelta(minutes=5)
    assert CacheState(site.served).of("namespaces").current(soon)
    SyncState.unscoped.update(confirmed=F("confirmed") - timedelta(seconds=1))
    assert not CacheState(site.served).of("namespaces").current(soon)
