"""What a ClusterQueue, its flavors and their nodes prove about one waiting Workload.

This is arithmetic alone. Only Kueue says which flavors suit a pod set.
"""

from collections.abc import Sequence

from dashboard.kinds.devices import GpuResources
from dashboard.queues import fitting, refusals, sentences, topology
from dashboard.queues.findings import Finding, Obstacle
from dashboard.queues.models import ClusterQueue
from dashboard.queues.pod_sets import PodSet
from dashboard.queues.sentences import Reason
from dashboard.queues.surroundings import Surroundings

PLACEMENT = (Obstacle.NO_PLACEMENT, Obstacle.NO_NODE_SUITS)


class QuotaVerdict:
    def __init__(
        self,
        queue: ClusterQueue,
        pod_sets: Sequence[PodSet],
        findings: Sequence[Finding],
        around: Surroundings,
        gpus: GpuResources,
    ) -> None:
        self.pod_sets, self.findings, self.around, self.gpus = pod_sets, findings, around, gpus
        self.rooms = around.tree.rooms(queue)
        self.most = {key: room.at_most for key, room in self.rooms.items()}
        self.misfits: dict[str, Reason] = {}  # by pod set, if nodes rule out one of its flavors
        self.groups = fitting.needs_by_group(pod_sets, self.rooms, self._may_take)
        self.least = [[need.least() for need in needs] for needs in self.groups]
        self.needs = [need for needs in self.groups for need in needs]
        self.suited = all(self._surely_suits(n.pod_set, f) for n in self.needs for f in n.flavors)

    def never(self) -> Reason | None:
        """Why it cannot be admitted even when nothing else runs."""
        for need in self.needs:
            if not need.flavors:
                return self.misfits.get(need.pod_set.name, sentences.NO_FLAVOR)
        over = fitting.least_overflow(self.least, self.most, self.gpus)
        if not (over and over.asked):
            return None
        over = fitting.least_overflow(self.groups, self.most, self.gpus) or over
        return refusals.too_large(*over, self.pod_sets, self.gpus)

    def short(self) -> Reason | None:
        """What it lacks now, in the flavors that could ever hold it."""
        free = {key: room.free for key, room in self.rooms.items() if room.free is not None}
        if len(free) < len(self.rooms) or not self.suited:
            return None
        over = fitting.least_overflow(self.least, free, self.gpus, within=self.most)
        return refusals.busy(over.short, self.pod_sets, self.gpus) if over and over.asked else None

    def fits(self) -> bool:
        """Whether the quota is surely large enough, in flavors that surely suit it."""
        least = {key: room.at_least for key, room in self.rooms.items()}
        over = fitting.least_overflow(self.least, least, self.gpus)
        return bool(self.suited and self.needs and over and not over.asked)

    def _obstacles(self, pod_set: PodSet, flavor: str) -> set[str]:
        about = (one for one in self.findings if one.pod_set == pod_set.name)
        return {one.obstacle for one in about if one.flavor == flavor}

    def _may_take(self, pod_set: PodSet, name: str) -> bool:
        if Obstacle.UNSUITABLE in self._obstacles(pod_set, name):
            return False
        # Nodes count only once Kueue has looked at them: an autoscaler may be asked for more.
        placed = self._obstacles(pod_set, "").intersection(PLACEMENT)
        nodes = self.around.topology_nodes(name) if placed else []
        if nodes and (misfit := topology.misfit(pod_set, nodes, self.gpus)):
            self.misfits[pod_set.name] = misfit
            return False
        return True

    def _surely_suits(self, pod_set: PodSet, name: str) -> bool:
        """Kueue counts a flavor's quota only after it has found that the flavor suits."""
        flavor = self.around.flavors.get(name)
        plain = flavor and not (flavor.taints or flavor.topology)
        easy = not (pod_set.picks_nodes or pod_set.required_topology)
        return bool((plain and easy) or self._obstacles(pod_set, name))
