"""The fleet's figures for one period, from the blocks that a viewer may read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Any

from django.db.models import Q
from django.utils.functional import cached_property

from dashboard.fleet.amounts import DAY, HOUR, WEEK, Amounts, block_start, cover, summed
from dashboard.fleet.models import UNSAMPLED, Block, Recording
from dashboard.fleet.waits import Waits
from dashboard.kinds.intervals import Interval, length, union, within, without
from dashboard.kinds.units import to_time
from dashboard.nodes.gpu_names import model_of
from dashboard.ui import formats
from dashboard.ui.caveats import Caveat, Code, of_gaps
from tenants.access.scope import any_of
from tenants.access.viewer import Viewer
from tenants.kube.resources import NODES, PODS
from tenants.sync.state import Gap

SAMPLED = ("waiting", "lacking", "cannot_start")
BEHIND_SECONDS = 900
MEASURED_ENOUGH = 0.9  # the first and the last minutes of a pod have no sample


def label_of(model: str) -> str:
    return model or "Unknown type"


@dataclass(frozen=True)
class RecordedTime:
    """What is known of one cluster. Times are seconds since 1970."""

    recording: Recording
    unsampled: list[Interval]
    unwatched: list[Interval]
    models: set[str]  # that it has had at any time

    def seconds(self, start: float, end: float) -> tuple[float, float]:
        """The period's recorded seconds, and those of them in which waiting GPUs were counted."""
        recorded = within([(self.recording.began, self.recording.until)], start, end)
        return length(recorded, end), length(without(recorded, self.unsampled), end)


def recorded_times(viewer: Viewer) -> list[RecordedTime]:
    names = Block.visible_to(viewer).filter(width=WEEK).values_list("cluster_id", "gpu_type")
    models = defaultdict(set)
    for cluster_id, name in names.distinct():
        models[cluster_id].add(model_of(name))
    return [
        RecordedTime(
            one,
            union(Gap.of(one.cluster, [UNSAMPLED])),
            union(Gap.of(one.cluster, [NODES.key, PODS.key])),
            models[one.cluster_id],
        )
        for one in Recording.visible_to(viewer).order_by("cluster_id")
    ]


class Figures:
    """The sums and averages of some GPU types over one period. None is unknown."""

    def __init__(self, parts: Sequence[tuple[Amounts, float, float]]) -> None:
        """Each cluster has a part: its amounts, and its `RecordedTime.seconds`."""
        self._parts = [part for part in parts if part[1]]
        self.sums = self._parts[0][0] if len(self._parts) == 1 else summed(p[0] for p in parts)

    def knows(self, name: str) -> bool:
        sums = self.sums
        if name in SAMPLED and not all(sampled for _, _, sampled in self._parts):
            return False
        needs_total = name in ("total", "down") or (name == "lacking" and sums.waiting)
        if needs_total and sums.uncounted and not sums.total:
            return False
        return bool(self._parts) and not (name == "busy" and sums.held and not sums.measured)

    def hours(self, name: str) -> float | None:
        return getattr(self.sums, name) / HOUR if self.knows(name) else None

    def gpus(self, name: str) -> float | None:
        """On average, over the time that each cluster recorded."""
        if not self.knows(name):
            return None
        timed = (
            (one, sampled if name in SAMPLED else whole) for one, whole, sampled in self._parts
        )
        return sum(getattr(one, name) / seconds for one, seconds in timed if seconds)

    @property
    def well_measured(self) -> bool:
        return self.sums.measured >= MEASURED_ENOUGH * self.sums.held

    @property
    def outage_rate(self) -> float | None:
        """For each 1,000 node-days."""
        days = self.sums.node_seconds / DAY
        return 1000 * self.sums.outages / days if days else None


class Report:
    """`since` and `until` are whole hours. Without `gpu_types`, it covers them all."""

    def __init__(
        self,
        viewer: Viewer,
        clusters: Sequence[RecordedTime],
        since: int,
        until: int,
        gpu_types: Collection[str] = (),
    ) -> None:
        self.viewer, self.clusters, self.gpu_types = viewer, clusters, gpu_types
        self.since, self.until = since, until

    def before(self) -> "Report":
        since = 2 * self.since - self.until
        return Report(self.viewer, self.clusters, since, self.since, self.gpu_types)

    @property
    def models(self) -> set[str]:
        return {model for _, model, *_ in self._whole}

    def figures(self, model: str | None = None) -> Figures:
        parts = defaultdict(list)
        for cluster_id, its, _, amounts, _ in self._whole:
            if model in (None, its):
                parts[cluster_id].append(amounts)
        return self._figures(model, parts, self._seconds(self.since, self.until))

    def waits(self, model: str | None = None) -> Waits:
        chosen = (own for its, own in self._waits.items() if model in (None, its))
        return sum(chosen, Counter())

    def steps(self, width: int, models: Collection[str]) -> dict[str, dict[int, Figures]]:
        """By model and start. The first and the last step may be cut short by the period."""
        parts: dict[tuple[str, int], dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for cluster_id, model, start, amounts in self._rows(width, "amounts"):
            parts[model, max(self.since, block_start(start, width))][cluster_id].append(amounts)
        inner = range(block_start(self.since, width) + width, self.until, width)
        edges = pairwise([self.since, *inner, self.until])
        seconds = {start: self._seconds(start, end) for start, end in edges}
        return {
            model: {
                start: self._figures(model, parts[model, start], own)
                for start, own in seconds.items()
            }
            for model in models
        }

    @cached_property
    def lapses(self) -> list[Caveat]:
        """The caveats about times that were not recorded."""
        return [
            caveat._replace(lead=one.recording.cluster.named(caveat.lead))
            for one in self.clusters
            for caveat in self._lapses(one)
        ]

    @property
    def caveats(self) -> list[Caveat]:
        sums, found = self.figures().sums, list(self.lapses)
        shares = [
            f"{formats.percent(own.sums.measured / own.sums.held)} on {label_of(model)}"
            for model in sorted(self.models)
            if (own := self.figures(model)).sums.measured and not own.well_measured
        ]
        if shares:
            lead = f"Only some held GPU-hours are measured: {', '.join(shares)}."
            found.append(Caveat(Code.UNMEASURED, lead, "Busy counts only those."))
        if sums.uncounted:
            lead = f"The GPUs of {formats.hours(sums.uncounted / DAY)} node-days cannot be counted."
            found.append(Caveat(Code.UNMEASURED, lead, "Total and down leave them out."))
        return found

    def _lapses(self, cluster: RecordedTime) -> Iterator[Caveat]:
        began, until = cluster.recording.began, cluster.recording.until
        if self.since < began:
            lead = f"The fleet is recorded from {formats.minute(to_time(began))}."
            yield Caveat(Code.HISTORY, lead, "Earlier times are unknown, and in no figure.")
        if until < min(self.until, self.viewer.now.timestamp()) - BEHIND_SECONDS:
            lead = f"The fleet is added up until {formats.minute(to_time(until))}."
            yield Caveat(Code.STALE, lead, "Later times are unknown, and in no figure.")
        gaps = union([*cluster.unwatched, *cluster.unsampled])
        yield from of_gaps(
            within(gaps, max(self.since, began), min(self.until, until)),
            "Outages, jobs and waiting GPUs of that time may be missing.",
        )

    @cached_property
    def _whole(self) -> list[Any]:
        return self._rows(WEEK, "amounts", "waits")

    @cached_property
    def _waits(self) -> dict[str, Waits]:
        found: dict[str, Waits] = defaultdict(Counter)
        for _, model, _, _, waits in self._whole:
            found[model].update(waits)
        return found

    def _rows(self, widest: int, *columns: str) -> list[Any]:
        """The period's blocks, as tuples of cluster, model, start and these columns."""
        runs = [
            Q(cluster_id=one.recording.cluster_id, width=width, start__gte=start, start__lt=end)
            for one in self.clusters
            for width, start, end in cover(*self._recorded(one.recording), widest)
        ]
        rows = Block.visible_to(self.viewer).filter(any_of(runs))
        found = list(rows.values_list("cluster_id", "gpu_type", "start", *columns))
        models = {name: model_of(name) for name in {row[1] for row in found}}
        folded = ((cluster_id, models[name], *rest) for cluster_id, name, *rest in found)
        return [row for row in folded if not self.gpu_types or row[1] in self.gpu_types]

    def _recorded(self, recording: Recording) -> tuple[int, int]:
        first, last = block_start(recording.began, HOUR), ceil(recording.until / HOUR) * HOUR
        return max(self.since, first), min(self.until, last)

    def _seconds(self, start: float, end: float) -> dict[int, tuple[float, float]]:
        return {one.recording.cluster_id: one.seconds(start, end) for one in self.clusters}

    def _figures(
        self,
        model: str | None,
        parts: dict[int, list[Any]],
        seconds: dict[int, tuple[float, float]],
    ) -> Figures:
        """The record of a cluster that never had a model does not show that there was none."""
        wanted = self.gpu_types if model is None else [model]
        having = (one for one in self.clusters if not wanted or not one.models.isdisjoint(wanted))
        ids = (one.recording.cluster_id for one in having)
        return Figures([(summed(parts[cluster]), *seconds[cluster]) for cluster in ids])
