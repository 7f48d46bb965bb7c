"""Which of an object's labels are kept, and which of those a person is likely to have set."""

from collections.abc import Sequence

from dashboard.kinds.common import QUEUE_LABEL
from tenants import raw
from tenants.kube.names import LABEL_VALUE, QUALIFIED_NAME
from tenants.raw import Json

MOST_LABELS = 32
MOST_LABELS_READ = 1000
LONGEST_SEARCHED = 512
# Controllers write these for themselves: phases, hashes, and names that differ for each job.
CONTROLLER_DOMAINS = (
    *("argoproj.io", "kubeflow.org", "x-k8s.io", "sigs.k8s.io", "batch.kubernetes.io"),
    *("apps.kubernetes.io", "statefulset.kubernetes.io", "ray.io", "codeflare.dev"),
    *("mcad.ibm.com", "volcano.sh", "sparkoperator.k8s.io", "kserve.io", "porthole.dev"),
)
CONTROLLER_KEYS = {
    *("controller-uid", "job-name", "pod-template-hash", "controller-revision-hash"),
    *("execution-id", "shard-key", "workflow-name", "termination-status", "completed-time"),
    *("hour-of-day", "node-id", "task-name", "pipeline/runid", "pipeline/persistedFinalState"),
}


def is_valid(key: str, value: str = "") -> bool:
    """Whether a label passes the API server's rules, which also bound its length."""
    return bool(QUALIFIED_NAME.fullmatch(key) and (not value or LABEL_VALUE.fullmatch(value)))


def is_from_controller(key: str) -> bool:
    return key in CONTROLLER_KEYS or key.rpartition("/")[0].endswith(CONTROLLER_DOMAINS)


def read_labels(obj: Json, billing: Sequence[str] = ()) -> dict[str, str]:
    """At most MOST_LABELS: those for billing, then people's, then controllers', each by key."""
    given = raw.mapping(obj, "metadata", "labels")
    others = sorted(sorted(given)[:MOST_LABELS_READ], key=is_from_controller)
    keys = dict.fromkeys([*(key for key in billing if key in given), *others])
    valid = [key for key in keys if isinstance(given[key], str) and is_valid(key, given[key])]
    return {key: given[key] for key in valid[:MOST_LABELS]}


def chosen_by_people(labels: dict[str, str] | None) -> dict[str, str]:
    pairs = sorted((labels or {}).items())
    return {key: value for key, value in pairs if not is_from_controller(key)}


def names_kueue_queue(labels: dict[str, str] | None) -> bool:
    """Whether a job names a Kueue queue. Its `queue` may be another scheduler's."""
    return bool((labels or {}).get(QUEUE_LABEL))


def search_text(labels: dict[str, str] | None) -> str:
    pairs = chosen_by_people(labels).items()
    return " ".join(f"{key}={value}" for key, value in pairs)[:LONGEST_SEARCHED]
