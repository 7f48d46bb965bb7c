"""What a job's page shows of its GPUs, in a size that does not grow with the job's length."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from dashboard.kinds.units import MIB
from dashboard.measured.attribution import IDLE_BELOW, PodStep, PodUse
from dashboard.measured.samples import STEP

MOST_POINTS = 120

# Measured and busy GPU-seconds, and the most MiB used on one GPU, which is -1 if unknown.
Point = tuple[float, float, int]
NO_POINT: Point = (0, 0, -1)


@dataclass
class Timeline:
    """Only `places` names a pod or a node. Times are seconds since 1970."""

    start: int = 0
    end: int = 0  # of the last step with a sample
    width: int = STEP  # of a point; it doubles whenever there would be too many
    points: list[Point] = field(default_factory=list)
    seconds: int = 0  # in steps with a sample
    most_devices: int = 0  # held at once
    # By a digest of each device: for how long it had samples, and whether it ever worked.
    devices: dict[str, tuple[int, bool]] = field(default_factory=dict)
    # For each device that never worked: its latest pod, its node and its number there.
    places: dict[str, tuple[str, str, str]] = field(default_factory=dict)
    memory_peak: float | None = None  # in bytes, on one GPU
    memory_total: float | None = None  # of that GPU
    shared: bool = False  # some GPUs were shared, and their samples are left out

    def add(self, uses: Sequence[PodUse], length: int) -> None:
        """Adds `uses` later than `end`, in steps of `length`. One at least has a sample."""
        sampled = [step for use in uses for step in use.steps if step.measured]
        times = {step.at for step in sampled}
        self.start, self.end = self.start or min(times) - length, max(times)
        self.seconds += len(times) * length
        while self.width < length or self.end - self.start > self.width * MOST_POINTS:
            self._halve()
        self._add_points(sampled)
        self._add_devices(uses, length)

    def unused_devices(self) -> list[str]:
        """The devices that never worked, and were the job's for most of its measured time."""
        unused = ((key, held) for key, (held, worked) in self.devices.items() if not worked)
        return [key for key, held in unused if 2 * held > self.seconds]

    def _halve(self) -> None:
        points = [*self.points, NO_POINT]
        pairs = zip(points[::2], points[1::2], strict=False)
        self.points = [(a[0] + b[0], a[1] + b[1], max(a[2], b[2])) for a, b in pairs]
        self.width *= 2

    def _add_points(self, steps: Sequence[PodStep]) -> None:
        first = (min(step.at for step in steps) - 1 - self.start) // self.width
        points = self.points
        points += [NO_POINT] * ((self.end - 1 - self.start) // self.width + 1 - len(points))
        for step in steps:
            index = (step.at - 1 - self.start) // self.width
            measured, busy, memory = points[index]
            if (used := step.memory_used) is not None:
                memory = max(memory, round(used / MIB))
                if self.memory_peak is None or used > self.memory_peak:
                    self.memory_peak, self.memory_total = used, step.memory_total
            points[index] = measured + step.measured, busy + step.busy, memory
        points[first:] = [(round(a, 3), round(b, 3), memory) for a, b, memory in points[first:]]

    def _add_devices(self, uses: Sequence[PodUse], length: int) -> None:
        held: Counter[float] = Counter()
        times: dict[str, set[int]] = {}
        worked = set()
        for pod, steps, devices, _ in uses:
            if steps:
                held[steps[0].start] += pod.devices
                held[steps[-1].end] -= pod.devices
            own = {step.at for step in steps if step.measured}
            for device in devices:
                if seen := own & device.utilization.keys():
                    key = device.digest
                    self.places[key] = pod.name, pod.node, device.index
                    times.setdefault(key, set()).update(seen)
                    if any(device.utilization[at] >= IDLE_BELOW for at in seen):
                        worked.add(key)
        count = 0
        for _, change in sorted(held.items()):
            count += change
            self.most_devices = max(self.most_devices, count)
        at_once = Counter(at for seen in times.values() for at in seen)
        self.most_devices = max(self.most_devices, *at_once.values())
        for key, seen in times.items():
            seconds, has_worked = self.devices.get(key, (0, False))
            self.devices[key] = seconds + len(seen) * length, has_worked or key in worked
        # A long workflow passes through many GPUs. Keep the present ones and the longest held.
        ranked = sorted(self.devices, key=lambda key: (key not in times, -self.devices[key][0]))
        self.devices = {key: self.devices[key] for key in ranked[: 2 * self.most_devices + 8]}
        unused = [key for key, (_, has_worked) in self.devices.items() if not has_worked]
        self.places = {key: self.places[key] for key in unused if key in self.places}
