"""The lending limits that MLBatch's slack queue should have, given the unavailable nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q

from dashboard.nodes.models import Node
from dashboard.queues.amounts import exact
from dashboard.queues.models import ClusterQueue
from dashboard.queues.surroundings import sees_all
from tenants.access.cluster_viewer import ClusterViewer
from tenants.kube.resources import NODES

# The one resource that Autopilot's label takes away, whatever else counts as a GPU here.
GPU = "nvidia.com/gpu"
UNHEALTHY = ("TESTING", "EVICT", "ERR")


class Rules(NamedTuple):
    """What a range of AppWrapper releases counts as unavailable, besides cordoned nodes."""

    releases: str
    not_ready: bool
    gpu_health: tuple[str, ...]

    def lost(self, node: Node) -> dict[str, float]:
        if node.cordoned or (node.not_ready and self.not_ready):
            return {name: amount for name, amount in node.capacity.items() if name != "pods"}
        return {GPU: node.capacity.get(GPU, 0)} if node.gpu_health in self.gpu_health else {}


LATEST = Rules("v1.0.7", True, ("TESTING", "EVICT"))
EARLIER = (
    Rules("v1.0.4 to v1.0.6", False, ("TESTING", "EVICT")),
    Rules("up to v1.0.3", False, UNHEALTHY),
)


@dataclass(frozen=True)
class Lending:
    """A limit of None is no limit."""

    resource: str
    nominal: float
    unavailable: float
    expected: float | None
    actual: float | None
    shortfall: float

    @property
    def differs(self) -> bool:
        """A limit of the whole quota lends as much as no limit does."""
        expected, actual = (
            self.nominal if limit is None else min(limit, self.nominal)
            for limit in (self.expected, self.actual)
        )
        return expected != actual

    @property
    def to_set(self) -> str:
        """The expected limit as a Kubernetes quantity. Empty for none."""
        return "" if self.expected is None else exact(self.expected, self.resource)


@dataclass(frozen=True)
class Slack:
    queue: ClusterQueue
    # None unless every node is known: a sum over some of them would mislead.
    limits: list[Lending] | None = None
    nodes: Sequence[Node] = ()
    matches_releases: str = ""  # earlier ones that would have set the actual limits

    @property
    def stale(self) -> bool:
        return bool(self.differing)

    @property
    def differing(self) -> list[Lending]:
        return [limit for limit in self.limits or () if limit.differs]

    @property
    def short(self) -> list[Lending]:
        return [limit for limit in self.limits or () if limit.shortfall]


def diagnose(viewer: ClusterViewer) -> Slack | None:
    """None if there is no slack queue that the viewer may read."""
    queue = (
        ClusterQueue.visible_to(viewer)
        .filter(name=viewer.cluster.settings.QUEUES.slack_queue)
        .first()
    )
    if queue is None:
        return None
    if not sees_all(viewer, NODES):
        return Slack(queue)
    troubled = Q(cordoned=True) | Q(not_ready=True) | Q(gpu_health__in=UNHEALTHY)
    nodes = list(Node.visible_to(viewer).filter(troubled, leaving=False).defer("labels"))
    matching = (
        rules.releases
        for rules in EARLIER
        if not any(limit.differs for limit in lending(queue, nodes, rules))
    )
    return Slack(queue, lending(queue, nodes), nodes, next(matching, ""))


def lending(queue: ClusterQueue, nodes: Sequence[Node], rules: Rules = LATEST) -> list[Lending]:
    losses = [rules.lost(node) for node in nodes]
    limits = []
    for quota in queue.quotas:
        if quota["flavor"] != queue.first_flavor:
            continue
        name, nominal = quota["resource"], quota["nominal"] or 0.0
        lost = round(sum(loss.get(name, 0.0) for loss in losses), 6)
        left = round(nominal - lost, 6)
        expected = max(0.0, left) if lost else None
        limits.append(
            Lending(name, nominal, lost, expected, quota["lending_limit"], max(0.0, -left))
        )
    return limits
