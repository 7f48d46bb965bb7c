"""Gives Porthole the intervals that it would have recorded of the nodes before the start."""

from collections.abc import Iterator
from copy import copy
from datetime import datetime

from dashboard.demo.scenario.manifests.objects import uid_for
from dashboard.demo.scenario.node_history import DELETED, SPELLS, Spell
from dashboard.demo.scenario.world import HISTORY
from dashboard.nodes.health import NOT_RESPONDING, NodeState
from dashboard.nodes.models import NodeInterval
from tenants.clusters import Cluster
from tenants.kube.resources import NODES
from tenants.sync.lease import locked

READY = NodeState.READY.value


def record_nodes(cluster: Cluster, seeded: datetime) -> None:
    """Replaces the intervals that Porthole has just begun."""
    stored = NodeInterval.in_cluster(cluster)
    deleted = [
        NodeInterval(
            cluster_id=cluster.id,
            name=name,
            node_uid=uid_for(name),
            gpu_type=node.gpu_type,
            gpus=node.gpus,
            spot=node.spot,
        )
        for name, node in DELETED.items()
    ]
    with locked(cluster, NODES.key):
        rows = [row for node in (*stored.filter(end=None), *deleted) for row in _past(node, seeded)]
        stored.delete()
        stored.bulk_create(rows)


def _past(node: NodeInterval, seeded: datetime) -> Iterator[NodeInterval]:
    name = node.name
    spells = [spell for spell in SPELLS if spell.node == name]
    spells += [Spell(name, spell.ago - spell.lasted, READY) for spell in spells if spell.lasted]
    spells.append(Spell(name, DELETED[name].joined if name in DELETED else HISTORY, READY))
    end = None
    for spell in sorted(spells, key=lambda spell: spell.ago):
        row = copy(node)
        row.pk, row.state, row.reason = None, spell.state, spell.reason
        row.silent = spell.reason == NOT_RESPONDING or spell.state == NodeState.GONE
        row.start, row.end = (seeded - spell.ago).timestamp(), end
        end = row.start
        yield row
