from dashboard.demo.scenario import manifests as build
from tenants.sync import store
from tenants.sync.registry import SOURCES
from tests.dashboard.jobs.kinds.watching import at
from tests.support.site import unique


def show_pod(job, namespace_uid, started, finished, *, gpus, created=None):
    """A finished pod of this job, as the watch would see it. Times are in hours, as for `at`."""
    times = {"created": started if created is None else created, "started": started}
    times = {name: at(hours) for name, hours in (times | {"finished": finished}).items()}
    container = {"name": "main", "image": "x", "resources": {"limits": {build.GPU: str(gpus)}}}
    pod = build.pod(job, unique("pod"), state="Completed", container=container, **times)
    seen = store.observe(SOURCES["pods"], pod)
    seen.namespace_uid = namespace_uid
    store.save(SOURCES["pods"], [seen], now=at(finished))
