"""Reads the people whom a submitter label may name, and the namespaces to which each belongs."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from django.db import models

from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.jobs.submitters.members import EVERY_NAMESPACE, BoundSubject, SignedIn
from dashboard.jobs.submitters.people import KnownNames
from tenants.access import rbac
from tenants.clusters import Cluster
from tenants.identity import AUTHENTICATED, OPENSHIFT_AUTHENTICATED
from tenants.kube.resources import Right
from tenants.models import NamedNamespace, Namespace, Role, Subject
from tenants.rows import InCluster
from tenants.signin.models import Person


class Recognized(InCluster):
    """The person whom some evidence named in a namespace, so that a leaver's jobs keep the name."""

    namespace_uid = models.CharField(max_length=64)
    evidence = models.CharField(max_length=32)  # a digest of `Job.evidence`
    username = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["cluster_id", "namespace_uid", "evidence", "username"],
                name="recognized_once",
            )
        ]


class KnownPeople(NamedTuple):
    """The lists are sorted, so that two readings are equal until something has changed."""

    persons: list[KnownNames]
    bound: list[BoundSubject]
    signed_in: list[SignedIn]
    recognized: list[tuple[str, str, str]]


def read_known(cluster: Cluster) -> KnownPeople:
    bound = sorted(set(_bound(cluster)))
    times = sorted({0.0, *(one.since for one in bound)})
    persons, signed_in = set(), set()
    rows = Person.in_cluster(cluster).values_list(
        *("groups", "groups_seen", "last_seen"),
        *("username", "email", "sub", "preferred_username", "email_verified"),
    )
    for groups, groups_seen, last_seen, *names in rows:
        persons.add(person := KnownNames(*names))
        # Rounded down to a binding's time, so that most sign-ins change nothing.
        at = times[bisect_right(times, (groups_seen or last_seen).timestamp()) - 1]
        signed_in.add(SignedIn(person.username, (*groups, AUTHENTICATED), at))
    recognized = Recognized.in_cluster(cluster).values_list("namespace_uid", "evidence", "username")
    named = {one.name for one in bound if one.kind == "User"} | {row[-1] for row in recognized}
    persons.update(map(KnownNames, named))
    return KnownPeople(sorted(persons), bound, sorted(signed_in), sorted(recognized))


def _bound(cluster: Cluster) -> Iterator[BoundSubject]:
    subjects = Subject.in_cluster(cluster)
    inside = subjects.exclude(binding__namespace_uid="")
    inside = inside.exclude(name__in=(AUTHENTICATED, OPENSHIFT_AUTHENTICATED))
    facts = inside.values_list("binding__namespace_uid", "kind", "name", "since")
    for uid, kind, name, at in facts:
        yield BoundSubject(uid, kind, name, at.timestamp() if at else 0.0)

    wide = subjects.filter(binding__namespace="")
    roles = Role.in_cluster(cluster).filter(
        namespace="", name__in=wide.values("binding__role_name")
    )
    rights = [Right(verb, one) for verb in ("list", "create") for one in JOB_RESOURCES]
    about_jobs = [
        name
        for name, rules in roles.values_list("name", "rules")
        if any(rbac.allows(rules, right) for right in rights)
    ]
    for kind, name in wide.filter(binding__role_name__in=about_jobs).values_list("kind", "name"):
        yield BoundSubject(EVERY_NAMESPACE, kind, name, 0.0)

    # Another authorizer's grants leave no binding.
    named = NamedNamespace.in_cluster(cluster)
    namespaces = Namespace.in_cluster(cluster).filter(name__in=named.values("namespace"))
    uids = dict(namespaces.values_list("name", "uid"))
    for username, name in named.values_list("username", "namespace"):
        if name in uids:
            yield BoundSubject(uids[name], "User", username, 0.0)
