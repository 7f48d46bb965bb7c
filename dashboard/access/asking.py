"""The manifest that someone without rights can hand to an admin."""

import re
from collections import defaultdict

import yaml

from dashboard.jobs.sources import JOB_RESOURCES
from tenants.kube.resources import RBAC_GROUP
from tenants.redis import digest
from tenants.sync.registry import resources_of
from tenants.viewer import Viewer

ROLE = "porthole-reader"
PLACEHOLDER = "YOUR-NAMESPACE"
CORE = ["namespaces", "pods", "pods/log", "events"]
KUEUE_GROUP = "kueue.x-k8s.io"


def manifest_to_ask_for(viewer: Viewer, namespace: str) -> str:
    """A Role of its own, since no role that every cluster has covers these kinds."""
    username = viewer.identity.username
    plurals = defaultdict(list, {"": CORE})
    for resource in resources_of():
        wanted = resource in JOB_RESOURCES or resource.group == KUEUE_GROUP
        if wanted and resource.namespaced and viewer.installed(resource.key):
            plurals[resource.group].append(resource.plural)
    namespace = namespace or PLACEHOLDER
    role = {
        "apiVersion": f"{RBAC_GROUP}/v1",
        "kind": "Role",
        "metadata": {"name": ROLE, "namespace": namespace},
        "rules": [
            {"apiGroups": [group], "resources": list(names), "verbs": ["get", "list"]}
            for group, names in plurals.items()
        ],
    }
    # The digest keeps people whose names look alike from replacing each other's binding.
    words = re.findall("[a-z0-9]+", username.lower())[:4]
    name = "-".join([ROLE, *(word[:20] for word in words), digest(username)[:6]])
    binding = {
        "apiVersion": f"{RBAC_GROUP}/v1",
        "kind": "RoleBinding",
        "metadata": {"name": name, "namespace": namespace},
        "roleRef": {"apiGroup": RBAC_GROUP, "kind": "Role", "name": ROLE},
        "subjects": [{"apiGroup": RBAC_GROUP, "kind": "User", "name": username}],
    }
    return yaml.safe_dump_all(
        [role, binding], sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
