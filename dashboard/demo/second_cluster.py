"""Starts and fills the demo's second cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from dashboard.demo.cluster import LocalCluster
from dashboard.demo.crds import install_crds
from dashboard.demo.scenario import west
from dashboard.demo.scenario.kubelet import Kubelet
from dashboard.demo.scenario.seeding import seeded_at, write_backdated


@contextmanager
def empty(folder: Path) -> Iterator[LocalCluster]:
    """A cluster without controllers, since nothing in it is deleted or aggregated."""
    with LocalCluster(folder, controllers=False) as cluster:
        install_crds(cluster.admin, west.WEST_CRDS)
        yield cluster


@contextmanager
def filled(cluster: LocalCluster, first: LocalCluster) -> Iterator[Path]:
    """Gives the clusters file. `first` has been filled, and gets a job that runs in `cluster`."""
    world = west.West(seeded_at(first.admin))
    with Kubelet() as kubelet:
        write_backdated(cluster, world.objects(kubelet.port))
        write_backdated(first, world.in_the_manager())
        for run, made in world.footprints():
            for log in made.logs:
                kubelet.write(run.job.namespace, log.pod, log.container, log.text)
        entries = [
            {"name": west.FIRST_NAME},
            {
                "name": west.NAME,
                "kubeconfig": str(cluster.porthole_kubeconfig()),
                "settings": {
                    "PORTHOLE_PROMETHEUS_URL": "",
                    "PORTHOLE_OPERATOR_SERVICE_ACCOUNT": "",
                },
            },
        ]
        path = cluster.folder / "clusters.yaml"
        path.write_text(yaml.safe_dump(entries))
        yield path
