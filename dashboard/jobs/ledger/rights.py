"""Who sees the whole of a team, and so may know its budget."""

from collections.abc import Collection
from datetime import datetime

from dashboard.jobs.ledger.calendar import day_at, month_of
from dashboard.jobs.ledger.models import Membership, MonthSum
from dashboard.jobs.resources import JOB_RESOURCES
from dashboard.ui.caveats import Caveat, Code
from tenants.access.viewer import Viewer
from tenants.clusters import clusters

MONTHS_CHECKED = 13  # as many as a budget's period can touch
MOST_NAMED = 3


def teams_of(viewer: Viewer, among: Collection[str] | None = None) -> set[str]:
    """The teams with a namespace, even a deleted one, in which the viewer may list jobs."""
    members = Membership.visible_to(viewer).exclude(team="")
    members = members if among is None else members.filter(team__in=among)
    return set(members.values_list("team", flat=True).distinct())


def seen_whole(viewer: Viewer, teams: Collection[str], now: datetime) -> set[str]:
    """The teams in all of whose namespaces the viewer may list every kind of job run there."""
    served = [one.id for one in clusters()]
    if not teams or (viewer.access(JOB_RESOURCES) == "all" and len(viewer.clusters) == len(served)):
        return set(teams)
    members = Membership.unscoped.filter(team__in=teams, live=True, cluster_id__in=served)
    listed = viewer.lists_any(JOB_RESOURCES)
    whole = set(members.filter(listed).values_list("team", flat=True))
    whole -= set(members.exclude(listed).values_list("team", flat=True))
    recent = MonthSum.unscoped.filter(
        team__in=whole,
        month__gt=month_of(day_at(now)) - MONTHS_CHECKED,
        namespace_uid__in=members.values("pk"),
        resource__in=[one.key for one in JOB_RESOURCES],
        owners="",
    )
    hidden = recent.exclude(viewer.lists(JOB_RESOURCES))
    return whole - set(hidden.values_list("team", flat=True).distinct())


def with_hours_out_of_sight(viewer: Viewer, teams: Collection[str], month: int) -> set[str]:
    """The teams whose month has jobs that the viewer may not list, as in a deleted namespace."""
    rows = MonthSum.of_everyone().filter(team__in=teams, month=month)
    return set(rows.exclude(viewer.lists(JOB_RESOURCES)).values_list("team", flat=True).distinct())


def of_parts(viewer: Viewer, among: Collection[str] | None, now: datetime) -> list[Caveat]:
    teams = teams_of(viewer, among)
    return in_part(teams - seen_whole(viewer, teams, now))


def in_part(teams: Collection[str]) -> list[Caveat]:
    if not teams:
        return []
    names = ", ".join(sorted(teams)) if len(teams) <= MOST_NAMED else f"{len(teams)} teams"
    detail = "Figures cover only the jobs that you may list, and no budget is shown."
    return [Caveat(Code.PARTIAL, f"You see only a part of {names}.", detail)]
