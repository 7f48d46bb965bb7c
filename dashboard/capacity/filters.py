"""The filters that the Capacity page shares with its API route."""

from collections.abc import Mapping
from datetime import datetime

from dashboard.ui.filters import Choice, FilterSet, Flag, Moment, Rows, Search


class NodeTypeChoice(Choice):
    """Offers GPU models, and also accepts the type as a node's label spells it."""

    def known(self) -> Mapping[str, str]:
        own = {row.gpu_type: row.gpu_type for row in self.parent.queryset if row.gpu_type}
        return {**own, **super().known()}

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return [row for row in rows if row.gpu_type in value or row.gpu_model in value]


class NodeFilter(FilterSet):
    q = Search("name", "gpu_type", "state", label="Search nodes")
    gpu_type = NodeTypeChoice("gpu_model", label="GPU type")
    unavailable = Flag(label="Unavailable only", help_text="Only nodes that take no new pods.")
    faulty = Flag(label="Faulty only", help_text="Only nodes that have a `fault`.")


class HistoryFilter(FilterSet):
    """Of the attempts that ended on one node."""

    arranging = ("sort", "since")

    since = Moment(method="ended_since")

    def ended_since(self, attempts: Rows, _name: str, since: datetime) -> Rows:
        return attempts.filter(at__gte=since.timestamp())
