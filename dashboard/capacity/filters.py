"""The filters that the Capacity page shares with its API route."""

from dashboard.ui.filters import Choice, FilterSet, Flag, Search


class NodeFilter(FilterSet):
    q = Search("name", "gpu_type", "state", label="Search nodes")
    gpu_type = Choice(label="GPU type")
    unavailable = Flag(label="Unavailable only", help_text="Only nodes that take no new pods.")
