"""The chart's pods, started as a kubelet would start them, with in-cluster credentials."""

import secrets
import shutil
from contextlib import ExitStack, suppress

import pytest
import requests

from dashboard.demo.scenario import manifests as build
from dashboard.processes import LOOPBACK, Supervisor, wait_until
from tests.dashboard.commands.watching import job_names
from tests.deploy.containers import Container, require_sandbox
from tests.deploy.helm import LEAST, account_token, install
from tests.support.servers import Postgres, Redis
from tests.support.site import unique
from tests.support.stack import Session
from tests.support.tenancy import new_namespace, person


class Pod(Container):
    def __init__(self, folder, cluster, deployment, secret):
        self.spec = deployment["spec"]["template"]["spec"]
        [self.main] = self.spec["containers"]
        namespace = deployment["metadata"]["namespace"]
        env = {"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": str(cluster.port)}
        for entry in self.main["env"]:
            env[entry["name"]] = (
                entry.get("value") or secret[entry["valueFrom"]["secretKeyRef"]["key"]]
            )
        files, account = folder / "files", folder / "account"
        files.mkdir(parents=True)
        account.mkdir()
        volume = next(each for each in self.spec["volumes"] if "configMap" in each)
        stored = cluster.admin.get("v1", "ConfigMap", volume["configMap"]["name"], namespace)
        for name, content in stored["data"].items():
            (files / name).write_text(content)
        [mount] = [each for each in self.main["volumeMounts"] if each["name"] == volume["name"]]
        if self.spec["automountServiceAccountToken"]:
            (account / "token").write_text(account_token(cluster, namespace))
            shutil.copy(cluster.ca_file, account / "ca.crt")
        mounts = {
            mount["mountPath"]: (files, True),
            "/run/secrets/kubernetes.io/serviceaccount": (account, True),
        }
        super().__init__(env, mounts)

    def passes(self, probe):
        """A kubelet asks over plain http, with the pod's IP as the host and no path prefix."""
        target = self.main[probe]["httpGet"]
        [port] = [p["containerPort"] for p in self.main["ports"] if p["name"] == target["port"]]
        with suppress(requests.ConnectionError):
            options = {"headers": {"Host": f"10.0.0.7:{port}"}, "allow_redirects": False}
            return Session(self.url(port)).get(target["path"], **options).status_code == 200
        return False


@pytest.fixture(scope="module")
def team(cluster):
    return new_namespace(cluster.admin, "train")


@pytest.fixture(scope="module")
def pods(tmp_path_factory, cluster, provider, team):
    require_sandbox()
    folder, release = tmp_path_factory.mktemp("pods"), unique("porthole")
    oidc = {"issuer": provider.issuer, "usernameClaim": "email", "groupsClaim": "groups"}
    values = {
        "url": "https://ml.example.org/porthole",
        "oidc": LEAST["oidc"] | oidc,
        "files": {"ca.crt": provider.ca_file.read_text()},
        "settings": {"PORTHOLE_OIDC_CA_FILE": "/etc/porthole/ca.crt"},
        "access": {"viewers": [{"namespaces": [team], "groups": [team]}]},
    }
    install(cluster, release, LEAST | values)
    with ExitStack() as stack:
        secret = {
            "database-url": stack.enter_context(Postgres(folder)).url,
            "redis-url": stack.enter_context(Redis(folder)).url,
            "secret-key": secrets.token_hex(32),
            "oidc-client-secret": "any",
        }
        processes = stack.enter_context(Supervisor(folder))
        pods = {}
        for deployment in cluster.admin.list("apps/v1", "Deployment", release):
            role = deployment["metadata"]["labels"]["app.kubernetes.io/component"]
            pods[role] = Pod(folder / role, cluster, deployment, secret)
        # All at once, on an empty database.
        migrations = [
            pod.start(processes, f"{role}-{init['name']}", init["command"])
            for role, pod in pods.items()
            for init in pod.spec.get("initContainers", [])
        ]
        for migration in migrations:
            migration.wait_success()
        for role, pod in pods.items():
            pod.process = pod.start(processes, role, pod.main["command"])
        for role in ("web", "worker"):
            pods[role].process.wait_ready(lambda role=role: pods[role].passes("startupProbe"))
        yield pods


def test_every_probe_passes(pods):
    assert pods["web"].passes("livenessProbe")
    assert pods["web"].passes("readinessProbe")
    assert pods["worker"].passes("livenessProbe")


def test_a_viewer_sees_their_job_and_the_doctor_finds_nothing_wrong(pods, cluster, provider, team):
    ada, other = person("ada", team), new_namespace(cluster.admin)
    cluster.admin.create(build.job("argo", other, "not-hers"))
    provider.add_person(ada)
    session = Session(pods["web"].url() + "/porthole")
    session.headers["Host"] = "ml.example.org"
    session.headers["Authorization"] = f"Bearer {provider.id_token(ada['sub'])}"
    wait_until(lambda: session.get("/api/v1/status").json().get("synced"), "the cache", 120)
    [job] = session.get("/api/v1/jobs").json()["items"]
    assert job_names(session) == ["train"]

    doctor = pods["web"].exec("porthole", "doctor", f"--as={ada['email']}", f"--group={team}")
    assert doctor.stdout.endswith("0 failures, 0 warnings.\n"), doctor.stdout + doctor.stderr
    assert f"appwrappers.workload.codeflare.dev: {job['namespace']}" in doctor.stdout
    for pod in pods.values():
        assert pod.process.running
        assert pod.process.output() == ""
