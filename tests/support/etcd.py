"""Reads a cluster's etcd directly, and undoes what a test added to it."""

from base64 import b64decode, b64encode
from contextlib import contextmanager

import urllib3

EVERYTHING = {
    "key": b64encode(b"/registry/").decode(),
    "range_end": b64encode(b"/registry0").decode(),
}
# The API server's own records, and CRDs, which it has to retire itself.
KEPT = (b"/registry/api", b"/registry/leases/", b"/registry/masterleases/")
CRDS = b"/registry/apiextensions.k8s.io/customresourcedefinitions/"
RENAMED = {"nodes": "minions"}
BATCH = 100  # etcd allows 128 operations in a transaction


def call(cluster, method, **body):
    response = urllib3.request("POST", f"{cluster.etcd_url}/v3/kv/{method}", json=body)
    assert response.status == 200, response.data
    return response.json()


class Contents:
    """Which resources have objects, from one request."""

    def __init__(self, cluster):
        answer = call(cluster, "range", **EVERYTHING, keys_only=True)
        self.revision = int(answer["header"]["revision"])
        self._revisions = {b64decode(one["key"]): one["mod_revision"] for one in answer["kvs"]}
        self._keys = b"\n".join(self._revisions)

    def definition(self, resource):
        """The revision of its CRD, if it has one."""
        return self._revisions.get(CRDS + resource.key.encode())

    def has_objects(self, resource):
        folder = RENAMED.get(resource.key, resource.plural)
        if self.definition(resource):
            folder = f"{resource.group}/{resource.plural}"
        return f"/registry/{folder}/".encode() in self._keys


@contextmanager
def removing_new_objects(cluster):
    """Deletes from etcd, since the namespace controller takes seconds for each namespace."""
    before = int(call(cluster, "range", **EVERYTHING, count_only=True)["header"]["revision"])
    yield
    new = call(cluster, "range", **EVERYTHING, keys_only=True, min_create_revision=before + 1)
    keys = [one["key"] for one in new.get("kvs", []) if not b64decode(one["key"]).startswith(KEPT)]
    for start in range(0, len(keys), BATCH):
        batch = keys[start : start + BATCH]
        call(cluster, "txn", success=[{"requestDeleteRange": {"key": key}} for key in batch])
