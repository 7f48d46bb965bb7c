"""The links in the header of every page."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.conf import settings
from django.urls import get_script_prefix, reverse
from django.utils.functional import cached_property

from dashboard.ui.clusters import address
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.viewer import Viewer, ViewerRequest
from tenants.clusters import several_clusters
from tenants.kube.errors import Unavailable


class Section(NamedTuple):
    group: str
    label: str
    route: str
    shown_if: Callable[[ClusterViewer], bool]
    spans: bool = False  # whether it shows all clusters together


class Link(NamedTuple):
    label: str
    address: str
    current: bool
    group: str = ""


class Header:
    """The header's links, worked out only when a template asks."""

    def __init__(self, request: ViewerRequest, sections: Sequence[Section]) -> None:
        self.request, self.sections = request, sections
        self._silent: list[ClusterViewer] = []

    @cached_property
    def links(self) -> list[Link]:
        """The sections offered to the viewer, always including the current one."""
        addresses = {section: reverse(section.route) for section in self.sections}
        # The Jobs section is the root and jobs/, though every path starts with the root.
        path, root = self.request.path, get_script_prefix()
        within = [one for one in addresses.values() if one != root and path.startswith(one)]
        within = sorted(within, key=len)[-1:]  # the access review is under Namespaces
        if path == root or path.startswith(f"{root}jobs/"):
            within = [root]
        links = []
        for section, path in addresses.items():
            viewer = self.request.viewer if path in within else self._offering(section)
            if viewer:
                target = path if section.spans else address(viewer, section.route)
                links.append(Link(section.label, target, path in within, section.group))
        return links

    def _offering(self, section: Section) -> Viewer | None:
        """A cluster in which the section has something for the viewer: this page's, if it has."""
        viewer = self.request.viewer
        everywhere = dict.fromkeys([*viewer.clusters, *self.request.whole_viewer.clusters])
        for one in (one for one in everywhere if one.cluster not in viewer.unreachable):
            try:
                if one not in self._silent and section.shown_if(one):
                    return one
            except Unavailable:
                self._silent.append(one)
        # That cluster's page will say that access cannot be confirmed.
        return next((one for one in self._silent if one in viewer.clusters), None)

    @property
    def cluster(self) -> str:
        viewer = self.request.viewer
        return viewer.cluster.name if isinstance(viewer, ClusterViewer) else settings.CLUSTERS.name

    @property
    def several(self) -> bool:
        return several_clusters()

    @property
    def usernames(self) -> list[str]:
        return list(dict.fromkeys(one.identity.username for one in self.request.viewer.clusters))

    @cached_property
    def switch(self) -> list[Link]:
        """On a page of one of several clusters, the same page in each."""
        viewer, match = self.request.viewer, self.request.resolver_match
        if not (several_clusters() and isinstance(viewer, ClusterViewer)):
            return []
        # The name of a namespace or a node may mean nothing in another cluster.
        section = next((link.address for link in self.links if link.current), get_script_prefix())
        path = section.partition("?")[0] if match and match.kwargs else self.request.path
        return [
            Link(one.cluster.name, path + address(one), one is viewer)
            for one in self.request.whole_viewer.clusters
        ]

    @cached_property
    def other_clusters(self) -> list[tuple[str, str, bool]]:
        """For each other cluster: its name, this page's address there, and if filters carry over.

        No other cluster has an object's UID, so the page of one leads to its section.
        """
        match = self.request.resolver_match
        same = not (match and "uid" in match.kwargs)
        section = next((link.address for link in self.links if link.current), get_script_prefix())
        here = self.request.get_full_path()
        if several_clusters():  # another install has none of this one's clusters
            here, same = self.request.path if same else section.partition("?")[0], False
        elif not same:
            here = section
        path = here.removeprefix(get_script_prefix())
        return [(other.name, f"{other.url}/{path}", same) for other in settings.CLUSTERS.others]
