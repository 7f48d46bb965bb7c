"""The teams' namespaces and who may do what in them. None of these raises a finding."""

from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.profiles import EDIT
from dashboard.demo.scenario.manifests.rbac import RBAC, READ
from dashboard.demo.scenario.people import ADA, BEN, CHEN, DARA, EMIL, FARAH, GUS, LENA, DemoPerson
from dashboard.ops import rights
from tenants.raw import Json

LANGUAGE_TRAINING = "language-training"
LANGUAGE_PIPELINES = "language-pipelines"
LANGUAGE_PRODUCTION = "language-production"
VISION_TRAINING = "vision-training"
VISION_DEVELOPMENT = "vision-development"
SPEECH_LEGACY = "speech-legacy"

# Each namespace's group and owner.
TEAM_NAMESPACES = {
    LANGUAGE_TRAINING: ("team-language", LENA),
    LANGUAGE_PIPELINES: ("team-language", LENA),
    LANGUAGE_PRODUCTION: ("team-language", CHEN),
    VISION_TRAINING: ("team-vision", EMIL),
    VISION_DEVELOPMENT: ("team-vision", EMIL),
    SPEECH_LEGACY: ("team-speech", GUS),
}
# Personal Kubeflow Profiles: each one's owner and contributors.
WORKSPACES: dict[str, tuple[DemoPerson, tuple[DemoPerson, ...]]] = {
    "ada-workspace": (ADA, (CHEN,)),
    "ben-workspace": (BEN, (FARAH,)),
    "chen-workspace": (CHEN, ()),
    "dara-workspace": (DARA, ()),
    "emil-workspace": (EMIL, (FARAH,)),
    "farah-workspace": (FARAH, ()),
}
WORKSPACE_QUOTA = {"cpu": "32", "memory": "256Gi", f"requests.{build.GPU}": "4"}
NIGHTLY_ACCOUNT = f"system:serviceaccount:{LANGUAGE_TRAINING}:nightly"
# Both names give the AppWrapper label `sam_lee_example.org`, so a job of either is ambiguous.
LOOKALIKES = ("sam+lee@example.org", "sam_lee@example.org")
FOUNDED = timedelta(days=400)


def team_objects(now: datetime) -> list[Json]:
    old: dict[str, Any] = {"created": now - FOUNDED}
    objects = [
        build.role("", "ml-researcher", _tenant_rules(EDIT), **old),
        build.role("", "ml-viewer", _tenant_rules(READ), **old),
        build.role("", "ml-namespace-admin", _namespace_admin_rules(), **old),
        *build.kubeflow_roles(**old),
        build.binding("", "platform-admins", "cluster-admin", groups=["platform-admins"], **old),
    ]
    for name, (group, owner) in TEAM_NAMESPACES.items():
        labels = {"mlbatch-team-namespace": "true"} if name.endswith("-training") else {}
        objects += [
            build.namespace(name, labels=labels, annotations={"owner": owner.email}, **old),
            build.binding(name, group, "ml-researcher", groups=[group], **old),
            build.binding(name, "research-leads", "ml-viewer", groups=["research-leads"], **old),
        ]
    training, nightly = LANGUAGE_TRAINING, [f"{LANGUAGE_TRAINING}/nightly"]
    objects += [
        build.binding(
            training, "namespace-admins", "ml-namespace-admin", users=[LENA.email], **old
        ),
        build.binding(training, "interns", "ml-researcher", users=LOOKALIKES, **old),
        build.service_account(training, "nightly", **old),
        build.binding(training, "nightly", "ml-researcher", accounts=nightly, **old),
        build.binding(SPEECH_LEGACY, "maintainer", "ml-researcher", users=[GUS.email], **old),
    ]
    for name, (owner, contributors) in WORKSPACES.items():
        profile = build.profile(name, owner.email, quota=WORKSPACE_QUOTA, **old)
        used = {"cpu": "4", "memory": "32Gi", f"requests.{build.GPU}": "1"}
        objects += [profile, *build.profile_objects(profile, used=used)]
        for person in contributors:
            objects += build.contributor(name, person.email, **old)
    return objects


def _tenant_rules(job_verbs: tuple[str, ...]) -> list[Json]:
    return [
        *(build.rule(group, *names, verbs=job_verbs) for group, names in rights.JOBS.items()),
        build.rule("", "pods", "pods/log", "events", "resourcequotas"),
        build.rule("", "namespaces", verbs=["get"]),
        build.rule("kueue.x-k8s.io", "workloads", "localqueues"),
        build.rule("scheduling.volcano.sh", "podgroups"),
        build.rule("visibility.kueue.x-k8s.io", "localqueues/pendingworkloads", verbs=["get"]),
    ]


def _namespace_admin_rules() -> list[Json]:
    return [
        *_tenant_rules(EDIT),
        build.rule("", "secrets", "configmaps", "serviceaccounts", verbs=EDIT),
        build.rule(RBAC, "roles", "rolebindings", verbs=EDIT),
        build.rule("security.istio.io", "authorizationpolicies"),
    ]
