"""The page of one job, joined with why it waits."""

from django.http import HttpResponseBase
from django.views.decorators.http import require_safe

from dashboard.job_page.family import Family
from dashboard.job_page.images import images
from dashboard.job_page.last_success import compare
from dashboard.job_page.overview import Context, access_job, overview
from dashboard.job_page.words import shows_verdict, shows_wait
from dashboard.jobs.caveats import has_vanished, of_job
from dashboard.jobs.models import Job
from dashboard.jobs.resources import ACCOUNTED, JOB_RESOURCES
from dashboard.kinds.summary import ENDED
from dashboard.measured.page import gpu_use, measured_until
from dashboard.measured.peak_table import peak_table
from dashboard.queues import waiting
from dashboard.queues.models import Workload
from dashboard.queues.resources import WORKLOADS
from dashboard.ui.pages import live_page
from tenants.access.cluster_viewer import ClusterRequest, ClusterViewer
from tenants.access.viewer import ViewerRequest
from tenants.kube.resources import PODS


@require_safe
def job(request: ViewerRequest, **address: str) -> HttpResponseBase:
    """Draws the page from the cache alone. The browser then fetches each live part."""
    request, family = access_job(request, **address, priced=True)
    viewer = request.viewer
    return live_page(
        request,
        "job/page.html",
        [family.resource],
        lambda: _context(request, family),
        also=[PODS, *waiting.RESOURCES],
        counted=ACCOUNTED,
        # The job was read before the page's version, so stamp it or a change in between is lost.
        stamp=(
            family.job.stamp,
            measured_until(family.job),
            waiting.stamp(family.job),
            viewer.version(JOB_RESOURCES).rights,  # its outlook and its attempts name other jobs
        ),
    )


def _context(request: ClusterRequest, family: Family) -> Context:
    viewer, job = request.viewer, family.job
    wait = waiting.for_job(viewer, job)
    return overview(request, family, _workload_name(viewer, job)) | {
        "waiting": wait,
        "shows_verdict": shows_verdict(job, wait),
        "shows_wait": shows_wait(job, wait),
        "gpu_use": gpu_use(job, may_list_pods=family.may_list_pods),
        "peaks": peak_table(job),
        "images": images(family),
        "comparison": compare(family),
        "caveats": of_job(viewer, job),
        "vanished": has_vanished(job),
    }


def _workload_name(viewer: ClusterViewer, job: Job) -> str:
    if job.state in ENDED or not viewer.installed(WORKLOADS.key):
        return ""
    rows = Workload.visible_to(viewer)
    rows = rows.filter(owner_uid=job.uid, namespace_uid=job.namespace_uid).order_by("-created")
    return rows.values_list("name", flat=True).first() or ""
