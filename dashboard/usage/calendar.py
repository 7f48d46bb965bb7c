"""Figures that last for a range of days or months, and the period to compare with."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from fractions import Fraction
from itertools import pairwise

from dashboard.jobs.ledger.calendar import DAY, MONTHS
from dashboard.usage.figures import Period


class Steps:
    """Figures over days or months, stored as the rise or fall at each day or month.

    Sums are exact fractions: in floats, adding and removing a huge request would erase small ones.
    """

    def __init__(self) -> None:
        self._steps: dict[int, dict[str, Fraction]] = defaultdict(lambda: defaultdict(Fraction))

    def raise_between(self, first: float, stop: float, name: str, amount: float) -> None:
        if amount and first < stop:
            self._steps[int(first)][name] += Fraction(amount)
            self._steps[int(stop)][name] -= Fraction(amount)

    def levels(self) -> Iterator[tuple[int, dict[str, float]]]:
        """Each number at which a figure is not zero, with those figures."""
        levels: dict[str, Fraction] = defaultdict(Fraction)
        for number, stop in pairwise(sorted(self._steps)):
            for name, step in self._steps[number].items():
                levels[name] += step
            if figures := {name: float(level) for name, level in levels.items() if level}:
                yield from ((each, figures) for each in range(number, stop))


def period_before(since: datetime, until: datetime, *, ongoing: bool) -> Period:
    """The period to compare with: as many whole months, or the same part of the month before."""
    first, last = (MONTHS.number(moment.timestamp() // DAY) for moment in (since, until))
    if MONTHS.start(first) == since and MONTHS.start(last) == until:
        return Period(MONTHS.start(2 * first - last), since)
    if MONTHS.start(first) == since and first == last and ongoing:
        earlier = MONTHS.start(first - 1)
        return Period(earlier, min(earlier + (until - since), since))
    return Period(since - (until - since), since)
