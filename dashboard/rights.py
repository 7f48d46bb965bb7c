"""Every right that Porthole's own account needs, as RBAC rules."""

Rule = dict[str, list[str]]

FOLLOWED: dict[str, list[str]] = {
    "": ["namespaces", "nodes", "pods", "resourcequotas"],
    "rbac.authorization.k8s.io": ["clusterrolebindings", "clusterroles", "rolebindings", "roles"],
    "workload.codeflare.dev": ["appwrappers"],
    "mcad.ibm.com": ["appwrappers"],
    "flyte.lyft.com": ["flyteworkflows"],
    "argoproj.io": ["workflows"],
    "kubeflow.org": ["notebooks", "profiles", "pytorchjobs"],
    "ray.io": ["rayclusters", "rayjobs"],
    "kueue.x-k8s.io": ["clusterqueues", "cohorts", "localqueues", "resourceflavors", "workloads"],
    "security.istio.io": ["authorizationpolicies"],
}


def _rule(group: str, resources: list[str], verbs: list[str]) -> Rule:
    return {"apiGroups": [group], "resources": resources, "verbs": verbs}


READ = [_rule(group, resources, ["get", "list", "watch"]) for group, resources in FOLLOWED.items()]
REVIEW = [_rule("authorization.k8s.io", ["subjectaccessreviews"], ["create"])]
IMPERSONATE = [_rule("", ["users", "groups"], ["impersonate"])]

# What is otherwise read as the viewer.
LIVE_READS = [
    _rule("", ["pods/log"], ["get"]),
    _rule("", ["events"], ["list"]),
    _rule("visibility.kueue.x-k8s.io", ["localqueues/pendingworkloads"], ["get"]),
]


def rules(*, impersonate: bool) -> list[Rule]:
    return READ + REVIEW + (IMPERSONATE if impersonate else LIVE_READS)
