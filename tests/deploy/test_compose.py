"""docker-compose.yml as Compose reads it, and its services as processes."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from dashboard.demo.scenario.people import ADA
from dashboard.ops.processes import LOOPBACK, Supervisor, wait_until
from dashboard.ops.programs import user_cache
from tests.dashboard.ops.commands.watching import job_names
from tests.deploy.containers import Container, require_sandbox
from tests.deploy.helm import INTEGRATIONS, ROOT, account_token, install
from tests.support.programs import program
from tests.support.servers import Postgres, Redis
from tests.support.site import unique
from tests.support.stack import Session, clean_environment
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, person, reads


@pytest.fixture
def compose(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def services(*options):
        command = [program("docker-compose"), *options, "config", "--format=json"]
        result = subprocess.run(
            command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
        )
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout)["services"]

    return services


def test_the_demo_is_opt_in_needs_no_settings_and_stays_on_this_machine(compose):
    assert "demo" not in compose()
    services = compose("--profile=demo")
    published = [port for service in services.values() for port in service.get("ports", [])]
    assert {(port["host_ip"], port["target"]) for port in published} == {
        (LOOPBACK, 8000),
        (LOOPBACK, 8001),
    }


def test_the_demos_command_runs_on_a_read_only_root(compose, tmp_path):
    require_sandbox()
    for name in ("etcd", "kube-apiserver", "redis-server", "prometheus"):
        program(name)
    mounts = {"/data": (tmp_path, False), "/data/porthole": (user_cache(), True)}
    demo = Container({"XDG_CACHE_HOME": "/data"}, mounts)
    with Supervisor(tmp_path) as processes:
        child = demo.start(processes, "demo", compose("--profile=demo")["demo"]["command"])
        child.wait_ready(lambda: "Ctrl-C" in child.output(), timeout=600)
        assert job_names(Session(demo.url()).sign_in(sub=ADA.sub))


def test_its_services_serve_a_cluster(compose, tmp_path, cluster, provider):
    require_sandbox()
    release, team, ada = unique("porthole"), new_namespace(cluster.admin, "train"), person("ada")
    grant(cluster.admin, team, reads(APPWRAPPERS), users=[ada["email"]])
    install(cluster, release, {"rbacOnly": True, "impersonation": {"mode": "off"}})
    secrets, data = tmp_path / "secrets", tmp_path / "data"
    secrets.mkdir()
    data.mkdir()
    config = [program("kubectl"), "config", "view", "--flatten"]
    kubeconfig = cluster.kubeconfig_for_token(account_token(cluster, release))
    (secrets / "kubeconfig").write_bytes(
        subprocess.check_output([*config, f"--kubeconfig={kubeconfig}"])
    )
    shutil.copy(provider.ca_file, secrets / "ca.crt")
    files = {
        "clusters": [{"name": "east"}],
        "kinds": [{"key": "trial", "group": "lab.test", "version": "v1", "plural": "trials"}],
        "prices": INTEGRATIONS["prices"],
        "teams": {"vision": {"namespaces": [team]}},
    }
    files["kinds"][0]["kind"] = "Trial"
    for name, content in files.items():
        (secrets / f"{name}.yaml").write_text(json.dumps(content))
    (tmp_path / ".env").write_text(
        re.sub(r"# (\w+=\S+yaml)", r"\1", (ROOT / ".env.example").read_text())
        + f"POSTGRES_PASSWORD=p@ss/word\nPORTHOLE_OIDC_ISSUER={provider.issuer}\n"
        + "PORTHOLE_OIDC_CLIENT_SECRET=any\nPORTHOLE_OIDC_CA_FILE=/etc/porthole/ca.crt\n"
    )
    services = compose()
    assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] == "p@ss/word"

    with ExitStack() as stack:
        postgres, redis = (
            stack.enter_context(Postgres(tmp_path)),
            stack.enter_context(Redis(tmp_path)),
        )
        processes = stack.enter_context(Supervisor(tmp_path))

        def container(service):
            env = dict(service["environment"])
            env["DATABASE_URL"] = env["DATABASE_URL"].replace(
                "postgres:5432/porthole", f"{LOOPBACK}:{postgres.port}/postgres"
            )
            env["REDIS_URL"] = env["REDIS_URL"].replace("redis:6379", f"{LOOPBACK}:{redis.port}")
            mounts = {
                volume["target"]: (tmp_path / volume["source"], volume.get("read_only", False))
                for volume in service["volumes"]
            }
            made = Container(env, mounts)
            made.env["PORTHOLE_URL"] = env["PORTHOLE_URL"].replace("8000", str(made.ports[8000]))
            return made

        migrate = services["migrate"]
        container(migrate).start(processes, "migrate", migrate["command"]).wait_success()
        running = {}
        for name in ("web", "worker", "tasks", "beat"):
            for number in range(services[name].get("deploy", {}).get("replicas", 1)):
                each = running[f"{name}-{number}"] = container(services[name])
                each.start(processes, f"{name}-{number}", services[name]["command"])
        for name in ("web-0", "worker-0", "worker-1"):
            test = services[name[:-2]]["healthcheck"]["test"][1:]
            processes[name].wait_ready(lambda n=name, t=test: not running[n].exec(*t).returncode)

        provider.add_person(ada)
        session = Session(running["web-0"].url(), provider.ca_file).sign_in(sub=ada["sub"])
        assert wait_until(lambda: job_names(session), "the job", 120) == ["train"]
        [job] = session.get("/api/v1/jobs").json()["items"]
        assert job["cluster"] == "east"
        wait_until(lambda: session.get("/api/v1/teams").json()["items"], "her team", 120)
        # Either worker can carry on alone.
        processes["worker-0"].kill()
        grant(
            cluster.admin,
            new_namespace(cluster.admin, "tune"),
            reads(APPWRAPPERS),
            users=[ada["email"]],
        )
        wait_until(lambda: sorted(job_names(session)) == ["train", "tune"], "the next job", 120)
        assert not [name for name in running if "Traceback" in processes[name].output()]
