"""The filter of the Jobs list, for its page, its CSV and its API route."""

from collections.abc import Callable, Hashable, Mapping
from typing import Self

from django.http import QueryDict
from django.utils.functional import cached_property

from dashboard.job_list.choices import UNATTRIBUTED, AnyEndingChoice, FailedByChoice
from dashboard.job_list.filters import JobFilter
from dashboard.job_list.folding.keys import PLACE, FoldBy, opened
from dashboard.job_list.order import After, Sort
from dashboard.jobs.ledger.tariffs import in_force
from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.spans import Window
from dashboard.jobs.sql import Listed
from dashboard.kinds.summary import ENDED, Trouble
from dashboard.measured.caveats import of_idle_now
from dashboard.queues.blocked import Blocked
from dashboard.ui.caveats import Caveat
from dashboard.ui.filters import (
    Filter,
    Flag,
    Rows,
    switched_on,
)
from tenants.access.prepared import prepared
from tenants.access.viewer import Viewer, ViewerRequest
from tenants.compiled import Prepared
from tenants.redis import digest

# Their SQL follows from their values alone. Other filters look rows up, or depend on the time.
PLAIN = {"cluster", "namespace", "kind", "state", "submitter", "queue", "trouble", "ended_by"}
PLAIN |= {"label", "group", "mine", "fold", "opened_from", "sort"}


def idle_uids(viewer: Viewer) -> list[str]:
    """Of every tenant. Alone, this reads a small index; beside a scope, it might read all jobs."""

    def build() -> Rows:
        return Job.unscoped.filter(idle_since__isnull=False).values_list("uid")

    return [uid for (uid,) in prepared(viewer, idle_uids, build).plain()]


class JobListFilter(JobFilter):
    arranging = (*JobFilter.arranging, "fold", "opened_from")
    survivors: frozenset[str] = frozenset()  # live jobs that are listed beside a deleted owner

    cannot_start = Blocked(
        proved=True,
        label="Cannot start",
        hidden=True,
        help_text="Jobs that cannot start until someone changes them, their queue or its quota.",
    )
    may_never_start = Blocked(
        proved=False,
        label="May never start",
        hidden=True,
        help_text="Jobs of which Kueue last said the same, where what you may read does not show "
        "that it still holds.",
    )
    ended = Flag(label="Ended in this period", method="ended_in_period", hidden=True, only="page")
    any_ended_by = AnyEndingChoice(
        label="An attempt ended by", hidden=True, help_text="How any of its attempts ended."
    )
    failed_by = FailedByChoice(
        label="Failed by node",
        hidden=True,
        help_text="A node whose failure ended one of its attempts, between `since` and `until`. "
        "It takes the right to list pods.",
    )
    idle = Flag(
        label="Holds idle GPUs",
        method="with_idle_gpus",
        hidden=True,
        help_text="Only jobs with `idle_gpus`.",
    )
    in_period = Flag(
        label="Hours and cost within the period",
        method="unchanged",
        hidden=True,
        help_text="Gives `gpu_hours` and `cost` as Usage counts them: only between `since` and "
        "`until`, on `gpu_type`, and in attempts that ended as `any_ended_by` says.",
    )
    fold = FoldBy()
    opened_from = Filter(label="Opened from", method="unchanged", hidden=True, only="page")
    sort = Sort(
        label="Sort",
        method="unchanged",
        only="api",
        help_text=f"One of {', '.join(Sort.columns)}. `-` in front descends.",
    )
    after = After(
        label="After",
        method="unchanged",
        only="api",
        help_text="The `next` of the answer before. Unlike `offset`, it loses no row of a list "
        "that is changing.",
    )

    @classmethod
    def of(cls, request: ViewerRequest, query: QueryDict | None = None) -> Self:
        """The list's filter. A live job still shows when its deleted owner is listed."""
        filters, viewer = super().of(request, query), request.viewer
        if switched_on(filters.data, "include_deleted"):
            deleted = Job.visible_to(viewer, history=True, owned=True).exclude(deleted=None)
            children = Job.visible_to(viewer).exclude(owner_uid="")
            if uids := list(children.filter(deleted.own_the_outer_row()).values_list("uid")):
                filters.survivors = frozenset(uid for (uid,) in uids)
                also = Job.unscoped.filter(uid__in=Listed(sorted(filters.survivors)))
                visible = Job.visible_to(viewer, history=True, owned=True)
                filters.queryset = visible & (filters.queryset | also)
        return filters

    def query(self, name: Hashable, build: Callable[[], Rows]) -> Prepared:
        if self.problems or self.values.keys() - PLAIN:
            return super().query(name, build)
        key = (name, repr(self.values), self._tariffs)
        return prepared(self.request.viewer, key, build, self.now)

    @cached_property
    def _tariffs(self) -> str:
        """They are compiled into a query, and a closed month's are not among the settings."""
        return digest(repr(in_force(self.now)))

    @property
    def window(self) -> Window | None:
        if not self.values.get("in_period"):
            return None
        since, until = self._bounds
        types, endings = self.parts("gpu_type"), self.parts("any_ended_by")
        return Window(since.timestamp() if since else 0, until.timestamp(), types, endings)

    def counts(self, name: str) -> Mapping[str, int]:
        if name == "submitter" and self.values.get("mine"):  # offer other submitters on Mine too
            if name in self.values:
                return self.filters[name].tally(self.without(name, "mine"))
            found = self._by(name, mine=False)
            return {value or UNATTRIBUTED: jobs for value, jobs in found.items()}
        return super().counts(name)

    @property
    def caveats(self) -> list[Caveat]:
        if not (self.values.get("idle") or Trouble.IDLE in self.values.get("trouble", ())):
            return super().caveats
        return super().caveats + of_idle_now(
            self.request.viewer, self.without("idle", "trouble"), self.now
        )

    def query_without(self, name: str, value: str) -> QueryDict:
        """Leaving a fold also gives back the filters that opening it replaced."""
        query = super().query_without(name, value)
        if opened(self) == (name, value):
            before = QueryDict(self.values.get("opened_from", ""))
            for place in PLACE:
                query.setlist(place, before.getlist(place))
            query.pop("opened_from", None)
        return query

    def with_idle_gpus(self, jobs: JobQuerySet, _name: str, idle: bool) -> JobQuerySet:
        return jobs.filter(uid__in=self._idle_uids) if idle else jobs

    @cached_property
    def _idle_uids(self) -> Listed:
        return Listed(idle_uids(self.request.viewer))

    def ended_in_period(self, jobs: JobQuerySet, _name: str, ended: bool) -> JobQuerySet:
        """Keeps the jobs that ended in the range, and not those that only held pods in it."""
        if not ended:
            return jobs
        if since := self.values.get("since"):
            jobs = jobs.exclude(finished__lt=since)
        if until := self.values.get("until"):
            jobs = jobs.exclude(finished__gte=until)
        return jobs.filter(state__in=sorted(ENDED))
