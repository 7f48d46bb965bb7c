"""Undoes what a test added to a cluster."""

from base64 import b64decode, b64encode
from contextlib import contextmanager

import urllib3

EVERYTHING = {
    "key": b64encode(b"/registry/").decode(),
    "range_end": b64encode(b"/registry0").decode(),
}
# The API server's own records, and CRDs, which it has to retire itself.
KEPT = (b"/registry/api", b"/registry/leases/", b"/registry/masterleases/")
BATCH = 100  # etcd allows 128 operations in a transaction


@contextmanager
def removing_new_objects(cluster):
    """Deletes from etcd, since the namespace controller takes seconds for each namespace."""

    def call(method, **body):
        response = urllib3.request("POST", f"{cluster.etcd_url}/v3/kv/{method}", json=body)
        assert response.status == 200, response.data
        return response.json()

    before = int(call("range", **EVERYTHING, count_only=True)["header"]["revision"])
    yield
    new = call("range", **EVERYTHING, keys_only=True, min_create_revision=before + 1).get("kvs", [])
    keys = [each["key"] for each in new if not b64decode(each["key"]).startswith(KEPT)]
    for start in range(0, len(keys), BATCH):
        batch = keys[start : start + BATCH]
        call("txn", success=[{"requestDeleteRange": {"key": key}} for key in batch])
