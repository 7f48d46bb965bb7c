"""One pure reader per kind of job. A new kind is a module with a `Kind`, and a line here."""

from dashboard.jobs.kinds import appwrapper, argo, flyte, notebook, pytorchjob, ray
from dashboard.jobs.kinds.kind import Kind

KINDS: dict[str, Kind] = {
    kind.key: kind
    for kind in (
        appwrapper.KIND,
        flyte.KIND,
        argo.KIND,
        pytorchjob.KIND,
        ray.JOB,
        ray.CLUSTER,
        notebook.KIND,
    )
}
