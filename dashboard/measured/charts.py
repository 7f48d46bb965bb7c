"""A timeline as charts."""

from collections.abc import Callable, Sequence

from dashboard.kinds.units import MIB
from dashboard.measured.sentences import GB
from dashboard.measured.timeline import Timeline
from dashboard.ui import formats
from dashboard.ui.charts import Chart, Series, Shape

HEADING = "After the first sample"


def utilization(timeline: Timeline) -> Chart:
    values = [100 * busy / measured if measured else None for measured, busy, _ in timeline.points]
    series = _sampled("Utilization", values, lambda value: formats.percent(value / 100))
    return Chart(series.name, HEADING, _labels(timeline), [series], unit="%", top=100)


def memory(timeline: Timeline) -> Chart | None:
    if timeline.memory_peak is None:
        return None
    values = [used * MIB / GB if used >= 0 else None for _, _, used in timeline.points]
    series = [_sampled("Used", values, _gigabytes)]
    if timeline.memory_total:
        total, count = round(timeline.memory_total / GB), len(values)
        series.append(
            Series("Total", [total] * count, Shape.DASHED, 0, [_gigabytes(total)] * count)
        )
    title = "GPU memory" + (", on the fullest GPU" if timeline.most_devices > 1 else "")
    return Chart(title, HEADING, _labels(timeline), series, unit=" GB")


def _sampled(name: str, values: Sequence[float | None], show: Callable[[float], str]) -> Series:
    texts = ["no samples" if value is None else show(value) for value in values]
    return Series(name, values, Shape.AREA, texts=texts)


def _gigabytes(amount: float) -> str:
    return f"{formats.number(round(amount, 1))} GB"


def _labels(timeline: Timeline) -> list[str]:
    return [formats.duration(index * timeline.width) for index in range(len(timeline.points))]
