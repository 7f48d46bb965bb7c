"""Keeps the stored findings equal to what the checks say, by auditing the places that changed."""

import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils import timezone

from dashboard.ownership.audit import commands, dormancy, pending
from dashboard.ownership.audit.checks import AUDITED, CHECKS, Check, examine
from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.audit.gathering import cluster_dossier, namespace_dossiers
from dashboard.ownership.audit.problem import Problem, Remedy, titled
from dashboard.ownership.audit.rules import SEVERITIES
from dashboard.ownership.exemptions import longest
from dashboard.ownership.history import recording
from dashboard.ownership.marks import argo_application
from dashboard.ownership.models import AuditState, Finding, Pending
from tenants.batches import batched
from tenants.clusters import Cluster
from tenants.kube.resources import Resource
from tenants.models import Namespace, Profile
from tenants.redis import digest, key, redis
from tenants.sync.bulk import upsert
from tenants.sync.follower import RELEASE
from tenants.sync.freshness import CacheState, first_sync_is_running
from tenants.sync.state import Status

BATCH = 250
RUN_SECONDS = 15
LOCK_SECONDS = 30


def run(cluster: Cluster) -> None:
    """With nothing to do, this is three or four small reads."""
    cache = CacheState(cluster)
    if any(cache.of(resource.key).status == Status.PENDING for resource in AUDITED):
        return  # each first list that ended would make the audit start over
    absent = frozenset(resource for resource in AUDITED if cache.of(resource.key).absent)
    unread = [resource.key for resource in AUDITED if not cache.of(resource.key).synced]
    too_soon = dormancy.obstacle(cache)
    # With the date in it, everything is audited afresh once a day.
    fingerprint = digest(
        RELEASE,
        repr(cluster.settings.OWNERSHIP),
        cluster.kubectl,
        sorted(r.key for r in absent),
        unread,
        bool(too_soon),
        cache.now.date(),
    )
    state = AuditState.in_cluster(cluster).first()
    if not state and first_sync_is_running(cluster):
        return  # the first audit would take a quarter of its time
    back = set() if too_soon else dormancy.places_of_those_who_are_back(cluster, cache.now)
    if (
        state
        and state.fingerprint == fingerprint
        and not (back or Pending.in_cluster(cluster).exists())
    ):
        return
    turn = redis().lock(key(cluster.key("auditing")), timeout=LOCK_SECONDS, blocking=False)
    if not turn.acquire():
        return
    try:
        if not state or state.fingerprint != fingerprint:
            _start_over(cluster, state, fingerprint, unread)
        pending.add(cluster, back)
        # With half of a kind listed, the rest would seem to be missing.
        checks = [check for check in CHECKS if not any(r.key in unread for r in check.needs)]
        checks = [check for check in checks if not (check.personal and too_soon)]
        withheld = frozenset(resource for resource in AUDITED if resource.key in unread)
        end = time.monotonic() + RUN_SECONDS
        while time.monotonic() < end and _audit_batch(cache, checks, absent, withheld):
            pass
    finally:
        if turn.owned():
            turn.release()


def _start_over(
    cluster: Cluster, state: AuditState | None, fingerprint: str, unread: list[str]
) -> None:
    complete = bool(state and state.complete and state.unread == unread)
    with transaction.atomic():
        facts = {"fingerprint": fingerprint, "unread": unread, "complete": complete}
        AuditState.unscoped.update_or_create(cluster_id=cluster.id, defaults=facts)
        pending.add(cluster, [Pending.EVERYWHERE])
    recording.forget_old(cluster, timezone.now())


def _audit_batch(
    cache: CacheState,
    checks: list[Check],
    absent: frozenset[Resource],
    withheld: frozenset[Resource],
) -> bool:
    """Says whether there is more to do. Newest first, so no change waits behind a full pass."""
    cluster, noted = cache.cluster, Pending.in_cluster(cache.cluster)
    # Read before the objects: whatever changes from here on leaves a row that is not among these.
    queue = noted.exclude(place=Pending.EVERYWHERE).order_by("-pk")
    batch = dict(queue.values_list("pk", "place")[:BATCH])
    places = set(batch.values())
    dossiers = list(namespace_dossiers(cluster, places - {Pending.CLUSTER}, absent))
    if Pending.CLUSTER in places:
        dossiers.append(cluster_dossier(cluster, absent))
    dossiers = [replace(dossier, withheld=withheld) for dossier in dossiers]
    if dossiers and any(check.personal for check in checks):
        dossiers = dormancy.with_absences(cluster, dossiers, cache.now)
    findings = [_finding(one, *found) for one in dossiers for found in examine(one, checks)]
    with transaction.atomic():
        if noted.filter(pk__in=batch).count() < len(batch):
            return False  # a long wait for the database let another run audit these, and later
        _replace(cluster, places, findings)
        noted.filter(pk__in=batch).delete()
        # One full pass ends before the next begins, however often a ClusterRole changes.
        if len(batch) < BATCH and noted.filter(place=Pending.EVERYWHERE).delete()[0]:
            pending.add(cluster, _every_place(cluster))
            return True
        if len(batch) < BATCH:
            AuditState.in_cluster(cluster).filter(complete=False).update(complete=True)
    return len(batch) == BATCH


def _every_place(cluster: Cluster) -> set[str]:
    return {
        Pending.CLUSTER,
        *Namespace.in_cluster(cluster).values_list("name", flat=True),
        *Profile.in_cluster(cluster).values_list("name", flat=True),
        *Finding.in_cluster(cluster).values_list("namespace", flat=True),
    }


def _finding(dossier: Dossier, check: Check, problem: Problem) -> Finding:
    config, now = dossier.config, timezone.now()
    uid = dossier.namespace.uid if dossier.namespace else ""
    exemption = longest(config.exemptions, check.rule, dossier.name, problem.subject)
    remedy = _printable(Remedy(problem.advice, problem.command))
    remedies = [
        {"needs": [resource.key for resource in needs], **_printable(wider)._asdict()}
        for needs, wider in problem.remedies
    ]
    more = f"Not listed until these are mended: {problem.omitted:,} more of this rule here."
    return Finding(
        cluster_id=dossier.cluster.id,
        id=digest(dossier.cluster.key(check.name), dossier.name, uid, problem.subject, problem.key),
        check_name=check.name,
        rule=check.rule,
        severity=problem.severity,
        rank=SEVERITIES.index(problem.severity),
        namespace=dossier.name,
        namespace_uid=uid,
        subject=problem.subject,
        summary=problem.summary,
        evidence=[*problem.evidence, *[more] * bool(problem.omitted)],
        advice=remedy.advice,
        command=remedy.command,
        remedies=remedies or None,
        omitted=problem.omitted,
        in_git=[
            f"{titled(row)} is managed by the Argo CD application {application}."
            for row in problem.touches
            if row and (application := argo_application(row, config))
        ],
        exempt_reason=exemption.reason if exemption else "",
        exempt_until=exemption.until if exemption else None,
        first_seen=now,
        changed=now,
    )


def _printable(remedy: Remedy) -> Remedy:
    return remedy if commands.printable(remedy.command) else Remedy(commands.UNPRINTABLE, "")


def _replace(cluster: Cluster, places: Collection[str], findings: list[Finding]) -> None:
    stored = Finding.in_cluster(cluster).filter(namespace__in=places).in_bulk()
    changed = {}
    for finding in findings:
        if old := stored.pop(finding.pk, None):
            finding.first_seen = old.first_seen
        if not old or _content(old) != _content(finding):
            changed[finding.pk] = finding
    upsert(Finding, list(changed.values()))
    gone = list(stored)
    for batch in batched(gone, BATCH):
        Finding.in_cluster(cluster).filter(pk__in=batch).delete()


def _content(finding: Finding) -> list[Any]:
    fields = Finding._meta.concrete_fields
    return [getattr(finding, field.attname) for field in fields if field.name != "changed"]
