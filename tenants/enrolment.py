"""Which stored cluster each configured one is. A cluster is known by the UID of its kube-system."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

from django.core.exceptions import ImproperlyConfigured
from django.db import models, transaction

from tenants.clusters import FIRST, Cluster, ClusterConfig


class KnownCluster(models.Model):
    """Never deleted, so that no other cluster gets its id, and with that its rows."""

    id = models.SmallIntegerField(primary_key=True)
    name = models.TextField(default="")  # empty until a clusters file names it
    uid = models.TextField(default="")  # empty until it has answered


def enrol(configs: Sequence[ClusterConfig], uids: Mapping[ClusterConfig, str]) -> list[int]:
    """Each cluster's id. `uids` has the clusters that answered. A refusal changes nothing."""
    with transaction.atomic():
        rows = _locked_rows()
        chosen: dict[ClusterConfig, KnownCluster] = {}
        for config in configs:
            uid = uids.get(config, "")
            if twin := next((one for one in chosen if uid and uids.get(one) == uid), None):
                _refuse(config, f"leads to the same cluster as {twin.name}. List each one once.")
            row = chosen[config] = _row_for(config, uid, configs, rows)
            if problem := _mismatch(config, row, uid, rows):
                _refuse(config, problem)
            row.uid, row.name = uid or row.uid, config.name if config.line else row.name
            row.save()
    return [row.id for row in chosen.values()]


def recognize(cluster: Cluster, uid: str) -> bool:
    """Whether this is the cluster's UID. The first one to answer is recorded."""
    if KnownCluster.objects.filter(id=cluster.id, uid=uid).exists():
        return True
    with transaction.atomic():
        rows = _locked_rows()
        [row] = [one for one in rows if one.id == cluster.id]
        if _mismatch(cluster.config, row, uid, rows):
            return False
        row.uid = uid
        row.save()
    return True


def problem_with(cluster: Cluster, uid: str) -> str:
    """Why `recognize` would refuse this UID, if it would."""
    rows = list(KnownCluster.objects.all())
    own = [row for row in rows if row.id == cluster.id]
    return _mismatch(cluster.config, own[0], uid, rows) if own else ""


def _locked_rows() -> list[KnownCluster]:
    """Locks the table's first row, so that processes that start together take turns."""
    KnownCluster.objects.select_for_update().get_or_create(id=FIRST)
    return list(KnownCluster.objects.order_by("id"))


def _row_for(
    config: ClusterConfig, uid: str, configs: Sequence[ClusterConfig], rows: list[KnownCluster]
) -> KnownCluster:
    first = rows[0]
    if not config.line or (config is configs[0] and not first.name):
        return first
    named = next((row for row in rows if row.name == config.name), None)
    listed = {one.name for one in configs}
    renamed = next((row for row in rows if uid and row.uid == uid and row.name not in listed), None)
    if renamed and not (named and named.uid):
        if named:  # the row was added while its cluster did not answer, and has no data
            named.name = f"{named.name} (unused)"
            named.save()
        return renamed
    if not named:
        rows.append(named := KnownCluster(id=rows[-1].id + 1))
    return named


def _mismatch(config: ClusterConfig, row: KnownCluster, uid: str, rows: list[KnownCluster]) -> str:
    if not uid or uid == row.uid:
        return ""
    if other := next((one for one in rows if one.uid == uid), None):
        return f"leads to the cluster that is stored as {other.name}. Are two kubeconfigs swapped?"
    if not row.uid or uid == config.uid:
        return ""
    accept = f"add `uid: {uid}` to its entry" if config.line else f"set PORTHOLE_CLUSTER_UID={uid}"
    first = "The first entry must be the cluster that this install already holds. "
    return (
        "leads to another cluster than the one whose data is stored. "
        f"{first if config.line and not row.name else ''}"
        f"If it was rebuilt, and its history should carry on, {accept}."
    )


def _refuse(config: ClusterConfig, problem: str) -> NoReturn:
    raise ImproperlyConfigured(config.about_kubeconfig(problem))
