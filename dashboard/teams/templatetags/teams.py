"""`{% load teams %}`: for a namespace's page, whose own package lies below the ledger's pages."""

from typing import Any

from django import template
from django.utils import timezone

from dashboard.jobs.ledger.budgets import KEYS, Used, standings, this_month
from dashboard.jobs.ledger.models import Membership, MonthSum
from dashboard.jobs.ledger.sums import Reading
from dashboard.jobs.models import Job
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.teams import words
from dashboard.teams.filters import caveats_of
from dashboard.teams.present import running_and_waiting
from dashboard.ui.clusters import address
from tenants.access.cluster_viewer import ClusterRequest

register = template.Library()


@register.inclusion_tag("teams/namespace.html")
def namespace_figures(request: ClusterRequest, uid: str, name: str) -> dict[str, Any]:
    viewer, now = request.viewer, timezone.now()
    if not any(scope.lists(uid) for scope in viewer.scopes(JOB_RESOURCES)):
        return {}
    names = Membership.visible_to(viewer).filter(pk=uid).exclude(team="")
    # A team may have namespaces in other clusters too.
    teams = standings(request.whole_viewer, [*names.values_list("team", flat=True)], now)
    team, used = teams[0] if teams else this_month("", now), Used()
    sums = MonthSum.visible_to(viewer).filter(namespace_uid=uid)
    for group in Reading(sums, team.days, now, KEYS):
        used.add(group)
    usage = address(viewer, "usage", namespace=name, since=team.since.isoformat())
    figures = [
        one._replace(address=usage)
        for one in words.of_use(used, [], f"since {words.day(team.since)}")
    ]
    if teams:
        page = address(request.whole_viewer, "team", team.name)
        of_team = words.TeamFigure("Team", team.name, address=page)
        if limit := team.tightest:
            note = " ".join(words.balance(team, limit))
            of_team = of_team._replace(note=note, limit=limit)
        figures += [of_team, *words.of_budget(team)[1:]]
    jobs = Job.visible_to(viewer).filter(namespace_uid=uid)
    figures += [one.figure for one in running_and_waiting(viewer, jobs, namespace=name)]
    return {"figures": figures, "caveats": caveats_of(viewer, [team], now)}
