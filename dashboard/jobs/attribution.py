"""Keeping each job's submitter in step with the people who are known."""

import time
from collections import defaultdict
from functools import lru_cache

import orjson
from django.conf import settings

from dashboard.jobs.models import Job, JobQuerySet
from dashboard.jobs.sql import Listed
from dashboard.jobs.submitters import People, Person, resolve
from tenants.kube.resources import PODS
from tenants.models import Subject
from tenants.signin import models as signin
from tenants.sync.lease import locked
from tenants.sync.state import touch
from tenants.sync.store import BATCH

RELOAD_SECONDS = 2
COLUMNS = (
    "submitter",
    "submitter_username",
    "submitter_trust",
    "submitter_source",
    "submitter_folded",
)


class Attributor:
    def __init__(self, persons: tuple[tuple[str, ...], ...]) -> None:
        self.persons = persons
        self.people = People([Person(*person) for person in persons], settings.JOBS)  # type: ignore[arg-type]
        self.columns = lru_cache(maxsize=10_000)(self._columns)

    def _columns(self, evidence: str) -> dict[str, str]:
        found = resolve(orjson.loads(evidence), self.people)
        values = (found.name, found.username, str(found.trust), found.source, found.name.casefold())
        return dict(zip(COLUMNS, values, strict=True))


_attributor_for = lru_cache(maxsize=1)(Attributor)


def current_attributor() -> Attributor:
    signed_in = signin.Person.objects.order_by("pk").values_list(
        "username", "email", "sub", "preferred_username", "email_verified"
    )
    bound = Subject.objects.filter(kind="User").values_list("name").distinct().order_by("name")
    return _attributor_for((*signed_in, *bound))


@lru_cache(maxsize=1)
def _attributor_during(_period: int) -> Attributor:
    return current_attributor()


def recent_attributor() -> Attributor:
    """Cheap enough to call for every object read."""
    return _attributor_during(int(time.monotonic() / RELOAD_SECONDS))


def correct_submitters(attributor: Attributor, among: JobQuerySet | None = None) -> None:
    """Of all jobs, unless `among` says which."""
    among = Job.objects.all() if among is None else among
    stale = {
        evidence
        for evidence, *stored in among.values_list("evidence", *COLUMNS).distinct()
        if stored != list(attributor.columns(evidence).values())
    }
    if not stale:
        return
    found = defaultdict(list)
    rows = among.filter(evidence__in=Listed(sorted(stale)))
    for resource, evidence, *place in rows.values_list(
        "resource", "evidence", "uid", "namespace_uid"
    ):
        found[resource, evidence].append(place)
    for (resource, evidence), places in found.items():
        for start in range(0, len(places), BATCH):
            uids, namespace_uids = zip(*places[start : start + BATCH], strict=True)
            with locked(PODS.key):  # which every writer of jobs holds
                jobs = Job.objects.filter(uid__in=uids, evidence=evidence)
                jobs.update(**attributor.columns(evidence))
                touch(resource, namespace_uids)
