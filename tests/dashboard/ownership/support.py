from dashboard.demo.scenario import manifests as build
from dashboard.ownership.audit.checks import AUDITED
from dashboard.ownership.tasks import audit
from tenants.models import SyncState
from tests.support.site import unique


def settle(site):
    """Brings the cache, and then the findings, up to the cluster."""
    first = not SyncState.objects.exclude(first_listed=None).exists()
    site.sync(*([] if first else [resource.key for resource in AUDITED]))
    audit()


def findings(client, **query):
    return client.get("/api/v1/findings", {"limit": 500, **query}).json()


def found(client, **query):
    return {(item["namespace"], item["rule"]) for item in findings(client, **query)["items"]}


def new_profile(admin, owner="olga@example.org", **options):
    """A healthy Profile with all that its controller makes. Returns the Profile."""
    profile = admin.create(build.profile(unique("lab"), owner, **options))
    for manifest in build.profile_objects(profile):
        admin.create(manifest)
    return profile
