"""Settings for the ledger and teams."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dashboard.config.clusters import unknown_cluster
from dashboard.jobs.config import JobsConfig, read_keys
from dashboard.jobs.ledger.teams import Pattern, Team, read_teams
from tenants.env import Env


@dataclass(frozen=True)
class LedgerConfig:
    days: int = 0  # 0 keeps the sums for good
    team_label: str = "team"
    teams: dict[str, Team] = field(default_factory=dict)

    def team_of(self, cluster: str, namespace: str, labelled: str = "") -> str:
        """A label cannot add to a team whose namespaces are listed, and so spend its budget."""
        own = Pattern(cluster, namespace)
        found = (
            name for name, team in self.teams.items() if any(map(own.overlaps, team.namespaces))
        )
        return next(found, "" if self.teams.get(labelled, Team()).namespaces else labelled)

    @classmethod
    def from_env(cls, env: Env, jobs: JobsConfig, clusters: Sequence[str]) -> "LedgerConfig":
        for name, line in jobs.prices.cluster_lines.items() if jobs.prices else ():
            if name not in clusters:
                env.refuse("PRICES_FILE", f"{unknown_cluster(name, clusters)} See line {line}.")
        label, *more = read_keys(env, "TEAM_LABEL") or ("team",)
        if more:
            env.refuse("TEAM_LABEL", "takes the key of one label.")
        days = 0
        if env.text("LEDGER_DAYS"):  # the sums must outlast their jobs
            days = env.number("LEDGER_DAYS", 0, least=max(jobs.history_days, 1), most=36500)
        return cls(days, label, read_teams(env, "TEAMS_FILE", clusters, priced=bool(jobs.prices)))
