"""What a binding lets its subjects do, worked out from RBAC objects alone."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ownership.resources import SECRETS
from tenants.access import rbac
from tenants.kube.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    NODES,
    PODS,
    ROLE_BINDINGS,
    ROLES,
    Resource,
    Right,
)

READ, WRITE = ("get", "list", "watch"), ("create", "update", "patch", "delete")
# Resources that lie in no namespace, and that many people may read.
OUTSIDE_NAMESPACES = {
    *("namespaces", "profiles", "nodes", "storageclasses", "priorityclasses", "resourceslices"),
    *("clusterqueues", "cohorts", "resourceflavors", "workloadpriorityclasses"),
}


class Ability(NamedTuple):
    """Any of the verbs on a resource gives the ability for that resource."""

    label: str
    resources: Sequence[Resource]
    verbs: tuple[str, ...]
    subresources: tuple[str, ...] = ("",)
    dangerous: bool = False  # it leads to rights beyond the role's own
    cluster_scoped: Sequence[Resource] = ()  # these give it too, but only by a ClusterRoleBinding
    detours: Sequence[Right] = ()  # other rights that give it for all its `resources`

    def rights(self, resource: Resource) -> list[Right]:
        return [Right(verb, resource, part) for verb in self.verbs for part in self.subresources]


ABILITIES = {
    "read_jobs": Ability("Read jobs", JOB_RESOURCES, READ),
    "read_logs": Ability("Read logs", [PODS], ("get",), ("log",)),
    "submit_jobs": Ability("Submit jobs", JOB_RESOURCES, ("create",)),
    # A WebSocket opens with a GET, which is all that older API servers check.
    "enter_pods": Ability(
        "Enter pods",
        [PODS],
        ("create", "get"),
        ("exec", "attach", "portforward"),
        dangerous=True,
        detours=[
            # A debug container runs any command in the pod, and so does the kubelet's own API.
            *(Right(verb, PODS, "ephemeralcontainers") for verb in ("update", "patch")),
            *(Right(verb, NODES, "proxy") for verb in ("create", "get")),
        ],
    ),
    "read_secrets": Ability("Read secrets", [SECRETS], READ, dangerous=True),
    "change_access": Ability(
        "Change access",
        [ROLE_BINDINGS, ROLES],
        WRITE,
        dangerous=True,
        cluster_scoped=[CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES],
    ),
}


class Reach(NamedTuple):
    """How far a role gives one ability."""

    whole: tuple[Resource, ...]  # every object of these
    named: tuple[Resource, ...]  # only objects that the role names
    complete: bool  # `whole` leaves out nothing that the cluster serves
    left_out: tuple[Resource, ...] = ()  # what it serves and `whole` lacks

    def __bool__(self) -> bool:
        return bool(self.whole or self.named)

    def exceeds(self, other: "Reach | None") -> bool:
        whole, named = (other.whole, other.named) if other else ((), ())
        return not (set(self.whole) <= set(whole) and set(self.named) <= {*whole, *named})


def reaches(
    rules: Sequence[rbac.Rule], served: Iterable[Resource], *, cluster_wide: bool = False
) -> dict[str, Reach]:
    """By ability. Job kinds that are not among the `served` are left out."""
    absent = set(JOB_RESOURCES) - {*served, PODS}
    return {
        name: _reach(
            rules, [r for r in ability.resources if r not in absent], ability, cluster_wide
        )
        for name, ability in ABILITIES.items()
    }


def stays_outside_namespaces(rule: rbac.Rule) -> bool:
    """True only where that is certain: a resource that is not known here may be namespaced."""
    reads = set(rule["verbs"]) <= set(READ)
    return all(
        name.startswith("selfsubject")
        or (reads and name.removesuffix("/status") in OUTSIDE_NAMESPACES)
        for name in rule["resources"]
    )


def _reach(
    rules: Sequence[rbac.Rule], resources: list[Resource], ability: Ability, cluster_wide: bool
) -> Reach:
    whole, named = list[Resource](), list[Resource]()
    detours = [right for right in ability.detours if cluster_wide or right.resource.namespaced]
    for resource in (*resources, *(ability.cluster_scoped if cluster_wide else ())):
        rights = [*ability.rights(resource), *detours]
        if any(rbac.allows(rules, right) for right in rights):
            whole.append(resource)
        else:
            named += dict.fromkeys(one.resource for one in rights if rbac.names_allowed(rules, one))
    left_out = tuple(resource for resource in resources if resource not in whole)
    return Reach(tuple(whole), tuple(named), complete=not left_out, left_out=left_out)
