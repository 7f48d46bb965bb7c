"""Every right that Porthole's own account needs, as RBAC rules. The Helm chart grants these."""

from collections.abc import Mapping

Rule = dict[str, list[str]]
Resources = Mapping[str, list[str]]  # by API group

FOLLOWED: Resources = {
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

# What pages read from the cluster on a viewer's behalf, besides lists of the above.
LIVE: Mapping[str, Resources] = {
    "get": {
        "": ["pods", "pods/log"],
        "workload.codeflare.dev": ["appwrappers"],
        "mcad.ibm.com": ["appwrappers"],
        "flyte.lyft.com": ["flyteworkflows"],
        "argoproj.io": ["workflows"],
        "kubeflow.org": ["notebooks", "pytorchjobs"],
        "ray.io": ["rayclusters", "rayjobs"],
        "visibility.kueue.x-k8s.io": ["localqueues/pendingworkloads"],
    },
    "list": {"": ["events"]},
}


def _rules(resources: Resources, *verbs: str) -> list[Rule]:
    return [
        {"apiGroups": [group], "resources": names, "verbs": list(verbs)}
        for group, names in resources.items()
    ]


def _live(prefix: str = "") -> list[Rule]:
    return [rule for verb, resources in LIVE.items() for rule in _rules(resources, prefix + verb)]


ALWAYS = [
    *_rules(FOLLOWED, "list", "watch"),
    *_rules({"": ["namespaces"]}, "get"),
    *_rules({"authorization.k8s.io": ["subjectaccessreviews"]}, "create"),
]

# By impersonation mode, what it takes to read on a viewer's behalf.
ON_BEHALF = {
    "classic": _rules({"": ["users", "groups"]}, "impersonate"),
    "constrained": [
        *_rules({"authentication.k8s.io": ["users", "groups"]}, "impersonate:user-info"),
        *_rules(FOLLOWED, "impersonate-on:user-info:list"),
        *_live("impersonate-on:user-info:"),
    ],
    "off": _live(),
}


def rules(mode: str) -> list[Rule]:
    return ALWAYS + ON_BEHALF[mode]


def spelled_out(granted: list[Rule]) -> list[tuple[str, str, str]]:
    """Each verb, API group and resource that these rules cover."""
    return [
        (verb, group, resource)
        for rule in granted
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    ]
