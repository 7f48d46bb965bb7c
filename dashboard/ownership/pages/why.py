"""Why can't this user see that namespace? The API server's own answer, and the near misses."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.jobs.sources import JOB_RESOURCES
from dashboard.ownership.audit.coverage import needing
from dashboard.ownership.near_misses import near_misses
from dashboard.ownership.who_can import CLUSTER_WIDE, grants
from dashboard.ui.filters import tidy
from tenants.identity import AUTHENTICATED, Identity, InvalidIdentity
from tenants.kube.resources import (
    ACCESS_REVIEWS,
    CLUSTER_ROLE_BINDINGS,
    NAMESPACES,
    ROLE_BINDINGS,
    Right,
)
from tenants.limits import Limit
from tenants.models import Namespace
from tenants.probing import NAMESPACE_NAME
from tenants.viewer import Viewer, ViewerRequest
from tenants.viewlog import viewed

REVIEW = Right("create", ACCESS_REVIEWS)
QUESTIONS = Limit("questions about other people’s access", 20)
MOST_GROUPS = 200


def may_ask(viewer: Viewer) -> bool:
    """Whoever may create access reviews could get the same answers with kubectl."""
    return viewer.decide(REVIEW).allowed


class QuestionForm(forms.Form):
    user = forms.CharField(error_messages={"required": "Give the username."})
    groups = forms.CharField(required=False)
    where = forms.CharField(error_messages={"required": "Give the namespace."})

    def clean_user(self) -> str:
        return tidy(self.cleaned_data["user"])

    def clean_groups(self) -> list[str]:
        """One to a line, since a group's name may hold commas and spaces."""
        groups = set(map(tidy, self.cleaned_data["groups"].splitlines())) - {"", AUTHENTICATED}
        if len(groups) > MOST_GROUPS:
            raise forms.ValidationError(f"Give at most {MOST_GROUPS} groups.")
        return sorted(groups)

    def clean_where(self) -> str:
        if not NAMESPACE_NAME.fullmatch(name := tidy(self.cleaned_data["where"]).lower()):
            raise forms.ValidationError("A namespace has at most 63 letters, digits and hyphens.")
        return name

    def clean(self) -> None:
        if not self.errors:
            try:
                self.identity = Identity(self.cleaned_data["user"], self.cleaned_data["groups"])
            except InvalidIdentity as problem:
                raise forms.ValidationError(str(problem)) from None


def answer(viewer: Viewer, identity: Identity, namespace: str) -> dict[str, Any]:
    QUESTIONS.spend(viewer.identity)
    viewed(viewer, "access review", f"{identity.username} in {namespace}")
    other = Viewer(identity)
    resources = [NAMESPACES, *(job for job in JOB_RESOURCES if viewer.installed(job.key))]
    questions = [other.grants.inside(resource, namespace) for resource in resources]
    decisions = other.decider.ask(questions, viewer.deadline)
    verdicts = [
        {"right": question.right, "allowed": decision.allowed, "reason": decision.reason}
        for question, decision in zip(questions, decisions, strict=True)
    ]
    # All that follows comes from objects, so it is limited to those that the asker may read.
    found = grants(viewer, Q(namespace=namespace) | CLUSTER_WIDE)
    local, wide, known = viewer.scopes([ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS, NAMESPACES])
    hidden = [s.resource for s in (local, wide) if not s.everywhere]
    exists = Namespace.objects.visible_to(viewer).filter(name=namespace).exists()
    return {
        "identity": identity,
        "where": namespace,
        "no_such_namespace": known.everywhere and not exists,
        "verdicts": verdicts,
        "sees_namespace": decisions[0].allowed,
        "sees_jobs": sum(decision.allowed for decision in decisions[1:]),
        "kinds": len(decisions) - 1,
        "misses": list(near_misses(identity, found)),
        "groups_there": sorted(
            {
                grant.subject.name
                for grant in found
                if grant.namespace and grant.subject.kind == "Group" and not grant.idle
            }
            - set(identity.reviewed_groups)
        ),
        "gaps": [
            f"Near misses among {resource.kind}s: {needing(resource)}"
            for resource in hidden
            if resource != ROLE_BINDINGS or namespace not in local.namespaces.values()
        ],
    }


@require_safe
def why(request: ViewerRequest) -> HttpResponse:
    """Not a live page: every rendering makes reviews."""
    viewer, form = request.viewer, QuestionForm(request.GET)
    asked = "user" in request.GET and "where" in request.GET
    context: dict[str, Any] = {"may_ask": may_ask(viewer), "right": REVIEW, "form": form}
    status = 200
    if asked and not context["may_ask"]:
        status = 403
    elif asked and not form.is_valid():
        context["problems"] = [
            f"{name.capitalize()} {message}" if message[0].islower() else message
            for name, messages in form.errors.items()
            for message in map(str, messages)
        ]
    elif asked:
        context["answer"] = answer(viewer, form.identity, form.cleaned_data["where"])
    return render(request, "ownership/why.html", context, status=status)
