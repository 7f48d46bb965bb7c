"""People's groups, sign-ins and last jobs. Views get these only through `SignIns`.

Membership is not in the cluster, so no right to an object covers it. It goes to the person, and to
those who may list all bindings and create access reviews. Where an install has served several
clusters, a reviewer learns only of the people and groups that their own cluster names.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.db.models import Count, Max, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils.functional import cached_property

from dashboard.jobs.models import Job
from dashboard.kinds.summary import State
from dashboard.ownership.istio import all_admissions_of
from dashboard.ownership.models import Policy
from tenants.access.cluster_viewer import ClusterViewer
from tenants.enrolment import KnownCluster
from tenants.identity import AUTHENTICATED, OPENSHIFT_AUTHENTICATED
from tenants.kube.errors import Unavailable
from tenants.kube.resources import ACCESS_REVIEWS, CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, Right
from tenants.models import Profile, Subject
from tenants.signin.models import Person

REVIEW = Right("create", ACCESS_REVIEWS)
NEEDS_REVIEWER = f"needs the right to list all role bindings and to {REVIEW}"
MOST_NAMED = 500  # past this, one pass over an index beats a look-up for each name


def is_reviewer(viewer: ClusterViewer) -> bool:
    scopes = viewer.scopes([ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS])
    return all(scope.everywhere for scope in scopes) and viewer.decide(REVIEW).allowed


@dataclass
class SignedIn:
    last: datetime
    groups: dict[str, datetime] = field(default_factory=dict)  # when each was last seen


class Named(NamedTuple):
    users: set[str]
    groups: set[str]


class SignIns:
    """What one viewer may know of those who have signed in."""

    def __init__(self, viewer: ClusterViewer) -> None:
        self.viewer = viewer
        self.of_everyone = is_reviewer(viewer)

    def shows(self, username: str) -> bool:
        if username == self.viewer.identity.username:
            return True
        if not (self.of_everyone and (named := self._named)):
            return self.of_everyone
        return username in named.users or username in self.people

    @property
    def obstacle(self) -> str:
        """Why it does not show someone. Completes "Not checked: that"."""
        return "needs this cluster to name them" if self.of_everyone else NEEDS_REVIEWER

    @cached_property
    def people(self) -> dict[str, SignedIn]:
        """By username, which several accounts at the provider can share."""
        found: dict[str, SignedIn] = {}
        rows = self._rows().values_list("username", "groups", "groups_seen", "last_seen")
        for username, groups, groups_seen, last_seen in rows:
            if username != self.viewer.identity.username and (named := self._named):
                groups = named.groups.intersection(groups)
                if not (groups or username in named.users):
                    continue
            person = found.setdefault(username, SignedIn(last_seen))
            person.last = person.groups[AUTHENTICATED] = max(person.last, last_seen)
            seen = groups_seen or last_seen
            for group in groups:
                person.groups[group] = max(person.groups.get(group, seen), seen)
        return found

    @cached_property
    def members(self) -> dict[str, dict[str, datetime]]:
        """By group, each known member and when they were last seen in it."""
        found: dict[str, dict[str, datetime]] = defaultdict(dict)
        for username, person in self.people.items():
            for group, seen in person.groups.items():
                found[group][username] = seen
        return dict(found)

    def last_sign_in(self, username: str) -> datetime | None:
        return person.last if (person := self.people.get(username)) else None

    def last_jobs(self, usernames: Collection[str]) -> dict[str, datetime]:
        now = self.viewer.cache.now
        if self.of_everyone:
            return last_jobs(usernames, Job.in_cluster(self.viewer.cluster), now)
        own = Job.visible_to(self.viewer, history=True, owned=True)
        return last_jobs([name for name in usernames if self.shows(name)], own, now)

    def confirm(self) -> None:
        """For a long download, whose own check covers only rights to objects."""
        if self.of_everyone and not is_reviewer(
            ClusterViewer(self.viewer.cluster, self.viewer.identity)
        ):
            raise Unavailable("Your access changed.")

    def stamp(self) -> list[object]:
        return [self.of_everyone, self._rows().aggregate(Count("pk"), Max("last_seen"))]

    @cached_property
    def _named(self) -> Named | None:
        """None where everyone who signs in does so for this cluster."""
        if not KnownCluster.objects.exclude(id=self.viewer.cluster.id).exists():
            return None
        cluster = self.viewer.cluster
        subjects = set(Subject.in_cluster(cluster).values_list("kind", "name").distinct())
        subjects |= set(Profile.in_cluster(cluster).values_list("owner_kind", "owner"))
        for policy in Policy.in_cluster(cluster).only("users", "crowds", "annotations"):
            subjects.update(one.subject for one in all_admissions_of(policy))
        users, groups = (
            {name for kind, name in subjects if kind == one} for one in ("User", "Group")
        )
        return Named(users, groups - {OPENSHIFT_AUTHENTICATED})

    def _rows(self) -> QuerySet[Person]:
        rows = Person.in_cluster(self.viewer.cluster)
        return rows if self.of_everyone else rows.filter(username=self.viewer.identity.username)


def last_jobs(
    usernames: Collection[str], jobs: QuerySet[Job], now: datetime
) -> dict[str, datetime]:
    """When each person last submitted or ran a job. An idle notebook counts until it went idle."""
    if not usernames:
        return {}
    canonical = {
        alias: name for name, aliases in settings.JOBS.aliases.items() for alias in aliases
    }
    submitters = {name: canonical.get(name, name) for name in usernames}
    if len(submitters) <= MOST_NAMED:
        jobs = jobs.filter(submitter__in=set(submitters.values()))
    jobs = jobs.order_by()
    ends = jobs.values_list("submitter").annotate(Max("created"), Max("active_until"))
    latest = {submitter: max(created, ended or created) for submitter, created, ended in ends}
    # A notebook that is in use has no `last_activity`.
    running = jobs.filter(deleted=None, state=State.RUNNING.value).values_list("submitter")
    for submitter, active in running.annotate(active=Max(Coalesce("last_activity", Value(now)))):
        latest[submitter] = max(latest.get(submitter, active), active)
    return {name: latest[shown] for name, shown in submitters.items() if shown in latest}
