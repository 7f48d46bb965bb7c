"""The chart's pods, started as a kubelet would start them."""

import json
import re
import secrets
import shutil
import subprocess
from contextlib import ExitStack, suppress

import pytest
import requests

from dashboard.demo.scenario import manifests as build
from dashboard.ops.processes import LOOPBACK, Supervisor, is_listening, wait_until
from tests.dashboard.ops.commands.watching import job_names
from tests.deploy.containers import Container, require_sandbox
from tests.deploy.helm import CLUSTERS, INTEGRATIONS, LEAST, account_token, install
from tests.support.programs import program
from tests.support.servers import Postgres, Redis
from tests.support.site import unique
from tests.support.stack import Session
from tests.support.tenancy import new_namespace, person

READ_SETTINGS = """
import json
from dashboard.settings import CLUSTERS, JOBS, LEDGER, MAIL, MEASURED, OIDC
print(json.dumps({
    "prometheus": [MEASURED.url, MEASURED.token_file.read_text(), MEASURED.headers],
    "trusts": MEASURED.ca_file.read_text(),
    "matches": 'cluster="east"' in MEASURED.queries.utilization,
    "prices": {name: getattr(JOBS.prices, name) for name in ("currency", "gpus", "cpu", "memory")},
    "budget": [str(value) for value in vars(LEDGER.teams["vision"].budget).values()],
    "mail": [MAIL.server.host, MAIL.sender.addr_spec],
    "clusters": [CLUSTERS.name, *CLUSTERS.others],
    "audience": OIDC.service_account_audience,
}))
"""
READ_CLUSTERS = """
import json
from pathlib import Path
from dashboard.settings import CLUSTERS
print(json.dumps([
    [c.context, c.kubeconfig and Path(c.kubeconfig).read_text(), c.overrides.get("IMPERSONATE")]
    for c in CLUSTERS.listed
]))
"""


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
        account = folder / "account"
        account.mkdir(parents=True, exist_ok=True)
        if self.spec["automountServiceAccountToken"]:
            (account / "token").write_text(account_token(cluster, namespace))
            shutil.copy(cluster.ca_file, account / "ca.crt")
        mounts = {"/run/secrets/kubernetes.io/serviceaccount": (account, True)}
        volumes = {each["name"]: each for each in self.spec["volumes"]}
        for mount in self.main["volumeMounts"]:
            volume, files = volumes[mount["name"]], {}
            if "emptyDir" in volume:
                continue
            if source := volume.get("configMap"):
                files = cluster.admin.get("v1", "ConfigMap", source["name"], namespace)["data"]
            elif source := volume.get("secret"):
                files = {item["path"]: secret[item["key"]] for item in source["items"]}
            elif source := volume.get("projected"):
                items = [item for one in source["sources"] for item in one["secret"]["items"]]
                files = {item["path"]: secret[item["key"]] for item in items}
            else:
                claim = volume["persistentVolumeClaim"]["claimName"]
                assert cluster.admin.exists("v1", "PersistentVolumeClaim", claim, namespace)
            (place := folder / volume["name"]).mkdir(exist_ok=True)
            for name, content in files.items():
                (place / name).write_text(content)
            mounts[mount["mountPath"]] = (place, mount.get("readOnly", False))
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
        "image": LEAST["image"] | {"digest": "sha256:" + "a" * 64},
        "priorityClassName": "platform",
        "clusters": [CLUSTERS[1] | {"settings": {}}],
        "prices": INTEGRATIONS["prices"],
        "teams": {
            "vision": {"namespaces": [f"west/{team}"], "budget": {"cost": 90, "per": "year"}}
        },
    }
    install(cluster, release, LEAST | values)
    assert cluster.admin.list("policy/v1", "PodDisruptionBudget", release)
    kubeconfig = cluster.kubeconfig_for_token(account_token(cluster, release))
    config = [program("kubectl"), "config", "view", "--flatten", f"--kubeconfig={kubeconfig}"]
    with ExitStack() as stack:
        secret = {
            "kubeconfig": subprocess.check_output(config, text=True),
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
        for role in ("web", "worker-west"):
            pods[role].process.wait_ready(lambda role=role: pods[role].passes("startupProbe"))
        yield pods


def test_every_probe_passes(pods):
    assert pods["web"].passes("livenessProbe")
    assert pods["web"].passes("readinessProbe")
    assert pods["worker-west"].passes("livenessProbe")


def test_a_viewer_sees_their_job_and_the_doctor_finds_nothing_wrong(pods, cluster, provider, team):
    ada, other = person("ada", team), new_namespace(cluster.admin)
    cluster.admin.create(build.job("argo", other, "not-hers"))
    provider.add_person(ada)
    session = Session(pods["web"].url() + "/porthole")
    session.headers["Host"] = "ml.example.org"
    session.headers["Authorization"] = f"Bearer {provider.id_token(ada['sub'])}"
    wait_until(lambda: session.get("/api/v1/status").json().get("synced"), "the cache", 120)
    [job] = session.get("/api/v1/jobs").json()["items"]
    assert (job["name"], job["cluster"]) == ("train", "west")
    [budget] = wait_until(lambda: session.get("/api/v1/teams").json()["items"], "her team", 120)
    assert (budget["name"], budget["budget_cost"]) == ("vision", 90)

    doctor = pods["web"].exec("porthole", "doctor", f"--as={ada['email']}", f"--group={team}")
    assert doctor.stdout.endswith("0 failures, 0 warnings.\n"), doctor.stdout + doctor.stderr
    assert f"appwrappers.workload.codeflare.dev: {job['namespace']}" in doctor.stdout
    for pod in pods.values():
        assert pod.process.running
        assert pod.process.output() == ""


def trial_pod(folder, cluster, values, secret):
    require_sandbox()
    release = unique("porthole")
    notes = install(cluster, release, LEAST | {"trial": {"enabled": True}} | values)
    [deployment] = cluster.admin.list("apps/v1", "Deployment", release)
    pod = Pod(folder, cluster, deployment, {"oidc-client-secret": "any"} | secret)
    pod.env["PATH"] += f":{program('redis-server').parent}"  # the image has Debian's
    return pod, notes


def test_a_trial_is_one_pod_that_keeps_its_history(tmp_path, cluster, provider):
    team = new_namespace(cluster.admin)
    job, ada = cluster.admin.create(build.job("argo", team, "train")), person("ada", team)
    provider.add_person(ada)
    oidc = {"issuer": provider.issuer, "usernameClaim": "email", "groupsClaim": "groups"}
    values = {
        "url": "http://127.0.0.1:8000",
        "oidc": LEAST["oidc"] | oidc,
        "files": {"ca.crt": provider.ca_file.read_text()},
        "settings": {"PORTHOLE_OIDC_CA_FILE": "/etc/porthole/ca.crt"},
        "access": {"viewers": [{"namespaces": [team], "groups": [team]}]},
    }
    pod, notes = trial_pod(tmp_path, cluster, values, {})
    assert re.search(r"port-forward service/porthole-\w+ 8000:80\n", notes)
    pod.env["PORTHOLE_URL"] = pod.url()
    with Supervisor(tmp_path) as processes:
        child = pod.start(processes, "trial", pod.main["command"])
        child.wait_ready(lambda: pod.passes("readinessProbe"))
        session = Session(pod.url(), provider.ca_file).sign_in(sub=ada["sub"])
        assert wait_until(lambda: job_names(session), "the job", 120) == ["train"]
        child.kill()
        wait_until(lambda: not is_listening(pod.ports[8000]), "its children to follow it")
        session.close()
        cluster.admin.delete(job)
        child.start()
        child.wait_ready(lambda: pod.passes("readinessProbe"))
        # The cookie still counts, so the secret key is on the volume too.
        history = session.get("/api/v1/jobs?include_deleted=true").json()["items"]
        assert [each["name"] for each in history] == ["train"]


def test_porthole_reads_the_charts_values_as_they_were_meant(tmp_path, cluster, provider):
    prometheus = INTEGRATIONS["prometheus"] | {"ca": provider.ca_file.read_text()}
    secret = {
        "email-url": "smtp://me:pass@mail.example.org",
        "prometheus-token": "the-token",
        "prometheus-headers": "X-Scope-OrgID: ml",
    }
    pod, _ = trial_pod(tmp_path, cluster, INTEGRATIONS | {"prometheus": prometheus}, secret)
    done = pod.exec("python", "-c", READ_SETTINGS)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "prometheus": ["https://thanos.example.org", "the-token", {"X-Scope-OrgID": "ml"}],
        "trusts": provider.ca_file.read_text(),
        "matches": True,
        "prices": {
            "currency": "EUR",
            "gpus": {"NVIDIA-L4": 0.8, "a100": 2},
            "cpu": 0,
            "memory": 4e-5,
        },
        "budget": ["year", "None", "2500000.0", "2027-04-01"],
        "mail": ["mail.example.org", "ml@example.org"],
        "clusters": [
            "east",
            ["lab", "https://example.org/lab"],
            ["west", "https://west.example.org"],
        ],
        "audience": "porthole",
    }


def test_porthole_reads_the_charts_clusters_as_they_were_meant(tmp_path, cluster):
    secret = {"kubeconfig": cluster.kubeconfig_for_token("any").read_text()}
    pod, _ = trial_pod(tmp_path, cluster, {"clusters": CLUSTERS}, secret)
    done = pod.exec("python", "-c", READ_CLUSTERS)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        ["", "", None],  # its context is its name
        ["gke_lab_west", secret["kubeconfig"], True],
    ]
