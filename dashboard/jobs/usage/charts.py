"""Where the chart's bars go. Widths are percentages, so it fits any screen with unscaled text."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import NamedTuple

from dashboard.ui import formats

MOST_BARS = 10
BAR_PITCH = 38
MOST_COLUMNS = 186
MOST_DAY_LABELS = 6
TOP, PLOT_HEIGHT, FOOT = 18, 180, 22


class Point(NamedTuple):
    label: str
    value: float | None
    address: str


class Mark(NamedTuple):
    label: str
    amount: str
    address: str
    x: str
    y: int
    width: str
    height: int


class Label(NamedTuple):
    text: str
    at: str


@dataclass(frozen=True)
class Chart:
    height: int
    marks: list[Mark]
    levels: Sequence[Label] = ()
    days: Sequence[Label] = ()
    top: int = TOP
    plot_height: int = PLOT_HEIGHT


def bars(points: Sequence[Point]) -> Chart:
    most = max(point.value or 0 for point in points) or 1
    marks = [
        Mark(label, formats.number(value), address, "0", index * BAR_PITCH, _share(value, most), 9)
        for index, (label, value, address) in enumerate(points)
    ]
    return Chart(len(points) * BAR_PITCH, marks)


def columns(points: Sequence[Point]) -> Chart:
    most, count = round_above(max(point.value or 0 for point in points)), len(points)
    marks = []
    for index, (label, value, address) in enumerate(points):
        height = max(1, round(PLOT_HEIGHT * value / most)) if value else 0
        x, y = _share(index, count), TOP + PLOT_HEIGHT - height
        marks.append(Mark(label, formats.number(value), address, x, y, _share(1, count), height))
    levels = [
        Label(formats.number(most * part), str(TOP + round(PLOT_HEIGHT * (1 - part))))
        for part in (0, 0.5, 1)
    ]
    every = -(-count // MOST_DAY_LABELS)
    days = [
        Label(points[index].label, _share(index + 0.5, count))
        for index in range(every // 2, count, every)
    ]
    return Chart(TOP + PLOT_HEIGHT + FOOT, marks, levels, days)


def round_above(value: float) -> float:
    """The end of an axis: a number that is easy to read, and whose half is too."""
    unit = 10.0 ** floor(log10(value or 1))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * unit >= value)


def _share(part: float | None, whole: float) -> str:
    return f"{(part or 0) / whole * 100:.3f}%"
