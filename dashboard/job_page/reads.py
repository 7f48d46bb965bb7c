"""What the job page reads from the cluster, as the viewer. None of it is stored."""

import re
from dataclasses import dataclass
from datetime import datetime

from django.utils.functional import cached_property

from dashboard.job_page.family import Family
from dashboard.kinds import common
from dashboard.kinds.common import UNDATED
from dashboard.kinds.pod_status import PodStatus, read_pod_status
from dashboard.kinds.preemption import without_preemptor
from dashboard.kinds.summary import State
from tenants import raw
from tenants.access import live
from tenants.kube.errors import NotFound
from tenants.kube.resources import PODS, Resource, Right
from tenants.models import Namespace
from tenants.raw import Json

EVENTS = Resource("", "events", "Event", ("v1",))
MOST_PODS = 250
MOST_POD_LISTS = 10
MOST_EVENTS_READ = 5000
# When a job has over MOST_PODS pods, each of these phases gets a list of its own.
TELLING_PHASES = ("Failed", "Pending", "Running")
JOB_GONE = "This job has been deleted from the cluster."
POD_GONE = "This job has no pod of that name. It may have been deleted."


class Gone(Exception):
    """What was asked for is not in the cluster, or is not this job's."""


@dataclass(frozen=True)
class Pods:
    found: list[PodStatus]  # pods in trouble first
    cut_short: bool


@dataclass(frozen=True)
class Event:
    at: datetime
    type: str
    reason: str
    about: str
    message: str
    count: int


@dataclass(frozen=True)
class Events:
    found: list[Event]  # the latest first
    notes: list[str]


class LiveJob:
    """Lives for one request. Any read may raise Gone or a ClusterError."""

    def __init__(self, family: Family) -> None:
        self.family, self.viewer, self.job = family, family.viewer, family.job

    @cached_property
    def manifest(self) -> Json:
        """Read by name. Names are reused, even by other tenants, so the UID must match."""
        job = self.job
        namespace = Namespace.in_cluster(job.cluster).live().filter(uid=job.namespace_uid)
        if job.deleted or not namespace.exists():
            raise Gone(JOB_GONE)
        # A row of kind `pod` shows its newest pod.
        shown = next(iter(self.family.cached_pods), job) if self.family.is_pod_row else job
        found = self._one(self.family.resource, shown.name)
        if raw.text(found, "metadata", "uid") != shown.uid:
            raise Gone(JOB_GONE)
        return found

    @cached_property
    def selectors(self) -> list[str]:
        name = raw.text(self.manifest, "metadata", "name")
        if self.family.unlabelled:
            found = [(pod.controller or {}).get("selector", "") for pod in self.family.cached_pods]
            found += [job.pod_selector for job in self.family.owned]
        else:
            label = self.family.kind.output_label
            found = [common.selector(label, name) if label else "", self.job.pod_selector]
        return list(dict.fromkeys(filter(None, found)))[:MOST_POD_LISTS]

    @cached_property
    def pods(self) -> Pods:
        found: dict[str, PodStatus] = {}
        cut_short = False
        for selector in self.selectors:
            if self._add_pods(found, selector):
                cut_short = True
                for phase in TELLING_PHASES:
                    self._add_pods(found, selector, f"status.phase={phase}")
        if not found or (self.family.label_misses_pods and not cut_short):
            missing = [row for row in self.family.cached_pods if row.uid not in found]
            if len(missing) > MOST_POD_LISTS:
                cut_short = self._add_pods(found, "")
            for row in [row for row in missing if row.uid not in found][:MOST_POD_LISTS]:
                self._add_pods(found, "", f"metadata.name={row.name}")
        return Pods(sorted(found.values(), key=_urgency), cut_short)

    def pod(self, name: str) -> PodStatus:
        selectors = self.selectors
        pod = read_pod_status(self._one(PODS, name))
        labelled = any(f"{label}={value}" in selectors for label, value in pod.labels.items())
        if not (self._claims(pod) and (labelled or pod.uid in self._cached_uids)):
            raise Gone(POD_GONE)
        return pod

    def events(self) -> Events:
        """A field selector takes only one object, so list the namespace's events and filter."""
        wrapped = {
            (raw.text(component, "kind"), raw.text(component, "name"))
            for component in raw.records(self.manifest, "status", "componentStatus")
        }
        wrapped.add(("PodGroup", f"{self.job.name}-{self.job.uid}"))  # as Volcano names it
        items, more = self._namespace_events()
        notes = [f"Only {MOST_EVENTS_READ:,} of this namespace's events were searched."] * more
        relatives = (self.job, *self.family.owned, *self.family.failed_pods)
        uids = {one.uid for one in relatives}
        try:
            uids |= {uid for pod in self.pods.found for uid in (pod.uid, *pod.owners.values())}
        except live.MissingRight as missing:
            notes.append(f"The events of its pods are left out. {missing}")
        found = []
        for item in items:
            event, about = _read_event(item), raw.mapping(item, "involvedObject")
            named = (raw.text(about, "kind"), raw.text(about, "name")) in wrapped
            if raw.text(about, "uid") in uids or (named and event.at >= self.job.created):
                found.append(event)
        return Events(sorted(found, key=lambda event: event.at, reverse=True), notes)

    def _namespace_events(self) -> tuple[list[Json], bool]:
        params = {"limit": MOST_EVENTS_READ}
        page = live.read(self.viewer, Right("list", EVENTS), self.job.namespace, params=params)
        return raw.records(page, "items"), _has_more(page)

    def _add_pods(self, found: dict[str, PodStatus], labels: str, fields: str = "") -> bool:
        """Lists more pods into `found`, and returns whether the list was cut short."""
        params = {"labelSelector": labels, "fieldSelector": fields, "limit": str(MOST_PODS)}
        page = live.read(self.viewer, Right("list", PODS), self.job.namespace, params=params)
        for pod in map(read_pod_status, raw.records(page, "items")):
            if self._claims(pod):
                found[pod.uid] = pod
        return _has_more(page)

    def _claims(self, pod: PodStatus) -> bool:
        if self.family.unlabelled:
            return pod.uid in self._cached_uids
        return self.family.claims(pod.created, pod.owners)

    @cached_property
    def _cached_uids(self) -> set[str]:
        return {pod.uid for pod in self.family.cached_pods}

    def _one(self, resource: Resource, name: str) -> Json:
        """One object, or {} if it is missing. The right to `get` or to `list` is enough."""
        namespace = self.job.namespace
        try:
            return live.read(self.viewer, Right("get", resource), namespace, name)
        except NotFound:
            return {}
        except live.MissingRight as refused:
            try:
                listed = live.read(self.viewer, Right("list", resource), namespace, name)
            except live.MissingRight:
                raise refused from None
            return next(iter(raw.records(listed, "items")), {})


def _has_more(page: Json) -> bool:
    return bool(raw.dig(page, "metadata", "continue"))


def _urgency(pod: PodStatus) -> tuple[bool, bool, list[str]]:
    status = pod.status
    return not (status.failed or status.stuck), status.state == State.SUCCEEDED, by_number(pod)


def by_number(pod: PodStatus) -> list[str]:
    """Sorts worker-2 before worker-10."""
    return [part.zfill(10) if part.isdecimal() else part for part in re.split(r"(\d+)", pod.name)]


def _read_event(item: Json) -> Event:
    about = raw.mapping(item, "involvedObject")
    # Newer reporters, such as the scheduler, fill in other fields than the kubelet does.
    times = (
        raw.moment(item, "series", "lastObservedTime"),
        raw.moment(item, "lastTimestamp"),
        raw.moment(item, "eventTime"),
        raw.moment(item, "metadata", "creationTimestamp"),
    )
    return Event(
        at=next(filter(None, times), UNDATED),
        type=common.word(item, "type"),
        reason=common.word(item, "reason"),
        about=f"{common.word(about, 'kind')} {common.name(about, 'name')}",
        message=without_preemptor(raw.text(item, "message", limit=1024)),
        count=common.count(item, "series", "count") or common.count(item, "count") or 1,
    )
