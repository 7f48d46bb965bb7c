"""Keeps each namespace's team, in its open months too. The caller is `writing_jobs`."""

from collections.abc import Mapping
from datetime import datetime

from django.conf import settings

from dashboard.jobs.ledger.calendar import first_open_month
from dashboard.jobs.ledger.lines import Facts
from dashboard.jobs.ledger.models import Book, Membership, MonthSum
from dashboard.jobs.sql import among
from tenants.clusters import Cluster
from tenants.kube.resources import NAMESPACES
from tenants.models import Namespace
from tenants.redis import digest
from tenants.sync.bulk import upsert
from tenants.sync.state import SyncState, touch


def basis(cluster: Cluster) -> str:
    """A digest that changes whenever a team may have. Empty until the cluster is followed."""
    state = SyncState.in_cluster(cluster).filter(source=NAMESPACES.key).values_list("changes")
    teams = {name: repr(team.namespaces) for name, team in settings.LEDGER.teams.items()}
    changes = state.first()
    return digest(changes, teams, settings.LEDGER.team_label, cluster.name) if changes else ""


def follow(book: Book, now: datetime) -> None:
    """Brings the memberships up to date with the namespaces and the teams file."""
    cluster, label = book.cluster, settings.LEDGER.team_label
    stored = {row.pk: row for row in Membership.in_cluster(cluster)}
    wanted = {uid: (row.namespace, row.labelled, False) for uid, row in stored.items()}
    for uid, name, labels in (
        Namespace.in_cluster(cluster).live().values_list("uid", "name", "labels")
    ):
        wanted[uid] = name, labels.get(label, ""), True
    rows = [_membership(cluster, uid, *facts) for uid, facts in wanted.items()]
    changed = [row for row in rows if row.pk not in stored or _facts(row) != _facts(stored[row.pk])]
    upsert(Membership, changed)
    moved = [row for row in changed if row.team != getattr(stored.get(row.pk), "team", "")]
    if moved:
        Book.touch(cluster)
        # Until teams are first set up, no team has a bill that could change.
        with_teams = MonthSum.in_cluster(cluster).filter(team__gt="").exists()
        first = first_open_month(now) if book.filled and with_teams else 0
        for row in moved:
            MonthSum.unscoped.filter(namespace_uid=row.pk, month__gte=first).update(team=row.team)
    for resource in settings.JOBS.resources if moved else ():
        touch(cluster, resource.key, (row.pk for row in moved))


def teams_of(book: Book, sums: Mapping[int, Facts], now: datetime) -> dict[int, str]:
    """The team of each MonthSum. Late hours join the team that had the namespace in their month."""
    names = {facts.namespace_uid: facts.namespace for facts in sums.values()}
    teams: dict[str, str] = dict(among(Membership.unscoped.values_list("pk", "team"), "pk", names))
    # Unknown namespaces went before the ledger began, or are brand new. Orphans have no UID.
    new = [
        _membership(book.cluster, uid, names[uid], "", False) for uid in names.keys() - {*teams, ""}
    ]
    upsert(Membership, new)
    teams |= {row.pk: row.team for row in new}
    first_open = first_open_month(now) if book.filled else 0
    closed = [facts for facts in sums.values() if facts.month < first_open]
    rows = MonthSum.unscoped.filter(month__in={facts.month for facts in closed})
    earlier = rows.values_list("namespace_uid", "month", "team").distinct()
    then: dict[tuple[str, int], str] = {
        (uid, month): team
        for uid, month, team in among(earlier, "namespace_uid", {f.namespace_uid for f in closed})
    }
    return {
        id: then.get((facts.namespace_uid, facts.month), teams.get(facts.namespace_uid, ""))
        for id, facts in sums.items()
    }


def _membership(cluster: Cluster, uid: str, name: str, labelled: str, live: bool) -> Membership:
    return Membership(
        cluster_id=cluster.id,
        namespace_uid=uid,
        namespace=name,
        labelled=labelled,
        team=settings.LEDGER.team_of(cluster.name, name, labelled),
        live=live,
    )


def _facts(row: Membership) -> tuple[str, str, bool]:
    return row.team, row.labelled, row.live
