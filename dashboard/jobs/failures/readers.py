"""The failures that a pod shows, for the pod watch to keep."""

from dataclasses import replace

from dashboard.kinds import KINDS, common
from dashboard.kinds.pod_status import CRASH_LOOP, ContainerRun, read_pod_status
from tenants import raw
from tenants.raw import Json


def pod_selectors(obj: Json) -> list[str]:
    """The job labels that a pod has, as `label=value`."""
    labels = raw.mapping(obj, "metadata", "labels")
    keys = dict.fromkeys(key for kind in KINDS.values() for key in kind.pod_labels if key in labels)
    return [selector for key in keys if (selector := common.selector(key, labels[key]))]


def read_failures(obj: Json) -> list[ContainerRun]:
    pod = read_pod_status(obj)
    runs = [run for one in pod.containers for run in (one.previous, one.current)]
    failures = [run for run in runs if run and run.failed]
    # A stuck pod that is being deleted counts as failed. A crash loop's exits are kept already.
    if pod.leaving and pod.status.stuck and pod.status.reason != CRASH_LOOP:
        failures.append(replace(pod.status, at=None))
    return failures
