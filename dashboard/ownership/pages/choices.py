"""The namespace filter of findings and of the change log."""

from collections.abc import Mapping

from dashboard.ui.filters import Choice
from tenants.kube.resources import ROLE_BINDINGS
from tenants.models import Namespace


class NamespaceChoice(Choice):
    def known(self) -> Mapping[str, str]:
        """A namespace with nothing to report is still a namespace."""
        viewer = self.parent.request.viewer
        names = set(viewer.scope(ROLE_BINDINGS).namespaces.values())
        names.update(Namespace.objects.visible_to(viewer).values_list("name", flat=True))
        return {**super().known(), **{name: name for name in names}}
