"""Filters that the ownership pages share."""

from collections import Counter
from collections.abc import Mapping

from django.db.models import QuerySet

from dashboard.ownership.pages.tables import CLUSTER_WIDE
from dashboard.ui.filters import Choice, Filter, Flag, Rows, normalized
from tenants.kube.resources import ROLE_BINDINGS
from tenants.models import Namespace


class NamespaceChoice(Choice):
    def known(self) -> Mapping[str, str]:
        """A namespace with nothing to report is still a namespace."""
        viewer = self.parent.request.viewer
        scopes = viewer.each(lambda one: one.scope(ROLE_BINDINGS))
        names = {name for scope in scopes for name in scope.namespaces.values()}
        names.update(Namespace.visible_to(viewer).values_list("name", flat=True))
        return {**super().known(), **{name: name for name in names}}


class PlaceChoice(NamespaceChoice):
    """A namespace, or `Cluster-wide`, which no namespace can be called because of its capital."""

    def known(self) -> Mapping[str, str]:
        return {**super().known(), CLUSTER_WIDE: "(cluster)"}  # as an exemption spells it

    def tally(self, rows: Rows) -> Mapping[str, int]:
        return Counter({name or CLUSTER_WIDE: n for name, n in super().tally(rows).items()})

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return super().filter(rows, ["" if name == CLUSTER_WIDE else name for name in value])


class ReachedPlace(PlaceChoice):
    """What is granted cluster-wide reaches every namespace, so it comes with each."""

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        names = {"" if name == CLUSTER_WIDE else name for name in value}
        return [
            row
            for row in rows
            if row.namespace in names or (not row.namespace and row.matters_in_namespaces)
        ]


class WithoutClusterWide(Flag):
    def __init__(self) -> None:
        help_text = "Leaves out what is cluster-wide, which `namespace` includes."
        super().__init__(label="Leave out cluster-wide", help_text=help_text)

    def filter(self, rows: Rows, value: bool) -> Rows:
        if value and isinstance(rows, QuerySet):
            return rows.exclude(namespace="")
        return [row for row in rows if row.namespace] if value else rows


class Exactly(Filter):
    """One subject to the letter, as RBAC takes it. Having no rows is no error."""

    def __init__(self, kind: str) -> None:
        help_text = f"One {kind.lower()}'s name, to the letter."
        super().__init__(label=kind, hidden=True, help_text=help_text)
        self.kind = kind

    def filter(self, rows: Rows, value: str) -> Rows:
        if isinstance(rows, QuerySet):
            return rows.filter(subject_kind=self.kind, subject=value)
        return [row for row in rows if (row.subject_kind, row.subject) == (self.kind, value)]


class AnyDayChoice(Choice):
    """It also knows the values in its FilterSet's `other_rows`, if that has any."""

    def known(self) -> Mapping[str, str]:
        others = self.tally(getattr(self.parent, "other_rows", []))
        return {**{value: value for value in others if value}, **super().known()}


class NameChoice(AnyDayChoice):
    def match(self, typed: str, known: Mapping[str, str]) -> str:
        """An address is nobody else's: farah@ is not short for al.farah@."""
        if "@" not in typed:
            return super().match(typed, known)
        wanted, whole = normalized(typed), "." in typed.partition("@")[2]

        def fits(name: str) -> bool:
            spellings = (normalized(name), normalized(name).rpartition(":")[2])
            return wanted in spellings or (
                not whole and any(s.startswith(wanted) for s in spellings)
            )

        return super().match(typed, {name: label for name, label in known.items() if fits(name)})
