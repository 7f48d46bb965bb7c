"""Shows Porthole's own recorder how owners and access changed before the demo began."""

from collections.abc import Iterator
from copy import copy
from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.audit import FORMER_OWNER, HALF_OFFBOARDED
from dashboard.demo.scenario.people import BEN
from dashboard.demo.scenario.teams import FOUNDED, LANGUAGE_TRAINING, SPEECH_LEGACY
from dashboard.demo.scenario.world import HISTORY
from dashboard.ownership.history import recording
from dashboard.ownership.models import Policy
from tenants.clusters import Cluster
from tenants.models import Binding, Namespace, Profile, Role
from tenants.raw import Json
from tenants.sync import store
from tenants.sync.registry import SOURCES, Change

CONTRACTOR = "theo.temporary@example.org"
Event = tuple[datetime, Change]


def record_access(cluster: Cluster, seeded: datetime) -> None:
    for moment, change in sorted(_events(cluster, seeded), key=lambda event: event[0]):
        recording.record(cluster, [change], moment)


def _events(cluster: Cluster, seeded: datetime) -> Iterator[Event]:
    def ago(days: int, hour: float = 11) -> datetime:
        midnight = seeded.replace(hour=0, minute=0, second=0)
        return midnight + timedelta(days=-days, hours=hour)

    for model in (Binding, Policy):
        for row in model.in_cluster(cluster).filter(created__range=(seeded - HISTORY, ago(1))):
            yield row.created, Change(None, row)

    speech = Namespace.in_cluster(cluster).get(name=SPEECH_LEGACY)
    yield _edit(ago(40), speech, annotations=speech.annotations | {"owner": BEN.email})
    fraud = Profile.in_cluster(cluster).get(name="fraud-detection")
    yield _edit(ago(20), fraud, owner=FORMER_OWNER)
    debugging = Role.in_cluster(cluster).get(namespace="shared-datasets", name="debugging")
    yield _edit(ago(25), debugging, rules=[debugging.rules[0] | {"resources": ["configmaps"]}])

    old: dict[str, Any] = {"created": seeded - FOUNDED}
    rules = [build.rule("batch", "jobs", verbs=["get", "list", "create"])]
    yield _end(ago(28), _row(cluster, build.role("forecasting", "forecast-editor", rules, **old)))
    yield _end(ago(9), _row(cluster, build.contributor("translation", HALF_OFFBOARDED, **old)[0]))
    # This access lasts a few hours, which a look at the day's end would miss.
    since, role = ago(18, 9.25), "ml-namespace-admin"
    visit = build.binding(LANGUAGE_TRAINING, "incident", role, users=[CONTRACTOR], created=since)
    yield since, Change(None, _row(cluster, visit))
    yield _end(ago(18, 15.5), _row(cluster, visit))


def _edit(moment: datetime, today: Any, **earlier: Any) -> Event:
    before = copy(today)
    before.absorb(earlier, moment)
    return moment, Change(before, today)


def _end(moment: datetime, row: Any) -> Event:
    after = copy(row)
    after.mark_deleted(moment, moment)
    return moment, Change(row, after)


def _row(cluster: Cluster, manifest: Json) -> Any:
    [source] = [one for one in SOURCES.values() if one.resource.kind == manifest["kind"]]
    seen = store.observe(cluster, source, manifest)
    return source.model(
        cluster_id=cluster.id,
        resource=source.name,
        namespace_uid=Namespace.in_cluster(cluster).get(name=seen.namespace).uid,
        **{name: getattr(seen, name) for name in ("uid", "namespace", "name", "created")},
        **seen.summary,
    )
