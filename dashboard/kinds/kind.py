"""Everything that Porthole knows about one kind of job."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dashboard.kinds.options import ReadOptions
from dashboard.kinds.summary import LONGEST_NAME, Summary
from tenants import raw
from tenants.kube.resources import Resource
from tenants.raw import Json

STAMP_HINT = "An admin can install deploy/submitter-policy.yaml to record who creates each job."
# Who vouches for a submitter's name. The settings decide which of these are trusted.
BY_POLICY, BY_WEBHOOK, BY_CALLER, BY_CLIENT = "policy", "webhook", "caller", "client"


class PodSet(NamedTuple):
    name: str
    replicas: int | None
    template: Json
    # MCAD lets a job declare its amounts, in place of those in `template`.
    declared: Json | None = None
    # Fields of Demand that a declared kind gives itself, in place of the template's.
    amounts: Mapping[str, float | None] = {}


class SubmitterField(NamedTuple):
    """A place where an object may name its submitter."""

    key: str
    value: Any
    encoding: str = "exact"  # one of submitters.encodings.ENCODINGS
    voucher: str = BY_CALLER


@dataclass(frozen=True)
class Kind:
    key: str
    label: str
    resources: tuple[Resource, ...]
    # Gives a summary for any JSON object, however malformed.
    read: Callable[[Json, ReadOptions], Summary]
    # Label keys that mark this kind's pods. One job's selector is `Summary.pod_selector`.
    pod_labels: tuple[str, ...]
    # Advice on how to make the engine record a submitter.
    submitter_hint: str
    # The fields in which the engine records a submitter, the most reliable first.
    submitter_fields: Callable[[Json, ReadOptions], Iterable[SubmitterField]] | None = None
    # The job's pod templates, for when another job wraps it.
    pod_sets: Callable[[Json], Iterable[PodSet]] = lambda job: [PodSet("unknown", None, {})]
    # The job runs steps. Jobs that it owns hold resources in addition to those steps'.
    workflow: bool = False
    # Kueue makes one Workload for the whole job, and not one for each pod.
    queued_whole: bool = False
    # A job can own only kinds of lower rank, so no circle of ownerReferences can hide jobs.
    rank: int = 0
    # The kind of child job that runs this kind's pods, and so knows their times better.
    delegates_to: str = ""
    # The latest such child has the whole request: scaled, or with a template filled in.
    request_in_child: bool = False
    # Porthole works without the right to read this kind.
    optional: bool = False
    title_label: str = "Workflow"  # the page's label for `Summary.title`
    # The label that holds the job's name on the extra pod which gets the job's output.
    output_label: str = ""
    # The controller deletes pods with this label as soon as an attempt fails.
    deletes_failed_pods: str = ""
    # Whether a pod only cleans up after the job, so that its failure is not the cause.
    is_exit_handler: Callable[[Json], bool] | None = None
    # The schedule or template that a job is a run of, as `CronJob/nightly`. Empty if none.
    run_of: Callable[[Json], str] | None = None
    # A service has no end, and having no pods for a while is no wait.
    service: bool = False
    # The path of the field that stops the job when it is set to true.
    suspend_field: tuple[str, ...] = ()
    # The admission policy guards the submitter's stamp on this kind.
    stamped: bool = True
    declaration: Json | None = None  # None for a kind that is written in code
    built_in: bool = True

    def shares_label_with(self, other: "Kind") -> bool:
        """Whether the two label pods alike though neither runs the other, as Kubeflow's do."""
        alike = set(self.pod_labels) & set(other.pod_labels) and self is not other
        return bool(alike) and not (self.delegates_to or other.delegates_to)

    def group(self, obj: Json) -> str:
        """What related runs in one namespace share: `run_of`, else `generateName` as `sweep-*`."""
        prefix = raw.text(obj, "metadata", "generateName", limit=LONGEST_NAME)
        return (self.run_of(obj) if self.run_of else "") or (prefix and f"{prefix}*")


class _Kinds(dict[str, Kind]):
    def __missing__(self, key: str) -> Kind:
        """Stored jobs outlast the declaration of their kind."""
        return Kind(key, key, (), lambda obj, options: Summary(), (), "", built_in=False)


KINDS: dict[str, Kind] = _Kinds()  # filled by this package's __init__, and then by the settings


def kind_of(reference: Json) -> Kind | None:
    """The Kind of an object or ownerReference. Flyte writes an owner's kind in lower case."""
    name = raw.text(reference, "kind").lower()
    api_version = raw.text(reference, "apiVersion")
    group = api_version.rpartition("/")[0]
    for kind in KINDS.values():
        for resource in kind.resources:
            same_name = name == resource.kind.lower()
            if (same_name and not api_version) or (
                api_version and group == resource.group and (same_name or not name)
            ):
                return kind
    return None
