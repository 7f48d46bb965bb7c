"""The job filters that pick among values."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import Count, Exists, OuterRef, Q
from django.utils.functional import cached_property

from dashboard.job_list.ending_words import ending_named
from dashboard.job_list.kept import kept
from dashboard.jobs.endings import ENDINGS
from dashboard.jobs.failures.models import FailedPod
from dashboard.jobs.indexes import GROUPED
from dashboard.jobs.ledger.models import Membership
from dashboard.jobs.models import Attempt, Job, JobAncestor, JobStamp, label_counts
from dashboard.jobs.pods import Pod
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.jobs.selectors import read_selector
from dashboard.jobs.sql import Listed
from dashboard.nodes.gpu_names import model_of
from dashboard.ui.filters import (
    MOST_CHOICES,
    QUOTES,
    Choice,
    Rows,
    switched_on,
)
from tenants.clusters import clusters, several_clusters
from tenants.models import Namespace

# No label value can be spelt like these.
UNATTRIBUTED = "(unattributed)"
NO_QUEUE = NO_TEAM = NO_GPU_TYPE = NOT_ENDED = "(none)"
NOT_ENDED_LABEL = "Under way, or never started"
MOST_LOOKED_UP = 10
JOBS_SAMPLED = 500
DELETIONS_SAMPLED = 5000


class JobChoice(Choice):
    def known(self) -> Mapping[str, str]:
        """History counts too: a name stays valid after its last job is deleted."""
        rows = Job.visible_to(self.parent.request.viewer, history=True, owned=True)
        values = (*self.tally(rows), *self.parent.also_known(self))
        return {value: self.labels.get(value, value) for value in values}

    def read_all(self, typed: list[str]) -> list[str]:
        """Accepts exact values, as from ticked boxes, without searching all history."""
        few = 1 < len(typed) <= MOST_LOOKED_UP
        return typed if few and all(map(self.has, typed)) else super().read_all(typed)

    def tally(self, rows: Rows) -> Mapping[str, int]:
        counts: Counter[str] = Counter()
        groups = rows.order_by().values_list(*dict.fromkeys([*GROUPED[:2], self.field_name]))
        for *_, value, jobs in groups.annotate(Count("state")):
            counts[value] += jobs
        return counts


class NamespaceChoice(JobChoice):
    """It also takes `west/vision`, as Usage writes it."""

    def match(self, typed: str, known: Mapping[str, str]) -> str:
        cluster, _, name = (part.strip() for part in typed.rpartition("/"))
        if cluster.lower() in self._clusters and name:
            return f"{cluster.lower()}/{super().match(name, known)}"
        return super().match(typed, known)

    @property
    def _clusters(self) -> dict[str, int]:
        return {one.name: one.id for one in clusters()} if several_clusters() else {}

    def known(self) -> Mapping[str, str]:
        viewer = self.parent.request.viewer
        viewer.prepare(JOB_RESOURCES)
        scopes = (scope for one in viewer.clusters for scope in one.scopes(JOB_RESOURCES))
        names = {name for scope in scopes for name in scope.namespaces.values()}
        names.update(Namespace.visible_to(viewer).values_list("name", flat=True))
        return {**super().known(), **{name: name for name in names}}

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        """A name means today's namespace, without the history of an earlier one of that name."""
        named = Q(namespace__in=value)
        for cluster, _, name in (text.partition("/") for text in value):
            if cluster in self._clusters and name:
                named |= Q(cluster_id=self._clusters[cluster], namespace=name)
        if rows.model is Job:  # indexed by `namespace_uid`. The ledger's rows outlive the stamps
            with_jobs = JobStamp.unscoped.filter(named).values("namespace_uid")
            rows = rows.filter(namespace_uid__in=with_jobs)
        if switched_on(self.parent.data, "earlier_namespace"):
            return rows.filter(named)
        namesakes = Namespace.unscoped.filter(
            name=OuterRef("namespace"), cluster_id=OuterRef("cluster_id")
        )
        successor = namesakes.exclude(uid=OuterRef("namespace_uid"))
        return rows.filter(named, Q(deleted=None) | ~Exists(successor))


class OptionalChoice(JobChoice):
    """For a column that may be empty. The value `blank` chooses those rows."""

    def __init__(self, *, blank: str, blank_label: str, **options: Any) -> None:
        super().__init__(**options)
        self.blank, self.labels = blank, {blank: blank_label}

    def known(self) -> Mapping[str, str]:
        return {**super().known(), **self.labels}

    def tally(self, rows: Rows) -> Mapping[str, int]:
        return {name or self.blank: count for name, count in super().tally(rows).items()}

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return super().filter(rows, ["" if name == self.blank else name for name in value])


class TeamChoice(JobChoice):
    counted = False

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.labels = {NO_TEAM: "No team"}

    def known(self) -> Mapping[str, str]:
        names = (*self.tally(None), *self.parent.also_known(self))
        return {name: name for name in names} | dict(self.labels)

    def has(self, value: str) -> bool:
        """Spares `known` its pass over the whole ledger."""
        return bool(value) and value in self.tally(None)

    def tally(self, rows: Rows) -> Mapping[str, int]:
        members = Membership.visible_to(self.parent.request.viewer).exclude(team="")
        return dict.fromkeys(members.values_list("team", flat=True).distinct(), 1)

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return rows.of_teams(["" if name == NO_TEAM else name for name in value])


class GpuTypeChoice(OptionalChoice):
    """It offers the models, and takes each of their other names too."""

    def known(self) -> Mapping[str, str]:
        stored = (*super().tally(self.parent.queryset), *self.parent.also_known(self))
        return {name: name for one in stored for name in (one, model_of(one))} | dict(self.labels)

    def tally(self, rows: Rows) -> Mapping[str, int]:
        counts = Counter[str]()
        for name, count in super().tally(rows).items():
            counts[model_of(name)] += count
        return counts

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return rows.holding_type(["" if name == self.blank else name for name in value])


class EndingChoice(Choice):
    """It also takes the words that a search does, such as `OOMKilled`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(choices={code: one.label for code, one in ENDINGS.items()}, **options)

    def match(self, typed: str, known: Mapping[str, str]) -> str:
        return ending_named(typed.casefold()) or super().match(typed, known)


class AnyEndingChoice(EndingChoice):
    """As Usage groups jobs: under each way in which one of their attempts ended."""

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return rows.with_ending(["" if code == NOT_ENDED else code for code in value])

    def match(self, typed: str, known: Mapping[str, str]) -> str:
        return typed if typed == NOT_ENDED else super().match(typed, known)

    def label_of(self, value: str) -> str:
        return NOT_ENDED_LABEL if value == NOT_ENDED else super().label_of(value)


class NodeChoice(Choice):
    """Jobs with a pod on the node, or one that failed there. It takes the right to list pods."""

    def pods(self) -> list[Rows]:
        viewer = self.parent.request.viewer
        found = (Pod.visible_to(viewer), FailedPod.visible_to(viewer, history=True))
        return [pods.exclude(node="").exclude(job_uid="") for pods in found]

    def known(self) -> Mapping[str, str]:
        nodes = (pods.values_list("node", flat=True).distinct() for pods in self.pods())
        return {name: name for names in nodes for name in names}

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        there = Q()
        for pods in self.pods():
            there |= _or_owner_of(pods.filter(node__in=value).values("job_uid"))
        return rows.filter(there)


class FailedByChoice(Choice):
    """Jobs of which this node's failure ended an attempt. It takes the right to list pods."""

    def read_all(self, typed: list[str]) -> list[str]:
        return typed

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        filters = self.parent
        period = (filters.values.get(name) for name in ("since", "until"))
        failures = Attempt.node_failures(filters.request.viewer, *period).filter(node__in=value)
        return rows.filter(uid__in=Listed(list(failures.values_list("job", flat=True))))


def _or_owner_of(uids: Rows) -> Q:
    return Q(uid__in=uids) | Q(uid__in=JobAncestor.objects.filter(job__in=uids).values("owner"))


class GroupChoice(Choice):
    """Groups and labels have no index, so typed values are not looked up."""

    def read_all(self, typed: list[str]) -> list[str]:
        return typed


class LabelChoice(Choice):
    placeholder = "key=value"
    counted = False  # the choices come from a sample of jobs

    def read_all(self, typed: list[str]) -> list[str]:
        parts = [part for text in typed for part in text.strip(QUOTES).split(",") if part.strip()]
        if len(parts) > MOST_CHOICES:
            raise forms.ValidationError(f"takes at most {MOST_CHOICES} values.")
        try:
            return list(dict.fromkeys(str(read_selector(part)) for part in parts or typed))
        except ValueError as problem:
            raise forms.ValidationError(str(problem)) from None

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        return rows.with_labels(value)

    @cached_property
    def offered(self) -> Counter[str]:
        """`key=value` of the viewer's latest jobs. The work does not grow with history."""
        filters = self.parent

        def visible() -> Rows:
            rows = Job.visible_to(filters.request.viewer, history=True, owned=True)
            # Given `owner_uid=""`, SQLite would read all history through that column's index.
            rows = rows.exclude(owner_uid__gt="")
            for name in filters.values.keys() & {"namespace", "mine"}:
                rows = filters.filters[name].filter(rows, filters.values[name])
            return rows

        live = filters.query("labels", lambda: visible().live().newest_labels(JOBS_SAMPLED))
        counts = kept(live, filters.stamps, lambda query: label_counts(query.plain()))
        if switched_on(filters.data, "include_deleted"):
            deleted = Job.unscoped.filter(deleted__isnull=False).order_by("-deleted")
            latest = visible().filter(pk__in=deleted.values("pk")[:DELETIONS_SAMPLED])
            counts = counts + label_counts(latest.newest_labels(JOBS_SAMPLED))
        return Counter({f"{key}={value}": jobs for (key, value), jobs in counts.items()})
