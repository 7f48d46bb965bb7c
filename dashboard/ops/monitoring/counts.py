"""Counts to alert on, over all tenants. An unknown count is left out, and is never 0."""

from django.db.models import Count, Q, Sum
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily as Gauge

from dashboard.jobs.models import Job
from dashboard.kinds.summary import Trouble
from dashboard.ownership.audit.rules import SEVERITIES
from dashboard.ownership.models import AuditState, Finding
from tenants.clusters import Cluster
from tenants.kube.resources import PODS
from tenants.sync.freshness import CacheState
from tenants.sync.registry import job_sources


def finding_gauges(cluster: Cluster) -> list[Gauge]:
    if not AuditState.in_cluster(cluster).filter(complete=True).exists():
        return []
    unexempt = Finding.in_cluster(cluster).exclude(exempt_until__gte=timezone.now().date())
    counts = dict(unexempt.values_list("severity").annotate(Count("pk")))
    gauge = Gauge("porthole_findings", "Audit findings that are not exempt.", labels=["severity"])
    for severity in SEVERITIES:
        gauge.add_metric([severity], counts.get(severity, 0))
    return [gauge]


def job_gauges(cluster: Cluster) -> list[Gauge]:
    cache = CacheState(cluster)
    if not all(cache.of(name).synced for name in (PODS.key, *(s.name for s in job_sources()))):
        return []
    # An owner's trouble and GPUs cover its children's.
    outermost = Job.in_cluster(cluster).live().outermost().exclude(trouble="")
    rows = outermost.values_list("trouble").annotate(
        jobs=Count("pk"), idle=Sum("gpus_held", filter=Q(idle_since__isnull=False), default=0)
    )
    counts = {trouble: jobs for trouble, jobs, _ in rows}
    troubled = Gauge("porthole_troubled_jobs", "Jobs that have a trouble.", labels=["trouble"])
    for trouble in Trouble:
        troubled.add_metric([trouble.value], counts.get(trouble.value, 0))
    idle = sum(gpus for _, _, gpus in rows)
    return [troubled, Gauge("porthole_idle_gpus", "GPUs held by jobs known to be idle.", idle)]
