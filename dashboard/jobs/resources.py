from django.conf import settings

from tenants.clusters import clusters
from tenants.kube.resources import CLAIMS, PODS

JOB_RESOURCES = settings.JOBS.resources
ACCOUNTED = (PODS, CLAIMS)  # what a job's GPUs and hours are counted from


def is_measured() -> bool:
    """Whether any cluster has a Prometheus to read."""
    return any(one.settings.MEASURED.url for one in clusters())
