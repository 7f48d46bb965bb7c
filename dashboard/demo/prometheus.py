"""A real Prometheus on loopback, which scrapes as dcgm-exporter's own chart tells it to."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import urllib3
import yaml

from dashboard.ops.processes import LOOPBACK, Supervisor, free_port
from dashboard.ops.programs import program

# Service discovery names the exporter's own pod, so a job's labels become `exported_...`.
TARGET_LABELS = {"namespace": "gpu-operator", "pod": "dcgm-exporter-x7k2p", "container": "exporter"}


class Prometheus:
    """`targets` and `kubelets` are `host:port`. The child in `processes` is `prometheus`."""

    def __init__(
        self, folder: Path, targets: Sequence[str], interval: int = 15, kubelets: Sequence[str] = ()
    ) -> None:
        self.folder, self._address = folder, f"{LOOPBACK}:{free_port()}"
        self.url = f"http://{self._address}"
        self.processes = Supervisor(folder)
        jobs = {
            "dcgm-exporter": {"targets": list(targets), "labels": TARGET_LABELS},
            "kubelet": {"targets": list(kubelets)},
        }
        self._scraping = [
            {"job_name": name, "scrape_interval": f"{interval}s", "static_configs": [where]}
            for name, where in jobs.items()
        ]

    def __enter__(self) -> Self:
        config = self.folder / "prometheus.yaml"
        config.write_text(yaml.safe_dump({"scrape_configs": self._scraping}))
        options = [
            f"--config.file={config}",
            f"--storage.tsdb.path={self.folder / 'tsdb'}",
            "--storage.tsdb.retention.time=1d",
            f"--web.listen-address={self._address}",
        ]
        child = self.processes.start("prometheus", [program("prometheus"), *options])
        try:
            child.wait_ready(self._is_ready)
        except BaseException:
            self.processes.stop()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.processes.stop()

    def _is_ready(self) -> bool:
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"{self.url}/-/ready", retries=False).status == 200
        return False
