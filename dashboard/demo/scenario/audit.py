"""One namespace for each finding of the ownership audit that follows from objects alone."""

from datetime import datetime, timedelta
from typing import Any

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.profiles import PROFILE_LABELS
from dashboard.demo.scenario.people import CHEN, DARA, EMIL, FARAH, GUS
from dashboard.demo.scenario.teams import FOUNDED, WORKSPACE_QUOTA
from tenants.raw import Json

MEMBER_DOMAIN = "example.org"
RESTRICTED_LABEL = "data.example.org/restricted"
FORMER_OWNER = "ivan.formerly@example.org"
OUTSIDER = "vera.visitor@partner.example.com"
HALF_OFFBOARDED = "kim.leaver@example.org"


def audit_objects(now: datetime) -> list[Json]:
    old: dict[str, Any] = {"created": now - FOUNDED}
    return [*_broken_profiles(old), *_odd_members(old), *_plain_namespaces(old)]


def _healthy(
    name: str, owner: str, old: dict[str, Any], labels: dict[str, str] | None = None
) -> list[Json]:
    """The Profile, then its Namespace, then the rest."""
    profile = build.profile(name, owner, quota=WORKSPACE_QUOTA, **old)
    return [profile, *build.profile_objects(profile, labels=labels)]


def _broken_profiles(old: dict[str, Any]) -> list[Json]:
    handed_over = _healthy("fraud-detection", FORMER_OWNER, old)
    handed_over[0]["spec"]["owner"]["name"] = DARA.email

    adopted = _healthy("adopted-sandbox", EMIL.email, old)
    del adopted[1]["metadata"]["ownerReferences"]
    adopted[1]["metadata"]["annotations"]["transferToKubeflow"] = "true"

    outgrown = _healthy("genomics", FARAH.email, old)
    outgrown[0]["spec"]["resourceQuotaSpec"]["hard"][f"requests.{build.GPU}"] = "8"
    tracking = "research-profiles:kubeflow.org/Profile:kubeflow/genomics"
    outgrown[0]["metadata"]["annotations"] = {"argocd.argoproj.io/tracking-id": tracking}

    return [
        *handed_over,
        *adopted,
        *outgrown,
        build.profile("summer-school", GUS.email, **old),
        build.namespace(
            "orphaned-lab", labels=PROFILE_LABELS, annotations={"owner": GUS.email}, **old
        ),
    ]


def _odd_members(old: dict[str, Any]) -> list[Json]:
    recent: dict[str, Any] = {"created": old["created"] + FOUNDED - timedelta(days=12)}
    return [
        *_healthy("recommenders", CHEN.email, old),
        *build.contributor("recommenders", "hana.invented@example.org", "view", **old),
        *build.contributor("recommenders", "Hana.Invented@example.org", "edit", **recent),
        *_healthy("robotics", EMIL.email, old),
        build.binding("robotics", "quick-fix", "kubeflow-edit", users=[GUS.email], **recent),
        build.contributor("robotics", GUS.email, **recent)[1],
        *_healthy("protein-folding", FARAH.email, old),
        # Bound with kubectl by an owner, who may not make the policy that goes with it.
        build.contributor("protein-folding", CHEN.email, **recent)[0],
        *_healthy("model-demos", CHEN.email, old),
        build.policy("model-demos", "share-the-demo", [{}], **recent),
        *_healthy("translation", FARAH.email, old),
        build.binding("translation", "team-speech", "kubeflow-view", groups=["team-speech"], **old),
        # This person's binding was deleted, and its policy forgotten.
        build.contributor("translation", HALF_OFFBOARDED, **old)[1],
        *_healthy("clinical-notes", DARA.email, old, {RESTRICTED_LABEL: "true"}),
        *build.contributor("clinical-notes", OUTSIDER, "edit", **recent),
        *_healthy("open-benchmarks", CHEN.email, old),
        *build.contributor("open-benchmarks", OUTSIDER, "view", **recent),
    ]


def _plain_namespaces(old: dict[str, Any]) -> list[Json]:
    def from_git(kind: str, name: str) -> dict[str, str]:
        return {"argocd.argoproj.io/tracking-id": f"forecasting:{kind}:forecasting/{name}"}

    requester = {"openshift.io/requester": FARAH.email}
    return [
        build.namespace("scratch", **old),
        build.namespace(
            "forecasting", annotations=requester | from_git("/Namespace", "forecasting"), **old
        ),
        build.binding(
            "forecasting",
            "analysts",
            "forecast-editor",
            role_kind="Role",
            groups=["team-forecasting"],
            annotations=from_git("rbac.authorization.k8s.io/RoleBinding", "analysts"),
            **old,
        ),
        build.namespace("shared-datasets", annotations={"owner": CHEN.email}, **old),
        build.role(
            "shared-datasets", "debugging", [build.rule("", "configmaps", "pods/log")], **old
        ),
        build.binding(
            "shared-datasets",
            "temporary-debugging",
            "debugging",
            role_kind="Role",
            groups=["system:authenticated"],
            **old,
        ),
    ]
