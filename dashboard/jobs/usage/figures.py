"""The period of a usage report, and the figures in each of its rows."""

from dataclasses import dataclass
from datetime import date, datetime

SECONDS = ("gpu_seconds", "cpu_seconds", "estimated_gpu_seconds")


@dataclass(frozen=True)
class Period:
    since: datetime | None
    until: datetime  # not included, and never in the future

    @property
    def start(self) -> float:
        return self.since.timestamp() if self.since else 0.0

    @property
    def end(self) -> float:
        return self.until.timestamp()


@dataclass
class Usage:
    key: str | date = ""  # empty for jobs with no submitter or no queue
    gpu_seconds: float = 0
    cpu_seconds: float = 0
    jobs: int = 0
    unknown_demand: int = 0
    succeeded: int = 0
    failed: int = 0
    median_wait: float | None = None
    estimated_gpu_seconds: float = 0  # the part of `gpu_seconds` that no pod shows

    @property
    def gpu_hours(self) -> float | None:
        return self._hours(self.gpu_seconds)

    @property
    def estimated_gpu_hours(self) -> float | None:
        return self._hours(self.estimated_gpu_seconds)

    @property
    def cpu_hours(self) -> float | None:
        return self._hours(self.cpu_seconds)

    @property
    def failure_rate(self) -> float | None:
        """A cancelled job neither failed nor succeeded."""
        ended = self.succeeded + self.failed
        return self.failed / ended if ended else None

    def _hours(self, seconds: float) -> float | None:
        if not (self.gpu_seconds or self.cpu_seconds) and 0 < self.jobs == self.unknown_demand:
            return None
        return max(0.0, round(seconds / 3600, 6))
