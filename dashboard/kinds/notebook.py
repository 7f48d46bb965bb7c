"""Kubeflow's Notebook, which is also what an OpenShift AI workbench is."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from dashboard.kinds import common, podsets
from dashboard.kinds.kind import STAMP_HINT, Kind, PodSet, SubmitterField
from dashboard.kinds.options import ReadOptions
from dashboard.kinds.summary import State, Summary
from tenants import raw
from tenants.kube.resources import Resource
from tenants.raw import Json

POD_LABEL = "notebook-name"
STOPPED = "kubeflow-resource-stopped"
CREATORS = ("notebooks.kubeflow.org/creator", "opendatahub.io/username")
DISPLAY_NAME = "openshift.io/display-name"
LAST_ACTIVITY = "notebooks.kubeflow.org/last-activity"
LAST_CHECK = "notebooks.kubeflow.org/last_activity_check_timestamp"
IN_USE_WITHIN = timedelta(minutes=5)


def read(obj: Json, config: ReadOptions) -> Summary:
    status, annotations = raw.mapping(obj, "status"), raw.mapping(obj, "metadata", "annotations")
    container = raw.mapping(status, "containerState")
    conditions = common.conditions_of(status)
    summary = common.begin(obj, POD_LABEL)
    summary.conditions = conditions.kept
    summary.title = common.name(annotations, DISPLAY_NAME)
    summary.restartable = True
    if STOPPED in annotations:
        summary.phase, summary.state, summary.suspended = "Stopped", State.PAUSED, True
        summary.held_until = raw.moment(annotations, STOPPED)
    elif common.count(status, "readyReplicas") or "running" in container:
        summary.phase, summary.state, summary.holding = "Running", State.RUNNING, True
        summary.last_activity = _last_activity(annotations)
    else:
        # A notebook is restarted for ever, so a dead container is a wait and not a failure.
        summary.phase, summary.state = "Waiting", State.QUEUED
        summary.holding = bool(conditions.get("PodScheduled"))
        cause = container.get("waiting") or container.get("terminated")
        summary.reason = common.word(cause, "reason")
        summary.message = common.message(cause, "message")
        common.explain(summary, conditions.get("PodScheduled", "False"))
        scheduled = conditions.by_type.get("PodScheduled")
        common.note_pod_trouble(summary, summary.reason, scheduled.changed if scheduled else None)
    if summary.holding:
        summary.started = raw.moment(container, "running", "startedAt")
        summary.held_since = conditions.since("PodScheduled") or summary.started
    pod = PodSet("notebook", 1, podsets.template(obj.get("spec")))
    podsets.set_pod_sets(summary, [pod], config.gpu_resources)
    return summary


def _last_activity(annotations: Json) -> datetime | None:
    """When an idle notebook was last used. None if the culler's last check found it in use."""
    active, checked = raw.moment(annotations, LAST_ACTIVITY), raw.moment(annotations, LAST_CHECK)
    return None if active and checked and checked - active < IN_USE_WITHIN else active


def _submitter_fields(obj: Json, _config: ReadOptions) -> Iterator[SubmitterField]:
    for key in CREATORS:
        yield SubmitterField(key, raw.dig(obj, "metadata", "annotations", key))


KIND = Kind(
    key="notebook",
    label="Notebook",
    resources=(Resource("kubeflow.org", "notebooks", "Notebook", ("v1", "v1beta1")),),
    read=read,
    pod_labels=(POD_LABEL,),
    submitter_hint="Kubeflow's web app records who creates a notebook, but kubectl does not. "
    + STAMP_HINT,
    submitter_fields=_submitter_fields,
    title_label="Display name",
)
