"""Collects what an object says about who submitted it."""

from collections.abc import Iterator
from typing import Any

from dashboard.jobs.config import JobsConfig
from tenants import raw
from tenants.raw import Json

STAMP = "porthole.dev/submitter"
APPWRAPPER = "workload.codeflare.dev/"
ARGO = "workflows.argoproj.io/"
ARGO_KEYS = {
    ARGO + "creator-email": "argo-email",
    ARGO + "creator": "argo",
    ARGO + "creator-preferred-username": "argo",
}
CLIENT_KEYS = ("app-id", "app-sub", "app-email")
NOTEBOOK_CREATOR = "notebooks.kubeflow.org/creator"
EXECUTION_IDENTITY = "securityContext.run_as.execution_identity"

# Who vouches for a value. Whether that counts depends on settings, and is decided on resolving.
BY_POLICY, BY_WEBHOOK, BY_CALLER, BY_CLIENT = "policy", "webhook", "caller", "client"

# Each item is [source key, value, encoding, who vouches], the most telling first.
Evidence = list[list[str]]


def evidence(obj: Json, config: JobsConfig) -> Evidence:
    return [
        [source, text, encoding, voucher]
        for source, value, encoding, voucher in candidates(obj, config)
        if value and (text := raw.text(value).strip())
    ]


def candidates(obj: Json, config: JobsConfig) -> Iterator[tuple[str, Any, str, str]]:
    labels = raw.mapping(obj, "metadata", "labels")
    annotations = raw.mapping(obj, "metadata", "annotations")
    api_version = raw.text(obj, "apiVersion")
    if STAMP in annotations:
        created = raw.moment(obj, "metadata", "creationTimestamp")
        since = config.stamp_policy_since
        # Before the policy was installed, anyone could write the stamp.
        guarded = since is None or (created is not None and created >= since)
        yield STAMP, annotations[STAMP], "exact", BY_POLICY if guarded else BY_CALLER

    # The webhook guards these labels on its own kind only.
    voucher = BY_WEBHOOK if api_version == APPWRAPPER + "v1beta2" else BY_CALLER
    for key in (APPWRAPPER + "user", APPWRAPPER + "userid"):
        yield key, labels.get(key), "appwrapper", voucher

    if api_version.startswith("flyte.lyft.com/"):
        prefix = config.flyte_annotation_prefix + "/"
        for key in (prefix + "user-email", prefix + "user-sub", prefix + "user"):
            yield key, annotations.get(key), "exact", BY_CALLER
        identity = raw.dig(obj, *EXECUTION_IDENTITY.split("."))
        clients = {prefix + key: annotations.get(prefix + key) for key in CLIENT_KEYS}
        # A person who uses the CLI is recorded as its client, but keeps their own identity.
        if identity not in clients.values():
            yield EXECUTION_IDENTITY, identity, "exact", BY_CALLER
        for key, client in clients.items():
            yield key, client, "exact", BY_CLIENT
    elif api_version.startswith("argoproj.io/"):
        for key, encoding in ARGO_KEYS.items():
            yield key, labels.get(key), encoding, BY_CALLER
    else:
        yield NOTEBOOK_CREATOR, annotations.get(NOTEBOOK_CREATOR), "exact", BY_CALLER

    for key in config.submitter_keys:
        yield key, annotations.get(key) or labels.get(key), "any", BY_CALLER
    yield "userid", labels.get("userid"), "any", BY_CALLER
