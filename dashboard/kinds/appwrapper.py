"""AppWrapper v1beta2. MCAD's older resource of the same name has its own reader."""

import re
from collections.abc import Iterator
from typing import Any

from dashboard.kinds import common, mcad, podsets
from dashboard.kinds.demand import replica_count
from dashboard.kinds.kind import BY_WEBHOOK, STAMP_HINT, Kind, PodSet, SubmitterField
from dashboard.kinds.options import ReadOptions
from dashboard.kinds.summary import ENDED, State, Summary, Trouble
from tenants import raw
from tenants.kube.resources import Resource
from tenants.raw import Json

PREFIX = "workload.codeflare.dev/"
USER_LABELS = (PREFIX + "user", PREFIX + "userid")
POD_LABEL = PREFIX + "appwrapper"
STATES = {
    "": State.QUEUED,
    "Suspended": State.QUEUED,
    "Suspending": State.QUEUED,
    "Resuming": State.RUNNING,
    "Running": State.RUNNING,
    "Resetting": State.RUNNING,
    "Succeeded": State.SUCCEEDED,
    "Failed": State.FAILED,
    "Terminating": State.CANCELLED,
}
PATH_PART = re.compile(r"\[(\d{1,6})\]|([^.\[\]]+)", re.ASCII)
PLAIN_PARTS = ("template", "spec")


def read(obj: Json, config: ReadOptions) -> Summary:
    if mcad.is_mcad(obj):
        return mcad.read(obj, config)
    status = raw.mapping(obj, "status")
    conditions = common.conditions_of(status)
    summary = common.begin(obj, POD_LABEL)
    summary.phase = common.word(status, "phase")
    summary.state = STATES.get(summary.phase, State.UNKNOWN)
    summary.conditions = conditions.kept
    summary.retries = common.count(status, "resettingCount")
    summary.leaving = summary.phase == "Terminating"
    summary.suspended = summary.phase in ("Suspended", "Suspending")
    if summary.phase == "Suspended" and raw.dig(obj, "spec", "suspend") is not True:
        summary.trouble = Trouble.NOT_RESUMED

    released = conditions.get("QuotaReserved", "False")
    if summary.leaving and released and released.reason in ("Succeeded", "Failed"):
        summary.state = STATES[released.reason]  # deleting a finished job does not cancel it
    if summary.state in ENDED:
        summary.finished = released.changed if released else None
    if summary.state == State.FAILED:
        summary.finished = summary.finished or conditions.since("Unhealthy")
    if summary.state != State.SUCCEEDED:
        common.explain(summary, conditions.get("Unhealthy"))

    summary.started = summary.held_since = conditions.since("ResourcesDeployed")
    summary.held_until = conditions.since("ResourcesDeployed", "False")
    if summary.state == State.SUCCEEDED:
        summary.held_until = summary.finished  # its resources stay for days, but use no quota
    elif "ResourcesDeployed" in conditions.by_type:
        summary.holding = bool(conditions.get("ResourcesDeployed"))
    else:
        summary.holding = summary.phase == "Running"

    podsets.set_pod_sets(summary, pod_sets(obj), config.gpu_resources)
    return summary


def pod_sets(obj: Json) -> Iterator[PodSet]:
    statuses = raw.records(obj, "status", "componentStatus")
    for index, component in enumerate(raw.records(obj, "spec", "components")):
        reported = raw.records(statuses[index], "podSets") if index < len(statuses) else []
        listed = reported or raw.records(component, "podSets")
        for pod_set in listed:
            name, template = follow(component, raw.text(pod_set, "path"))
            yield PodSet(name, replica_count(pod_set), raw.mapping(template))
        if not listed:
            yield from podsets.infer(raw.mapping(component, "template"))


def follow(component: Json, path: str) -> tuple[str, Any]:
    """The pod template at a path such as `template.spec.groups[0].template`, and a name for it."""
    name = common.word(component, "template", "kind")
    found: Any = component
    for index, key in PATH_PART.findall(path):
        if key:
            found = raw.dig(found, key)
            if found is not None and key not in PLAIN_PARTS:
                name = "head" if key == "headGroupSpec" else key
        else:
            found = found[int(index)] if type(found) is list and int(index) < len(found) else None
            name = common.word(found, "groupName") or common.word(found, "name") or name
    return name or "unknown", found


def _submitter_fields(obj: Json, _config: ReadOptions) -> Iterator[SubmitterField]:
    if obj.get("apiVersion") == PREFIX + "v1beta2":  # MCAD has no webhook
        for key in USER_LABELS:
            value = raw.dig(obj, "metadata", "labels", key)
            yield SubmitterField(key, value, "appwrapper", BY_WEBHOOK)


KIND = Kind(
    key="appwrapper",
    label="AppWrapper",
    resources=(
        Resource("workload.codeflare.dev", "appwrappers", "AppWrapper", ("v1beta2", "v1beta1")),
        Resource("mcad.ibm.com", "appwrappers", "AppWrapper", ("v1beta1",)),
    ),
    read=read,
    pod_labels=(POD_LABEL, mcad.POD_LABEL),
    submitter_hint="The AppWrapper controller records the submitter from v0.10.0 on, with "
    f"webhooksEnabled: true. MCAD records no one. {STAMP_HINT}",
    submitter_fields=_submitter_fields,
    queued_whole=True,
    suspend_field=("spec", "suspend"),
    rank=100,
    deletes_failed_pods=POD_LABEL,
)
