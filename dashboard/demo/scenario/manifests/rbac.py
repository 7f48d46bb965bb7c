"""Namespaces, roles and bindings."""

from collections.abc import Sequence
from typing import Any

from dashboard.demo.scenario.manifests.objects import present, resource
from tenants.raw import Json

RBAC = "rbac.authorization.k8s.io"
READ = ("get", "list", "watch")


def namespace(name: str, **metadata: Any) -> Json:
    spec, status = {"finalizers": ["kubernetes"]}, {"phase": "Active"}
    return resource("v1", "Namespace", "", name, spec=spec, status=status, **metadata)


def service_account(namespace: str, name: str, **metadata: Any) -> Json:
    return resource("v1", "ServiceAccount", namespace, name, **metadata)


def rule(
    group: str, *resources: str, verbs: Sequence[str] = READ, names: Sequence[str] = ()
) -> Json:
    return present(
        apiGroups=[group], resources=list(resources), verbs=list(verbs), resourceNames=list(names)
    )


def role(namespace: str, name: str, rules: Sequence[Json], **metadata: Any) -> Json:
    """A ClusterRole where `namespace` is empty."""
    kind = "Role" if namespace else "ClusterRole"
    return resource(f"{RBAC}/v1", kind, namespace, name, rules=list(rules), **metadata)


def binding(
    namespace: str,
    name: str,
    role: str,
    *,
    role_kind: str = "ClusterRole",
    users: Sequence[str] = (),
    groups: Sequence[str] = (),
    accounts: Sequence[str] = (),
    **metadata: Any,
) -> Json:
    """A ClusterRoleBinding where `namespace` is empty. `accounts` are `namespace/name`."""
    subjects = [{"apiGroup": RBAC, "kind": "User", "name": user} for user in users]
    subjects += [{"apiGroup": RBAC, "kind": "Group", "name": group} for group in groups]
    for account in accounts:
        its_namespace, _, account_name = account.partition("/")
        subjects.append(
            {"kind": "ServiceAccount", "namespace": its_namespace, "name": account_name}
        )
    return resource(
        f"{RBAC}/v1",
        "RoleBinding" if namespace else "ClusterRoleBinding",
        namespace,
        name,
        roleRef={"apiGroup": RBAC, "kind": role_kind, "name": role},
        subjects=subjects,
        **metadata,
    )
