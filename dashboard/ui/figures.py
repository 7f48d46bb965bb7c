"""The few figures with which a page begins, for parts/figures.html."""

from typing import NamedTuple


class Figure(NamedTuple):
    label: str
    value: float | None
    note: str = ""
    address: str = ""  # where to see what it counts
    tone: str = ""  # for a value above 0 that needs a look
