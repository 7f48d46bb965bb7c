from collections.abc import Callable
from dataclasses import dataclass

from dashboard.jobs.config import JobsConfig
from dashboard.jobs.kinds.summary import Summary
from tenants.kube.resources import Resource
from tenants.raw import Json

STAMP_HINT = "An admin can install deploy/submitter-policy.yaml to record who creates each job."


@dataclass(frozen=True)
class Kind:
    key: str
    label: str
    resources: tuple[Resource, ...]
    # Gives a summary for any JSON object, however malformed.
    read: Callable[[Json, JobsConfig], Summary]
    # Label keys that mark this kind's pods. One job's selector is `Summary.pod_selector`.
    pod_labels: tuple[str, ...]
    # What would make the engine record a submitter.
    submitter_hint: str
