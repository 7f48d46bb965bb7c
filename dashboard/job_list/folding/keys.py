"""What jobs are folded by: their group, or the value of a label."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.db.models import F
from django.http import QueryDict

from dashboard.jobs.sql import LabelValue
from dashboard.kinds.labels import is_valid
from dashboard.ui.filters import Filter, FilterSet

PLACE = ("namespace", "earlier_namespace", "cluster")  # the filters that opening a fold replaces


def opened_from(query: QueryDict) -> str | None:
    """Those filters as they were, for the way back."""
    if "opened_from" in query:
        return query.getlist("opened_from")[-1]
    return urlencode({name: query.getlist(name) for name in PLACE}, doseq=True) or None


class FoldKey(NamedTuple):
    label: str = ""  # a label's key, or nothing for the group

    def __str__(self) -> str:
        return f"label:{self.label}" if self.label else "group"

    @property
    def column(self) -> Any:
        return LabelValue(self.label) if self.label else F("group")

    @property
    def filter_name(self) -> str:
        return "label" if self.label else "group"

    def filter_value(self, value: str) -> str:
        return f"{self.label}={value}" if self.label else value


class FoldBy(Filter):
    def __init__(self) -> None:
        super().__init__(label="Fold", method="unchanged", hidden=True, only="page")

    def read(self, typed: str) -> FoldKey:
        word, _, key = (part.strip() for part in typed.partition(":"))
        if word.lower() == "group" and not key:
            return FoldKey()
        if word.lower() == "label" and is_valid(key):
            return FoldKey(key)
        raise forms.ValidationError(f"“{typed}” is neither group nor label:KEY.")


def opened(filters: FilterSet) -> tuple[str, str] | None:
    """The filter and value that pick out one folded row's runs, if the filters do."""
    values = filters.values
    if len(groups := values.get("group", ())) == 1:
        return "group", groups[0]
    if (key := values.get("fold")) and key.label and len(values.get("namespace", ())) == 1:
        own = [one for one in values.get("label", ()) if one.partition("=")[0] == key.label]
        if len(own) == 1 and own[0].partition("=")[2]:
            return "label", own[0]
    return None
