"""The filters that the Jobs list shares with Usage."""

from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from typing import Any, Self

from django.db.models import Q
from django.http import QueryDict
from django.utils.functional import cached_property

from dashboard.job_list.choices import (
    MOST_LOOKED_UP,
    NO_GPU_TYPE,
    NO_QUEUE,
    NO_TEAM,
    UNATTRIBUTED,
    EndingChoice,
    GpuTypeChoice,
    GroupChoice,
    JobChoice,
    LabelChoice,
    NamespaceChoice,
    NodeChoice,
    OptionalChoice,
    TeamChoice,
)
from dashboard.job_list.kept import Stamps, kept, stamps_of
from dashboard.job_list.search import found_by
from dashboard.job_list.tallies import Tallies, grouped
from dashboard.jobs.caveats import of_history, of_period
from dashboard.jobs.indexes import GROUPED
from dashboard.jobs.models import (
    Job,
    JobQuerySet,
    in_earlier_namespace,
    submitted_by,
)
from dashboard.jobs.sql import in_table_order
from dashboard.jobs.troubles import WORDINGS
from dashboard.kinds import KINDS
from dashboard.kinds.summary import State
from dashboard.ui.caveats import Caveat
from dashboard.ui.filters import (
    Choice,
    FilterSet,
    Flag,
    Moment,
    Rows,
    Search,
    switched_on,
)
from tenants.access.viewer import ViewerRequest
from tenants.compiled import Prepared, prepare


class JobFilter(FilterSet):
    arranging: tuple[str, ...] = ("sort", "mine")
    by_copies = False  # whether a MultiKueue job is its copies, which have its hours

    q = Search(
        label="Search jobs",
        method="containing",
        help_text="Words in the name, namespace, workflow, project, domain, queue, submitter or "
        "labels, or in the name of a job that it owns. A word such as OOMKilled or preempted "
        "also finds the jobs of which any attempt ended so.",
    )
    namespace = NamespaceChoice(label="Namespace")
    team = TeamChoice(
        label="Team",
        hidden=True,
        help_text=f"The team of its namespace, or `{NO_TEAM}`.",
    )
    kind = Choice(label="Kind", choices={key: kind.label for key, kind in KINDS.items()})
    state = Choice(label="State", choices={state.value: state.capitalize() for state in State})
    submitter = OptionalChoice(
        label="Submitter",
        blank=UNATTRIBUTED,
        blank_label="Unattributed",
        partial=True,
        turns_off="mine",
        help_text=f"A name or the beginning of one, or `{UNATTRIBUTED}`.",
    )
    queue = OptionalChoice(
        label="Queue",
        blank=NO_QUEUE,
        blank_label="No queue",
        hidden=True,
        help_text=f"A LocalQueue's name, or `{NO_QUEUE}`.",
    )
    trouble = Choice(label="Trouble", choices={code: one.label for code, one in WORDINGS.items()})
    ended_by = EndingChoice(label="Ended by", help_text="How its last attempt ended.")
    label = LabelChoice(
        label="Label",
        help_text="`key`, `key=value` or `!key`. Several for one key are alternatives, "
        "and every key must match.",
    )
    group = GroupChoice(
        label="Runs of",
        hidden=True,
        help_text="A job's `group`, exactly. Add `namespace`: two namespaces may use one name.",
    )
    gpu_type = GpuTypeChoice(
        label="GPU type",
        blank=NO_GPU_TYPE,
        blank_label="No GPU, or unknown type",
        hidden=True,
        help_text=f"A type that the job held at any time, or `{NO_GPU_TYPE}`.",
    )
    node = NodeChoice(label="Node", hidden=True, help_text=NodeChoice.__doc__)
    mine = Flag(
        label="Mine",
        method="submitted_by_viewer",
        hidden=True,
        help_text="Only jobs that you submitted.",
    )
    earlier_namespace = Flag(
        label="Earlier namespace of the same name",
        method="of_earlier_namespace",
        hidden=True,
        help_text="Only the jobs of deleted namespaces whose name is in use again.",
    )
    since = Moment(method="active_since")
    until = Moment(method="active_until", end=True)
    include_deleted = Flag(
        label="Include deleted", method="unchanged", help_text="Adds jobs whose objects are gone."
    )

    @classmethod
    def of(cls, request: ViewerRequest, query: QueryDict | None = None) -> Self:
        """The filter over the jobs that the viewer may see."""
        query = request.GET if query is None else query
        history = switched_on(query, "include_deleted")
        jobs = partial(Job.visible_to, request.viewer, history=history, summed=cls.by_copies)
        return cls(query, jobs, request=request)

    @property
    def caveats(self) -> list[Caveat]:
        """A list of the jobs that exist misses none, and each row tells of its own hours."""
        if not self.values.get("include_deleted"):
            return []
        return of_history(self.request.viewer, *self._bounds) + self._gaps

    @property
    def _bounds(self) -> tuple[datetime | None, datetime]:
        return self.values.get("since"), min(self.values.get("until", self.now), self.now)

    @property
    def _gaps(self) -> list[Caveat]:
        return of_period(self.request.viewer, *self._bounds, self.values.get("kind", ()))

    def query(self, name: Hashable, build: Callable[[], Rows]) -> Prepared:
        """A query of these filters. `name` tells it from their others."""
        return prepare(build())

    def parts(self, name: str) -> tuple[str, ...]:
        """The chosen GPU types or endings, as they are stored."""
        return tuple("" if one == NO_GPU_TYPE else one for one in self.values.get(name, ()))

    @property
    def own(self) -> Q:
        return submitted_by(self.request.viewer)

    def containing(self, jobs: JobQuerySet, _name: str, _words: str) -> JobQuerySet:
        return jobs.filter(self._found)

    @cached_property
    def _found(self) -> Q:
        return found_by(self.values["q"], self.request.viewer, self.stamps)

    def submitted_by_viewer(self, jobs: JobQuerySet, _name: str, mine: bool) -> JobQuerySet:
        return jobs.filter(self.own) if mine else jobs

    def of_earlier_namespace(self, jobs: JobQuerySet, _name: str, earlier: bool) -> JobQuerySet:
        return jobs.filter(in_earlier_namespace()) if earlier else jobs

    def active_since(self, jobs: JobQuerySet, _name: str, since: datetime) -> JobQuerySet:
        return jobs.active_since(since, self.now)

    def active_until(self, jobs: JobQuerySet, _name: str, until: datetime) -> JobQuerySet:
        return jobs.active_until(until, self.values.get("since"))

    def also_known(self, _choice: JobChoice) -> Collection[str]:
        """Values that a filter takes although no job has them."""
        return ()

    @cached_property
    def stamps(self) -> Stamps:
        return stamps_of(self.request.viewer)

    @cached_property
    def tallies(self) -> Tallies:
        """Of everyone's jobs, in any state and of any kind. They serve nearly every count."""
        return self._tallies_of(own=False)

    def _tallies_of(self, *, own: bool) -> Tallies:
        def build() -> Rows:
            return grouped(self.without("state", "kind", "mine").filter(self.own if own else Q()))

        def read(query: Prepared) -> Tallies:
            all_history = self.values.get("q") and self.values.get("include_deleted") and not own
            with in_table_order() if all_history else nullcontext():
                return Tallies.read(query)

        query = self.query(("tally", own), build)
        # A period such as 24h is new each time, and a copy may be outside the viewer's stamps.
        if self.by_copies or self.values.keys() & {"since", "until"}:
            return read(query)
        return kept(query, self.stamps, read, Tallies.updated)

    @cached_property
    def _own_tallies(self) -> Tallies:
        submitters = self.tallies.by("submitter")
        if any(one.identity.username in submitters for one in self.request.viewer.clusters):
            return self._tallies_of(own=True)
        return Tallies()

    def _by(self, name: str, **instead: Any) -> Mapping[str, int]:
        """Jobs for each value of one of GROUPED, perhaps with another `state`, `kind` or `mine`."""
        values = {**self.values, **instead}
        tallies = self._own_tallies if values.get("mine") else self.tallies
        return tallies.by(name, values.get("state", ()), values.get("kind", ()))

    @cached_property
    def qs(self) -> Rows:
        rows = super().qs
        if "q" in self.values and not self.problems:
            # Narrow to the tallies' namespaces, or a rare name takes a second full scan.
            namespace_uids = self._by("namespace_uid")
            if len(namespace_uids) <= MOST_LOOKED_UP:
                return rows.filter(namespace_uid__in=[*namespace_uids])
        return rows

    def count(self, **instead: Any) -> int:
        """How many jobs there would be with another `state`, `kind` or `mine`."""
        return sum(self._by("state", **instead).values())

    def counts(self, name: str) -> Mapping[str, int]:
        choice = self.filters[name]
        if isinstance(choice, LabelChoice):
            return choice.offered
        if name in ("state", "kind"):
            found = self._by(name, **{name: ()})
            return {value: jobs for value, jobs in found.items() if value in choice.choices}
        if name not in GROUPED or name in self.values:
            return super().counts(name)  # the tallies lack the rows that this filter removes
        blank = getattr(choice, "blank", "")
        return {value or blank: jobs for value, jobs in self._by(name).items()}

    def total(self) -> int:
        return self.count()
