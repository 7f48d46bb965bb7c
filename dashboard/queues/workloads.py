"""Reads a Workload of Kueue v1beta1 or v1beta2. Of its pod templates, see `pod_sets`."""

import json
from collections import Counter
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import Any

from dashboard.kinds import common, demand, devices
from dashboard.kinds.devices import GpuResources
from dashboard.kinds.preemption import kueue_eviction, without_preemptor
from dashboard.kinds.summary import Condition
from dashboard.queues import reasons
from dashboard.queues.pod_sets import PodSet, read_pod_sets
from dashboard.queues.readers import is_current
from tenants import raw
from tenants.raw import Json

JOB_UID = "kueue.x-k8s.io/job-uid"
REPLACES = "kueue.x-k8s.io/workload-slice-replacement-for"
# Messages are read whole, since the flavor that would fit may come last, and stored cut short.
LONGEST_READ = 32_768
LONGEST_ORIGINAL = 1000
MOST_ENTRIES = 16
MOST_MEMBERS = 2000


class Stage(StrEnum):
    PENDING = "pending"
    RESERVED = "reserved"
    ADMITTED = "admitted"
    FINISHED = "finished"
    ON_HOLD = "on-hold"  # it asks for nothing, as when its StatefulSet is scaled to zero


WAITING = (Stage.PENDING, Stage.RESERVED)
HOLDING = (Stage.RESERVED, Stage.ADMITTED)  # quota
UNFINISHED = (Stage.PENDING, *HOLDING)


def read_workload(obj: Json, gpu_resources: GpuResources) -> dict[str, Any]:
    spec, status = raw.mapping(obj, "spec"), raw.mapping(obj, "status")
    conditions = _conditions(obj)
    stage, refusal = _stage(conditions), conditions.get("QuotaReserved", "False")
    if refusal and not is_current(obj, "QuotaReserved"):  # nor then are Kueue's sums
        refusal, status = None, status | {"resourceRequests": []}
        obj = obj | {"status": status}
    pod_sets = read_pod_sets(obj) if stage == Stage.PENDING else []
    why, original = _why(obj, stage, conditions, refusal, pod_sets, gpu_resources)
    reason = why.reason if why else None
    templates = [raw.mapping(one, "template", "spec") for one in raw.records(spec, "podSets")]
    grows = bool(raw.text(obj, "metadata", "annotations", REPLACES))
    lacks_pods = conditions.get("WaitingForReplacementPods")
    return {
        **_owner(raw.mapping(obj, "metadata")),
        "queue": common.name(spec, "queueName"),
        "stage": stage.value,
        "in_line": stage == Stage.PENDING and spec.get("active") is not False and not lacks_pods,
        "grows": grows,
        "serves": any(one.get("restartPolicy") == "Always" for one in templates),
        "since": _since(stage, conditions) or raw.moment(obj, "metadata", "creationTimestamp"),
        "refused": refusal.changed if refusal else None,
        "priority": raw.integer(spec, "priority"),
        "priority_class": common.name(spec, "priorityClassRef", "name")
        or common.name(spec, "priorityClassName"),
        "gpus": _gpus(obj, gpu_resources),
        "flavor": _gpu_flavor(status, gpu_resources),
        "worker": common.name(status, "clusterName"),
        "evictions": _evictions(status, conditions.get("Evicted")),
        "eviction": _eviction(conditions.get("Evicted")),
        "retry_at": raw.moment(status, "requeueState", "requeueAt"),
        "code": reason.code.value if reason else "",
        "message": reason.message if reason else "",
        "advice": reason.advice if reason else "",
        "original": raw.text(without_preemptor(original), limit=LONGEST_ORIGINAL),
        "basis": why.basis.value if why else "",
        "findings": [list(finding) for finding in why.findings] if why else [],
        "pod_sets": [list(one) for one in pod_sets],
        "shape": _shape(spec, templates) if pod_sets and not grows else "",
    }


def _conditions(obj: Json) -> common.Conditions:
    status = raw.mapping(obj, "status")
    listed = raw.records(status, "conditions")[-common.MOST_CONDITIONS_READ :]
    whole = [
        condition._replace(message=raw.text(item, "message", limit=LONGEST_READ))
        for condition, item in zip(common.read_conditions(status), listed, strict=True)
    ]
    return common.Conditions(whole)


def _stage(conditions: common.Conditions) -> Stage:
    if conditions.get("Finished"):
        return Stage.FINISHED
    if conditions.get("Admitted"):
        return Stage.ADMITTED
    if (refusal := conditions.get("QuotaReserved", "False")) and refusal.reason == "OnHold":
        return Stage.ON_HOLD
    return Stage.RESERVED if conditions.get("QuotaReserved") else Stage.PENDING


def _since(stage: Stage, conditions: common.Conditions) -> datetime | None:
    """When it was admitted, or when an eviction began its present wait."""
    if stage == Stage.ADMITTED and not conditions.get("Evicted"):
        return conditions.since("Admitted")
    return conditions.since("Evicted") or conditions.since("Requeued")


def _owner(metadata: Json) -> dict[str, Any]:
    """Each pod of a pod group owns its Workload, beside a StatefulSet if they have one."""
    owners = raw.records(metadata, "ownerReferences")
    ranked = sorted(owners, key=lambda one: (one.get("controller") is not True, _is_pod(one)))
    owner = ranked[0] if ranked else {}
    members = [one for one in owners[:MOST_MEMBERS] if _is_pod(one) and not one.get("controller")]
    named_by = metadata if owner in members else owner
    return {
        "owner_uid": common.word(owner, "uid") or common.word(metadata, "labels", JOB_UID),
        "owner_kind": common.word(owner, "kind"),
        "title": common.name(named_by, "name") or common.name(metadata, "name"),
        "members": " ".join(common.word(one, "uid") for one in members),
    }


def _is_pod(owner: Json) -> bool:
    return owner.get("kind") == "Pod"


def _shape(spec: Json, templates: list[Json]) -> str:
    """The same for Workloads that Kueue would judge alike."""
    # From the templates, since only an evaluated Workload has Kueue's own sums.
    pod_sets = read_pod_sets({"spec": spec})
    wishes = [(one.get("affinity"), one.get("tolerations")) for one in templates]
    parts = [common.name(spec, "queueName"), raw.integer(spec, "priority"), pod_sets, wishes]
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24] if pod_sets else ""


def _why(
    obj: Json,
    stage: Stage,
    conditions: common.Conditions,
    refusal: Condition | None,
    pod_sets: list[PodSet],
    gpu_resources: GpuResources,
) -> tuple[reasons.Refusal | None, str]:
    """The reason, if it waits, and Kueue's own words."""
    eviction = conditions.get("Evicted")
    messages = [condition.message for condition in (refusal, eviction) if condition]
    if stage not in UNFINISHED:
        return None, ""
    if raw.dig(obj, "spec", "active") is False:
        why = reasons.Refusal(reasons.deactivated(eviction))
    elif stage == Stage.PENDING and conditions.get("WaitingForReplacementPods"):
        replaced = not all(map(_is_pod, raw.records(obj, "metadata", "ownerReferences")))
        why = reasons.Refusal(reasons.lacking_pods(eviction, replaced=replaced))
    elif stage == Stage.PENDING or eviction:
        why = reasons.read_refusal(refusal, eviction, pod_sets, gpu_resources)
    elif stage == Stage.RESERVED:
        listed = raw.records(obj, "status", "admissionChecks")[:MOST_ENTRIES]
        checks = [check for check in listed if check.get("state") != "Ready"]
        workers = raw.texts(obj, "status", "nominatedClusterNames")[:MOST_ENTRIES]
        why = reasons.Refusal(reasons.reserved(checks, workers))
        messages = [common.message(check, "message") for check in checks]
    else:
        return None, ""
    return why, "\n".join(dict.fromkeys(filter(None, messages)))


def _eviction(evicted: Condition | None) -> list[Any] | None:
    if not (evicted and evicted.changed):
        return None
    return list(kueue_eviction(evicted.reason, evicted.message, evicted.changed.timestamp()))


def _evictions(status: Json, latest: Condition | None) -> dict[str, int]:
    """How many, by Kueue's reason. Older releases count only those that end in a back-off."""
    counts: Counter[str] = Counter()
    for entry in raw.records(status, "schedulingStats", "evictions")[:MOST_ENTRIES]:
        counts[common.word(entry, "reason")] += common.count(entry, "count")
    if not counts:
        counts["Requeued"] = common.count(status, "requeueState", "count")
    if latest and not counts.total():
        counts[latest.reason] = 1
    return dict(+counts)


def _gpus(obj: Json, gpu_resources: GpuResources) -> float | None:
    def among(parent: Json, key: str) -> float | None:
        return demand.demand_of(raw.mapping(parent, key), gpu_resources).gpus

    if assigned := raw.records(obj, "status", "admission", "podSetAssignments"):
        parts = [
            (gpus := among(pods, "resourceUsage")) and gpus * _share_held(obj, pods)
            for pods in assigned[: demand.MOST_POD_SETS]
        ]
    elif requested := raw.records(obj, "status", "resourceRequests"):
        parts = [among(pods, "resources") for pods in requested]
    else:
        parts = [
            demand.times(
                demand.replica_count(pods, "count"),
                demand.pod_demand(raw.mapping(pods, "template", "spec"), gpu_resources).gpus,
            )
            for pods in raw.records(obj, "spec", "podSets")
        ]
    return round(sum(filter(None, parts)), 6) if parts and None not in parts else None


def _gpu_flavor(status: Json, gpu_resources: GpuResources) -> str:
    for pods in raw.records(status, "admission", "podSetAssignments")[: demand.MOST_POD_SETS]:
        for resource, flavor in raw.text_map(pods, "flavors").items():
            if devices.is_gpu(resource, gpu_resources):
                return flavor
    return ""


def _share_held(obj: Json, pods: Json) -> float:
    """Pods that have finished give their quota back, though the assignment still counts them."""
    done = sum(
        common.count(entry, "count")
        for entry in raw.records(obj, "status", "reclaimablePods")
        if entry.get("name") == pods.get("name")
    )
    count = common.count(pods, "count")
    return max(0, count - done) / count if count else 1
