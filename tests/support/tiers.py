"""Which tests are slow, which run on PostgreSQL too, and how workers share them out."""

import os

import pytest

EVERY_ROUTE = (
    "tests/isolation/test_every_route.py::test_nobody_finds_another_tenants_text_on_any_route"
)

# A test that uses one of these starts a control plane, Porthole, a browser or a package manager.
SLOW_FIXTURES = {
    "cluster",
    "own_cluster",
    "make_site",
    "stack",
    "demo",
    "browser",
    "npm",
    "prometheus",
}
# Tests by the start of their ids. These are slow without such a fixture.
SLOW_TESTS = (
    "tests/deploy/",
    "tests/dashboard/ops/doctor/test_command.py",
    "tests/dashboard/jobs/submitters/test_policy.py",
    "tests/dashboard/queues/test_upstream.py",
    "tests/tenants/signin/test_apiserver_parity.py",
)
# And these are worth their time in every run, unless they are marked `slow`.
QUICK_TESTS = (
    "tests/end_to_end/test_access.py",
    EVERY_ROUTE,
    "tests/tenants/access/test_decisions.py",
    "tests/tenants/access/test_scope.py",
    "tests/dashboard/test_api_schemas.py",
)
# These use the database only to get to their subject, so PostgreSQL would show nothing new.
NOT_ABOUT_SQL = (
    f"{EVERY_ROUTE}[impersonating",  # its narrower `quick` form makes the same queries
    "tests/isolation/test_every_route.py::test_live_reads",
    "tests/isolation/test_two_clusters.py::test_nobody_finds",  # its others make the same queries
    "tests/isolation/test_two_clusters.py::test_the_other",
    "tests/dashboard/queues/test_recordings.py",
    "tests/release/test_surface.py",
    "tests/browser/",
    "tests/dashboard/ops/doctor/",
    "tests/dashboard/job_page/test_access.py",
    "tests/dashboard/job_page/test_commands.py",
    "tests/dashboard/job_page/test_logs.py",
    "tests/dashboard/ownership/test_asking.py",
    "tests/dashboard/ownership/test_commands.py",
    "tests/dashboard/queues/test_upstream.py",
    "tests/tenants/signin/test_apiserver_parity.py",
    "tests/tenants/signin/test_in_a_browser.py",
    "tests/tenants/signin/test_strict_provider.py",
    "tests/tenants/signin/test_token_review.py",
    "tests/tenants/sync/test_upstream_crds.py",
    "tests/tenants/access/test_fairness.py",
    "tests/tenants/access/test_webhook.py",
    # The other tests of these files make the same queries.
    "tests/dashboard/accounting/test_recordings.py::test_it_ends_as_its_header_says",
    "tests/dashboard/accounting/test_sharing.py::test_alibaba",
    "tests/dashboard/fleet/test_sums.py::test_production",
    "tests/dashboard/job_page/test_endings.py::test_a_recorded_ending",
    "tests/dashboard/job_page/test_page.py::test_every_kind",
    "tests/dashboard/kinds/test_bad_input.py::test_every_field",
    "tests/dashboard/nodes/test_intervals.py::test_a_year",
    "tests/dashboard/queues/test_live_recordings.py::test_every_job",
)
# These run first, so that no worker starts one of them when the others are nearly done.
LONGEST = (
    "demo",
    "tests/kubelet/",
    "tests/isolation/",
    "tests/end_to_end/",
    "tests/faults/",
    "tests/dashboard/ops/commands/",
    "tests/deploy/",
)
MOST_WORKERS = 6


def pytest_addoption(parser):
    parser.addoption(
        "--real-time", action="store_true", help="run every fault drill with production timers"
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests spend much of their time waiting."""
    return min(len(os.sched_getaffinity(0)) + 1, MOST_WORKERS)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(session, config, items):
    if config.args_source == pytest.Config.ArgsSource.TESTPATHS and not session.testsfailed:
        for start in QUICK_TESTS:
            if not any(item.nodeid.startswith(start) for item in items):
                raise pytest.UsageError(f"QUICK_TESTS names {start}, but no test's id starts so.")
    # Markers go on before `-m` and xdist read them. The order is set after pytest-django's.
    groups = {item: group(item) for item in items}
    for item in items:
        if is_slow(item):
            item.add_marker("slow")
        if touches_sql(item) and not is_further_seed(item):
            item.add_marker("database")
        item.add_marker(pytest.mark.xdist_group(groups[item]))
    yield
    items.sort(key=lambda item: (urgency(groups[item]), groups[item]))


def is_slow(item):
    if item.nodeid.startswith(QUICK_TESTS):
        return False
    return bool(SLOW_FIXTURES & set(item.fixturenames)) or item.nodeid.startswith(SLOW_TESTS)


def touches_sql(item):
    uses = {"db", "transactional_db"} & set(item.fixturenames)
    return (uses or item.get_closest_marker("django_db")) and not item.nodeid.startswith(
        NOT_ABOUT_SQL
    )


def is_further_seed(item):
    """It gives the same queries other values."""
    return hasattr(item, "callspec") and item.callspec.params.get("seed", 0) > 0


def group(item):
    """One worker runs a whole group, so that its servers start once."""
    return "demo" if "demo" in item.fixturenames else item.nodeid.partition("::")[0]


def urgency(group):
    return next((rank for rank, each in enumerate(LONGEST) if group.startswith(each)), len(LONGEST))
