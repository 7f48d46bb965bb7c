"""How many jobs name no submitter, by kind."""

from django.conf import settings
from django.db.models import Count, Q

from dashboard.jobs.models import Job
from dashboard.jobs.webhook import guarded_since
from dashboard.kinds import pod
from dashboard.ops.doctor.account import GRANT
from dashboard.ops.doctor.results import Result, Results, counted
from dashboard.ui.formats import percent, timestamp
from tenants.clusters import Cluster
from tenants.kube.errors import Forbidden

# Fewer jobs than this say little about how a cluster is set up.
FEWEST_TO_WARN = 10


def recorded(cluster: Cluster) -> Results:
    # Controllers create the children, so only the outermost job can name a person.
    submitted = Job.in_cluster(cluster).live().outermost()
    rows = submitted.values_list("kind").annotate(
        total=Count("pk"), missing=Count("pk", filter=Q(submitter=""))
    )
    counts = {key: (total, missing) for key, total, missing in rows}
    if not counts:
        yield Result("note", "There are no jobs yet.")
    for key, kind in settings.JOBS.kinds.items():
        total, missing = counts.get(key, (0, 0))
        if missing:
            share = percent(missing / total)
            # No policy stamps bare pods, so a pod without a submitter is no fault of the install.
            usual = 2 * missing >= total >= FEWEST_TO_WARN and kind is not pod.KIND
            yield Result(
                "WARN" if usual else "note",
                f"{kind.label}: no submitter on {missing} of {counted(total, 'job')} ({share}).",
                f"{kind.submitter_hint} See docs/submitters.md.",
            )
        elif total:
            yield Result("ok", f"{kind.label}: {counted(total, 'job')}, each with a submitter.")
    if "appwrapper" in counts and cluster.settings.JOBS.appwrapper_webhook is None:
        yield _webhook(cluster)


def _webhook(cluster: Cluster) -> Result:
    fix = "If it guards every namespace, set PORTHOLE_APPWRAPPER_WEBHOOK=true."
    try:
        if since := guarded_since(cluster):
            return Result("ok", f"The AppWrapper webhook guards labels since {timestamp(since)}.")
        why = "No AppWrapper webhook sees every request"
    except Forbidden:
        why, fix = "Porthole may not list webhook configurations", GRANT
    return Result("note", f"{why}, so AppWrappers' submitters read Self-declared.", fix)
