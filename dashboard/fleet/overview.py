"""What the fleet's page shows of a period: its rows, and a chart for each GPU type."""

from collections.abc import Mapping

from django.utils.functional import cached_property

from dashboard.fleet import waits
from dashboard.fleet.amounts import DAY
from dashboard.fleet.report import Figures, Report, label_of
from dashboard.fleet.tables import Compared, InterruptionRow, OutageRow, TypeRow, WaitRow, gpus
from dashboard.jobs.endings import ENDINGS
from dashboard.kinds.endings import INTERRUPTIONS
from dashboard.kinds.units import to_time
from dashboard.ui import formats
from dashboard.ui.charts import Chart, Series, Shape

SHORT_FROM = 0.05  # a type is short if it lacked this share of its total, on average
FEWEST_LACKING = 0.1
LEVELS = ("total", "down", "held", "busy", "waiting", "lacking", "cannot_start")
PLOTTED: dict[str, tuple[str, Shape, int | str]] = {
    "held": ("Held", Shape.BAR, 1),
    "waiting": ("Waiting", Shape.BAR, 2),
    "total": ("Total", Shape.DASHED, "text"),
    "busy": ("Busy", Shape.LINE, 6),
    "down": ("Down", Shape.LINE, 5),
    "lacking": ("Lacking", Shape.NONE, 0),
    "cannot_start": ("Cannot start", Shape.NONE, 0),
}
HEADINGS = {"hour": "Hour (UTC)", "day": "Day (UTC)", "week": "Week from"}


class Overview:
    def __init__(self, report: Report, models: list[str]) -> None:
        self.periods = report, report.before()
        self.whole = not any(period.lapses for period in self.periods)
        self.figures = {model: [one.figures(model) for one in self.periods] for model in models}

    def _compared(self, now: float | None, before: float | None) -> Compared:
        return Compared(now, before, self.whole)

    @cached_property
    def types(self) -> dict[str, TypeRow]:
        """By model. Those that are short come first, and then the largest."""
        rows, all_gpus = {}, self.periods[0].figures().gpus("total") or 0
        for model, both in self.figures.items():
            levels = {name: self._compared(*(one.gpus(name) for one in both)) for name in LEVELS}
            if not all(one.well_measured for one in both):
                levels["busy"] = levels["busy"]._replace(whole=False)
            lacking, total = (levels[name].now or 0 for name in ("lacking", "total"))
            short = lacking >= max(FEWEST_LACKING, SHORT_FROM * (total if model else all_gpus))
            p90 = self._compared(*(waits.percentiles(one.waits(model)).p90 for one in self.periods))
            rows[model] = TypeRow(label_of(model), short, p90=p90, **levels)

        def rank(model: str) -> tuple[float, float]:
            row = rows[model]
            return -row.short * (row.lacking.now or 0), -(row.total.now or 0)

        return {model: rows[model] for model in sorted(rows, key=rank)}

    def wait_rows(self) -> list[WaitRow]:
        both, rows = [period.waits() for period in self.periods], []
        recorded_before = self.periods[1].figures().knows("held")
        for size, label in waits.SIZES.items():
            now, before = (waits.percentiles(one, size) for one in both)
            if now.jobs or before.jobs:
                jobs = self._compared(now.jobs, before.jobs if recorded_before else None)
                rows.append(WaitRow(label, jobs, *map(self._compared, now[1:], before[1:])))
        return rows

    def interruption_rows(self) -> list[InterruptionRow]:
        both, rows = [period.figures() for period in self.periods], []
        held = both[0].hours("held")
        for cause in INTERRUPTIONS:
            hours = self._compared(*(one.hours(cause.replace("-", "_")) for one in both))
            share = (hours.now or 0) / held if held else None
            rows.append(InterruptionRow(ENDINGS[cause].label, hours, share))
        return rows

    def outage_rows(self) -> list[OutageRow]:
        named = {label_of(model): self.figures[model] for model in self.types}
        named = {label: both for label, both in named.items() if both[0].sums.node_seconds}
        if len(named) > 1:
            named = {"All": [period.figures() for period in self.periods]} | named
        return [
            OutageRow(
                label,
                self._compared(
                    *(one.sums.outages if one.knows("outages") else None for one in both)
                ),
                both[0].sums.node_seconds / DAY,
                self._compared(*(one.outage_rate for one in both)),
            )
            for label, both in named.items()
        ]


def chart_of(model: str, steps: Mapping[int, Figures], step: str) -> Chart:
    starts = list(map(to_time, steps))
    several_years = (starts[-1] - starts[0]).days > 330
    rest = "%b %H:%M" if step == "hour" else "%b %Y" if several_years else "%b"
    labels, series = [f"{start.day} {start:{rest}}" for start in starts], []
    for name, (label, shape, colour) in PLOTTED.items():
        values = [figures.gpus(name) for figures in steps.values()]
        texts = [formats.UNKNOWN if value is None else gpus(value) for value in values]
        drawn = shape if shape == Shape.BAR or any(values) else Shape.NONE
        series.append(Series(label, values, drawn, colour, texts))
    return Chart(f"GPUs of {label_of(model)}, on average", HEADINGS[step], labels, series, top=1)
