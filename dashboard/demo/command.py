"""`porthole demo`: the real product behind a sign-in page that asks for no password."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import requests

from dashboard.demo import second_cluster
from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import install_crds
from dashboard.demo.exporter import Container, Exporter, Gpu
from dashboard.demo.inbox import Inbox
from dashboard.demo.prometheus import Prometheus
from dashboard.demo.provider import Provider
from dashboard.demo.scenario.driver import drive
from dashboard.demo.scenario.gpu_use import gpus_at, placed_pods
from dashboard.demo.scenario.manifests.objects import now
from dashboard.demo.scenario.people import PEOPLE
from dashboard.demo.scenario.pod_use import containers
from dashboard.demo.scenario.seeding import populate
from dashboard.demo.scenario.settings import environment
from dashboard.demo.sign_in import PREVIEW_CLAIMS, SignInPage
from dashboard.ops.commands import preflight
from dashboard.ops.commands.up import PORTHOLE, start_roles
from dashboard.ops.private_redis import private_redis
from dashboard.ops.processes import (
    LOOPBACK,
    PYTHON,
    CommandError,
    Supervisor,
    free_port,
    interrupt_on_signals,
    wait_until,
)
from dashboard.ops.programs import program
from tenants.clusters import ClusterConfig
from tenants.raw import Json

# Inherited from the shell, these would point the demo at a real installation's data.
OWN_SETTINGS = (
    *("DATABASE_URL", "PORTHOLE_OIDC_", "PORTHOLE_SECRET_KEY", "PORTHOLE_EMAIL_"),
    "PORTHOLE_CLUSTERS_FILE",
)
# A preview may read your own Prometheus, but its token and matcher are not for the demo's.
PROMETHEUS_SETTINGS = "PORTHOLE_PROMETHEUS_"
ONLOOKER = {"sub": "onlooker", "username": "onlooker", "email": "onlooker@example.org"}


def demo(
    bind: str, port: int, sign_in_port: int | None, kubeconfig: Path | None, one_cluster: bool
) -> None:
    interrupt_on_signals()
    if kubeconfig and bind != LOOPBACK:
        raise CommandError(
            "--kubeconfig cannot be used with --bind: "
            "whoever reached the sign-in page could read your cluster as any user."
        )
    sign_in_port = sign_in_port or free_port()
    preflight.require_free_ports(bind, port=port, sign_in_port=sign_in_port)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        run = Demo(stack, bind, port, sign_in_port)
        if kubeconfig:
            run.preview(kubeconfig.absolute())
        else:
            run.sample(one_cluster)


def say(*lines: str) -> None:
    print(*lines, sep="\n", flush=True)


def _without(env: Mapping[str, str], *prefixes: str) -> dict[str, str]:
    return {name: value for name, value in env.items() if not name.startswith(prefixes)}


class Demo:
    """One run. All that it starts or writes is undone by `stack`."""

    def __init__(self, stack: ExitStack, bind: str, port: int, sign_in_port: int) -> None:
        self.stack, self.bind, self.port = stack, bind, port
        self.url = f"http://{LOOPBACK}:{port}"
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="porthole-")))
        self.provider = Provider(port=sign_in_port, bind=bind)
        self.processes = Supervisor(self.folder / "logs")
        bypass = ",".join(filter(None, [LOOPBACK, os.getenv("no_proxy") or os.getenv("NO_PROXY")]))
        self.env = {
            **_without(os.environ, *OWN_SETTINGS),
            **self.provider.environment(),
            "PORTHOLE_URL": self.url,
            "PORTHOLE_DATA_DIR": str(self.folder / "data"),
            "PORTHOLE_LOG_FORMAT": "text",
            "no_proxy": bypass,
        }

    def sample(self, one_cluster: bool) -> None:
        say("Starting Kubernetes on this machine")
        with ThreadPoolExecutor(1) as beside:
            second = second_cluster.empty(self.folder / "west")
            coming = None if one_cluster else beside.submit(self.stack.enter_context, second)
            cluster = self.stack.enter_context(LocalCluster(self.folder / "cluster"))
            say("Creating teams, queues and jobs")
            install_crds(cluster.admin)
            populate(cluster)
        others = [coming.result()] if coming else []
        for other in others:
            listed = self.stack.enter_context(second_cluster.filled(other, cluster))
            self.env["PORTHOLE_CLUSTERS_FILE"] = str(listed)
            self.env.pop("PORTHOLE_CLUSTER_NAME", None)  # the file names them
        replayed = threading.Event()
        prometheus = self._start_prometheus(cluster, replayed)
        self.env |= environment(self.folder)
        self.env["KUBECONFIG"] = str(cluster.porthole_kubeconfig())
        inbox = self.stack.enter_context(Inbox(self.provider, self.url))
        self.env |= inbox.environment()
        SignInPage(self.provider, self.url, PEOPLE)
        self._start_porthole()
        history = [*PYTHON, "-m", "dashboard.demo.scenario.history"]
        self.processes.run("history", history, env=self.env)
        replayed.set()

        stop = threading.Event()
        driver = self.stack.enter_context(ThreadPoolExecutor(1)).submit(drive, cluster, stop)
        self.stack.callback(stop.set)

        def require_running() -> None:
            for server in (cluster, *others):
                server.processes.require_running()
            prometheus.processes.require_running()
            if driver.done():
                raise CommandError(f"The demo's driver stopped: {driver.exception()!r}")

        self._serve(
            "Sign in with one click as:",
            *(f"  {person.name:<18}{person.role:<15}{person.blurb}" for person in PEOPLE),
            "",
            f"Admin kubeconfig: {cluster.admin_kubeconfig}",
            *(f"Admin kubeconfig of west: {other.admin_kubeconfig}" for other in others),
            f"Mail, once turned on under Notifications: {inbox.url}",
            f"Prometheus: {prometheus.url}",
            also_check=require_running,
        )

    def preview(self, kubeconfig: Path) -> None:
        preflight.require_answer([ClusterConfig(kubeconfig=str(kubeconfig))])
        self.env |= {"KUBECONFIG": str(kubeconfig), **PREVIEW_CLAIMS}
        page = SignInPage(self.provider, self.url)
        self._start_porthole()
        self._serve(
            "Nothing is written to the cluster. To sign in as anyone, open this private link:",
            f"  {page.key_url}",
            "",
        )

    def _start_prometheus(self, cluster: LocalCluster, replayed: threading.Event) -> Prometheus:
        """Exports no samples until the history is in, as a job takes none older than its last."""

        def export(read: Callable[[list[Json], datetime], Sequence[Gpu | Container]]) -> list[str]:
            exporter = Exporter(
                lambda: read(placed_pods(cluster.admin), now()) if replayed.is_set() else []
            )
            return [self.stack.enter_context(exporter).address]

        prometheus = Prometheus(
            self.folder / "prometheus", export(gpus_at), kubelets=export(containers)
        )
        self.env = _without(self.env, PROMETHEUS_SETTINGS)
        self.env["PORTHOLE_PROMETHEUS_URL"] = prometheus.url
        return self.stack.enter_context(prometheus)

    def _start_porthole(self) -> None:
        redis_server = program("redis-server")
        say("Starting Porthole")
        self.stack.enter_context(self.provider)
        self.env["REDIS_URL"] = self.stack.enter_context(
            private_redis(self.processes, redis_server)
        )
        self.stack.enter_context(self.processes)
        self.processes.run("migrate", [*PORTHOLE, "migrate"], env=self.env)
        start_roles(self.processes, self.env, self.bind, self.port)
        self._wait_synced()

    def _wait_synced(self) -> None:
        session = self.stack.enter_context(requests.Session())
        session.trust_env = False  # no proxy
        self.provider.add_person(ONLOOKER)
        token = self.provider.id_token(ONLOOKER["sub"])
        session.headers["Authorization"] = f"Bearer {token}"

        def settled() -> bool:
            """A resource that a previewed cluster refuses is for the pages to explain."""
            self.processes.require_running()
            with suppress(requests.RequestException, KeyError):
                status = session.get(f"{self.url}/api/v1/status", timeout=30).json()
                return all(one["age"] is not None or one["problem"] for one in status["resources"])
            return False

        wait_until(settled, "the cache to fill", timeout=600)

    def _serve(self, *notes: str, also_check: Callable[[], None] = lambda: None) -> None:
        say("", f"Porthole is running at {self.url}", "", *notes)
        say(f"Logs: {self.processes.logs}", "Ctrl-C stops everything and removes these files.")
        while True:
            self.processes.require_running()
            also_check()
            time.sleep(0.5)
