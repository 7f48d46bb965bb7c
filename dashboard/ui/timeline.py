"""A strip of coloured stretches along one axis of time, for parts/timeline.html."""

from collections.abc import Iterable
from typing import NamedTuple

from dashboard.kinds.units import to_time
from dashboard.ui import formats

NARROWEST = 0.6  # in percent of the axis, so that a minute in a month still shows
NARROWEST_LABELLED = 6
MOST_TICKS = 5
MINUTE, HOUR, DAY = 60, 3600, 86400
STEPS = (
    *(1, 5, 15, 30),
    *(MINUTE * count for count in (1, 2, 5, 10, 15, 30)),
    *(HOUR * count for count in (1, 2, 3, 6, 12)),
    *(DAY * count for count in (1, 2, 7, 14, 30, 90, 180, 365)),
)


class Stretch(NamedTuple):
    """Times are seconds since 1970. Later stretches are drawn over earlier ones."""

    start: float
    end: float
    css: str
    title: str
    label: str = ""


class Shape(NamedTuple):
    """Lengths are percentages, as text."""

    left: str
    width: str
    middle: str
    css: str
    title: str
    label: str


class Timeline:
    """Ticks count from the start or, with `ago`, back from the end. `marks` stand above it."""

    def __init__(
        self,
        start: float,
        end: float,
        stretches: Iterable[Stretch],
        marks: Iterable[Stretch] = (),
        *,
        ago: bool = False,
    ) -> None:
        self.start, self.end = to_time(start), to_time(end)
        self._start, self._length = start, max(end - start, 1)
        self.shapes = [self._shape(one) for one in stretches if one.end >= start]
        self.marks = [self._shape(one) for one in marks if one.end >= start]
        self.ticks = self._ticks(ago)

    def _percent(self, time: float) -> float:
        return min(max(100 * (time - self._start) / self._length, 0), 100)

    def _shape(self, stretch: Stretch) -> Shape:
        left, right = self._percent(stretch.start), self._percent(stretch.end)
        width = max(right - left, NARROWEST)
        left = min(left, 100 - width)
        label = stretch.label if width >= NARROWEST_LABELLED else ""
        lengths = (f"{length:.2f}%" for length in (left, width, left + width / 2))
        return Shape._make((*lengths, stretch.css, stretch.title, label))

    def _ticks(self, ago: bool) -> list[tuple[str, str]]:
        step = next((one for one in STEPS if self._length / one <= MOST_TICKS), STEPS[-1])
        places = ((count * step, 100 * count * step / self._length) for count in range(1, 6))
        return [
            (f"{100 - place if ago else place:.2f}%", formats.duration(seconds) + " ago" * ago)
            for seconds, place in places
            if place < 95  # or its label would cross the edge
        ]
