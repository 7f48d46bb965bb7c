"""Porthole's processes on PostgreSQL, before two API servers that share their names."""

import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from dashboard.demo.crds import install_crds
from dashboard.demo.scenario import manifests as build
from dashboard.ops.commands.up import PORTHOLE
from dashboard.ops.processes import LOOPBACK, free_port, is_listening, wait_until
from tests.deploy.helm import LEAST, account_token, install
from tests.end_to_end.test_access import NAMES, readable, singled_out
from tests.faults.drill import killed, paused
from tests.support.cluster import LocalCluster
from tests.support.random_rbac import random_rbac
from tests.support.served import clusters_file
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, person, reads

PREFIXES = {"east": "", "west": "oidc:"}
WORKERS = {
    "east": ["--only=followers", "--cluster=east"],
    "west": ["--only=followers", "--cluster=west"],
    "tasks": ["--only=tasks"],
}


@pytest.fixture(scope="module")
def west(tmp_path_factory, provider):
    trust = provider.trust(username_prefix=PREFIXES["west"], groups_prefix=PREFIXES["west"])
    with LocalCluster(tmp_path_factory.mktemp("west"), oidc=trust) as west:
        install_crds(west.admin)
        yield west


@pytest.fixture(scope="module")
def entries(cluster, west):
    """West's account is made as docs/clusters.md says."""
    install(west, "porthole", {"rbacOnly": True, "impersonation": LEAST["impersonation"]})
    own = {
        "PORTHOLE_OIDC_USERNAME_PREFIX": PREFIXES["west"],
        "PORTHOLE_OIDC_GROUPS_PREFIX": PREFIXES["west"],
        "PORTHOLE_IMPERSONATE": False,
    }
    remote = west.kubeconfig_for_token(account_token(west, "porthole"))
    return [{"name": "east"}, {"name": "west", "kubeconfig": str(remote), "settings": own}]


@pytest.fixture(scope="module")
def stack_options(tmp_path_factory, entries):
    path = clusters_file(tmp_path_factory.mktemp("file") / "clusters.yaml", *entries)
    env = {"PORTHOLE_CLUSTERS_FILE": path}
    return {"env": env, "database": "postgresql", "workers": WORKERS, "web_processes": 2}


def rows(session, **query):
    response = session.get("/api/v1/jobs", params={"limit": 500, **query})
    assert response.status_code == 200, response.text
    return response.json()["items"]


def assert_soon(found, expected, seconds=30):
    with suppress(TimeoutError):
        wait_until(lambda: found() == expected(), "the cache to catch up", seconds)
    assert found() == expected()


def porthole(stack, *arguments, **env):
    command = [*PORTHOLE, *arguments]
    return subprocess.run(command, env=stack.env | env, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("seed", range(2))
def test_each_persons_rows_are_what_their_token_can_read_in_each(stack, west, provider, seed):
    dice, prefix = random.Random(seed), f"parity{seed}"
    servers = {"east": stack.cluster, "west": west}
    namespaces = [f"{prefix}-{letter}" for letter in "ab"]
    homes = (["east", "west"], ["east"], ["west"], [])
    people = [person(prefix, f"{prefix}-group-{number}") for number in range(len(homes))]
    jobs = {}
    for name, server in servers.items():
        for namespace in namespaces:
            server.admin.create(build.namespace(namespace))
        jobs[name] = [
            server.admin.create(build.job(kind, namespace, job, state="running"))
            for namespace in namespaces
            for kind in ("appwrapper", "argo")
            for job in NAMES
        ]
        named = [each for each, home in zip(people, homes, strict=True) if name in home]
        users = [PREFIXES[name] + each["email"] for each in named]
        least = reads(APPWRAPPERS) | {"resourceNames": [dice.choice(NAMES)]}
        grant(server.admin, dice.choice(namespaces), least, users=users)
        # As the other cluster would call them. Here these are other people.
        namesakes = "oidc:".removeprefix(PREFIXES[name])
        for manifest in random_rbac(
            dice,
            prefix=prefix,
            namespaces=namespaces,
            users=users,
            groups=[PREFIXES[name] + each["groups"][0] for each in named],
            targets=[("workload.codeflare.dev", "appwrappers"), ("argoproj.io", "workflows")],
            names=NAMES,
        ):
            server.admin.create(manifest)
        everyone = [namesakes + each["email"] for each in people]
        grant(server.admin, "", build.rule("*", "*"), users=everyone)

    for each, home in zip(people, homes, strict=True):
        session, token = stack.api(each), provider.id_token(each["sub"])

        def expected(token=token):
            return {
                (name, uid)
                for name, server in servers.items()
                for uid in readable(
                    server.admin, token, jobs[name], singled_out(server.admin, token)
                )
            }

        def shown(session=session):
            ours = [job for job in rows(session) if job["namespace"] in namespaces]
            return {(job["cluster"], job["uid"]) for job in ours}

        assert_soon(shown, expected)
        assert {name for name, _ in shown()} == set(home)
        assert {one["username"] for one in session.get("/api/v1/me").json()["clusters"]} == {
            each["email"],
            f"oidc:{each['email']}",
        }


def test_freezing_restoring_and_relisting_one_changes_nothing_of_the_other(stack, west, tmp_path):
    ada, team = person("ada"), new_namespace(stack.cluster.admin, "train", "tune")
    west.admin.create(build.namespace(team))
    west.admin.create(build.job("appwrapper", team, "train"))
    for name, server in (("east", stack.cluster), ("west", west)):
        grant(server.admin, team, build.rule("*", "*"), users=[PREFIXES[name] + ada["email"]])
    session = stack.api(ada)

    def assert_shown(*expected, seconds=30):
        def shown():
            return sorted(f"{job['cluster']}/{job['name']}" for job in rows(session))

        assert_soon(shown, lambda: list(expected), seconds)

    def of_the_east():
        jobs = "SELECT uid, version, deleted, state FROM jobs_job WHERE cluster_id = 1"
        lists = "SELECT source, first_listed FROM tenants_syncstate WHERE cluster_id = 1"
        gaps = "SELECT * FROM tenants_gap WHERE cluster_id = 1"
        return [sorted(stack.query(sql)) for sql in (jobs, lists, gaps)]

    assert_shown("east/train", "east/tune", "west/train")
    etcd, api_server = west.processes["etcd"], west.processes["apiserver"]
    with paused(etcd):
        shutil.copytree(west.folder / "etcd", tmp_path / "backup")
    for number in range(30):  # so that its versions are well past the backup's
        west.admin.apply(build.namespace(f"{team}-{number}"))
    west.admin.create(build.job("appwrapper", team, "tune"))
    assert_shown("east/train", "east/tune", "west/train", "west/tune")

    with paused(api_server):
        stack.cluster.admin.create(build.job("appwrapper", team, "test"))
        # Until its last decisions about her expire, west's rows stay.
        assert_shown("east/test", "east/train", "east/tune", seconds=90)
        answer = session.get("/api/v1/usage").json()
        assert "cluster-unreachable" in {one["code"] for one in answer["caveats"]}
        token = session.headers["Authorization"].removeprefix("Bearer ")
        listed = porthole(stack, "jobs", "-n", f"east/{team}", PORTHOLE_TOKEN=token)
        assert len(listed.stdout.splitlines()) == 4 and "west cannot be reached" in listed.stderr
        unknown = porthole(stack, "jobs", "-n", "only-there", PORTHOLE_TOKEN=token)
        assert unknown.returncode and "but west cannot be reached" in unknown.stderr
        status = session.get("/api/v1/status").json()["clusters"]
        assert [one["current"] for one in status] == [True, False]

    before = of_the_east()
    with killed(api_server), killed(etcd):
        shutil.rmtree(west.folder / "etcd")
        shutil.copytree(tmp_path / "backup", west.folder / "etcd")
    west.wait_ready()
    assert_shown("east/test", "east/train", "east/tune", "west/train", seconds=90)
    assert of_the_east() == before
    [lost] = [job for job in rows(session, include_deleted="true") if job["deleted"]]
    assert (lost["cluster"], lost["name"]) == ("west", "tune")


def test_a_swapped_or_repeated_kubeconfig_stops_the_start(stack, entries, tmp_path):
    ours, theirs = stack.env["KUBECONFIG"], entries[1]["kubeconfig"]
    before = stack.query("SELECT * FROM tenants_knowncluster ORDER BY id")
    for command, kubeconfigs, complaint in (
        ("worker", (theirs, ours), "of east .*stored as west. .*swapped.* line 1"),
        (
            "web",
            (ours, str(stack.cluster.admin_kubeconfig)),
            "of west .*the same cluster as east.* line 3",
        ),
    ):
        wrong = [
            {"name": name, "kubeconfig": path}
            for name, path in zip(PREFIXES, kubeconfigs, strict=True)
        ]
        path = clusters_file(tmp_path / "clusters.yaml", *wrong)
        port = [f"--port={free_port()}"] if command == "web" else []
        done = porthole(stack, command, *port, PORTHOLE_CLUSTERS_FILE=path)
        assert done.returncode == 1 and re.search(complaint, done.stderr), done.stderr
        assert "Traceback" not in done.stderr
    assert stack.query("SELECT * FROM tenants_knowncluster ORDER BY id") == before


def test_the_doctor_and_the_metrics_tell_the_clusters_apart(stack, west):
    stack.wait_synced()
    port = free_port()
    watching = stack.start("metrics", "web", f"--port={free_port()}", f"--metrics-port={port}")
    watching.wait_ready(lambda: is_listening(port))
    metrics = stack.stranger().get(f"http://{LOOPBACK}:{port}/metrics").text
    watching.stop()
    for name in PREFIXES:
        assert f'porthole_cache_age_seconds{{cluster="{name}",resource="{APPWRAPPERS}"}}' in metrics
    with killed(west.processes["apiserver"]):
        report = porthole(stack, "doctor").stdout
    west.wait_ready()
    failing = re.findall(r"^(\S.*)\n(?: .*\n)*? +FAIL", report, re.M)
    assert failing and all(title.startswith("west: ") for title in failing), report
    assert "east: Porthole's rights" in report


def test_threads_share_few_connections(stack):
    busy = person("busy")
    sessions = [stack.api(busy) for _ in range(32)]
    rows(sessions[0])  # which leaves the others no reviews to wait for
    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(rows, sessions))
    held = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
    # Two web processes, tasks, and each cluster's followers.
    assert stack.query(held)[0][0] <= 2 * 8 + 8 + 2 * 4
