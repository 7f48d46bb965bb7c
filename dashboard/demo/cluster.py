"""A real Kubernetes control plane on loopback, with no nodes."""

import json
import secrets
import signal
from pathlib import Path
from typing import Self

import urllib3

from dashboard.demo.admin import Admin
from dashboard.demo.certificates import Certificates
from dashboard.ops import rights
from dashboard.ops.processes import LOOPBACK, Supervisor, free_port, is_listening, wait_until
from dashboard.ops.programs import program
from tenants.raw import Json

RBAC = "rbac.authorization.k8s.io"
YEAR = 365 * 24 * 3600


class LocalCluster:
    """The children in `processes` are `etcd`, `apiserver` and `controllers`."""

    def __init__(self, folder: Path, *, controllers: bool = True) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder, self.controllers = folder, controllers
        self.certificates = Certificates(folder / "tls")
        self.ca_file = self.certificates.ca_file
        self.port = free_port()
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.admin = Admin(self.url, self.ca_file, secrets.token_hex(24))
        self.admin_kubeconfig = self.kubeconfig_for_token(self.admin.token, "admin")
        self.processes = Supervisor(folder / "logs")

    def __enter__(self) -> Self:
        try:
            self._start()
            if self.controllers:
                self._start_controllers()
        except BaseException:
            self.processes.stop()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.processes.stop()

    def wait_ready(self) -> None:
        def ready() -> bool:
            try:
                return self.admin.request("GET", "/readyz").status == 200
            except urllib3.exceptions.HTTPError:
                return False

        self.processes["apiserver"].wait_ready(ready)

    def kubeconfig_for_token(self, token: str, name: str = "") -> Path:
        return self._kubeconfig(name or secrets.token_hex(6), self.url, {"token": token})

    def service_account_token(self, namespace: str, name: str) -> str:
        path = self.admin.path("v1", "ServiceAccount", name, namespace) + "/token"
        issued = self.admin.call("POST", path, {"spec": {"expirationSeconds": YEAR}})
        return str(issued["status"]["token"])

    def porthole_kubeconfig(self, impersonate: bool = True) -> Path:
        """For a ServiceAccount in the namespace `porthole` with only the rights Porthole needs."""
        name, mode = ("porthole", "classic") if impersonate else ("porthole-direct", "off")
        account = {"name": name, "namespace": "porthole"}
        rbac = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
        objects: list[Json] = [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "porthole"}},
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account},
            {**rbac, "kind": "ClusterRole", "rules": rights.rules(mode)},
            {
                **rbac,
                "kind": "ClusterRoleBinding",
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", **account}],
            },
        ]
        for obj in objects:
            self.admin.apply(obj)
        token = self.service_account_token("porthole", name)
        wait_until(
            lambda: self.admin.request("GET", "/api/v1/nodes", token=token).status == 200,
            "Porthole's rights to take effect",
        )
        return self.kubeconfig_for_token(token, name)

    def _start(self) -> None:
        etcd, apiserver = program("etcd"), program("kube-apiserver")
        port = free_port()
        self.etcd_url, peers = f"http://{LOOPBACK}:{port}", f"http://{LOOPBACK}:{free_port()}"
        etcd_flags = [
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
            "--heartbeat-interval=20",
            "--election-timeout=200",
        ]
        self.processes.start("etcd", [etcd, *etcd_flags]).wait_ready(lambda: is_listening(port))
        # On SIGTERM the API server waits a minute for open watches, and it has nothing to save.
        self.processes.start(
            "apiserver", [apiserver, *self._apiserver_flags()], stop_signal=signal.SIGKILL
        )
        self.wait_ready()

    def _start_controllers(self) -> None:
        """These controllers aggregate roles, and finish the deletion of namespaces."""
        flags = [
            f"--kubeconfig={self.admin_kubeconfig}",
            "--controllers=clusterrole-aggregation,namespace",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        self.processes.start("controllers", [program("kube-controller-manager"), *flags])

    def _apiserver_flags(self) -> list[str]:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(f"{self.admin.token},admin,admin,system:masters\n")
        key = self.certificates.key_file
        return [
            f"--etcd-servers={self.etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certificates.cert_file}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={tokens}",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--kubelet-preferred-address-types=InternalIP",
            "--endpoint-reconciler-type=none",
            # Each of these relies on a controller that does not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,ResourceQuota",
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            "--authorization-mode=RBAC",
        ]

    def _kubeconfig(self, name: str, server: str, user: Json) -> Path:
        cluster = {"server": server, "certificate-authority": str(self.ca_file.absolute())}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": name}}],
            "current-context": "local",
        }
        return self._write(f"{name}.kubeconfig", config)

    def _write(self, name: str, content: Json) -> Path:
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_text(json.dumps(content, indent=2))
        return path
