"""Each way around `visible_to` and `in_cluster` is named here, with why it is safe."""

import re
from pathlib import Path

import dashboard

ROOT = Path(dashboard.__file__).parents[1]
PAGES = ("job_list", "job_page", "usage", "capacity", "queues", "ui", "sections.py")
PAGES += tuple(f"fleet/{name}.py" for name in ("api", "filters", "overview", "report", "views"))
PAGES += ("teams", "ownership/pages", "ownership/my_access")
OF_EVERY_TENANT = {
    "job_list/api.py": 1,  # the teams of visible jobs' namespaces
    "job_list/attention.py": 1,  # UIDs that only narrow visible jobs
    "job_list/choices.py": 3,  # subqueries that only narrow visible jobs
    "job_list/list_filter.py": 2,  # joined to visible jobs by AND
    "job_page/reads.py": 1,  # whether a visible job's own namespace still exists
    "ownership/my_access/asking.py": 2,  # whether kubeflow-view exists, and binds the viewer
    "ownership/pages/person.py": 1,  # a subquery that only narrows visible bindings
    "queues/blocked.py": 1,  # a subquery on the Workloads of visible jobs
    "sections.py": 2,  # the namespaces that the viewer's own bindings name; whether teams exist
    # These find UIDs through an index, and show only those among the visible jobs.
    "usage/from_jobs.py": 1,
    "usage/sums.py": 1,
    "usage/waste.py": 2,
}
# Below the pages, these read every cluster's rows. None joins by a name.
OF_EVERY_CLUSTER = (
    # By a UID that is already known to be this cluster's, or by a key with the cluster in it.
    *("accounting/matching.py", "accounting/pod_rows.py", "accounting/tasks.py"),
    *("accounting/unfinished.py", "jobs/failures/tasks.py", "measured/recording.py"),
    *("measured/peak_table.py", "measured/peaks.py"),
    *("tenants/readers.py", "tenants/sync/lease.py", "tenants/sync/state.py"),
    *("tenants/sync/store.py", "tenants/sync/tasks.py", "ops/health.py"),
    *("jobs/attribution.py", "jobs/ledger/booking.py", "jobs/ledger/keeping.py"),
    *("jobs/ledger/memberships.py", "jobs/ledger/posting.py", "jobs/ledger/reach.py"),
    # A team and a month's prices span clusters. Only the names of the viewer's teams come out.
    *("jobs/ledger/rights.py", "jobs/ledger/tariffs.py", "jobs/ledger/sums.py"),
    # They write rows, and give each its `cluster_id`.
    *("measured/tasks.py", "ownership/audit/pending.py", "ownership/audit/running.py"),
    *("ownership/changelog.py", "tenants/access/probing.py", "tenants/signin/models.py"),
    *(
        "accounting/multikueue.py",
        "jobs/multikueue.py",
        "jobs/tasks.py",
    ),  # a MultiKueue job and its copies
    "nodes/gpu_names.py",  # the models that names stand for, which all clusters must agree on
    "jobs/queryset.py",  # by the UIDs of the jobs that it was given
    # They apply a scope, which names its cluster.
    *("jobs/ledger/models.py", "jobs/models/stamp.py"),
    "fleet/models.py",
    *("jobs/models/job.py", "jobs/models/lookups.py", "jobs/failures/models.py"),
    *("nodes/models.py", "ownership/models.py"),
    *("ownership/audit/coverage.py", "ownership/audit/coverages.py"),
    *("tenants/access/stamps.py", "tenants/rows.py", "tenants/sync/rows.py"),
)


def uses(pattern, *, by_pages):
    found = {}
    for file in (*ROOT.glob("dashboard/**/*.py"), *ROOT.glob("tenants/**/*.py")):
        name = str(file.relative_to(ROOT)).removeprefix("dashboard/")
        if name.startswith(PAGES) == by_pages and "migrations" not in name:
            found[name] = len(re.findall(pattern, file.read_text()))
    return {name: count for name, count in found.items() if count}


def test_pages_read_other_tenants_rows_only_where_it_was_reviewed():
    assert uses(r"\.(unscoped|in_cluster)\b", by_pages=True) == OF_EVERY_TENANT


def test_other_clusters_rows_are_read_only_where_it_was_reviewed():
    assert sorted(uses(r"\.unscoped\b", by_pages=False)) == sorted(OF_EVERY_CLUSTER)


def test_pages_reach_the_api_server_only_through_the_viewer():
    # It reviews a service account, for a viewer who may create reviews.
    allowed = {"queues/operator_rights.py": 1}
    assert uses(r"cluster\.connect\(|unchecked_client", by_pages=True) == allowed
