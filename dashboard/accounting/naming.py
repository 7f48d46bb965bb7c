"""Learns which GPU model each Kueue flavor, and each of a cloud's labels, stands for."""

from collections import defaultdict
from collections.abc import Iterable

from dashboard.jobs.models import Job
from dashboard.kinds.devices import gpu_type, gpu_types, model_of
from dashboard.nodes.models import GpuName, Node
from dashboard.queues.models import ResourceFlavor
from tenants.clusters import Cluster


def learn(cluster: Cluster) -> None:
    """Sightings are kept, since nodes come and go. A name seen with two models stands for none."""
    rows = Node.in_cluster(cluster).exclude(gpu_type="").values_list("gpu_type", "labels")
    nodes = [(model_of(name), labels) for name, labels in rows]
    flavors = {one.name: one.labels for one in ResourceFlavor.in_cluster(cluster)}
    on_nodes, under_pods = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for model, labels in nodes:
        selecting = (name for name, wanted in flavors.items() if wanted.items() <= labels.items())
        for name in (*gpu_types(labels)[1:], *selecting):
            on_nodes[name].add(model)
    ran = Job.in_cluster(cluster).filter(deleted=None, started__isnull=False, several_types=False)
    for flavor, held in ran.filter(flavor__in=flavors).values_list("flavor", "gpu_type").distinct():
        under_pods[flavor] |= {model_of(held)} & on_nodes[flavor]

    known = {one.name: one for one in GpuName.in_cluster(cluster)}
    # Clouds' labels first, since a flavor may select one.
    for name in sorted({*flavors, *on_nodes}, key=flavors.__contains__):
        row = known.setdefault(name, GpuName(cluster_id=cluster.id, name=name))
        before = row.pk and (row.model, row.on_nodes, row.under_pods)
        row.on_nodes = sorted({*row.on_nodes, *on_nodes[name]})
        row.under_pods = sorted({*row.under_pods, *under_pods[name]})
        selected = model_of(gpu_type(flavors.get(name)))
        by_label = (known[selected].model if selected in known else "") or selected
        row.model = _only(row.on_nodes) or _only(row.under_pods) or by_label
        if before != (row.model, row.on_nodes, row.under_pods):
            row.save()


def _only(models: Iterable[str]) -> str:
    first, *others = [*models] or [""]
    return "" if others else first
