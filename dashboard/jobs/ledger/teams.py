"""The teams file: which namespaces are whose, and each team's budget."""

import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from typing import NamedTuple

from yaml import MappingNode, Node, ScalarNode

from dashboard.config.clusters import unknown_cluster
from dashboard.config.yaml_file import YamlFile, as_list
from tenants.env import Env
from tenants.kube.names import LABEL_VALUE

MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
MOST_TEAMS = 1000
LARGEST_BUDGET = 1e12
PATTERN = re.compile(r"[a-z0-9*-]{1,63}")
SOME_NEW_YEAR = date(1970, 1, 1)


class Pattern(NamedTuple):
    cluster: str  # empty for all
    namespace: str  # `*` stands for any text

    def overlaps(self, other: "Pattern") -> bool:
        """Whether some namespace matches both."""
        if self.cluster and other.cluster and self.cluster != other.cluster:
            return False
        return _overlap(self.namespace, other.namespace)

    def __str__(self) -> str:
        return "/".join(filter(None, self))


@dataclass(frozen=True)
class Budget:
    per: str
    gpu_hours: float | None = None
    cost: float | None = None
    start: date = SOME_NEW_YEAR  # of its first period

    def period(self, today: date) -> tuple[date, date] | None:
        """The first days of today's period and of the next. None before the first period."""
        if today < self.start:
            return None
        length = MONTHS_IN[self.per]
        months = (today.year - self.start.year) * 12 + today.month - self.start.month
        months -= self._after(months) > today
        months -= months % length
        return self._after(months), self._after(months + length)

    def _after(self, months: int) -> date:
        year, month = divmod(self.start.year * 12 + self.start.month - 1 + months, 12)
        return date(year, month + 1, min(self.start.day, monthrange(year, month + 1)[1]))


class Team(NamedTuple):
    namespaces: tuple[Pattern, ...] = ()
    budget: Budget | None = None


def _overlap(one: str, other: str) -> bool:
    if "*" in one and "*" in other:  # both middles fit in one name, so only the ends count
        heads, tails = zip(
            *((p.split("*")[0], p.split("*")[-1][::-1]) for p in (one, other)), strict=True
        )
        return all(max(ends).startswith(min(ends)) for ends in (heads, tails))
    if "*" in other:
        one, other = other, one
    return fnmatchcase(other, one) if "*" in one else one == other


def read_teams(env: Env, name: str, clusters: Sequence[str], *, priced: bool) -> dict[str, Team]:
    # With an empty file, a month could close with no namespace in its team.
    file = YamlFile(env, name, if_empty="Give a team and its namespaces, or unset it.")
    if file.root is None:
        return {}
    if not isinstance(file.root, MappingNode):
        file.refuse(file.root, "must map each team's name to its namespaces and budget.")
    if len(file.root.value) > MOST_TEAMS:
        file.refuse(file.root, f"lists over {MOST_TEAMS} teams.")
    teams, taken = {}, list[tuple[Pattern, str]]()
    entries = file.entries(file.root, if_repeated="Give each team one entry.")
    for (team, node), (key, _) in zip(entries.items(), file.root.value, strict=True):
        if not LABEL_VALUE.fullmatch(team):
            file.refuse(
                key, f"has the team {team!r}. Use letters, digits, -, _ and ., as in a label."
            )
        found = file.fields(node, ("namespaces", "budget"), f"the team {team}")
        patterns = []
        for item in as_list(found["namespaces"]) if "namespaces" in found else ():
            patterns.append(pattern := _pattern(file, item, clusters))
            for other, rival in taken:
                if rival != team and pattern.overlaps(other):
                    problem = f"gives {team} the namespaces {pattern}, and {rival} has {other}."
                    file.refuse(item, f"{problem} A namespace can be in only one team.")
            taken.append((pattern, team))
        budget = _budget(file, team, found["budget"], priced) if "budget" in found else None
        teams[team] = Team(tuple(patterns), budget)
    return teams


def _pattern(file: YamlFile, node: Node, clusters: Sequence[str]) -> Pattern:
    typed = file.name(node, if_several="Write several as [one, another].")
    cluster, _, namespace = typed.rpartition("/")
    if not PATTERN.fullmatch(namespace):
        file.refuse(node, f"has {typed!r}. Give a namespace's name, in which * is any text.")
    if "/" in typed and cluster not in filter(None, clusters):
        file.refuse(node, unknown_cluster(cluster, clusters))
    return Pattern(cluster, re.sub(r"\*+", "*", namespace))


def _budget(file: YamlFile, team: str, node: Node, priced: bool) -> Budget:
    found = file.fields(node, ("gpu_hours", "cost", "per", "from"), f"the budget of {team}")
    amounts = {
        key: file.number(found[key], f"give {team} a budget such as 50000", LARGEST_BUDGET)
        for key in ("gpu_hours", "cost")
        if key in found
    }
    if not amounts:
        file.refuse(node, f"gives {team} a budget without gpu_hours or cost.")
    if "cost" in amounts and not priced:
        file.refuse(found["cost"], f"gives {team} a cost, which needs PORTHOLE_PRICES_FILE.")
    per = found.get("per", node)
    word = per.value.strip().lower() if isinstance(per, ScalarNode) else ""
    if word not in MONTHS_IN:
        file.refuse(per, f"must give the budget of {team} `per: month`, `quarter` or `year`.")
    return Budget(
        word, **amounts, start=file.day(found["from"]) if "from" in found else SOME_NEW_YEAR
    )
