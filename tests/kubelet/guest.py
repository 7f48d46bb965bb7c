"""A cluster with one real node: the kubelet and containerd in QEMU, without KVM.

The guest reaches nothing but this cluster's API server, and only its kubelet's port is forwarded.
"""

import json
import re
import socket
from datetime import datetime

import trustme

from dashboard.ops.processes import LOOPBACK, free_port
from tests.kubelet import debian, disk
from tests.support.cluster import LocalCluster
from tests.support.programs import program

NODE, GPU = "gpu-1", "nvidia.com/gpu"
API_SERVER_IN_GUEST = "10.0.2.100:6443"
CONTROLLERS = "job,ttl-after-finished,garbagecollector,deployment,replicaset"
NODE_CONTROLLERS = "nodelifecycle,taint-eviction-controller,podgc"
# On a busy machine, the kernel can measure its default clock's rate wrongly, by 40%.
CLOCK = "no_timer_check clocksource=hpet tsc=unstable"
BOOT_SECONDS = 300


class GuestCluster(LocalCluster):
    """`processes` also has `scheduler`, `workloads` and, after `boot`, `guest`."""

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self.kubelet_port, self.events = free_port(), folder / "containerd-events.txt"
        # The kubelet serves logs only to the API server, which this certificate tells it from.
        self.clients = trustme.CA()
        client = self.clients.issue_cert(LOOPBACK, common_name="apiserver")
        client.private_key_and_cert_chain_pem.write_to_path(folder / "kubelet-client.pem")

    def boot(self):
        """Starts the guest, and does not wait for it. Its disk outlasts a kill."""
        if "guest" in self.processes.children:
            return self.processes["guest"].start()
        image, initramfs, busybox = disk.build(self.folder, self._guest_files())
        tools, port = disk.tools(), self.kubelet_port
        network = (
            f"user,id=net,restrict=on,hostfwd=tcp:{LOOPBACK}:{port}-10.0.2.15:{port},"
            f"guestfwd=tcp:{API_SERVER_IN_GUEST}-cmd:{busybox} nc {LOOPBACK} {self.port}"
        )
        flags = [
            *("-L", tools / "usr/share/qemu", "-L", tools / "usr/share/seabios"),
            *("-nodefaults", "-display", "none", "-no-reboot"),
            # With two CPUs on a busy machine, each spins for locks that the other holds.
            *("-accel", "tcg", "-cpu", "qemu64", "-smp", "1", "-m", "2048"),
            *("-kernel", debian.kernel()[0], "-initrd", initramfs),
            *("-append", f"console=ttyS0 quiet panic=-1 mitigations=off {CLOCK}"),
            *("-drive", f"file={image},format=raw,if=virtio,cache=unsafe"),
            *("-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile="),
            *("-serial", "stdio", "-serial", f"unix:{self.folder}/shell,server=on,wait=off"),
            *("-chardev", f"file,id=events,path={self.events},append=on"),
            *("-serial", "chardev:events"),
        ]
        qemu = debian.command(tools, "usr/bin/qemu-system-x86_64")
        modules = {"QEMU_MODULE_DIR": str(tools / "usr/lib/x86_64-linux-gnu/qemu")}
        return self.processes.start("guest", [*qemu, *flags], env=modules)

    def wait_for_node(self, resources):
        """Does a cloud provider's and a device plugin's part, and waits until pods can land."""
        self.processes["guest"].wait_ready(
            lambda: self.admin.exists("v1", "Node", NODE), BOOT_SECONDS
        )
        status = {"addresses": [{"type": "ExternalIP", "address": LOOPBACK}], "capacity": resources}
        path = self.admin.path("v1", "Node", NODE)
        merge = {"content_type": "application/merge-patch+json"}
        self.admin.call("PATCH", f"{path}/status", {"status": status}, **merge)

        def ready():
            found = self.admin.call("GET", path)["status"]
            conditions = {one["type"]: one["status"] for one in found["conditions"]}
            return conditions["Ready"] == "True" and resources.keys() <= found["allocatable"].keys()

        self.processes["guest"].wait_ready(ready, BOOT_SECONDS)
        self.admin.call("PATCH", path, {"spec": {"taints": None}}, **merge)

    def notice_lost_nodes(self, after_seconds):
        """Starts the controllers that mark a silent node, and evict its pods."""
        grace = f"--node-monitor-grace-period={after_seconds}s"
        self._start_manager("nodes", NODE_CONTROLLERS, grace, "--node-monitor-period=1s")

    def run(self, command):
        """What a shell command prints in the guest."""
        with socket.socket(socket.AF_UNIX) as shell:
            shell.settimeout(60)
            shell.connect(str(self.folder / "shell"))
            shell.sendall(f"{command}\necho END-OF-OUTPUT\n".encode())
            lines = iter(shell.makefile(errors="replace").readline, "END-OF-OUTPUT\n")
            return "".join(lines)

    def exits(self):
        """By container ID, when containerd saw its process end, on the guest's clock."""
        found = re.findall(r"/tasks/exit (\{.*\})$", self.events.read_text(), re.M)
        return {
            event["id"]: datetime.fromisoformat(event["exited_at"]).timestamp()
            for event in map(json.loads, reversed(found))  # a shim's clean-up repeats it, later
        }

    def _start_controllers(self):
        super()._start_controllers()
        self.processes.start("scheduler", [program("kube-scheduler"), *self._client_flags()])
        self._start_manager("workloads", CONTROLLERS)

    def _start_manager(self, name, controllers, *flags):
        manager = program("kube-controller-manager")
        flags = [f"--controllers={controllers}", *self._client_flags(), *flags]
        self.processes.start(name, [manager, *flags])

    def _client_flags(self):
        return [f"--kubeconfig={self.admin_kubeconfig}", "--leader-elect=false", "--secure-port=0"]

    def _apiserver_flags(self):
        client = self.folder / "kubelet-client.pem"
        return [
            *(flag for flag in super()._apiserver_flags() if "--kubelet-preferred" not in flag),
            "--kubelet-preferred-address-types=ExternalIP",
            f"--kubelet-client-certificate={client}",
            f"--kubelet-client-key={client}",
        ]

    def _guest_files(self):
        kubeconfig = json.loads(self.admin_kubeconfig.read_text())
        kubeconfig["clusters"][0]["cluster"] = {
            "server": f"https://{API_SERVER_IN_GUEST}",
            "tls-server-name": LOOPBACK,
            "certificate-authority": "/etc/cluster-ca.crt",
        }
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "port": self.kubelet_port,
            "authentication": {
                "webhook": {"enabled": False},
                "x509": {"clientCAFile": "/etc/clients-ca.crt"},
            },
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupDriver": "cgroupfs",
            "makeIPTablesUtilChains": False,
            "imageGCHighThresholdPercent": 100,
            "nodeStatusUpdateFrequency": "4s",
            "volumeStatsAggPeriod": "5s",
        }
        return {
            "etc/kubeconfig.json": json.dumps(kubeconfig),
            "etc/kubelet.json": json.dumps(kubelet),
            "etc/cluster-ca.crt": self.ca_file.read_text(),
            "etc/clients-ca.crt": self.clients.cert_pem.bytes().decode(),
        }
