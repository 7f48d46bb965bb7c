"""What stands out in a job's use of its GPUs."""

from math import ceil

from dashboard.jobs.models import Job
from dashboard.measured.timeline import Timeline
from dashboard.ui.formats import percent

GB = 2**30  # as GPU makers count it
MUCH_IDLE, LITTLE_BUSY = 0.25, 0.3
LITTLE_MEMORY, FULL_MEMORY = 0.3, 0.95


def what_stands_out(job: Job, timeline: Timeline) -> str:
    """One sentence, or none if nothing stands out."""
    sentence = ", and ".join(filter(None, (_work(job, timeline), _memory(timeline))))
    return sentence and f"{sentence[0].upper()}{sentence[1:]}."


def _work(job: Job, timeline: Timeline) -> str:
    count, unused = timeline.most_devices, len(timeline.unused_devices())
    its = "its GPU" if count == 1 else "its GPUs"
    was = "was" if count == 1 else "were"
    idle = job.idle_gpu_seconds / job.measured_gpu_seconds
    busy = job.busy_gpu_seconds / job.measured_gpu_seconds
    if idle > 1 - 1e-9 and unused >= count:
        return "its GPU did nothing" if count == 1 else f"all {count} of its GPUs did nothing"
    if 0 < unused < count:
        return f"{unused} of its {count} GPUs did nothing"
    if idle >= MUCH_IDLE:
        return f"{its} {was} idle for {percent(idle)} of the measured time"
    if busy < LITTLE_BUSY:
        return f"{its} {was} only {percent(busy)} busy on average"
    return ""


def _memory(timeline: Timeline) -> str:
    peak, total = timeline.memory_peak, timeline.memory_total
    if not (peak and total):
        return ""
    whole = max(1, round(total / GB))
    amount = f"{min(ceil(peak / GB), whole)} of {whole} GB"
    several = timeline.most_devices > 1
    if peak / total < LITTLE_MEMORY:
        return f"it used at most {amount} of {'any' if several else 'its'} GPU's memory"
    if peak / total > FULL_MEMORY:
        return f"it filled {amount} of {'a' if several else 'its'} GPU's memory"
    return ""
