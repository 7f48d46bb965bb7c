"""What one viewer may read around some waiting Workloads. Each part is one query, on first use."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import F, Window
from django.db.models.functions import RowNumber
from django.utils.functional import cached_property

from dashboard.nodes.models import Node
from dashboard.queues.cohorts import CohortTree
from dashboard.queues.models import ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Workload
from dashboard.queues.owners import LINKED, outermost_jobs
from dashboard.queues.reasons import Basis
from dashboard.queues.resources import CLUSTER_QUEUES, COHORTS, FLAVORS, LOCAL_QUEUES
from dashboard.queues.sentences import Code
from dashboard.queues.workloads import Stage
from tenants.access.cluster_viewer import ClusterViewer
from tenants.kube.resources import NODES, PODS, Resource

RESOURCES = [LOCAL_QUEUES, CLUSTER_QUEUES, COHORTS, FLAVORS, NODES]
TRIED = (Basis.FLAVORS, Basis.RULE)


def sees_all(viewer: ClusterViewer, resource: Resource) -> bool:
    """Whether a row that the viewer does not get really does not exist."""
    state = viewer.cache.of(resource.key)
    return state.absent or (state.synced and viewer.scope(resource).everywhere)


def sees_cohort_tree(viewer: ClusterViewer) -> bool:
    return sees_all(viewer, CLUSTER_QUEUES) and sees_all(viewer, COHORTS)


def sees_capacity(viewer: ClusterViewer) -> bool:
    return viewer.scope(NODES).everywhere and viewer.scope(PODS).everywhere


class Surroundings:
    def __init__(self, viewer: ClusterViewer, workloads: Sequence[Workload]) -> None:
        self.viewer, self.workloads = viewer, workloads
        self.namespaces = {workload.namespace_uid for workload in workloads}
        self._nodes_by_flavor: dict[str, list[Node]] = {}

    def local_queue(self, workload: Workload) -> LocalQueue | None:
        return self._local_queues.get((workload.namespace_uid, workload.queue))

    def knows_local_queues(self, workload: Workload) -> bool:
        listed = self.viewer.scope(LOCAL_QUEUES).lists(workload.namespace_uid)
        return listed and self.viewer.cache.of(LOCAL_QUEUES.key).synced

    def cluster_queue(self, workload: Workload) -> ClusterQueue | None:
        local = self.local_queue(workload)
        return self.tree.queues.get(local.cluster_queue) if local else None

    def last_tried(self, workload: Workload) -> Workload:
        """Kueue tries only one of several identical Workloads. This is the last that it tried."""
        tried = self._tried.get((workload.namespace_uid, workload.shape), workload)
        return workload if workload.basis in TRIED and workload.version >= tried.version else tried

    def own_pods(self, workload: Workload) -> list[Any]:
        """The admitted Workloads of the same job's other serving pods, in the same queue."""
        return self._own_pods.get(workload.uid, []) if workload.serves else []

    def topology_nodes(self, flavor_name: str) -> list[Node]:
        """Empty unless the flavor has a topology, and the viewer sees every node."""
        if flavor_name not in self._nodes_by_flavor:
            flavor = self.flavors.get(flavor_name)
            wanted = flavor.labels.items() if flavor and flavor.topology else None
            nodes = [node for node in self._nodes if wanted and wanted <= node.labels.items()]
            self._nodes_by_flavor[flavor_name] = nodes
        return self._nodes_by_flavor[flavor_name]

    @cached_property
    def tree(self) -> CohortTree:
        viewer = self.viewer
        complete = sees_cohort_tree(viewer)
        cohorts = Cohort.visible_to(viewer) if complete else ()
        return CohortTree(ClusterQueue.visible_to(viewer), cohorts, complete=complete)

    @cached_property
    def flavors(self) -> dict[str, ResourceFlavor]:
        return {flavor.name: flavor for flavor in ResourceFlavor.visible_to(self.viewer)}

    @cached_property
    def _local_queues(self) -> dict[tuple[str, str], LocalQueue]:
        rows = LocalQueue.visible_to(self.viewer).filter(namespace_uid__in=self.namespaces)
        return {(queue.namespace_uid, queue.name): queue for queue in rows}

    @cached_property
    def _tried(self) -> dict[tuple[str, str], Workload]:
        tried = Workload.visible_to(self.viewer).filter(
            namespace_uid__in=self.namespaces,
            shape__in={one.shape for one in self.workloads if one.shape},
            basis__in=TRIED,
        )
        alike = [F("namespace_uid"), F("shape")]
        rank = Window(RowNumber(), partition_by=alike, order_by="-version")
        rows = tried.exclude(code=Code.PREEMPTED).annotate(rank=rank).filter(rank=1)
        return {(row.namespace_uid, row.shape): row for row in rows}

    @cached_property
    def _own_pods(self) -> dict[str, list[Any]]:
        serving = [one for one in self.workloads if one.serves]
        holders = Workload.visible_to(self.viewer).filter(
            namespace_uid__in={one.namespace_uid for one in serving},
            stage=Stage.ADMITTED,
            serves=True,
            code="",
        )
        rows = holders.values_list(*LINKED, "queue", "gpus", "since", named=True)
        jobs, held = outermost_jobs(self.viewer, [*serving, *rows]), defaultdict(list)
        for row in rows:
            if row.uid in jobs:
                held[jobs[row.uid], row.queue].append(row)
        return {one.uid: held[jobs[one.uid], one.queue] for one in serving if one.uid in jobs}

    @cached_property
    def _nodes(self) -> list[Node]:
        if not sees_all(self.viewer, NODES):
            return []
        return list(Node.visible_to(self.viewer).only("name", "labels", "allocatable"))
