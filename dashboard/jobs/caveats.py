"""Where the record of jobs is not whole."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.conf import settings

from dashboard.jobs.models import Job
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.kinds import KINDS
from dashboard.kinds.intervals import Interval, union, within
from dashboard.kinds.summary import State
from dashboard.kinds.units import to_time
from dashboard.ui import formats
from dashboard.ui.caveats import Caveat, Code, in_each, of_gaps
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.viewer import Viewer
from tenants.kube.resources import PODS, Resource
from tenants.sync.state import Gap
from tenants.timers import BLIND_SECONDS


def recording_began(viewer: Viewer) -> datetime | None:
    """When jobs were first listed, in the viewer's cluster where that was latest."""
    return max(filter(None, map(_began_in, viewer.showing(JOB_RESOURCES))), default=None)


def _began_in(viewer: ClusterViewer) -> datetime | None:
    states = viewer.cache.behind(JOB_RESOURCES)
    return min((state.first_listed for state in states if state.first_listed), default=None)


def of_history(
    viewer: Viewer, since: datetime | None, until: datetime, sums: Mapping[int, float] | None = None
) -> list[Caveat]:
    """Caveats if the period reaches past what is kept. Without `since`, it is all history.

    For an answer from the ledger, `sums` says from when each cluster's is whole.
    """

    def find(one: ClusterViewer) -> list[Caveat]:
        if sums and one.cluster.id in sums:
            return _of_history(one, since, until, to_time(sums[one.cluster.id]))
        kept = one.cache.now - timedelta(days=settings.JOBS.history_days)
        # What a shorter setting has forgotten does not come back.
        return _of_history(one, since, until, max(kept, forgotten_until(one) or kept))

    return in_each(viewer, JOB_RESOURCES, find)


def forgotten_until(viewer: Viewer) -> datetime | None:
    states = (state for one in viewer.clusters for state in one.cache.behind(JOB_RESOURCES))
    return max(filter(None, (state.forgotten_until for state in states)), default=None)


def _of_history(
    viewer: ClusterViewer, since: datetime | None, until: datetime, kept: datetime
) -> list[Caveat]:
    began = recording_began(viewer)
    if not began or viewer.access(JOB_RESOURCES) == "none":
        return []
    whole_from = max(began, kept)
    if (since or began) >= whole_from and until > whole_from:
        return []
    lead = f"Recording began on {formats.minute(began)}."
    if kept > began:
        lead = f"History is kept from {formats.minute(kept)}."
    return [Caveat(Code.HISTORY, lead, "Jobs that were deleted before then are missing.")]


def of_period(
    viewer: Viewer, since: datetime | None, until: datetime, kinds: Sequence[str] = ()
) -> list[Caveat]:
    """The gaps in which the viewer's jobs, of these kinds or of any, may have come and gone."""
    return in_each(viewer, JOB_RESOURCES, lambda one: _of_period(one, since, until, kinds))


def _of_period(
    viewer: ClusterViewer, since: datetime | None, until: datetime, kinds: Sequence[str]
) -> list[Caveat]:
    chosen = [kind for key, kind in settings.JOBS.kinds.items() if key in kinds or not kinds]
    scopes = viewer.scopes([resource for kind in chosen for resource in kind.resources])
    if not (readable := [scope.resource for scope in scopes if scope]):
        return []
    gaps = within(_gaps(viewer, readable), since.timestamp() if since else 0, until.timestamp())
    return of_gaps(
        gaps, "Jobs that came and went in that time are missing, and hours may be too low."
    )


def of_job(viewer: ClusterViewer, job: Job) -> list[Caveat]:
    if has_vanished(job):
        detail = "What it held after it was last seen is not counted."
        return [Caveat(Code.GAP, "It went while Porthole was not watching.", detail)]
    if not (job.estimated or job.usage_incomplete):
        return []  # pods account for all of the job's time
    start = min(job.created, job.started or job.created)
    end = job.active_until or viewer.cache.now
    gaps = within(_gaps(viewer, KINDS[job.kind].resources), start.timestamp(), end.timestamp())
    found = of_gaps(gaps, "Pods that went in that time are estimated, or missing.")
    if (began := recording_began(viewer)) and start < began:
        detail = "Pods that were deleted before then are estimated, or missing."
        found.append(Caveat(Code.HISTORY, f"Recording began on {formats.minute(began)}.", detail))
    return found


def has_vanished(job: Job) -> bool:
    """Whether the job went unfinished while nothing watched it."""
    return bool(job.deleted and job.state == State.UNKNOWN and job.usage_incomplete)


def _gaps(viewer: ClusterViewer, resources: Sequence[Resource]) -> list[Interval]:
    """The gaps in the watches on these resources and on pods, from which all hours come."""
    gaps = Gap.of(viewer.cluster, (one.key for one in (*resources, PODS)))
    began, first_pods = recording_began(viewer), viewer.cache.of(PODS.key).first_listed
    if began and first_pods and (first_pods - began).total_seconds() >= BLIND_SECONDS:
        gaps.append((began.timestamp(), first_pods.timestamp()))  # as under release 0.1.0
    return union(gaps)
