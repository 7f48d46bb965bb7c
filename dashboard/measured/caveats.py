"""Where the count of GPUs that are idle now may be too low."""

from datetime import datetime, timedelta

from django.db.models import Count, Exists, OuterRef, Sum

from dashboard.accounting.idle import LONGEST_GAP
from dashboard.accounting.models import Idleness
from dashboard.jobs.models import JobQuerySet
from dashboard.jobs.resources import JOB_RESOURCES, is_measured
from dashboard.kinds.units import to_time
from dashboard.measured.models import Progress
from dashboard.ui import formats
from dashboard.ui.caveats import ASK_AN_ADMIN, Caveat, Code, in_each
from tenants.access.viewer import Viewer
from tenants.clusters import Cluster

# Longer than a round waits for late samples, and shorter than an idle GPU is remembered.
_LONGEST_DELAY = LONGEST_GAP - 120


def of_prometheus(viewer: Viewer, now: datetime) -> list[Caveat]:
    """Names no cause, since that can quote any tenant's labels. `porthole doctor` shows it."""
    return in_each(viewer, JOB_RESOURCES, lambda one: _of_prometheus(one.cluster, now))


def _of_prometheus(cluster: Cluster, now: datetime) -> list[Caveat]:
    if not cluster.settings.MEASURED.url:
        return []
    progress = Progress.in_cluster(cluster).first()
    if progress and not progress.problem and now.timestamp() < progress.read_until + _LONGEST_DELAY:
        return []
    lead = "Prometheus is down, or cannot be read."
    if not (progress and progress.problem):
        lead = "Porthole is behind in reading Prometheus."
    since = f" since {formats.minute(to_time(progress.read_until))}" if progress else ""
    return [Caveat(Code.STALE, lead, f"Which GPUs are idle is unknown{since}. {ASK_AN_ADMIN}")]


def of_idle_now(viewer: Viewer, jobs: JobQuerySet, now: datetime) -> list[Caveat]:
    """`jobs` are the visible jobs among which idle ones were looked for."""
    if (stale := of_prometheus(viewer, now)) or not is_measured():
        return stale
    lately = now - timedelta(seconds=LONGEST_GAP)
    sampled = Idleness.objects.filter(complete__gt=lately.timestamp())
    # A MultiKueue job's samples are its copy's.
    unsampled = (
        ~Exists(sampled.filter(**{key: OuterRef("uid")})) for key in ("job", "job__original_uid")
    )
    unknown = jobs.filter(*unsampled, gpus_held__gt=0, started__lt=lately, idle_since=None)
    found = unknown.exclude(resumed__gt=lately).aggregate(jobs=Count("*"), gpus=Sum("gpus_held"))
    if not (count := found["jobs"]):
        return []
    holds = "1 job holds" if count == 1 else f"{count:,} jobs hold"
    gpus = f"{formats.number(found['gpus'])} GPU{'s' * (found['gpus'] != 1)}"
    detail = "GPUs that are shared, or lack recent samples, are not counted as idle."
    return [Caveat(Code.UNMEASURED, f"{holds} {gpus} of unknown use.", detail)]
