"""Reads a job of any kind for its row."""

from functools import partial

import orjson

from dashboard.jobs.attribution import recent_attributor
from dashboard.jobs.models import JobReading
from dashboard.jobs.submitters.evidence import check_webhook, evidence
from dashboard.jobs.webhook import recently_guarded_since
from dashboard.kinds import images, multikueue
from dashboard.kinds.kind import Kind
from dashboard.kinds.labels import read_labels
from tenants import raw
from tenants.clusters import Cluster
from tenants.raw import Json


def read_job(kind: Kind, cluster: Cluster, obj: Json) -> JobReading | None:
    if not (kind.built_in or raw.text(obj, "metadata", "namespace")):
        return None  # the kind is cluster-scoped, which `doctor` reports
    clues = evidence(obj, cluster.settings.JOBS)
    if cluster.settings.JOBS.appwrapper_webhook is None:
        check_webhook(clues, obj, partial(recently_guarded_since, cluster))
    found = orjson.dumps(clues).decode()
    summary = kind.read(obj, cluster.settings.JOBS)
    submitter = partial(recent_attributor(cluster).columns, found)
    labels = read_labels(obj, cluster.settings.JOBS.billing_labels)
    marks = kind.group(obj), images.of_job(obj), multikueue.read_marks(obj)
    return JobReading(summary, found, submitter, labels, *marks)
