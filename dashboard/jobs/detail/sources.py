"""Has the workers watch the pods that carry a job's label, for their failures alone."""

from dataclasses import replace

from dashboard.jobs.detail.models import FailedPod, Reading
from dashboard.jobs.detail.pods import CRASH_LOOP, read_pod
from dashboard.jobs.kinds import KINDS
from tenants.kube.resources import PODS
from tenants.raw import Json
from tenants.sync.registry import Source, register

POD_LABELS = list(dict.fromkeys(label for kind in KINDS.values() for label in kind.pod_labels))


class PodSource(Source):
    @property
    def name(self) -> str:
        """After the label that it follows, without those that it leaves to others."""
        return super().name.partition(",")[0]


def read_failures(obj: Json) -> Reading | None:
    pod = read_pod(obj)
    attempts = [attempt for one in pod.containers for attempt in (one.previous, one.current)]
    failures = [attempt for attempt in attempts if attempt and attempt.failed]
    # A wait becomes a failure when someone gives up on it. A crash loop has its exits.
    if pod.leaving and pod.status.stuck and pod.status.reason != CRASH_LOOP:
        failures.append(replace(pod.status, at=None))
    if not failures:
        return None
    selectors = [f"{label}={pod.labels[label]}" for label in POD_LABELS if label in pod.labels]
    return Reading(selectors, pod.owners, failures)


# A selector cannot say "or", so each label has a watch. A wrapped job's pods carry two labels:
# leaving out the earlier ones gives every row a single writer.
for index, pod_label in enumerate(POD_LABELS):
    selector = ",".join([pod_label, *(f"!{earlier}" for earlier in POD_LABELS[:index])])
    register(PodSource(PODS, FailedPod, read_failures, selector, read_with=selector))
