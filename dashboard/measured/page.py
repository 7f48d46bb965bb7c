"""The part of a job's page that tells how busy its GPUs were."""

from typing import Any

from django.utils import timezone

from dashboard.accounting.idle import LONGEST_GAP
from dashboard.jobs.models import Job
from dashboard.jobs.troubles import idle_message
from dashboard.kinds.multikueue import ORIGINALS
from dashboard.kinds.units import to_time
from dashboard.measured import charts
from dashboard.measured.models import JobPeaks, JobTimeline
from dashboard.measured.sentences import what_stands_out
from dashboard.measured.timeline import Timeline
from dashboard.ui.formats import percent

MOST_PODS_NAMED = 16


def measured_until(job: Job) -> object:
    """A stamp for `live_page`, which changes with each round that has samples of the job."""
    peaks = JobPeaks.objects.filter(job=job.uid).values_list("seconds", flat=True)
    return job.measured_gpu_seconds, peaks.first() if job.cluster.settings.MEASURED.url else None


def gpu_use(job: Job, *, may_list_pods: bool = False) -> dict[str, Any] | None:
    """For measured/use.html. The caller has checked that the viewer may see this job."""
    has_prometheus = bool(job.cluster.settings.MEASURED.url)
    if not (job.measured_gpu_seconds or (has_prometheus and job.gpu_hours)):
        return None
    if job.multikueue in ORIGINALS:
        return None  # the copy in the worker has the samples
    stored = JobTimeline.objects.filter(job=job.uid).values_list("timeline", flat=True)
    timeline, measured = Timeline(**stored.first() or {}), job.measured_gpu_seconds
    if not (measured and timeline.points):
        return {"unknown": True, "shared": timeline.shared} if has_prometheus else None
    some_unused = 0 < len(timeline.unused_devices()) < timeline.most_devices
    unused = _unused(timeline) if may_list_pods else []
    late = job.gpus_held and timezone.now().timestamp() > timeline.end + LONGEST_GAP
    held = None if job.usage_incomplete else job.gpu_hours
    return {
        "sentence": what_stands_out(job, timeline),
        "utilization": percent(job.busy_gpu_seconds / measured),
        "idle_hours": job.idle_gpu_seconds / 3600,
        "measured_share": percent(min(1, measured / 3600 / held)) if held else None,
        "charts": list(filter(None, (charts.utilization(timeline), charts.memory(timeline)))),
        "start": to_time(timeline.start),
        "end": to_time(timeline.end),
        "point_seconds": timeline.width,
        "shared": timeline.shared,
        "late": late,
        "idle_now": "" if some_unused else idle_message(job),
        "unused": unused[:MOST_PODS_NAMED],
        "more_unused": len(unused[MOST_PODS_NAMED:]),
        "some_unused": some_unused,
    }


def _unused(timeline: Timeline) -> list[tuple[str, str, list[int]]]:
    """Each pod with GPUs that did nothing, its node, and their numbers there."""
    found: dict[tuple[str, str], set[int]] = {}
    for key in timeline.places.keys() & timeline.unused_devices():
        pod, node, index = timeline.places[key]
        found.setdefault((pod, node), set()).update([int(index)] if index else [])
    in_order = sorted(found, key=lambda place: (len(place[0]), place))
    return [(*place, sorted(found[place])) for place in in_order]
