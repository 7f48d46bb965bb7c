"""The job filters that the jobs page, the usage page and their API routes share."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from django.db.models import Count, Exists, OuterRef, Q
from django.http import QueryDict

from dashboard.jobs.kinds import KINDS
from dashboard.jobs.kinds.summary import ENDED, State
from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.sources import JOB_RESOURCES
from dashboard.ui.filters import Choice, FilterSet, Flag, Moment, Rows, Search, switched_on
from tenants.models import Namespace
from tenants.viewer import ViewerRequest

# No label value can be spelt like these.
UNATTRIBUTED = "(unattributed)"
NO_QUEUE = "(none)"


class JobChoice(Choice):
    def known(self) -> Mapping[str, str]:
        """History counts too: a name stays valid after its last job is deleted."""
        rows = Job.objects.visible_to(self.parent.request.viewer, history=True, owned=True)
        return {value: self.labels.get(value, value) for value in self.tally(rows)}


class NamespaceChoice(JobChoice):
    def known(self) -> Mapping[str, str]:
        viewer = self.parent.request.viewer
        names = {name for s in viewer.scopes(JOB_RESOURCES) for name in s.namespaces.values()}
        names.update(Namespace.objects.visible_to(viewer).values_list("name", flat=True))
        return {**super().known(), **{name: name for name in names}}

    def filter(self, rows: Rows, value: list[str]) -> Rows:
        """A name means today's namespace, without the history of an earlier one of that name."""
        namesakes = Namespace.objects.filter(name=OuterRef("namespace"))
        successor = namesakes.exclude(uid=OuterRef("namespace_uid"))
        return super().filter(rows, value).filter(Q(deleted=None) | ~Exists(successor))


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


class JobFilter(FilterSet):
    arranging: tuple[str, ...] = ("sort", "mine")

    q = Search(
        label="Search jobs",
        method="containing",
        help_text="Words in the name, namespace, workflow, project, domain, queue or submitter.",
    )
    namespace = NamespaceChoice(label="Namespace")
    kind = Choice(label="Kind", choices={key: kind.label for key, kind in KINDS.items()})
    state = Choice(label="State", choices={state.value: state.capitalize() for state in State})
    submitter = OptionalChoice(
        label="Submitter",
        blank=UNATTRIBUTED,
        blank_label="Unattributed",
        partial=True,
        help_text=f"A name or the beginning of one, or `{UNATTRIBUTED}`.",
    )
    queue = OptionalChoice(
        label="Queue",
        blank=NO_QUEUE,
        blank_label="No queue",
        hidden=True,
        help_text=f"A LocalQueue's name, or `{NO_QUEUE}`.",
    )
    mine = Flag(label="Mine", method="submitted_by_viewer", hidden=True)
    since = Moment(method="active_since")
    until = Moment(method="active_until", end=True)
    include_deleted = Flag(label="Include deleted", method="unchanged")

    @classmethod
    def of(cls, request: ViewerRequest, query: QueryDict | None = None) -> Self:
        """Over the jobs that the viewer may see."""
        query = request.GET if query is None else query
        history = switched_on(query, "include_deleted")
        return cls(query, Job.objects.visible_to(request.viewer, history=history), request=request)

    @property
    def own(self) -> Q:
        username = self.request.viewer.identity.username
        return Q(submitter=username, submitter_username=username)  # the first has an index

    def containing(self, jobs: JobQuerySet, _name: str, words: str) -> JobQuerySet:
        for word in words.casefold().split():
            jobs = jobs.filter(Q(search__contains=word) | Q(submitter_folded__contains=word))
        return jobs

    def submitted_by_viewer(self, jobs: JobQuerySet, _name: str, mine: bool) -> JobQuerySet:
        return jobs.filter(self.own) if mine else jobs

    def active_since(self, jobs: JobQuerySet, _name: str, since: datetime) -> JobQuerySet:
        """A time range holds the jobs that waited or ran during any part of it."""
        active = Q(created__gte=since) | Q(finished__gte=since)
        active |= Q(finished=None, deleted__gte=since) & ~Q(last_state__in=sorted(ENDED))
        if since <= self.now:
            active |= Q(finished=None, deleted=None) & ~Q(state__in=sorted(ENDED))
        return jobs.filter(active)

    def active_until(self, jobs: JobQuerySet, _name: str, until: datetime) -> JobQuerySet:
        return jobs.filter(Q(created__lt=until) | Q(started__lt=until))

    @cached_property
    def groups(self) -> dict[bool, list[tuple[str, str, int]]]:
        """How many jobs each state and kind has: everyone's, and under True the viewer's."""
        rows = self.without("state", "kind", "mine").order_by().values_list("state", "kind")
        rows = rows.annotate(Count("state"))
        return {False: list(rows), True: list(rows.filter(self.own))}

    def count(self, **instead: object) -> int:
        """How many jobs there would be with another `state`, `kind` or `mine`."""
        values = {**self.values, **instead}
        states, kinds = values.get("state"), values.get("kind")
        return sum(
            jobs
            for state, kind, jobs in self.groups[bool(values.get("mine"))]
            if (not states or state in states) and (not kinds or kind in kinds)
        )

    def counts(self, name: str) -> Mapping[str, int]:
        if name not in ("state", "kind"):
            return super().counts(name)
        counts = {value: self.count(**{name: [value]}) for value in self.filters[name].choices}
        return {value: count for value, count in counts.items() if count}

    def total(self) -> int:
        return self.count()
