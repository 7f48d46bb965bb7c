"""Where other pages send a viewer to learn more of a node."""

from collections.abc import Iterable

from dashboard.nodes.models import NodeInterval
from dashboard.ui.clusters import address
from tenants.access.cluster_viewer import ClusterViewer


def node_address(viewer: ClusterViewer, name: str) -> str:
    return address(viewer, "node", name)


def node_pages(viewer: ClusterViewer, names: Iterable[str]) -> dict[str, str]:
    """The address of each of these nodes whose history the viewer may see, by name."""
    known = NodeInterval.visible_to(viewer).filter(name__in=set(names), end=None)
    return {name: node_address(viewer, name) for name in known.values_list("name", flat=True)}
