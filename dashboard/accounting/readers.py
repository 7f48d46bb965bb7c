"""Pods and ResourceClaims as the few facts that accounting keeps. Any JSON object will do."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import orjson

from dashboard.jobs.config import JobsConfig
from dashboard.jobs.failures.readers import pod_selectors, read_failures
from dashboard.jobs.pods import PodReading
from dashboard.jobs.submitters.evidence import evidence
from dashboard.kinds import common, demand, devices, images, shares
from dashboard.kinds.kind import kind_of
from dashboard.kinds.labels import read_labels
from dashboard.kinds.pod_end import PodEnd
from dashboard.kinds.pod_life import PodLife
from dashboard.kinds.pod_status import is_exit_handler
from dashboard.kinds.pod_troubles import PodTrouble, read_trouble
from dashboard.kinds.shares import SCHEMES, Share
from dashboard.kinds.summary import State
from dashboard.kinds.units import to_time
from tenants import raw
from tenants.kube.names import DNS_NAME
from tenants.raw import Json

OUTCOMES = {"Succeeded": State.SUCCEEDED.value, "Failed": State.FAILED.value}
MOST_DEVICE_KINDS = MOST_CLAIMS = 16
TEMPLATE_HASH = "pod-template-hash"
# The first of these labels that a pod has selects its controller's pods. Else any will do.
SELECTOR_LABELS = (TEMPLATE_HASH, "controller-revision-hash", "app.kubernetes.io/instance", "app")


def read_pod(obj: Json, config: JobsConfig) -> PodReading:
    spec, life = raw.mapping(obj, "spec"), PodLife(obj)
    node, end = common.name(spec, "nodeName"), PodEnd(life)
    owner = next(filter(kind_of, common.owner_references(obj)), {})
    asked = demand.pod_demand(_as_granted(spec, life.status), ())
    trouble = PodTrouble() if life.finished else read_trouble(life)
    # A reservation pod holds a card for the pods that share it, and those count instead.
    reserves = raw.text(obj, "metadata", "namespace") in config.reservation_namespaces
    facts: dict[str, Any] = {
        "node": node,
        **({"devices": {}, "shares": None} if reserves else _devices(obj, config.gpu_resources)),
        "claims": [] if reserves else _claims(spec, life.status),
        "cpus": asked.cpus,
        "memory": asked.memory,
        "scheduled": to_time(life.start) if node and life.start else None,
        "waiting_since": None if node else life.conditions.since("PodScheduled", "False"),
        "leaving": raw.moment(obj, "metadata", "deletionTimestamp"),
        "outcome": OUTCOMES.get(life.phase, ""),
        "exit_handler": is_exit_handler(obj),
        "trouble": trouble.code,
        "trouble_since": trouble.since,
        "trouble_until": trouble.until,
    }
    wants_gpus = facts["devices"] or facts["shares"] or facts["claims"]
    identity: dict[str, Any] = {
        "selectors": " ".join(pod_selectors(obj)),
        "owner_uid": common.word(owner, "uid"),
        "owner_kind": kind.key if (kind := kind_of(owner)) else "",
        "controller": _controller(obj, config) if wants_gpus else None,
    }
    # Any other pod matters only for the room that it takes on a node.
    of_interest = wants_gpus or identity["selectors"] or identity["owner_uid"]
    identity["name"] = common.name(obj, "metadata", "name") if of_interest else ""
    facts["images"] = images.of_pod(obj) if of_interest else None
    if not of_interest:
        facts |= {"trouble": "", "trouble_since": None, "trouble_until": None}
    failures = read_failures(obj) if of_interest else []
    return PodReading(
        identity,
        facts,
        wanted_type=devices.gpu_type(spec.get("nodeSelector")),
        failures=[replace(one, message="") for one in failures],  # a message can quote the log
        ending=end.ending,
        finished=life.finished,
        last_exit=end.last_exit if life.finished else None,
        last_sign=end.last_sign if life.finished else None,
        alive=life.alive if of_interest else None,
        running_since=life.running_since,
    )


def _as_granted(spec: Json, status: Json) -> Json:
    """A resize changes the spec at once, though the kubelet may put it off or refuse it."""
    granted = {
        common.word(report, "name"): raw.mapping(report, "allocatedResources")
        or raw.mapping(report, "resources", "requests")
        for report in raw.records(status, "containerStatuses")
    }

    def resized(container: Json) -> Json:
        resources = raw.mapping(container, "resources")
        requests = raw.mapping(resources, "requests") | granted.get(
            common.word(container, "name"), {}
        )
        return container | {"resources": resources | {"requests": requests}}

    if not any(granted.values()):
        return spec
    return spec | {"containers": list(map(resized, raw.records(spec, "containers")))}


def _devices(obj: Json, gpu_resources: devices.GpuResources) -> dict[str, Any]:
    """The pod's `devices` and `shares`."""
    spec = raw.mapping(obj, "spec")
    containers = raw.records(spec, "containers")[: demand.MOST_CONTAINERS]
    inits = raw.records(spec, "initContainers")[: demand.MOST_CONTAINERS]
    names = sorted(
        {name for one in containers + inits for name in demand.asked(one.get("resources"))}
    )

    def counts(names: list[str]) -> dict[str, float | None]:
        found = {
            common.name(one): demand.device_count(spec, one) for one in names[:MOST_DEVICE_KINDS]
        }
        return {name: count for name, count in found.items() if count != 0}

    found = counts([name for name in names if devices.is_gpu(name, gpu_resources)])
    found = found or counts(demand.unfamiliar(names, gpu_resources))
    parts = (shares.allocated(obj) or _asked_shares(containers)) if found else shares.reserved(obj)
    return {"devices": found, "shares": [list(part) for part in parts] or None}


def _asked_shares(containers: list[Json]) -> list[Share]:
    """Empty unless a container asks for a share. Other containers' cards are then whole shares."""
    asked = [demand.asked(one.get("resources")) for one in containers]
    parts = [shares.asked_by_container(one) for one in asked]
    if not any(parts):
        return []
    plain = (one for one, part in zip(asked, parts, strict=True) if not part)
    counts = (one[scheme.cards] for one in plain for scheme in SCHEMES if scheme.cards in one)
    return [*filter(None, parts), *(Share(demand.amount(count), 1) for count in counts)]


def _claims(spec: Json, status: Json) -> list[str]:
    """The names of the pod's claims. One from a template has none until the status gives it."""
    made = {
        common.name(one, "name"): common.name(one, "resourceClaimName")
        for one in raw.records(status, "resourceClaimStatuses")
    }
    names = []
    for claim in raw.records(spec, "resourceClaims")[:MOST_CLAIMS]:
        key = common.name(claim, "name")
        name = common.name(claim, "resourceClaimName") or made.get(key, "")
        if name or key not in made:  # a status without a name means that none was needed
            names.append(name)
    return list(dict.fromkeys(names))


def _controller(obj: Json, config: JobsConfig) -> Json:
    """The facts of the pod's row of kind `pod`, in case no job turns out to own it."""
    labels = raw.mapping(obj, "metadata", "labels")
    controller = next(iter(common.owner_references(obj)), {})
    kind, name = common.word(controller, "kind"), common.name(controller, "name")
    identity = common.word(controller, "uid")
    suffix = f"-{raw.text(labels, TEMPLATE_HASH)}"
    if kind == "ReplicaSet" and name.endswith(suffix):
        kind, name, identity = "Deployment", name.removesuffix(suffix), ""
    if not re.fullmatch(DNS_NAME, name):  # the API server accepts any text in an ownerReference
        name = identity = ""
    selectors = (common.selector(key, labels.get(key)) for key in (*SELECTOR_LABELS, *labels))
    return {
        "kind": kind if name else "",
        "name": name,
        "uid": identity,
        "selector": common.name(next(filter(None, selectors), "")),
        "labels": read_labels(obj, config.billing_labels),
        "queue": common.name(labels, common.QUEUE_LABEL),
        **_pod_group(raw.mapping(obj, "metadata")),
        "evidence": orjson.dumps(
            evidence(obj | {"apiVersion": "v1", "kind": "Pod"}, config)
        ).decode(),
    }


def _pod_group(metadata: Json) -> Json:
    """The name and size of the pod's group under Kueue, which also takes the name as a label."""
    marks = raw.mapping(metadata, "labels") | raw.mapping(metadata, "annotations")
    name = common.name(marks, "kueue.x-k8s.io/pod-group-name")
    size = raw.text(marks, "kueue.x-k8s.io/pod-group-total-count")
    return {"group": [name, int(size)]} if name and re.fullmatch("[0-9]{1,9}", size) else {}


def read_claim(obj: Json) -> dict[str, Any]:
    results = raw.records(obj, "status", "allocation", "devices", "results")
    gpus = [
        result
        for result in results
        if result.get("adminAccess") is not True
        and devices.GPU_DRIVER.search(raw.text(result, "driver"))
    ]
    names = Counter(common.word(result, "device") for result in gpus)
    users = max(1, len(raw.records(obj, "status", "reservedFor")))
    known = results and not any(result.get("shareID") for result in gpus)
    return {
        "allocated": bool(results),
        "devices": {name: count / users for name, count in names.items()} if known else None,
    }
