"""Collects what an object says about who submitted it."""

from collections.abc import Callable, Iterator
from datetime import datetime

from dashboard.jobs.config import JobsConfig
from dashboard.kinds import appwrapper, argo, notebook
from dashboard.kinds.kind import BY_CALLER, BY_POLICY, BY_WEBHOOK, SubmitterField, kind_of
from tenants import raw
from tenants.raw import Json

STAMP = "porthole.dev/submitter"
STAMPED_KIND = "porthole.dev/stamped-kind"  # of the object that the policy wrote the stamp on
BY_SEEN_WEBHOOK = "seen-webhook"  # BY_WEBHOOK, where the webhook was found to be registered
WEBHOOK_VOUCHERS = (BY_WEBHOOK, BY_SEEN_WEBHOOK)
APPWRAPPER, ARGO = appwrapper.PREFIX, argo.PREFIX
NOTEBOOK_CREATOR = notebook.CREATORS[0]

# Each item is [source key, value, encoding, who vouches], the most telling first.
Evidence = list[list[str]]


def evidence(obj: Json, config: JobsConfig) -> Evidence:
    return [
        [source, text, encoding, voucher]
        for source, value, encoding, voucher in candidates(obj, config)
        if value and (text := raw.text(value).strip())
    ]


def check_webhook(found: Evidence, obj: Json, guarded_since: Callable[[], datetime | None]) -> None:
    """Marks the webhook's labels as seen, if it was registered before the object was made."""
    labels = [item for item in found if item[-1] == BY_WEBHOOK]
    created = raw.moment(obj, "metadata", "creationTimestamp")
    if labels and created and (since := guarded_since()) and since <= created:
        for item in labels:
            item[-1] = BY_SEEN_WEBHOOK


def candidates(obj: Json, config: JobsConfig) -> Iterator[SubmitterField]:
    labels = raw.mapping(obj, "metadata", "labels")
    annotations = raw.mapping(obj, "metadata", "annotations")
    kind = kind_of(obj)
    if STAMP in annotations:
        created = raw.moment(obj, "metadata", "creationTimestamp")
        since = config.stamp_policy_since
        # Anyone could write the stamp before the policy was installed, or can if it omits the kind.
        guarded = since is None or (created is not None and created >= since)
        # While Kyverno is down, a controller's copy of an owner's stamp is let in unchecked.
        own_stamp = annotations.get(STAMPED_KIND, obj.get("kind")) == obj.get("kind")
        voucher = BY_POLICY if guarded and own_stamp and kind and kind.stamped else BY_CALLER
        yield SubmitterField(STAMP, annotations[STAMP], voucher=voucher)

    own = list(kind.submitter_fields(obj, config)) if kind and kind.submitter_fields else []
    yield from own
    # Tools copy these to other kinds, where nothing guards them.
    copied = [SubmitterField(key, labels.get(key), "appwrapper") for key in appwrapper.USER_LABELS]
    copied.append(SubmitterField(NOTEBOOK_CREATOR, annotations.get(NOTEBOOK_CREATOR)))
    yield from (field for field in copied if all(field.key != one.key for one in own))

    for key in config.submitter_keys:
        yield SubmitterField(key, annotations.get(key) or labels.get(key), "any")
    yield SubmitterField("userid", labels.get("userid"), "any")
